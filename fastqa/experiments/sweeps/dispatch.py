"""Hands out a sweep's runs in batches sized by their measured cost, and saves what comes back."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice

import pyarrow as pa

from fastqa.experiments.sweeps.batches import BATCH_SECONDS, Batch, Finished, Task, rows_of
from fastqa.experiments.sweeps.rows import error_columns
from fastqa.experiments.sweeps.workers import BatchLostError, Workers

_LARGEST_BATCH = 1_000
_BATCHES_PER_WORKER = 2  # one to work on, and one to hide the round trip
_TICK_SECONDS = 0.5


class Dispatcher:
    def __init__(self, workers: Workers, tasks: Iterator[Task], count: int) -> None:
        self._workers, self._tasks = workers, tasks
        self._unsent = count
        self._batch_size = 1
        self._returned: deque[Task] = deque()  # from batches that ran out of time
        self._suspects: deque[Task] = deque()  # from batches that killed their workers; these go alone
        self._running: dict[Future[Finished], list[Task]] = {}

    def run(self, save: Callable[[pa.Table], object], tick: Callable[[], object]) -> None:
        """However this ends, the runs that have finished are passed to `save` first."""
        try:
            while self._fill():
                for future in wait(self._running, _TICK_SECONDS, FIRST_COMPLETED).done:
                    if (rows := self._receive(future)) is not None:
                        save(rows)
                    del self._running[future]
                tick()
        finally:
            self._workers.stop(self._running)
            for future in self._running:
                if future.done() and not future.cancelled() and future.exception() is None:
                    save(future.result().rows)

    def _fill(self) -> bool:
        """Keep every worker busy. False once nothing is left."""
        places = _BATCHES_PER_WORKER * self._workers.size
        while self._unsent and len(self._running) < places:
            if self._suspects:
                tasks = [self._suspects.popleft()]
            else:  # batches shrink towards the end, so that the workers finish together
                size = max(min(self._batch_size, self._unsent // places), 1)
                tasks = [self._returned.popleft() for _ in range(min(size, len(self._returned)))]
                tasks += islice(self._tasks, size - len(tasks))
            self._unsent -= len(tasks)
            self._running[self._workers.submit(Batch(tasks))] = tasks
        return bool(self._running)

    def _receive(self, future: Future[Finished]) -> pa.Table | None:
        tasks = self._running[future]
        try:
            rows, seconds = self._workers.result(future)
        except BatchLostError as error:
            if len(tasks) == 1:
                return rows_of(tasks, [error_columns(error)])
            self._suspects += tasks
            self._unsent += len(tasks)
            return None
        self._returned += tasks[len(rows) :]
        self._unsent += len(tasks) - len(rows)
        self._batch_size = min(int(0.8 * BATCH_SECONDS * len(rows) / seconds), _LARGEST_BATCH)
        return rows
