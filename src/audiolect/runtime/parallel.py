"""One map and one reduce, over threads, processes or a cluster.

Results come in input order, so where they ran never matters.
"""

import operator
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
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
LEAST_FORKED_SECONDS = 0.5
"""Less work than this does not repay the forks, and the pages that they copy."""
_LONGEST_RUN = 256
_LEAST_FORKED_ITEMS = 6
_NETWORK_LIBRARIES = {"ctranslate2", "onnxruntime", "torch"}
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
    jobs -= jobs > 1 and _is_core_lent()
    return min(jobs, getattr(_worker, "share", jobs))


def _is_core_lent() -> bool:
    """Whether the work of `meanwhile` is still going on."""
    lender, is_running = getattr(_worker, "lent", (0, bool))
    return lender == os.getpid() and is_running()


def in_thread_pool() -> bool:
    """Whether this thread is one of several in a map."""
    return hasattr(_worker, "pooled")


def has_spare_core() -> bool:
    """Whether this is a map's work, and has more than one thread as its share."""
    return 1 < getattr(_worker, "share", 1) < sys.maxsize


def map_in_order(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int | None,
    description: str = "",
    *,
    portable: bool = False,
    saved: bool = False,
    forked: bool = False,
    frames: Sequence[int] | None = None,
) -> Iterable[Result]:
    """`work` on each item, lazily, with BLAS held to one thread.

    portable : It may run on a cluster. `work` is then pickled once, and each item and result travels. So `work`
        changes nothing outside itself, and holds the model but not the corpus.
    saved : A run that is resumed skips the items that were done; see `resume`.
    forked : The portable `work` is mostly Python, so processes do it sooner than threads, where forking is safe.
    frames : Of audio in each item, for the display. An entry is read only after its result has been taken.
    """
    remote = remote_pool.get() if portable else None

    def results_from(first: int) -> Iterator[Result]:
        # The lent core joins in as soon as it is back.
        while first < len(items) and _is_core_lent() and thread_count(jobs) == 1:
            yield from _here(work, items[first : first + 1], 1)
            first += 1
        rest, threads = items[first:] if first else items, thread_count(jobs)
        if remote and len(rest):
            yield from _in_order(partial(remote, work), rest)
        elif forked and threads > 1 and len(rest) >= _LEAST_FORKED_ITEMS and _can_fork():
            yield from _in_processes(work, rest, min(threads, len(rest) // 2))
        else:
            yield from _in_threads(work, rest, threads)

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
        work,
        [items[run] for run in runs],
        jobs,
        description,
        portable=True,
        saved=saved,
        forked=True,
        frames=heard,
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


@contextmanager
def meanwhile(work: Callable[[], Result], jobs: int | None) -> Iterator[Callable[[], Result]]:
    """A function that gives the result of some serial `work`, which a spare core may do during the block."""
    if thread_count(jobs) == 1 or remote_pool.get() or not _can_fork():
        yield work
        return
    from audiolect.runtime.processes import ForkedCall

    with closing(ForkedCall(partial(_with_share, 1, lambda _: work(), None))) as call:
        _worker.lent = os.getpid(), call.is_running
        try:
            yield call.result
        finally:
            del _worker.lent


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
            _yield_blas_control()
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.restore_original_limits()
                _yield_blas_control()


def _yield_blas_control() -> None:
    """From threadpoolctl 3.8, no other thread can set a limit until the one that last did leaves a `with` block."""
    with thread_pools().limit(limits=None):
        pass


def thread_pools() -> ThreadpoolController:
    return _thread_pools(len(sys.modules))


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the libraries is slow, and only an import can bring a new one."""
    return ThreadpoolController()


def run_task(work: Callable[[Item], Result], items: Sequence[Item], share: int) -> tuple[list[Result], float]:
    """In a pool's thread: the results and their seconds. Maps inside `work` get `share` threads."""
    began = time.perf_counter()
    return [_with_share(share, work, item) for item in items], time.perf_counter() - began


def _with_share(share: int, work: Callable[[Item], Result], item: Item) -> Result:
    before, _worker.share = getattr(_worker, "share", sys.maxsize), share
    try:
        return work(item)
    finally:
        _worker.share = before


class _LocalPool:
    """A `Pool` on this machine, in which `executor` runs `task`."""

    task_seconds, most_in_a_task = 0.02, 8

    def __init__(self, executor: Executor, task: Callable[..., tuple[list[Any], float]], width: int) -> None:
        self._executor, self._task, self._width, self._waiting = executor, task, width, 0

    def width(self) -> int:
        return self._width

    def submit(self, items: Sequence[Any]) -> Callable[[], tuple[list[Any], float]]:
        self._waiting += 1
        return partial(self._result, self._executor.submit(self._task, items))

    def close(self) -> None:
        """A map that was given up does not wait for its tasks, since one may have hours left."""
        self._executor.shutdown(wait=not self._waiting, cancel_futures=True)

    def _result(self, future: Future[tuple[list[Any], float]]) -> tuple[list[Any], float]:
        found = future.result()
        self._waiting -= 1
        return found


def _in_threads(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> Iterator[Result]:
    if (width := min(threads, len(items))) <= 1:
        return _here(work, items, threads)
    executor = ThreadPoolExecutor(width, initializer=setattr, initargs=(_worker, "pooled", True))
    return _in_order(
        partial(_LocalPool, executor, partial(run_task, work, share=threads // width), width), items
    )


def _in_processes(work: Callable[[Item], Result], items: Sequence[Item], width: int) -> Iterator[Result]:
    """The first item is done here, so that what it imports and loads is shared. Threads finish what is left."""
    from audiolect.runtime.processes import forked_executor, run_forked

    began = time.perf_counter()
    [first] = _here(work, items[:1], width)
    done, expected = 1, (time.perf_counter() - began) * (len(items) - 1)
    yield first
    if expected >= LEAST_FORKED_SECONDS and _can_fork():
        task = partial(run_task, lambda place: work(items[place]), share=1)
        # A system may have no semaphores or no room, and a decoder may crash.
        with suppress(BrokenExecutor, NotImplementedError, OSError):
            pool = partial(_LocalPool, forked_executor(task, width), run_forked, width)
            for result in _in_order(pool, range(1, len(items))):
                done += 1
                yield result
    yield from _in_threads(work, items[done:], width)


def _can_fork() -> bool:
    """Only a process with one thread can be copied safely. Networks have threads of their own, and take memory."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.current_process().daemon:  # It may have no children.
        return False
    with suppress(OSError):
        return len(os.listdir("/proc/self/task")) == 1 and not _NETWORK_LIBRARIES & sys.modules.keys()  # noqa: PTH208
    return False


def _here(work: Callable[[Item], Result], items: Sequence[Item], share: int) -> Iterator[Result]:
    with one_blas_thread():
        yield from map(partial(_with_share, share, resume.unsaved(work)), items)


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
