"""What a sweep needs of its workers, and the default ones: threads over GIL-free kernels."""

from collections.abc import Collection
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from ctypes import c_bool
from typing import Protocol

import numba

from fastqa.core.errors import check_integer
from fastqa.core.pomdp import Pomdp
from fastqa.experiments.sweeps.batches import Batch, Finished, run_batch, warm_up

MAX_WORKERS = 4096


class BatchLostError(Exception):
    """Every worker that tried a batch died."""


class Workers(Protocol):
    @property
    def size(self) -> int:
        """How many runs can go on at once."""

    def warm_up(self, examples: dict[str, Pomdp]) -> None: ...

    def submit(self, batch: Batch) -> Future[Finished]: ...

    def result(self, future: Future[Finished]) -> Finished: ...

    def stop(self, futures: Collection[Future[Finished]]) -> None:
        """Return soon, with each of these done or cancelled."""


class Threads:
    def __init__(self, count: int | None) -> None:
        self.size = check_count(count)
        self._pool: Executor = ThreadPoolExecutor(self.size, "fastqa-sweep")
        self._stopping = c_bool(False)

    def warm_up(self, examples: dict[str, Pomdp]) -> None:
        warm_up(examples)  # on this thread, where Ctrl-C reaches the compiler

    def submit(self, batch: Batch) -> Future[Finished]:
        return self._pool.submit(run_batch, batch, self._stopping)

    def result(self, future: Future[Finished]) -> Finished:
        return future.result()

    def stop(self, futures: Collection[Future[Finished]]) -> None:
        self._stopping.value = True
        self._pool.shutdown(cancel_futures=True)


def check_count(count: int | None) -> int:
    cores = numba.config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
    return check_integer("workers", cores if count is None else count, 1, MAX_WORKERS)
