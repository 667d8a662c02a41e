"""The upper bound: a finite MDP over chosen beliefs, which lie on an envelope above the optimal value.

A step that leads to a belief outside the set leads instead to a mixture of those inside, as if the agent
were told which. That can only help it, so this MDP's values are upper bounds. All stages share its rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastqa.analysis.belief_set import BeliefSet, empty_set, find, include, with_room
from fastqa.analysis.belief_update import Beliefs, Branches, Dynamics, branch, empty_branches
from fastqa.analysis.growth import at_least
from fastqa.analysis.interpolation import Mixture, Points, empty_mixture, interpolate, saving_of
from fastqa.analysis.value_iteration import (
    FIRST_STAGE,
    PATIENCE,
    Horizon,
    Rows,
    best_action,
    ceiling,
    following,
    lower_values,
)
from fastqa.core.arrays import NONE, Floats, Int64s
from fastqa.core.kernel import lean_kernel


class Envelope(NamedTuple):
    discount: float
    known: BeliefSet
    points: Points
    values: Floats  # [stage, point]
    rows: Rows
    limit: Int64s  # where each row's room ends
    n_entries: Int64s  # one entry: the room that rows have taken
    branches: Branches  # scratch, like all below
    mixture: Mixture
    weight: Floats  # for each point; all zero between calls
    weighted: Int64s
    branch_bounds: Floats  # [action, branch], as `rewrite_row` last found them
    is_fresh: Int64s  # for each action


def make_envelope(dynamics: Dynamics, horizon: Horizon) -> Envelope:
    """The corners alone, which make up the MDP in which the agent sees the state."""
    n_states, n_actions, branches = dynamics.n_states, dynamics.n_actions, empty_branches(dynamics)
    known = with_room(empty_set(by_observation=False), n_states, n_states)
    corners = known.beliefs
    corners.start[: n_states + 1], corners.state[:n_states] = np.arange(n_states + 1), np.arange(n_states)
    corners.probability[:n_states] = 1
    no_rows, no_points = np.zeros(0, np.int64), np.zeros(0, np.int32)
    largest_support = int(np.bincount(dynamics.arrival_observation).max())
    envelope = Envelope(
        horizon.discount,
        known,
        Points(corners, np.full(n_states, NONE, np.int32), no_points, np.zeros(0)),
        ceiling(horizon, n_states),
        Rows(n_actions, no_rows, no_rows, np.zeros(0), no_points, np.zeros(0)),
        no_rows,
        np.zeros(1, np.int64),
        branches,
        empty_mixture(n_states, largest_support),
        np.zeros(0),
        no_rows,
        np.zeros((n_actions, len(branches.chance))),
        np.zeros(n_actions, np.int64),
    )
    envelope = make_room(envelope, n_states, n_states, len(dynamics.arrival))
    _add_corners(dynamics, envelope)
    return envelope


def make_room(envelope: Envelope, more_points: int, more_entries: int, more_row_entries: int) -> Envelope:
    known, rows = with_room(envelope.known, more_points, more_entries), envelope.rows
    size, n_entries = len(known.beliefs.observation), int(envelope.n_entries[0]) + more_row_entries
    _, latest, earlier, saving = envelope.points
    first, end, reward, limit = (at_least(row, size * rows.n_actions) for row in (*rows[1:4], envelope.limit))
    target, probability = at_least(rows.target, n_entries), at_least(rows.probability, n_entries)
    return envelope._replace(
        known=known,
        points=Points(known.beliefs, latest, at_least(earlier, size), at_least(saving, size)),
        values=at_least(envelope.values, size, axis=1),
        rows=Rows(rows.n_actions, first, end, reward, target, probability),
        limit=limit,
        weight=at_least(envelope.weight, size),
        weighted=at_least(envelope.weighted, size),
    )


def settle(envelope: Envelope, precision: float, has_time: Callable[[], bool]) -> None:
    """Spread what the search has found to every point and stage."""
    count = int(envelope.known.size[0])
    lower_values(envelope.rows, envelope.values, count, envelope.discount, has_time, precision, PATIENCE)
    _note_savings(envelope.points, envelope.values[0], count)


@lean_kernel
def _note_savings(points: Points, bounds: Floats, count: int) -> None:
    for point in range(count):
        points.saving[point] = saving_of(points.beliefs, point, bounds)


@lean_kernel
def _add_corners(dynamics: Dynamics, envelope: Envelope) -> None:
    for state in range(dynamics.n_states):
        include(envelope.known, envelope.known.beliefs, state)
    for state in range(dynamics.n_states):
        for action in range(dynamics.n_actions):
            rewrite_row(dynamics, envelope, FIRST_STAGE, state, action)


@lean_kernel
def decompose(envelope: Envelope, source: Beliefs, index: int) -> int:
    """Fill the envelope's mixture with a belief, and give its number of parts. A point is its own mixture."""
    mixture = envelope.mixture
    point = find(envelope.known, source, index)[0]
    if point == NONE:
        return interpolate(envelope.points, envelope.values[0], source, index, mixture)
    mixture.point[0], mixture.share[0] = point, 1.0
    return 1


