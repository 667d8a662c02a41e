"""A Bayesian filter on a model that may be wrong: it follows any trace, and keeps its belief sparse."""

from typing import NamedTuple

import numpy as np

from fastqa.core.arrays import NONE, Floats, Int32s, Int64s, offsets_of, row_of_entries, sums_by
from fastqa.core.hashing import HashTable, look_up, make_table
from fastqa.core.kernel import inline
from fastqa.core.pomdp import Pomdp
from fastqa.core.traces import CONTINUES

FLOOR = 1e-6  # the chance allowed to an observation that the belief rules out
NEGLIGIBLE = 1e-6  # a state with a smaller probability is dropped

_SURPRISE = 1_000  # the floor is mixed in where an observation's chance is under this many times it


class Filter(NamedTuple):
    """A row lists the next states of an (action, observation, state), in steps that do not end the episode.

    The observation `n_observations` stands for any. Two more actions have rows for state 0 alone:
    `n_actions` lists how episodes start, and `n_actions + 1` the states that can show an observation.
    """

    n_states: int
    n_actions: int
    n_observations: int
    floor: float
    negligible: float
    row_at: HashTable
    row_start: Int64s
    next_state: Int32s
    probability: Floats


class Belief(NamedTuple):
    """The first `size[0]` entries of `state` have those of `probability`, in no order."""

    size: Int64s
    state: Int32s
    probability: Floats
    mass: Floats  # scratch, for each state; all zero between calls
    reached: Int32s  # scratch


def make_filter(model: Pomdp, floor: float = FLOOR, negligible: float = NEGLIGIBLE) -> Filter:
    tables, n_states, n_actions, anything = (
        model.tables,
        model.n_states,
        model.n_actions,
        model.n_observations,
    )
    goes_on = tables.ending == CONTINUES
    state, action = np.divmod(row_of_entries(tables.row_start)[goes_on], n_actions)
    action[state == n_states], state[state == n_states] = n_actions, 0
    seen, target = tables.observation[goes_on].astype(np.int64), tables.next_state[goes_on]
    chance = tables.probability[goes_on]
    showing = chance / np.bincount(seen, chance)[seen]
    pairs = [(action, seen, state), (action, anything, state), (n_actions + 1, seen, 0)]
    key = np.concatenate([(taken * (anything + 1) + shown) * n_states + at for taken, shown, at in pairs])
    keys, row = np.unique(key, return_inverse=True)
    entries, entry = np.unique(row * n_states + np.tile(target, 3), return_inverse=True)
    return Filter(
        n_states,
        n_actions,
        anything,
        floor,
        min(negligible, 0.5 / n_states),
        make_table(keys, np.arange(len(keys), dtype=np.int32)),
        offsets_of(np.bincount(entries // n_states)),
        (entries % n_states).astype(np.int32),
        sums_by(entry, np.concatenate((chance, chance, showing))),
    )


def empty_belief(n_states: int) -> Belief:
    state, reached = np.zeros(n_states, np.int32), np.zeros(n_states + 1, np.int32)
    return Belief(np.zeros(1, np.int64), state, np.zeros(n_states), np.zeros(n_states), reached)


def dense_belief(belief: Belief) -> Floats:
    """A probability for each state."""
    size = belief.size[0]
    return sums_by(belief.state[:size], belief.probability[:size], len(belief.state))


@inline
def start(model: Filter, belief: Belief, observation: int) -> float:
    """Set the belief after an episode's first observation. Gives that observation's probability."""
    return update(model, belief, model.n_actions, observation)


@inline
def update(model: Filter, belief: Belief, action: int, observation: int) -> float:
    """Take the belief through a step. Gives the chance that it had of going on with this observation.

    A surprising observation mixes in the states that can show it. One that no state shows, such as
    `n_observations`, only moves the belief by the action; if that too is impossible, the belief stays.
    """
    if action == model.n_actions:
        belief.size[0], belief.state[0], belief.probability[0] = 1, 0, 1.0
    n_reached, chance, total = 0, 0.0, 0.0
    for source in range(3):  # the step itself, then the states that can show the observation, then any step
        if total > (_SURPRISE * model.floor if source == 1 else 0.0):
            break
        is_floor = source == 1
        if source < 2 and observation >= model.n_observations:
            continue
        taken = model.n_actions + 1 if is_floor else action
        first_key = taken * (model.n_observations + 1) + (observation if source < 2 else model.n_observations)
        for held in range(1 if is_floor else belief.size[0]):
            row = look_up(model.row_at, first_key * model.n_states + (0 if is_floor else belief.state[held]))
            if row == NONE:
                continue
            weight = model.floor if is_floor else belief.probability[held]
            for entry in range(np.uint64(model.row_start[row]), np.uint64(model.row_start[row + 1])):
                state, mass = np.uint32(model.next_state[entry]), weight * model.probability[entry]
                belief.reached[n_reached] = state
                n_reached += (belief.mass[state] == 0) & (mass > 0)
                belief.mass[state] += mass
                total += mass
        chance = chance if source else total
    if n_reached:
        _keep_likely(belief, n_reached, model.negligible * total)
    return chance


@inline
def _keep_likely(belief: Belief, n_reached: int, least: float) -> None:
    size, total = 0, 0.0
    for position in range(n_reached):
        state = np.uint32(belief.reached[position])
        mass, belief.mass[state] = belief.mass[state], 0.0
        if mass >= least:
            belief.state[size], belief.probability[size] = state, mass
            size, total = size + 1, total + mass
    for held in range(size):
        belief.probability[held] /= total
    belief.size[0] = size
