"""A POMDP of the same optimal value that Cassandra's format can express.

That format has no terminal outcome and no first observation, and an observation depends on the action and
the next state alone. Each function here removes one thing that it cannot say, if the POMDP has it.
"""

from typing import NamedTuple

import numpy as np

from fastqa.core.arrays import Floats, Int64s, offsets_of, ragged_indices, row_of_entries, sums_by
from fastqa.core.errors import InputError
from fastqa.core.pomdp import Pomdp
from fastqa.formats.cassandra.reader import MAX_OUTCOMES

_ROUNDING = 1e-9


class Steps(NamedTuple):
    """Outcomes, ordered by row: `state * n_actions + action`."""

    row: Int64s
    next_state: Int64s
    observation: Int64s
    probability: Floats
    reward: Floats


class Form(NamedTuple):
    states: list[str]
    n_actions: int
    observations: list[str]
    steps: Steps
    start: Floats
    horizon: int | None
    notes: list[str]  # what was changed


class Factors(NamedTuple):
    """The chances of each (row, next state), and of each (action, next state, observation)."""

    moves: tuple[Int64s, Int64s]
    move_chance: Floats
    shows: tuple[Int64s, Int64s, Int64s]
    show_chance: Floats
    is_exact: bool  # whether their product gives back the outcomes


def cassandra_form(env: Pomdp) -> Form:
    tables = env.tables
    next_state, observation = tables.next_state.astype(np.int64), tables.observation.astype(np.int64)
    columns = (row_of_entries(tables.row_start), next_state, observation, tables.probability, tables.reward)
    n_steps = tables.row_start[-2]
    steps = Steps._make(column[:n_steps] for column in columns)
    starts = Steps._make(column[n_steps:] for column in columns)
    start = sums_by(starts.next_state, starts.probability, env.n_states)
    form = Form(list(env.states), env.n_actions, list(env.observations), steps, start, env.cap, [])
    if env.can_end:
        form = _absorb(form, np.flatnonzero(tables.ending))
    if np.ptp(starts.observation):
        form = _show_first(form, starts, env.discount)
    form = form._replace(steps=_merged(form.steps))
    return form if factorise(form).is_exact else _split_by_observation(form)


def factorise(form: Form) -> Factors:
    steps = form.steps
    first_move, move = _groups(steps.row, steps.next_state)
    move_chance = sums_by(move, steps.probability)
    action, given_move = steps.row % form.n_actions, steps.probability / move_chance[move]
    _, arrival = _groups(action, steps.next_state)
    first_show, show = _groups(arrival, steps.observation)
    # Exact if each move shows what the average move with its action and next state does.
    average = np.bincount(show, given_move) / np.bincount(arrival[first_move])[arrival[first_show]]
    return Factors(
        (steps.row[first_move], steps.next_state[first_move]),
        move_chance,
        (action[first_show], steps.next_state[first_show], steps.observation[first_show]),
        given_move[first_show],
        np.allclose(given_move, average[show], rtol=_ROUNDING, atol=0),
    )


def _absorb(form: Form, ends: Int64s) -> Form:
    state, observation = len(form.states), len(form.observations)
    next_state, shown = form.steps.next_state.copy(), form.steps.observation.copy()
    next_state[ends], shown[ends] = state, observation
    form = form._replace(
        steps=form.steps._replace(next_state=next_state, observation=shown),
        observations=[*form.observations, "ended"],
    )
    note = "Episodes end by entering the state 'ended', which is never left and pays nothing."
    return _add_state(form, "ended", np.array([state]), np.array([observation]), np.ones(1), note)


def _show_first(form: Form, starts: Steps, discount: float) -> Form:
    """An extra first step shows the first observation. Larger rewards make up for its discount."""
    if discount < _ROUNDING:
        raise InputError("the .pomdp format cannot hold a first observation when the discount is 0")
    note = "The first action, whichever it is, only shows the first observation."
    note += " To make up for that step, rewards are divided by the discount." * (discount < 1)
    note += " The horizon counts that step." * (form.horizon is not None)
    form = form._replace(steps=form.steps._replace(reward=form.steps.reward / discount))
    form = _add_state(form, "begin", starts.next_state, starts.observation, starts.probability, note)
    start = np.append(np.zeros(len(form.states) - 1), 1)
    return form._replace(start=start, horizon=form.horizon and form.horizon + 1)


def _add_state(
    form: Form, name: str, next_state: Int64s, observation: Int64s, chance: Floats, note: str
) -> Form:
    """A state in which every action has these outcomes, and no reward."""
    rows = np.repeat(len(form.states) * form.n_actions + np.arange(form.n_actions), len(chance))
    added = (
        rows,
        *(np.tile(column, form.n_actions) for column in (next_state, observation, chance, 0 * chance)),
    )
    steps = Steps(*(np.concatenate(pair) for pair in zip(form.steps, added, strict=True)))
    return form._replace(
        states=[*form.states, name], steps=steps, start=np.append(form.start, 0), notes=[*form.notes, note]
    )


def _merged(steps: Steps) -> Steps:
    """Outcomes that differ in reward alone become one, with the expected reward."""
    first, group = _groups(steps.row, steps.next_state, steps.observation)
    chance = sums_by(group, steps.probability)
    reward = steps.reward[first]
    reward = reward + np.bincount(group, steps.probability * (steps.reward - reward[group])) / chance
    return Steps(steps.row[first], steps.next_state[first], steps.observation[first], chance, reward)


def _split_by_observation(form: Form) -> Form:
    """A state for each (state, observation on entering it). One that only starts episodes has just one."""
    steps, n_actions = form.steps, form.n_actions
    never_entered = np.setdiff1d(np.flatnonzero(form.start), steps.next_state)
    state = np.concatenate((steps.next_state, never_entered))
    observation = np.concatenate((steps.observation, np.zeros_like(never_entered)))
    first, copy_of = _groups(state, observation)
    original, shown = state[first], observation[first]

    row_start = offsets_of(np.bincount(steps.row))
    old_row = np.add.outer(original * n_actions, np.arange(n_actions)).ravel()
    lengths = np.diff(row_start)[old_row]
    if lengths.sum() > MAX_OUTCOMES:
        raise InputError(f"in the .pomdp format this would pass the limit of {MAX_OUTCOMES:,} outcomes")
    row, nth = ragged_indices(lengths)
    step = row_start[old_row[row]] + nth
    is_first_copy = np.diff(original, prepend=-1) > 0
    names = [
        form.states[old] if is_first else f"{form.states[old]}_{form.observations[seen]}"
        for old, seen, is_first in zip(original.tolist(), shown.tolist(), is_first_copy.tolist(), strict=True)
    ]
    return form._replace(
        states=names,
        steps=Steps(row, copy_of[step], steps.observation[step], steps.probability[step], steps.reward[step]),
        start=form.start[original] * is_first_copy,
        notes=[*form.notes, "A state has a copy for each observation with which it can be entered."],
    )


def _groups(*columns: Int64s) -> tuple[Int64s, Int64s]:
    """For the distinct tuples in order, where each first occurs; and for each tuple, which of them it is."""
    order = np.lexsort(columns[::-1])
    is_new = np.any([np.diff(column[order], prepend=-1) != 0 for column in columns], axis=0)
    group = np.empty_like(order)
    group[order] = np.cumsum(is_new) - 1
    return order[is_new], group
