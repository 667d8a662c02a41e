"""How probable a labelled MDP finds traces, event by event (see `scoring`).

Each table has one more state, action and observation than the model: the last are unknown ones. A step's key
is `(state * n_actions + action) * n_observations + observation`.
"""

from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastqa.core.arrays import NONE, Floats, Int8s, Int32s, Int64s, sums_by
from fastqa.core.errors import InputError
from fastqa.core.hashing import HashTable, empty_table, look_up, make_table
from fastqa.core.kernel import inline, kernel
from fastqa.core.labelled_mdp import LabelledMdp
from fastqa.core.traces import CONTINUES, Traces
from fastqa.models.scoring import SMOOTH, TraceScores, empty_scores, match_labels

_MOST_DENSE_KEYS = 1 << 24
_STEPS_A_BATCH = 1 << 23  # between them, Python may see Ctrl-C


class _Totals(NamedTuple):
    places: HashTable
    totals: Floats  # and then a 0, for NONE


class _Smoothing(NamedTuple):
    """Each row of counts gets one more, spread like the pooled counts of the states with its label.

    The pooled row gets one more too, spread evenly over the observations and an unknown one.
    """

    pool_of_state: Int64s  # empty if there is no smoothing
    rows: _Totals
    pooled: _Totals
    pooled_rows: _Totals


class _Walker(NamedTuple):
    n_observations: int
    keys_a_state: int
    dense: Int32s  # key -> edge; empty where that would take longer to fill than it saves
    hashed: HashTable  # the same, in that case
    next_key: Int64s  # per edge, the first key of its target
    edge_log: Floats  # of going on and taking the edge
    end_log: Floats  # [state, whether the trace ends there]
    resume_at: Int32s  # per observation, the state after a step that has no edge
    unseen_log: float
    smoothing: _Smoothing


class _Steps(NamedTuple):
    """Traces, and the model's indices for their labels."""

    first_states: Int32s
    first_logs: Floats
    offsets: Int64s
    symbols: Int32s
    ends: Int8s  # empty if they are not scored
    observation_bits: int
    action_key: Int64s
    observation_of: Int32s


def score_traces(mdp: LabelledMdp, traces: Traces, unseen: float | str, cut: bool) -> TraceScores:
    """See `Scorer.surprises`. After a step that has no edge, the walk resumes at the busiest state."""
    if unseen == SMOOTH and (mdp.edge_count is None or (mdp.state_count is None) != (not mdp.has_ends)):
        raise InputError("smoothing needs a learned model's counts; give `unseen` a probability instead")
    with np.errstate(divide="ignore"):
        walker = _walker(mdp, unseen, traces.n_steps)
        observation_of = match_labels("observations", traces.observations, mdp.observations)
        steps = _Steps(
            *_start(mdp, traces, walker, observation_of),
            traces.offsets,
            traces.symbols,
            np.empty(0, np.int8) if cut or not mdp.has_ends else traces.ends(),
            traces.observation_bits,
            match_labels("actions", traces.actions, mdp.actions).astype(np.int64) * walker.n_observations,
            observation_of,
        )
    scores, done = empty_scores(len(traces)), 0
    while done < len(traces):
        done = _walk(walker, steps, done, scores)
    return scores


