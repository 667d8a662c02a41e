"""What a sweep needs of its workers, and the default ones: threads over GIL-free kernels."""

import threading
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import numba

from fastqa.core.errors import check_integer
from fastqa.core.pomdp import Pomdp
from fastqa.experiments.sweeps.batches import Batch, Finished, Stopped, run_batch, warm_up

MAX_THREADS = 4096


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
        cores = numba.config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
        self.size = check_integer("workers", cores if count is None else count, 1, MAX_THREADS)
        self._pool = ThreadPoolExecutor(self.size, "fastqa-sweep")
        self._stopping = threading.Event()

    def warm_up(self, examples: dict[str, Pomdp]) -> None:
        warm_up(examples)  # on this thread, where Ctrl-C reaches the compiler

    def submit(self, batch: Batch) -> Future[Finished]:
        return self._pool.submit(run_batch, batch, self._check)

    def result(self, future: Future[Finished]) -> Finished:
        return future.result()

    def stop(self, futures: Collection[Future[Finished]]) -> None:
        self._stopping.set()
        self._pool.shutdown(cancel_futures=True)

    def _check(self, _share: float) -> None:
        if self._stopping.is_set():
            raise Stopped
