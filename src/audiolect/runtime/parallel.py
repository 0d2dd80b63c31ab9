"""One map and one reduce, over threads or a cluster. Results come in input order, so where they ran never matters."""

import operator
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import Any, Generic, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from audiolect.core import progress
from audiolect.runtime import resume
from audiolect.runtime.locks import Lock

Item = TypeVar("Item")
Result = TypeVar("Result")

PARTIAL_SUMS = 64
"""A reduce adds runs of items where they are worked on, into about this many sums."""
_LONGEST_RUN = 256
_worker = threading.local()
_blas_lock = Lock()
_blas_users = 0
_blas_limit: Any = None


class Pool(Protocol):
    """Runs one function on runs of items."""

    task_seconds: float
    """A task must take about this long to be worth handing over."""
    most_in_a_task: int

    def width(self) -> int:
        """How many tasks can run at once."""

    def submit(self, items: Sequence[Any]) -> Callable[[], tuple[list[Any], float]]:
        """Start `run_task`, and return a function that waits for its result."""

    def close(self) -> None: ...


@dataclass(frozen=True, eq=False)
class Resident(Generic[Item]):
    """Data that several maps have among their items. A cluster gets it once, and keeps it while this object lives."""

    value: Item


remote_pool: ContextVar[Callable[[Callable[[Any], Any]], Pool] | None] = ContextVar("remote", default=None)
"""Set while a cluster is in use."""


def thread_count(jobs: int | None) -> int:
    """`jobs` if it is positive, else the cores that this process may use. In a map's work, that work's share."""
    if jobs is None or jobs <= 0:
        jobs = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(jobs, getattr(_worker, "share", jobs))


def in_thread_pool() -> bool:
    """Whether this thread is one of several in a map."""
    return hasattr(_worker, "pooled")


has_company = in_thread_pool


def map_in_order(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int | None,
    description: str = "",
    *,
    portable: bool = False,
    saved: bool = False,
    frames: Sequence[int] | None = None,
) -> Iterable[Result]:
    """`work` on each item, lazily, with BLAS held to one thread.

    portable : It may run on a cluster. `work` is then pickled once, and each item and result travels. So `work`
        changes nothing outside itself, and holds the model but not the corpus.
    saved : A run that is resumed skips the items that were done; see `resume`.
    frames : Of audio in each item, for the display. An entry is read only after its result has been taken.
    """
    remote, threads = remote_pool.get() if portable else None, thread_count(jobs)

    def results_from(first: int) -> Iterable[Result]:
        rest = items[first:] if first else items
        if remote and len(rest):
            return _in_order(partial(remote, work), rest)
        if min(threads, len(rest)) > 1:
            return _in_order(partial(_Threads, work, threads, len(rest)), rest)
        return _here(resume.unsaved(work), rest)

    results = resume.continued(description, results_from) if saved else results_from(0)
    return progress.track(results, len(items), description, frames)


def map_in_batches(
    work: Callable[[Sequence[Item]], Result],
    items: Sequence[Item],
    frames: Sequence[int],
    batch_frames: int,
    jobs: int | None,
    description: str = "",
    *,
    least_frames: int = 1,
    saved: bool = False,
) -> Iterable[Result]:
    """The portable `work` on each run of clips or pieces that has about `batch_frames` of audio.

    `frames` are the items' lengths. However short an item is, it counts as `least_frames`.
    """
    runs = batches((max(each, least_frames) for each in frames), batch_frames)
    heard = [sum(frames[run]) for run in runs]
    return map_in_order(
        work, [items[run] for run in runs], jobs, description, portable=True, saved=saved, frames=heard
    )


def map_reduce(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int | None,
    description: str = "",
    *,
    portable: bool = False,
    frames: Sequence[int] | None = None,
) -> Result:
    """The sum of `work` over the items, added in an order that their number alone decides."""
    size = min(-(-len(items) // PARTIAL_SUMS), _LONGEST_RUN)
    runs = [slice(start, start + size) for start in range(0, len(items), size)]
    sums = map_in_order(
        partial(_sum, work),
        [items[run] for run in runs],
        jobs,
        description,
        portable=portable,
        frames=None if frames is None else [sum(frames[run]) for run in runs],
    )
    return reduce(operator.add, sums)


def batches(sizes: Iterable[int], least: int) -> list[slice]:
    """Runs of consecutive items whose sizes add up to `least`, except for the last."""
    runs, start, filled, count = [], 0, 0, 0
    for count, size in enumerate(sizes, 1):
        filled += size
        if filled >= least:
            runs.append(slice(start, count))
            start, filled = count, 0
    return [*runs, slice(start, count)] if start < count else runs


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS from fighting our threads, and its sums from depending on the machine's. Threads may share this."""
    global _blas_users, _blas_limit
    with _blas_lock:
        if not _blas_users:
            _blas_limit = thread_pools().limit(limits=1, user_api="blas")
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.restore_original_limits()


def thread_pools() -> ThreadpoolController:
    return _thread_pools(len(sys.modules))


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the libraries is slow, and only an import can bring a new one."""
    return ThreadpoolController()


def run_task(work: Callable[[Item], Result], items: Sequence[Item], share: int) -> tuple[list[Result], float]:
    """In a pool's thread: the results and their seconds. Maps inside `work` get `share` threads."""
    _worker.share, began = share, time.perf_counter()
    try:
        return list(map(work, items)), time.perf_counter() - began
    finally:
        del _worker.share


class _Threads:
    task_seconds, most_in_a_task = 0.02, 8

    def __init__(self, work: Callable[[Any], Any], threads: int, count: int) -> None:
        self._work, self._width, self._share = work, min(threads, count), max(1, threads // count)
        self._executor = ThreadPoolExecutor(
            self._width, initializer=setattr, initargs=(_worker, "pooled", True)
        )

    def width(self) -> int:
        return self._width

    def submit(self, items: Sequence[Any]) -> Callable[[], tuple[list[Any], float]]:
        return self._executor.submit(run_task, self._work, items, self._share).result

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)


def _here(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    with one_blas_thread():
        yield from map(work, items)


def _in_order(make_pool: Callable[[], Pool], items: Sequence[Any]) -> Iterator[Any]:
    """Quick items are handed out several at a time, since each hand-over has a cost."""
    pool, start, size = make_pool(), 0, 1
    pending: deque[Callable[[], tuple[list[Any], float]]] = deque()
    with closing(pool), one_blas_thread():
        while pending or start < len(items):
            width = pool.width()
            while start < len(items) and len(pending) <= 3 * width:  # Bounds the results that wait in memory.
                stop = start + max(1, min(size, (len(items) - start) // (4 * width)))
                pending.append(pool.submit(items[start:stop]))
                start = stop
            results, seconds = pending.popleft()()
            fitting = int(len(results) * pool.task_seconds / max(seconds, 1e-6))
            size = min(fitting, 4 * len(results), pool.most_in_a_task)
            yield from results


def _sum(work: Callable[[Item], Result], items: Sequence[Item]) -> Result:
    return reduce(operator.add, map(work, items))
