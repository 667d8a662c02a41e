"""A hash table from non-negative 64-bit keys to indices, as flat arrays."""

from typing import NamedTuple

import numpy as np

from fastqa.core.arrays import NONE, Int32s, Int64s
from fastqa.core.kernel import inline, kernel


class HashTable(NamedTuple):
    """Open addressing. A free slot holds NONE twice; whoever fills slots keeps half of them free."""

    keys: Int64s
    values: Int32s
    shift: int

    def items(self) -> tuple[Int64s, Int32s]:
        used = self.keys != NONE
        return self.keys[used], self.values[used]


def make_table(keys: Int64s, values: Int32s, room: int = 0) -> HashTable:
    """A table of these items, with space for `room` in all."""
    size = max(len(keys), room, 1)
    bits = (size * (8 if size < 2**14 else 2) - 1).bit_length()  # small tables can afford fewer collisions
    table = HashTable(np.full(1 << bits, NONE, np.int64), np.full(1 << bits, NONE, np.int32), 64 - bits)
    if len(keys):
        _insert_all(table, keys, values)
    return table


def empty_table(room: int) -> HashTable:
    return make_table(np.empty(0, np.int64), np.empty(0, np.int32), room)


@inline
def find_slot(table: HashTable, key: int) -> np.uint64:
    """The slot that holds `key`, or the free one where it belongs."""
    slot = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(table.shift)
    while table.keys[slot] != key and table.keys[slot] != NONE:
        slot = (slot + np.uint64(1)) & np.uint64(len(table.keys) - 1)
    return slot


@inline
def look_up(table: HashTable, key: int) -> int:
    """The value of `key`, or NONE."""
    return table.values[find_slot(table, key)]


@inline
def insert(table: HashTable, key: int, value: int) -> None:
    slot = find_slot(table, key)
    table.keys[slot] = key
    table.values[slot] = value


@kernel
def _insert_all(table: HashTable, keys: Int64s, values: Int32s) -> None:
    for item in range(len(keys)):
        insert(table, keys[item], values[item])
