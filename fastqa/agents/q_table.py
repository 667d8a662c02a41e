"""Action values over an agent's extended states. A memory code gets its row when it is first met."""

from typing import NamedTuple

import numpy as np

from fastqa.core.arrays import NONE, Floats, Int64s, with_room
from fastqa.core.hashing import HashTable, empty_table, find_slot, make_table
from fastqa.core.kernel import inline
from fastqa.core.memory import Memory
from fastqa.core.policy import Controller, make_controller


class Rows(NamedTuple):
    lookup: HashTable  # memory code -> row
    codes: Int64s
    values: Floats  # [row, action]
    used: Int64s  # one entry: how many rows there are


class QTable:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        values = np.zeros((0, memory.n_actions))
        self.rows = Rows(empty_table(0), np.zeros(0, np.int64), values, np.zeros(1, np.int64))

    @property
    def codes(self) -> Int64s:
        return self.rows.codes[: self.rows.used[0]]

    @property
    def values(self) -> Floats:
        return self.rows.values[: self.rows.used[0]]

    def reserve(self, longest: int) -> None:
        """Make room for an episode of `longest` steps through states that are all new."""
        old, used = self.rows, len(self.codes)
        if used + longest >= len(old.codes):
            codes = with_room(old.codes, used, 2 * (used + longest + 1))
            index = make_table(self.codes, np.arange(used, dtype=np.int32), len(codes))
            self.rows = Rows(index, codes, with_room(old.values, used, len(codes)), old.used)

    def greedy(self) -> Controller:
        return make_controller(self.memory, self.codes, self.values.argmax(axis=1))


@inline
def has_room(rows: Rows, steps: int) -> bool:
    return bool(rows.used[0] + steps < len(rows.codes))


@inline
def row_of(rows: Rows, code: int) -> np.uint32:
    slot = find_slot(rows.lookup, code)
    if rows.lookup.keys[slot] == NONE:
        rows.lookup.keys[slot] = code
        rows.lookup.values[slot] = rows.used[0]
        rows.codes[rows.used[0]] = code
        rows.used[0] += 1
    return np.uint32(rows.lookup.values[slot])


@inline
def best_value(rows: Rows, row: np.uint32) -> float:
    best = rows.values[row, 0]
    for action in range(1, rows.values.shape[1]):
        value = rows.values[row, np.uint32(action)]
        best = value if value > best else best
    return best
