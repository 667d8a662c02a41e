"""How probable a latent model finds traces. It filters on observations and ends, and sums rewards out."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastqa.core.arrays import Int32s, Int64s
from fastqa.core.calls import as_int64
from fastqa.core.kernel import inline, kernel
from fastqa.core.latent_mdp import LatentMdp
from fastqa.core.threads import n_cores, run_together
from fastqa.core.traces import CONTINUES, Traces
from fastqa.models.latent.counts import Counts, make_alphabet
from fastqa.models.latent.filtering import Trellis, advance, entries, make_trellis
from fastqa.models.latent.rows import Rows, make_rows
from fastqa.models.scoring import TraceScores, empty_scores, match_labels

_FLOOR = 1e-9
_STEPS_A_BATCH = 1 << 18
_MOST_THREADS = 8  # each has a copy of the model


class _Events(NamedTuple):
    """Traces as symbols of going on. If the model has ends, the next symbol is the same step with an end."""

    first: Int32s
    offsets: Int64s
    steps: Int32s
    ended: np.ndarray
    is_unknown: np.ndarray  # for each symbol: the model lacks its action or its observation
    unseen: float  # the probability of such a step; NaN to estimate it
    has_first: bool
    has_ends: bool
    scores_last: bool


def observed_rows(mdp: LatentMdp, extra: Int64s) -> tuple[Rows, Int64s]:
    """The model's rows, and the symbols of `extra` steps: `action * (observations + 1) + observation`.

    An outcome is an observation, or an unknown one, and then whether the trace ends if the model has ends.
    Beyond the model's actions come an unknown one, and the start.
    """
    n_actions, n_observations, n_ends = len(mdp.actions) + 1, len(mdp.observations) + 1, 1 + mdp.has_ends
    action = mdp.action.astype(np.int64) + (mdp.action == len(mdp.actions))
    own = action * n_observations + mdp.observation
    every_observation = np.arange(n_observations) + len(mdp.actions) * n_observations
    steps = np.unique(np.concatenate((own, extra, every_observation)))
    action, outcome = np.divmod(
        (steps[:, None] * n_ends + np.arange(n_ends)).ravel(), n_observations * n_ends
    )
    alphabet = make_alphabet(n_actions, action, np.zeros_like(action), outcome)
    symbol = steps.searchsorted(own) * n_ends + (mdp.ending != CONTINUES)
    counts = Counts(
        mdp.n_states, symbol, mdp.source.astype(np.int64), mdp.target.astype(np.int64), mdp.count.copy()
    )
    return make_rows(alphabet, counts, mdp.back_off), steps.searchsorted(extra) * n_ends


def score_traces(mdp: LatentMdp, traces: Traces, unseen: float | str, cut: bool) -> TraceScores:
    action_of = match_labels("actions", traces.actions, mdp.actions).astype(np.int64)
    observation_of = match_labels("observations", traces.observations, mdp.observations)
    n_actions, n_observations, bits = len(mdp.actions), len(mdp.observations), traces.observation_bits
    kinds = np.unique(traces.symbols)
    first = np.zeros(len(traces), np.int32) if mdp.type == "smm" else observation_of[traces.initial]
    action = np.append(action_of[kinds >> bits], np.full(n_observations + 1, n_actions + 1))
    observation = np.append(observation_of[kinds & ((1 << bits) - 1)], np.arange(n_observations + 1))
    rows, symbol = observed_rows(mdp, steps := action * (n_observations + 1) + observation)
    is_unknown = np.zeros(len(rows.action), bool)
    is_unknown[symbol] = (action == n_actions) | (observation == n_observations)
    events = _Events(
        symbol.astype(np.int32)[len(kinds) + first],
        traces.offsets,
        symbol.astype(np.int32)[kinds.searchsorted(traces.symbols)],
        traces.ends() != CONTINUES,
        is_unknown,
        np.nan if isinstance(unseen, str) else unseen,
        mdp.type != "smm",
        mdp.has_ends,
        mdp.has_ends and not cut,
    )
    n_threads = min(n_cores(), _MOST_THREADS, 1 + traces.n_steps // _STEPS_A_BATCH)
    copies = [rows, *(observed_rows(mdp, steps)[0] for _ in range(1, n_threads))]  # a pass adds rows
    scores, trellises = empty_scores(len(traces)), [make_trellis(rows, 3, _FLOOR) for _ in copies]
    begins = traces.offsets[:-1].searchsorted(np.arange(0, traces.n_steps + 1, _STEPS_A_BATCH))
    batches = list(pairwise([*begins.tolist(), len(traces)]))
    for first_batch in range(0, len(batches), n_threads):
        shares = zip(copies, trellises, batches[first_batch : first_batch + n_threads], strict=False)
        run_together(
            [partial(_score, own, trellis, events, *batch, scores) for own, trellis, batch in shares]
        )
    return scores


@kernel
def _score(rows: Rows, trellis: Trellis, events: _Events, begin: int, end: int, scores: TraceScores) -> None:
    for trace in range(begin, end):
        trellis.start[1], trellis.state[0], trellis.probability[0] = 1, 0, 1
        first, n_steps = events.offsets[trace], events.offsets[trace + 1] - events.offsets[trace]
        summed, worst, worst_step, ends = 0.0, np.inf, 0, 0.0
        for event in range(n_steps + 1 + events.scores_last):
            if event > n_steps:
                chance = ends if events.ended[trace] else 1 - ends
            else:
                symbol = as_int64(events.steps[first + event - 1] if event else events.first[trace])
                goes_on = 1 - ends
                shown, ends = _observe(rows, trellis, symbol, events.has_ends)
                chance = goes_on * shown if event or events.has_first else 1.0
                if events.is_unknown[symbol] and not np.isnan(events.unseen):
                    chance = events.unseen
            summed += np.log(chance)
            if chance < worst:
                worst, worst_step = chance, event
        scores.log_likelihood[trace], scores.worst_step[trace] = summed, worst_step
        scores.worst_log_probability[trace] = np.log(worst)


@inline
def _observe(rows: Rows, trellis: Trellis, symbol: int, has_ends: bool) -> tuple[float, float]:
    """Take belief 0 through a step that goes on. Gives the observation's chance, and then that of an end."""
    shown = ending = 0.0
    for each in range(symbol + has_ends, symbol - 1, -1):
        ending, shown = shown, shown + np.float64(advance(rows, trellis, 0, each))
    size = 0
    for entry in entries(trellis, 1):
        trellis.state[size], trellis.probability[size] = trellis.state[entry], trellis.probability[entry]
        size += 1
    trellis.start[1] = size
    return shown, ending / shown
