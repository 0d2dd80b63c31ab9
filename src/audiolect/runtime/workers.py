"""Runs the portable maps on a Dask cluster. Only this module knows Dask."""

import asyncio
import json
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import audiolect
from audiolect.core import progress
from audiolect.core.errors import AudiolectError, UsageError, import_extra, require
from audiolect.kernels.compiling import LANES
from audiolect.runtime import parallel
from audiolect.runtime.pickling import ReferenceUnpickler, ResultPickler, TaskPickler, WorkerValue

dask, distributed = import_extra("dask", "cluster"), import_extra("distributed", "cluster")

CONNECT_SECONDS = 10
_PROGRAM = f"audiolect {audiolect.__version__} with vectors of {LANES}"


def connect(cluster: Any, stack: ExitStack) -> Any:
    """A client, which `stack` closes unless it is the caller's own."""
    # A model is meant to be sent whole.
    quiet = {"distributed.admin.large-graph-warning-threshold": "4GB"}
    stack.enter_context(dask.config.set(quiet))
    if isinstance(cluster, distributed.Client):
        return cluster
    address = getattr(cluster, "scheduler_address", None) or str(cluster).strip()
    require(address, "--cluster needs the address of a Dask scheduler, such as tcp://host:8786")
    try:
        if address.endswith(".json"):
            require(Path(address).is_file(), f"there is no scheduler file {address}")
            address = json.loads(Path(address).read_bytes())["address"]
        security = getattr(cluster, "security", None) or distributed.Security()
        # In a thread, since a notebook's own runs an event loop already.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, asyncio.wait_for(_greet(address, security), CONNECT_SECONDS)).result()
        client = distributed.Client(address, security=security, timeout=CONNECT_SECONDS, set_as_default=False)
    except UsageError:
        raise
    except (OSError, ValueError, TypeError, LookupError, RuntimeError) as error:
        raise AudiolectError(
            f"no Dask scheduler answers at {address} ({str(error) or 'timed out'})"
        ) from None
    stack.callback(client.close)
    return client


async def _greet(address: str, security: Any) -> None:
    """A client would wait for ever on a port that is open but is no scheduler's, such as the dashboard's."""
    async with distributed.rpc(address, connection_args=security.get_connection_args("client")) as peer:
        if (kind := (await peer.identity())["type"]) != "Scheduler":
            raise ValueError(f"that is a {kind.lower()}")


class Workers:
    """A `parallel.Pool`. The scheduler keeps the recipe of all that workers hold, so it can replace a lost one."""

    task_seconds, most_in_a_task = 0.5, 256

    def __init__(
        self, client: Any, placed: WeakKeyDictionary[parallel.Resident[Any], Any], work: Callable[[Any], Any]
    ) -> None:
        self._client, self._placed, self._name = client, placed, secrets.token_hex(8)
        self._pending: set[Any] = set()
        self._count, self._width, self._counted = 0, 0, 0.0
        with self._as_error():
            model = TaskPickler(work)
            self._work, self._parts = self._start("model", WorkerValue, model.pickled), model.parts

    def width(self) -> int:
        if time.monotonic() - self._counted > 2:
            with self._as_error():
                self._width, self._counted = sum(self._client.nthreads().values()), time.monotonic()
            if not self._width:
                progress.say("Waiting for a worker to join the cluster")
        return max(self._width, 1)

    def submit(self, items: Sequence[Any]) -> Callable[[], tuple[list[Any], float]]:
        with self._as_error():
            task = TaskPickler(items)
            for each in task.residents:
                if each not in self._placed:
                    self._placed[each] = self._start("data", WorkerValue, TaskPickler(each.value).pickled)
            residents = [self._placed[each] for each in task.residents]
            future = self._start(
                "task", _run, _PROGRAM, task.existing_file, self._work, task.pickled, *residents
            )
        self._pending.add(future)
        return partial(self._result, future)

    def close(self) -> None:
        for future in (*self._pending, self._work):
            future.release()

    def _start(self, kind: str, function: Callable[..., Any], *arguments: Any) -> Any:
        # Dask spreads a large group of tasks evenly, and the first part of a key names the group.
        self._count += 1
        key = f"audiolect-{kind}-{self._name}", self._count
        return self._client.submit(function, *arguments, key=key, priority=-self._count)

    def _result(self, future: Any) -> tuple[list[Any], float]:
        with self._as_error():
            pickled = future.result()
        self._pending.remove(future)
        found: tuple[list[Any], float] = ReferenceUnpickler(pickled, self._parts).load()
        return found

    @contextmanager
    def _as_error(self) -> Iterator[None]:
        try:
            yield
        except distributed.KilledWorker:
            raise AudiolectError("several workers died on one task, perhaps for lack of memory") from None
        except (ImportError, RuntimeError) as error:
            raise AudiolectError(
                f"the cluster failed ({error}). Is this audiolect installed on all its machines?"
            ) from None
        except (CancelledError, OSError, distributed.client.ClosedClientError):
            raise AudiolectError("lost the cluster's scheduler. The same command goes on from here") from None


def _run(program: str, file: Path | None, model: WorkerValue, task: bytes, *residents: WorkerValue) -> bytes:
    """On a worker."""
    if program != _PROGRAM:  # Arrays are padded for one width of vector.
        raise AudiolectError(f"a worker runs {_PROGRAM}, and this machine {program}; they must agree")
    if file and not file.exists():
        raise AudiolectError(f"a worker cannot see {file}; all machines need the files at the same path")
    work, parts = model.contents
    items = ReferenceUnpickler(task, [parallel.Resident(each.contents[0]) for each in residents]).load()
    with parallel.one_blas_thread():
        return ResultPickler(parallel.run_task(work, items, 1), parts).pickled