@lean_kernel
def add_point(dynamics: Dynamics, envelope: Envelope, source: Beliefs, index: int) -> int:
    """The point at a belief. A new one starts from the bounds of its mixture."""
    n_parts, count = decompose(envelope, source, index), envelope.known.size[0]
    point = include(envelope.known, source, index)
    if point == count:
        values, mixture, points = envelope.values, envelope.mixture, envelope.points
        for stage in range(len(values)):
            for part in range(n_parts):
                values[stage, point] += mixture.share[part] * values[stage, mixture.point[part]]
        state = source.state[source.start[index]]
        points.earlier[point], points.latest[state] = points.latest[state], point
        for action in range(dynamics.n_actions):
            rewrite_row(dynamics, envelope, FIRST_STAGE, point, action)
        back_up(envelope, FIRST_STAGE, point)
    return point


@lean_kernel
def rewrite_row(dynamics: Dynamics, envelope: Envelope, later: int, point: int, action: int) -> None:
    """Decompose a row's branches afresh, and note their bounds at the stage `later`."""
    rows, branches, mixture, weight = envelope.rows, envelope.branches, envelope.mixture, envelope.weight
    row, size = point * rows.n_actions + action, 0
    n_branches, rows.reward[row] = branch(dynamics, envelope.known.beliefs, point, action, branches)
    for index in range(n_branches):
        bound = 0.0
        for part in range(decompose(envelope, branches.beliefs, index)):
            target, mass = mixture.point[part], branches.going_on[index] * mixture.share[part]
            bound += mixture.share[part] * envelope.values[later, target]
            if weight[target] == 0 and mass > 0:
                envelope.weighted[size] = target
                size += 1
            weight[target] += mass
        envelope.branch_bounds[action, index] = bound
    if rows.first[row] + size > envelope.limit[row]:
        room = size + size // 2 if envelope.limit[row] else size
        rows.first[row] = envelope.n_entries[0]
        envelope.limit[row] = envelope.n_entries[0] = rows.first[row] + room
    rows.end[row] = rows.first[row] + size
    for position in range(size):
        target, entry = envelope.weighted[position], rows.first[row] + position
        rows.target[entry], rows.probability[entry], weight[target] = target, weight[target], 0.0


@lean_kernel
def back_up(envelope: Envelope, stage: int, point: int) -> int:
    """Lower a point's bound to that of its best row, and give that row's action."""
    values = envelope.values
    action, value = best_action(
        envelope.rows, values[following(len(values), stage)], envelope.discount, point
    )
    if value < values[stage, point]:
        values[stage, point] = value
        envelope.points.saving[point] = saving_of(envelope.known.beliefs, point, values[0])
    return action


@lean_kernel
def tighten(dynamics: Dynamics, envelope: Envelope, stage: int, point: int) -> int:
    """Rewrite a point's best rows until the best is a rewritten one, and give its action."""
    for action in range(dynamics.n_actions):
        envelope.is_fresh[action] = False
    while True:
        action = back_up(envelope, stage, point)
        if envelope.is_fresh[action]:
            return action
        rewrite_row(dynamics, envelope, following(len(envelope.values), stage), point, action)
        envelope.is_fresh[action] = True
