"""One map and one reduce over threads. Results come in input order, so the thread count never matters."""

import operator
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, reduce
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from audiolect import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASK_SECONDS = 0.02
_MOST_IN_A_TASK = 8
_worker = threading.local()
_blas_lock = threading.Lock()
_blas_users = 0
_blas_limit: Any = None


def thread_count(jobs: int | None) -> int:
    """`jobs` if it is positive, else the number of cores that this process may use."""
    if jobs is not None and jobs > 0:
        return jobs
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_order(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None, description: str = ""
) -> Iterable[Result]:
    """`work` on each item, lazily. A map inside another one's worker stays in that worker's thread."""
    threads = 1 if hasattr(_worker, "busy") else min(thread_count(jobs), len(items))
    results = _in_threads(work, items, threads) if threads > 1 else map(work, items)
    return progress.track(results, len(items), description)


def map_reduce(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None, description: str = ""
) -> Result:
    """The sum of `work` over the items, added in their order."""
    return reduce(operator.add, map_in_order(work, items, jobs, description))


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


def batches(sizes: Iterable[int], least: int) -> list[slice]:
    """Runs of consecutive items whose sizes add up to `least`, except for the last."""
    runs, start, filled, count = [], 0, 0, 0
    for count, size in enumerate(sizes, 1):
        filled += size
        if filled >= least:
            runs.append(slice(start, count))
            start, filled = count, 0
    return [*runs, slice(start, count)] if start < count else runs


def _in_threads(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> Iterator[Result]:
    """Quick items are handed out several at a time, since each hand-over takes the GIL from a worker."""
    size = 1

    def run(start: int, stop: int) -> list[Result]:
        nonlocal size
        began = time.perf_counter()
        results = [work(items[i]) for i in range(start, stop)]
        size = 1 if time.perf_counter() - began > _TASK_SECONDS else min(2 * (stop - start), _MOST_IN_A_TASK)
        return results

    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True))
    pending: deque[Future[list[Result]]] = deque()
    try:
        start = 0
        while start < len(items):
            stop = start + max(1, min(size, (len(items) - start) // (4 * threads)))
            pending.append(pool.submit(run, start, stop))
            start = stop
            if len(pending) > 2 * threads:  # Bounds the results that wait in memory.
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