def _walker(mdp: LabelledMdp, unseen: Any, n_steps: int) -> _Walker:
    n_observations, source = len(mdp.observations) + 1, mdp.edge_source
    keys_a_state = (len(mdp.actions) + 1) * n_observations
    in_state = mdp.edge_action.astype(np.int64) * n_observations + mdp.edge_observation
    keys, edges = source * keys_a_state + in_state, np.arange(mdp.n_edges, dtype=np.int32)
    n_keys = (mdp.n_states + 1) * keys_a_state
    dense = np.full(n_keys if n_keys <= min(8 * n_steps, _MOST_DENSE_KEYS) else 0, NONE, np.int32)
    if len(dense):
        dense[keys] = edges

    if unseen == SMOOTH:
        pool = np.append(mdp.state_label.clip(min=0), len(mdp.observations)).astype(np.int64)
        pooled, counts = pool[source] * keys_a_state + in_state, mdp.edge_weight
        groups = (keys // n_observations, pooled, pooled // n_observations)
        smoothing = _Smoothing(pool, *(_sum_by_key(group, counts) for group in groups))
        probability = np.empty(mdp.n_edges)
        _smooth_edges(smoothing, n_observations, keys_a_state, keys, counts, probability)
        ending = _smoothed_ends(mdp, pool)
        unseen = 1 / ((counts.sum() + 1) * n_observations)  # for first observations
    else:
        nothing = _Totals(empty_table(0), np.zeros(1))
        smoothing = _Smoothing(np.empty(0, np.int64), nothing, nothing, nothing)
        probability, ending = mdp.edge_probability, np.append(mdp.ending, 0)
    chances = np.stack((1 - ending, ending), axis=1)
    end_log = np.log(np.where(chances > 0, chances, unseen))
    resume_at, shown = mdp.busiest_states(), mdp.state_label[mdp.initial_states]
    if mdp.type != "smm":
        resume_at[shown] = np.where(resume_at[shown] < mdp.n_states, resume_at[shown], mdp.initial_states)
    return _Walker(
        n_observations,
        keys_a_state,
        dense,
        empty_table(0) if len(dense) else make_table(keys, edges),
        mdp.edge_target.astype(np.int64) * keys_a_state,
        np.log(probability) + end_log[source, 0],
        end_log,
        resume_at,
        float(np.log(unseen)),
        smoothing,
    )


def _sum_by_key(keys: Int64s, counts: Floats) -> _Totals:
    distinct, group = np.unique(keys, return_inverse=True)
    totals = sums_by(group, counts, len(distinct) + 1)
    return _Totals(make_table(distinct, np.arange(len(distinct), dtype=np.int32)), totals)


def _smoothed_ends(mdp: LabelledMdp, pool: Int64s) -> NDArray[Any]:
    """As for a row: one more visit, which ends like those of the state's pool, and one more for the pool."""
    if mdp.state_count is None:
        return np.zeros(len(pool))
    visits, ends = np.append(mdp.state_count, 0), np.append(mdp.state_count * mdp.ending, 0)
    prior = (np.bincount(pool, ends) + 0.5) / (np.bincount(pool, visits) + 1)
    return np.asarray((ends + prior[pool]) / (visits + 1))


def _start(
    mdp: LabelledMdp, traces: Traces, walker: _Walker, observation_of: Int32s
) -> tuple[Int32s, Floats]:
    """Each trace's first state, and the log-probability of its first observation."""
    if mdp.type == "smm":
        return np.full(len(traces), mdp.initial_states[0]), np.zeros(len(traces))
    state, logs = walker.resume_at.copy(), np.full(walker.n_observations, walker.unseen_log)
    shown = mdp.state_label[mdp.initial_states]
    state[shown], logs[shown] = mdp.initial_states, np.log(mdp.initial_probability)
    return state[observation_of].take(traces.initial), logs[observation_of].take(traces.initial)


@inline
def _total(sums: _Totals, key: int) -> float:
    return sums.totals[look_up(sums.places, key)]


@kernel
def _smoothed(smoothing: _Smoothing, n_observations: int, keys_a_state: int, key: int, count: float) -> float:
    pooled = smoothing.pool_of_state[key // keys_a_state] * keys_a_state + key % keys_a_state
    in_pool = _total(smoothing.pooled_rows, pooled // n_observations)
    prior = (_total(smoothing.pooled, pooled) + 1 / n_observations) / (in_pool + 1)
    return (count + prior) / (_total(smoothing.rows, key // n_observations) + 1)


@kernel
def _smooth_edges(
    smoothing: _Smoothing, n_observations: int, keys_a_state: int, keys: Int64s, counts: Floats, out: Floats
) -> None:
    for edge in range(len(keys)):
        out[edge] = _smoothed(smoothing, n_observations, keys_a_state, keys[edge], counts[edge])


@inline
def _unseen_log(walker: _Walker, key: int) -> float:
    going_on = walker.end_log[key // walker.keys_a_state, 0]
    if len(walker.smoothing.pool_of_state):
        return going_on + log(
            _smoothed(walker.smoothing, walker.n_observations, walker.keys_a_state, key, 0.0)
        )
    return going_on + walker.unseen_log


@kernel
def _walk(walker: _Walker, steps: _Steps, trace: int, scores: TraceScores) -> int:
    """Score a batch of traces from `trace` on, and return the next."""
    bits, batch_end = steps.observation_bits, steps.offsets[trace] + _STEPS_A_BATCH
    while trace < len(steps.first_states) and steps.offsets[trace] <= batch_end:
        first, end = steps.offsets[trace], steps.offsets[trace + 1]
        state_key = steps.first_states[trace] * walker.keys_a_state
        total = worst = steps.first_logs[trace]
        worst_position = first - 1
        for position in range(first, end):
            symbol = steps.symbols[np.uint64(position)]
            observation = steps.observation_of[np.uint64(symbol & ((1 << bits) - 1))]
            key = state_key + (steps.action_key[np.uint64(symbol >> bits)] + observation)
            edge = walker.dense[np.uint64(key)] if len(walker.dense) else look_up(walker.hashed, key)
            if edge == NONE:
                event, state_key = (
                    _unseen_log(walker, key),
                    walker.resume_at[observation] * walker.keys_a_state,
                )
            else:
                event, state_key = walker.edge_log[np.uint32(edge)], walker.next_key[np.uint32(edge)]
            total += event
            worst_position = position if event < worst else worst_position
            worst = min(worst, event)
        if len(steps.ends):
            event = walker.end_log[state_key // walker.keys_a_state, int(steps.ends[trace] != CONTINUES)]
            total += event
            worst_position = end if event < worst else worst_position
            worst = min(worst, event)
        scores.log_likelihood[trace], scores.worst_log_probability[trace] = total, worst
        scores.worst_step[trace] = worst_position + 1 - first
        trace += 1
    return trace
