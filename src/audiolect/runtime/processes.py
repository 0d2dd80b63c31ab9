"""A pool of forked processes, for work with so much Python in it that threads would queue for the GIL.

A fork shares the model, the items and the loaded kernels at no cost, and only the results are pickled.
"""

import contextvars
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Any, Generic, TypeVar, cast

from audiolect.runtime import memory

Result = TypeVar("Result")
Task = Callable[[Sequence[Any]], tuple[list[Any], float]]

_task: Task


def forked_executor(task: Task, width: int) -> ProcessPoolExecutor:
    """Processes in which `run_forked` is `task`."""
    return ProcessPoolExecutor(width, multiprocessing.get_context("fork"), _start, (task, width))


def run_forked(items: Sequence[Any]) -> tuple[list[Any], float]:
    """As a new thread would, it sees none of the parent's display, checkpoints or cluster."""
    return contextvars.Context().run(_task, items)


class ForkedCall(Generic[Result]):
    """`work` in a process of its own, until this is closed. If that fails in any way, `result` does the work."""

    def __init__(self, work: Callable[[], Result]) -> None:
        context = multiprocessing.get_context("fork")
        self._work, (self._answer, theirs) = work, context.Pipe(duplex=False)
        self._process = context.Process(target=self._run, args=(theirs,), daemon=True)
        with theirs, suppress(OSError):
            self._process.start()

    def is_running(self) -> bool:
        return not self._answer.poll()

    def result(self) -> Result:
        with suppress(EOFError, OSError):
            return cast(Result, self._answer.recv())
        return self._work()

    def close(self) -> None:
        self._answer.close()
        if self._process.pid:
            self._process.kill()
            self._process.join()

    def _run(self, answer: Any) -> None:
        _leave_parent(2)
        with suppress(Exception):  # The parent meets the same error, and raises it.
            answer.send(contextvars.Context().run(self._work))


def _start(task: Task, width: int) -> None:
    global _task
    _task = task
    _leave_parent(width)


def _leave_parent(width: int) -> None:
    gc.freeze()  # The parent's garbage is the parent's to finalise.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["AUDIOLECT_MEMORY_GB"] = f"{memory.budget() / width / 1e9:.3f}"
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
