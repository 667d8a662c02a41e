"""What a worker does, be it a thread or a process."""

import time
from collections.abc import Iterable
from contextlib import suppress
from ctypes import c_bool
from typing import NamedTuple

import pyarrow as pa

from fastqa.core.errors import InputError
from fastqa.core.pomdp import Pomdp
from fastqa.experiments.sweeps.configurations import Configuration
from fastqa.experiments.sweeps.rows import Row, error_columns, make_rows, run_columns, shared_columns
from fastqa.experiments.sweeps.versions import build
from fastqa.experiments.training import make_plan, run_plan

BATCH_SECONDS = 0.5  # no run of a batch starts later than this
_WARM_UP_STEPS = 3_000


class _Stopped(BaseException):
    """Raised inside a run to abandon it."""


class Task(NamedTuple):
    configuration: Configuration
    seed: int
    id: str


class Batch:
    """Not a tuple or a dataclass, which Dask would search through item by item."""

    def __init__(self, tasks: list[Task]) -> None:
        self.tasks, self.build = tasks, build()


class Finished(NamedTuple):
    rows: pa.Table  # of the first tasks of the batch
    seconds: float


def run_batch(batch: Batch, stopping: c_bool | None = None) -> Finished:
    """Do runs until the time is up or `stopping` is set. The caller hands out the rest again."""

    def check(_share: float) -> None:
        if stopping:
            raise _Stopped

    check_build(build(), batch.build)
    started, outcomes = time.perf_counter(), []
    with suppress(_Stopped):
        for (_, env, _, plan), seed, _ in batch.tasks:
            try:
                outcomes.append(run_columns(run_plan(env.pomdp, plan, seed, progress=check)))
            except Exception as error:
                outcomes.append(error_columns(error))
            if time.perf_counter() - started > BATCH_SECONDS:
                break
    return Finished(rows_of(batch.tasks, outcomes), time.perf_counter() - started)


def rows_of(tasks: Iterable[Task], outcomes: Iterable[Row]) -> pa.Table:
    rows, shared = [], {}
    for task, outcome in zip(tasks, outcomes, strict=False):
        if (key := task.configuration.id) not in shared:
            shared[key] = shared_columns(task.configuration)
        rows.append({**shared[key], **outcome, "id": task.id, "seed": task.seed})
    return make_rows(rows)


def check_build(theirs: str, ours: str) -> None:
    if theirs != ours:
        raise InputError(f"a worker has fastqa {theirs}, but this is {ours}; install the same on all")


def warm_up(examples: dict[str, Pomdp]) -> None:
    """Compile these agents' kernels. Numba's cache has no lock, so one worker does this before the others."""
    for agent, env in examples.items():
        with suppress(Exception):  # the real runs will record it
            run_plan(env, make_plan(env, agent, _WARM_UP_STEPS, None, 1, {}), 0)
