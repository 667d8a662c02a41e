"""Optimal values of a finite MDP, approached from above so that they are upper bounds at every moment.

Values are held as `[stage, node]`, where a stage counts the steps taken. Under a cap there is one more
stage than steps, and the last is all zero. Without one, a single stage follows itself.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastqa.core.arrays import Floats, Int32s, Int64s, offsets_of, row_of_entries, sums_by
from fastqa.core.kernel import inline, kernel
from fastqa.core.pomdp import Pomdp
from fastqa.core.traces import CONTINUES
from fastqa.evaluation.belief_update import Dynamics

MAX_VALUES = 2**26  # stages times nodes
ROUNDING = 1e-14  # relative differences below this are noise
PATIENCE = 150  # sweeps for values that need not be final: a discount near 1 could take all the time

_OUT_OF_SIGHT = 1e-15  # a cap whose discount is below this changes no value
_BATCH = 20_000_000  # entries visited between looks at the clock and at Ctrl-C


class Horizon(NamedTuple):
    n_stages: int
    discount: float
    step_reward: float  # the most that a step is expected to pay by going on; at least 0
    last_reward: float  # the most that ending an episode pays; at least 0


class Rows(NamedTuple):
    """Row `node * n_actions + action` has the entries `first[row]:end[row]`. What they lack of 1 ends."""

    n_actions: int
    first: Int64s
    end: Int64s
    reward: Floats
    target: Int32s
    probability: Floats


def horizon_of(env: Pomdp) -> Horizon:
    tables, ends = env.tables, env.tables.ending != CONTINUES
    n_stages = env.cap + 1 if env.cap and env.discount**env.cap > _OUT_OF_SIGHT else 1
    going_on = np.bincount(row_of_entries(tables.row_start), tables.probability * tables.reward * ~ends)
    return Horizon(n_stages, env.discount, float(going_on.max()), float(tables.reward[ends].max(initial=0)))


def mdp_rows(dynamics: Dynamics) -> Rows:
    """The problem in which the agent sees the state."""
    n_states, n_rows = dynamics.n_states, len(dynamics.reward) - 1
    row, target = row_of_entries(dynamics.row_start), dynamics.arrival_state[dynamics.arrival]
    kept = (row < n_rows) & (target < n_states)
    pairs, pair = np.unique(row[kept] * n_states + target[kept], return_inverse=True)
    start, chance = offsets_of(np.bincount(pairs // n_states, minlength=n_rows)), dynamics.probability[kept]
    entries = (pairs % n_states).astype(np.int32), sums_by(pair, chance)
    return Rows(dynamics.n_actions, start[:-1], start[1:], dynamics.reward[:-1], *entries)


def action_values(mdp: Rows, later: Floats, discount: float) -> Floats:
    """The value of each [state, action] of `mdp_rows`, given the values after it."""
    row = row_of_entries(np.append(mdp.first, mdp.end[-1]))
    ahead = np.bincount(row, mdp.probability * later[mdp.target], len(mdp.reward))
    return (mdp.reward + discount * ahead).reshape(-1, mdp.n_actions)


def ceiling(horizon: Horizon, n_nodes: int) -> Floats:
    """Values that no policy can exceed."""
    if horizon.n_stages == 1:
        return np.full((1, n_nodes), horizon.step_reward / (1 - horizon.discount) + horizon.last_reward)
    weights = np.cumsum(horizon.discount ** np.arange(horizon.n_stages - 1.0))[::-1]
    return np.repeat(
        np.append(horizon.step_reward * weights + horizon.last_reward, 0)[:, None], n_nodes, axis=1
    )


def least_value(dynamics: Dynamics | Rows, horizon: Horizon) -> float:
    """A value that no policy falls below."""
    steps = horizon.n_stages - 1 or 1 / (1 - horizon.discount)
    return min(float(dynamics.reward.min()), 0) * steps


def lower_values(
    rows: Rows,
    values: Floats,
    n_nodes: int,
    discount: float,
    has_time: Callable[[], bool],
    precision: float = 0,
    patience: int = sys.maxsize,
) -> bool:
    """Lower `values` towards the optimal ones, and say whether they came within about `precision`.

    It stops when time is up, and without a cap after about `patience` sweeps.
    """
    batch = 1 + _BATCH // (len(rows.target) + len(rows.first) + 1)
    if len(values) > 1:
        for stage in range(len(values) - 2, -1, -batch):
            _sweep(rows, values, n_nodes, discount, stage, min(batch, stage + 1), -1.0)
            if stage >= batch and not has_time():
                return False
        return True
    batch, settled = (
        min(batch, patience),
        (1 - discount) * max(precision, ROUNDING * rows.reward.max(initial=0)),
    )
    for _ in range(0, patience, batch):
        if _sweep(rows, values, n_nodes, discount, 0, batch, settled):
            return True
        if not has_time():
            break
    return False


def backed_up(rows: Rows, values: Floats, discount: float) -> Floats:
    """One stage's values after a backup of all nodes at once."""
    both = np.stack((values, values))
    _sweep(rows, both, len(values), discount, 0, 1, -1.0)
    return both[0]


@inline
def following(n_stages: int, stage: int) -> int:
    return stage + 1 if n_stages > 1 else 0


@inline
def action_value(rows: Rows, later: Floats, discount: float, node: int, action: int) -> float:
    row, expected = np.uint64(node * rows.n_actions + action), 0.0
    for entry in range(np.uint64(rows.first[row]), np.uint64(rows.end[row])):
        expected += rows.probability[entry] * later[np.uint32(rows.target[entry])]
    return rows.reward[row] + discount * expected


@inline
def best_action(rows: Rows, later: Floats, discount: float, node: int) -> tuple[int, float]:
    best, best_value = 0, -np.inf
    for action in range(rows.n_actions):
        value = action_value(rows, later, discount, node, action)
        if value > best_value:
            best, best_value = action, value
    return best, best_value


@kernel
def _sweep(
    rows: Rows, values: Floats, n_nodes: int, discount: float, stage: int, sweeps: int, settled: float
) -> bool:
    """Back up every node, stage by stage downwards. True once no value falls by more than `settled`."""
    for _ in range(sweeps):
        now, later, fall = values[stage], values[following(len(values), stage)], 0.0
        for node in range(n_nodes - 1, -1, -1):
            value = best_action(rows, later, discount, node)[1]
            if value < now[node]:
                fall = now[node] - value if now[node] - value > fall else fall
                now[node] = value
        if fall <= settled:
            return True
        stage -= stage > 0
    return False
