"""From traces to a latent model: a search on growing samples, then plain EM on the whole log."""

import math
import time
from collections.abc import Callable

import numpy as np

from fastqa.core.errors import InputError, check_integer, check_number
from fastqa.core.latent_mdp import MAX_STATES
from fastqa.core.threads import n_cores
from fastqa.core.traces import Traces
from fastqa.learners.latent.coding import Log, make_log, make_model
from fastqa.learners.latent.em import whole_pass
from fastqa.learners.latent.pricing import choose_back_off
from fastqa.learners.latent.search import Search
from fastqa.learners.latent.settings import SearchSettings
from fastqa.models.latent.model import LatentModel

DEFAULT_STATES = 128
FIRST_SAMPLE, SAMPLE_GROWTH, LARGEST_SAMPLE = 4_000, 3, 300_000
PATIENCE, LAST_PATIENCE = 3, 5  # proposals in a row that gain nothing, before a sample is left
MOST_ROUNDS = 40  # on one sample
LAST_PASSES = 3


def learn_latent(
    traces: Traces,
    seed: int = 0,
    states: int | None = None,
    seconds: float | None = None,
    progress: Callable[[float], object] | None = None,
    cut: bool = False,
    settings: SearchSettings = SearchSettings(),  # noqa: B008
) -> LatentModel:
    """See `fastqa.learn`. When the `seconds` are up, the search stops and one pass over the log follows."""
    rng = np.random.default_rng(check_integer("seed", seed))
    states = DEFAULT_STATES if states is None else check_integer("states", states, 1, MAX_STATES)
    limit = math.inf if seconds is None else check_number("seconds", seconds, 0, above=True)
    deadline, report = time.monotonic() + limit, progress or (lambda share: None)
    if not traces.n_steps:
        raise InputError("the traces have no steps to learn from")
    log = make_log(traces, traces.ends(cut))
    samples, threads = _samples(log, rng), n_cores()
    search, done = Search(samples[0], states, rng, settings, threads), 0.0
    work = sum(sample.n_steps for sample in samples) + log.n_steps / 20
    for sample in samples:
        if time.monotonic() > deadline:
            break
        if sample is not search.log:
            search.move_to(sample)
        patience = LAST_PATIENCE if sample is samples[-1] else PATIENCE
        for number in search.rounds(patience, MOST_ROUNDS):
            if time.monotonic() > deadline:
                break
            report((done + sample.n_steps * number / (number + patience)) / work)
        done += sample.n_steps

    counts, back_off = search.best.counts, search.back_off
    for _ in range(LAST_PASSES):
        counts = whole_pass(log, counts, back_off, settings.floor / 10, threads)[0]
        back_off = choose_back_off(log, counts, settings)
        if time.monotonic() > deadline:
            break
    report(1.0)
    return make_model(traces, log, counts, back_off)


def _samples(log: Log, rng: np.random.Generator) -> list[Log]:
    """Growing random parts of the log. A small model is found as well on a small one, and sooner."""
    order = rng.permutation(log.n_pieces)
    steps = np.cumsum(log.lengths[order])
    size = min(log.n_steps, LARGEST_SAMPLE)
    sizes: list[int] = []
    while not sizes or size >= FIRST_SAMPLE:
        sizes.append(int(steps.searchsorted(size)) + 1)
        size //= SAMPLE_GROWTH
    return [log.subset(order[:size]) for size in sorted(set(sizes))]
