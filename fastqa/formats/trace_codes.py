"""The last stage of every trace reader: from codes in order of appearance to symbols of sorted labels."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastqa.core.arrays import Floats, Int8s, Int32s, Int64s
from fastqa.core.errors import InputError
from fastqa.core.labels import Labels, label_order, make_labels, observation_bits
from fastqa.core.traces import Traces

_CHUNK = 1 << 16  # NumPy widens indices to 64 bits; a chunk of them stays in the cache


class Coded(NamedTuple):
    """The labels `labels[code] for code in codes`. Entries of `labels` may repeat or go unused."""

    codes: Int32s
    labels: Sequence[Hashable]

    def at(self, positions: slice | np.ndarray) -> "Coded":
        return Coded(self.codes[positions], self.labels)

    def used(self) -> list[int]:
        used = np.zeros(len(self.labels), bool)
        for chunk in _chunks(len(self.codes)):
            used[self.codes[chunk].astype(np.intp)] = True
        return np.flatnonzero(used).tolist()


def build_traces(
    initial: Coded | None,
    actions: Coded | None,
    observations: Coded,
    offsets: Int64s,
    rewards: Floats | None = None,
    endings: Int8s | None = None,
) -> Traces:
    """A Markov chain's traces have no `actions`, and a stochastic Mealy machine's no `initial`."""
    observation_labels, ranks = _sort_labels("observations", observations, *([initial] if initial else []))
    action_labels, action_ranks = _sort_labels("actions", actions) if actions else ((None,), [])
    bits = observation_bits(len(action_labels), len(observation_labels))
    symbols = np.empty(len(observations.codes), np.int32)
    for chunk in _chunks(len(symbols)):
        symbols[chunk] = ranks[0].take(observations.codes[chunk])
        if actions:
            symbols[chunk] |= action_ranks[0].take(actions.codes[chunk]) << bits
    first = ranks[1][initial.codes] if initial else np.zeros(len(offsets) - 1, np.int32)
    kind = "mc" if actions is None else "smm" if initial is None else "mdp"
    return Traces(kind, action_labels, observation_labels, first, offsets, symbols, rewards, endings)


def _sort_labels(kind: str, *columns: Coded) -> tuple[Labels, list[Int32s]]:
    """The labels in use, sorted, and for each column the rank of each code."""
    used = [column.used() for column in columns]
    given = [[column.labels[code] for code in codes] for column, codes in zip(columns, used, strict=True)]
    distinct = dict.fromkeys(label for labels in given for label in labels)
    if any(label != label for label in distinct):
        raise InputError(f"one of the {kind} is NaN, which cannot be a label")
    ordered = tuple(sorted(make_labels(kind, distinct), key=label_order))
    rank_of = {label: rank for rank, label in enumerate(ordered)}
    ranks = [np.zeros(len(column.labels), np.int32) for column in columns]
    for rank, codes, labels in zip(ranks, used, given, strict=True):
        rank[codes] = [rank_of[label] for label in labels]
    return ordered, ranks


def _chunks(length: int) -> Iterator[slice]:
    return (slice(first, first + _CHUNK) for first in range(0, length, _CHUNK))
