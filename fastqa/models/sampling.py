"""Traces of uniformly random actions."""

import numpy as np

from fastqa.core.arrays import Floats, Int8s, Int32s, Int64s
from fastqa.core.errors import InputError, check_integer
from fastqa.core.kernel import lean_kernel
from fastqa.core.labels import observation_bits
from fastqa.core.pomdp import Pomdp, Tables, draw_outcome, start_row
from fastqa.core.random import Rng, below, make_rng
from fastqa.core.traces import CONTINUES, MAX_STEPS, Traces


def sample(env: Pomdp, episodes: int, length: tuple[int, int] = (10, 50), seed: int = 0) -> Traces:
    """Random episodes, each cut at a length drawn from `length` (both ends included) or at the cap."""
    episodes = check_integer("episodes", episodes, 1, MAX_STEPS)
    shortest = check_integer("the shortest length", length[0], 0, MAX_STEPS)
    longest = check_integer("the longest length", length[1], shortest, MAX_STEPS)
    rng = make_rng(seed)
    limits = np.random.default_rng(seed).integers(shortest, longest + 1, episodes).clip(max=env.cap or longest)
    if (room := int(limits.sum())) + episodes > MAX_STEPS:
        raise InputError(f"traces are limited to {MAX_STEPS:,} steps in all")
    initial, endings = np.empty(episodes, np.int32), np.zeros(episodes, np.int8)
    offsets, symbols, rewards = np.zeros(episodes + 1, np.int64), np.empty(room, np.int32), np.empty(room)
    bits = observation_bits(env.n_actions, env.n_observations)
    _walk(env.tables, limits, bits, rng, initial, offsets, symbols, rewards, endings)
    used = slice(offsets[-1])
    traces = Traces(
        "mdp", env.actions, env.observations, initial, offsets, symbols[used], rewards[used], endings
    )
    return traces.with_sorted_labels()


@lean_kernel
def _walk(
    tables: Tables,
    limits: Int64s,
    bits: int,
    rng: Rng,
    initial: Int32s,
    offsets: Int64s,
    symbols: Int32s,
    rewards: Floats,
    endings: Int8s,
) -> None:
    position = 0
    for episode in range(len(limits)):
        outcome = draw_outcome(tables, start_row(tables), rng)
        initial[episode] = tables.observation[outcome]
        end = position + limits[episode]
        while position < end and tables.ending[outcome] == CONTINUES:
            action = below(rng, tables.n_actions)
            outcome = draw_outcome(tables, tables.next_state[outcome] * tables.n_actions + action, rng)
            symbols[position] = (action << bits) | tables.observation[outcome]
            rewards[position] = tables.reward[outcome]
            position += 1
        endings[episode] = tables.ending[outcome]
        offsets[episode + 1] = position
