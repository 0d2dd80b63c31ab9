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
from typing import Any

from audiolect.runtime import memory

Task = Callable[[Sequence[Any]], tuple[list[Any], float]]

_task: Task


def forked_executor(task: Task, width: int) -> ProcessPoolExecutor:
    """Processes in which `run_forked` is `task`."""
    return ProcessPoolExecutor(width, multiprocessing.get_context("fork"), _start, (task, width))


def run_forked(items: Sequence[Any]) -> tuple[list[Any], float]:
    """As a new thread would, it sees none of the parent's display, checkpoints or cluster."""
    return contextvars.Context().run(_task, items)


def _start(task: Task, width: int) -> None:
    global _task
    _task = task
    gc.freeze()  # The parent's garbage is the parent's to finalise.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["AUDIOLECT_MEMORY_GB"] = f"{memory.budget() / width / 1e9:.3f}"
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
