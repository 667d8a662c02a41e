"""The local worker processes themselves, on loky, which needs no `__main__` guard.

This module imports little, so that a command can start them before it loads the rest of fastqa.
"""

import atexit
import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from multiprocessing import Pipe, current_process, resource_tracker
from multiprocessing.connection import Connection
from typing import Any

from joblib.externals import loky

from fastqa.core.errors import check_integer

MAX_WORKERS = 4096
MOST_BESIDE_THREAD = 7  # more processes keep the sweep's own one busy with their results
TOKEN = "pool"
_IDLE_SECONDS = 120
_GRACE_SECONDS = 2.0
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_spares: list["Pool"] = []  # at most one, which has run none of the user's code
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_spares.clear)


class Pool:
    """The workers stop once the pipe from the sweep closes, as it also does when the sweep is killed."""

    def __init__(self, size: int) -> None:
        self.size, (self._reader, self._writer) = size, Pipe(duplex=False)
        self._executor = loky.ProcessPoolExecutor(
            size,
            timeout=_IDLE_SECONDS,
            initializer=_start_worker,
            initargs=(self._reader,),
            env={name: os.environ.get(name, "1") for name in _THREAD_LIMITS},
        )
        self.prepare(os.getpid)

    def prepare(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Make this call once for each worker. The pool is `ready` when the first has returned."""
        self.ready, *_ = [self.submit(function, *arguments) for _ in range(self.size)]

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with _holding_signals():  # this may start workers
            future: Future[Any] = self._executor.submit(function, *arguments)
        return future

    def interrupt(self) -> None:
        with suppress(OSError):
            self._writer.send_bytes(b"stop")  # a forked child may hold the pipe open
        self._writer.close()

    def kill(self) -> None:
        self._executor.shutdown(kill_workers=True)
        self._reader.close()
        self._writer.close()

    def keep(self) -> None:
        """Leave the workers for the next sweep. They exit after two idle minutes."""
        while _spares:
            _spares.pop().kill()
        _spares.append(self)


def take_spare(size: int) -> Pool | None:
    """The pool that was kept, if it has this size and is sound. Any other is ended."""
    with suppress(IndexError):
        if (pool := _spares.pop()).size == size:
            with suppress(loky.BrokenProcessPool):
                pool.prepare(os.getpid)
                return pool
        pool.kill()
    return None


def start_early(workers: int | None) -> None:
    """Start the processes that a default sweep of built-in agents would."""
    if 1 <= (size := count_workers(workers) - 1) <= MOST_BESIDE_THREAD and can_start_processes():
        (take_spare(size) or Pool(size)).keep()


def count_workers(given: int | None) -> int:
    """By default one for each core that this process may use."""
    return check_integer("workers", loky.cpu_count() if given is None else given, 1, MAX_WORKERS)


def can_start_processes() -> bool:
    return not current_process().daemon


@contextmanager
def _holding_signals() -> Iterator[None]:
    """A worker inherits this, so that Ctrl-C cannot reach it before it has its handlers."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it unblocks them
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(from_sweep: Connection) -> None:
    for number in _SIGNALS:  # the sweep decides when to stop
        signal.signal(number, lambda *_: None)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
    gc.set_threshold(100_000)  # most collections would only walk over Numba's objects
    atexit.register(gc.freeze)
    from fastqa.experiments.sweeps import batches

    def watch() -> None:
        with suppress(OSError):
            from_sweep.poll(None)
        batches.stop(TOKEN)
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
