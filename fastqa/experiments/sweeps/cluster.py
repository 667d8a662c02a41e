"""Workers on Dask distributed. Batches carry their environments, and results come back: no disk is shared."""

import logging
import time
from collections.abc import Collection, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from fastqa.core.errors import InputError
from fastqa.core.pomdp import Pomdp
from fastqa.experiments.sweeps.batches import Batch, Finished, check_build, run_batch, warm_up
from fastqa.experiments.sweeps.versions import build
from fastqa.experiments.sweeps.workers import BatchLostError

try:
    import distributed
except ImportError as error:
    raise InputError("a sweep on Dask needs it installed: pip install 'fastqa[dask]'") from error

CONNECT_SECONDS = 5.0
_RECOUNT_SECONDS = 2.0
_log = logging.getLogger("fastqa")


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        distributed.comm.get_address_host_port(address)  # a client that trips over this cannot be closed
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        yield client
    finally:
        client.close()


class Cluster:
    """Workers may join and leave at any time. Each batch checks the version of the one that gets it."""

    def __init__(self, client: Any) -> None:
        if not isinstance(client, distributed.Client):
            raise InputError(f"client must be a distributed.Client, not a {type(client).__name__}")
        self._client, self._executor = client, client.get_executor(pure=False)
        self._size, self._counted = 1, -_RECOUNT_SECONDS
        self._check_workers()

    @property
    def size(self) -> int:
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            with self._explaining():
                self._size, self._counted = max(sum(self._client.nthreads().values()), 1), time.monotonic()
        return self._size

    def warm_up(self, examples: dict[str, Pomdp]) -> None:
        """On one worker, whose cache the others may share, and then on one of each other host."""
        with self._explaining():
            if not self._client.nthreads():
                _log.warning("Waiting for the first Dask worker.")
                self._client.wait_for_workers(1)
                self._check_workers()
            hosts = {address.rpartition(":")[0]: address for address in self._client.nthreads()}
            submit = partial(self._client.submit, warm_up, examples, pure=False, allow_other_workers=True)
            addresses = list(hosts.values())
            for group in (addresses[:1], addresses[1:]):
                self._client.gather([submit(workers=address) for address in group])

    def submit(self, batch: Batch) -> Future[Finished]:
        with self._explaining():
            future: Future[Finished] = self._executor.submit(run_batch, batch)
        return future

    def result(self, future: Future[Finished]) -> Finished:
        with self._explaining():
            try:
                return future.result()
            except distributed.KilledWorker as error:
                raise BatchLostError("every Dask worker that tried this run died") from error

    def stop(self, futures: Collection[Future[Finished]]) -> None:
        for future in futures:
            future.cancel()

    def _check_workers(self) -> None:
        def their_build() -> str:  # a local function travels as code, so it runs even without fastqa
            try:
                from fastqa.experiments.sweeps.versions import build
            except ImportError as error:
                return f"of another version, or none ({error})"
            return build()

        with self._explaining():
            for theirs in self._client.run(their_build, on_error="ignore").values():
                check_build(theirs, build())

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (InputError, BatchLostError):
            raise
        except Exception as error:
            if self._client.status != "running" or isinstance(error, OSError | CancelledError):
                raise InputError("lost the Dask scheduler; run the sweep again to resume it") from error
            needs = "the scheduler and the workers all need this version of fastqa"
            raise InputError(f"Dask failed ({type(error).__name__}: {error}); {needs}") from error
