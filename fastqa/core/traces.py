"""Reward-observation traces as ragged arrays."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastqa.core.arrays import Floats, Int8s, Int32s, Int64s, indices, offsets, vector
from fastqa.core.errors import InputError, check_choice
from fastqa.core.labels import Labels, label_order, make_labels, observation_bits

MODEL_TYPES = ("mdp", "mc", "smm")
MAX_STEPS = 2**31 - 2

# How a step ends. A trace whose last step has CONTINUES was cut short.
CONTINUES, TERMINATED, GOAL = 0, 1, 2


@dataclass(frozen=True, eq=False, repr=False)
class Traces:
    """Trace `i` shows `initial[i]`, then takes the steps `symbols[offsets[i]:offsets[i + 1]]`.

    A Markov chain (`mc`) has the single action None. A stochastic Mealy machine (`smm`) has no initial
    observation: `initial` is all 0 and means nothing. The constructor trusts its arrays; `from_arrays`
    checks them.
    """

    type: str
    actions: Labels
    observations: Labels
    initial: Int32s
    offsets: Int64s
    symbols: Int32s
    rewards: Floats | None = None  # one a step
    endings: Int8s | None = None  # one a trace

    @classmethod
    def from_arrays(
        cls,
        *,
        observations: Any,
        offsets: Any,
        actions: Any = None,
        initial: Any = None,
        rewards: Any = None,
        endings: Any = None,
        action_labels: Iterable[Hashable] | None = None,
        observation_labels: Iterable[Hashable] | None = None,
    ) -> "Traces":
        """Traces from flat arrays of indices, an entry a step; labels default to the indices themselves.

        Without `actions` they are a Markov chain's, and without `initial` a stochastic Mealy machine's.
        """
        if actions is None and initial is None:
            raise InputError("traces need actions, initial observations, or both")
        kind = "mc" if actions is None else "smm" if initial is None else "mdp"
        seen = vector("observations", observations, np.int32)
        bounds = _check_offsets(offsets, len(seen))
        n_traces = len(bounds) - 1
        first = np.zeros(n_traces, np.int32) if initial is None else vector("initial", initial, np.int32)
        taken = np.zeros_like(seen) if actions is None else vector("actions", actions, np.int32)
        action_names = _names("actions", (None,) if actions is None else action_labels, taken)
        observation_names = _names("observations", observation_labels, seen, first)
        bits = observation_bits(len(action_names), len(observation_names))
        symbols = indices("actions", taken, len(action_names), len(seen)) << bits
        symbols |= indices("observations", seen, len(observation_names))
        return cls(
            kind,
            action_names,
            observation_names,
            indices("initial", first, max(len(observation_names), initial is None), n_traces),
            bounds,
            symbols,
            None if rewards is None else vector("rewards", rewards, np.float64, len(seen)),
            None if endings is None else indices("endings", endings, GOAL + 1, n_traces).astype(np.int8),
        )

    def __post_init__(self) -> None:
        check_choice("model type", self.type, MODEL_TYPES)
        if len(self.symbols) + len(self.initial) > MAX_STEPS:
            raise InputError(f"traces are limited to {MAX_STEPS:,} steps in all")

    @property
    def observation_bits(self) -> int:
        return observation_bits(len(self.actions), len(self.observations))

    @property
    def n_steps(self) -> int:
        return len(self.symbols)

    @property
    def step_actions(self) -> Int32s:
        return self.symbols >> self.observation_bits

    @property
    def step_observations(self) -> Int32s:
        return self.symbols & ((1 << self.observation_bits) - 1)

    def __len__(self) -> int:
        return len(self.initial)

    def __iter__(self) -> Iterator[list[Any]]:
        """Each trace as labels: `[o0, (a, o), ...]`, `[(a, o), ...]` (smm) or `[o0, o1, ...]` (mc)."""
        bits = self.observation_bits
        steps = {}
        for symbol in np.unique(self.symbols).tolist():
            observation = self.observations[symbol & ((1 << bits) - 1)]
            steps[symbol] = observation if self.type == "mc" else (self.actions[symbol >> bits], observation)
        for initial, first, end in zip(self.initial, self.offsets, self.offsets[1:], strict=False):
            head = [] if self.type == "smm" else [self.observations[initial]]
            yield head + [steps[symbol] for symbol in self.symbols[first:end].tolist()]

    def __repr__(self) -> str:
        return (
            f"<Traces: {len(self):,} {self.type} traces, {self.n_steps:,} steps, "
            f"{len(self.actions):,} actions, {len(self.observations):,} observations>"
        )

    def with_sorted_labels(self) -> "Traces":
        """The same traces, with indices that follow the order of the labels."""
        actions, action_rank = _sort(self.actions)
        observations, observation_rank = _sort(self.observations)
        if actions == self.actions and observations == self.observations:
            return self
        symbols = action_rank[self.step_actions] << self.observation_bits
        symbols |= observation_rank[self.step_observations]
        initial = self.initial if self.type == "smm" else observation_rank[self.initial]
        return replace(self, actions=actions, observations=observations, initial=initial, symbols=symbols)


def _check_offsets(values: Any, n_steps: int) -> Int64s:
    return offsets("offsets", values, n_steps)


def _names(kind: str, labels: Iterable[Hashable] | None, *used: Int32s) -> Labels:
    if labels is not None:
        return make_labels(kind, labels)
    count = max(int(array.max(initial=-1)) for array in used) + 1
    if count > 2**24:
        raise InputError(f"{kind} must be small indices, but one is {count - 1:,}; give labels for them")
    return tuple(range(count))


def _sort(labels: Labels) -> tuple[Labels, Int32s]:
    order = sorted(range(len(labels)), key=lambda index: label_order(labels[index]))
    return tuple(labels[index] for index in order), np.argsort(order).astype(np.int32)
