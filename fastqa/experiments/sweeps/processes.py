"""Local worker processes, for runs so short that the Python between their kernels holds threads back."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from ctypes import c_bool

from fastqa.core.errors import InputError
from fastqa.experiments.sweeps.batches import Batch, Finished, run_batch
from fastqa.experiments.sweeps.workers import Threads, check_count

_stopping: c_bool | None = None  # in a worker: the flag that it shares with the sweep


class Processes(Threads):
    def __init__(self, count: int | None) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would inherit the folder's lock
        self.size, self._stopping = check_count(count), context.RawValue(c_bool, False)
        self._pool = ProcessPoolExecutor(self.size, context, _start_worker, (self._stopping,))

    def submit(self, batch: Batch) -> Future[Finished]:
        with _explaining():
            return self._pool.submit(_run_batch, batch)

    def result(self, future: Future[Finished]) -> Finished:
        with _explaining():
            return future.result()


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise InputError("a worker process died; run the sweep again to resume it") from error


def _start_worker(stopping: c_bool) -> None:
    global _stopping
    _stopping = stopping
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the sweep decides when to stop
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_batch(batch: Batch) -> Finished:
    return run_batch(batch, _stopping)
