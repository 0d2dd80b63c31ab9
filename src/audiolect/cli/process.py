"""What only the `audiolect` program may do to its process: start quickly, and end without a traceback."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

INTERRUPTED = 130


@contextmanager
def own_process() -> Iterator[None]:
    interrupts = _note_interrupts()
    _open_closed_streams()
    _hide_logs_of_libraries()
    # Our own threads do the work, so BLAS need not start any.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A full collection walks all that the imports made, and frees none of it. The young ones must stay frequent,
    # since each resampled file leaves megabytes in a cycle.
    gc.set_threshold(700, 10, 100)
    try:
        try:
            yield
        finally:
            gc.freeze()  # The end of the process frees it all.
    except BaseException as end:
        # Inside an import, Ctrl-C may come out as any error. `os._exit` does not wait for threads.
        if interrupts and not (isinstance(end, SystemExit) and not end.code):
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(INTERRUPTED)
        if isinstance(end, OSError):  # Help for an output that is closed or full.
            print(f"Error: {end}", file=sys.stderr)
            os._exit(1)
        try:
            sys.stdout.flush()
        except OSError:  # The command has said so. Python would try again, and print a traceback.
            os._exit(1)
        raise


def _note_interrupts() -> list[int]:
    """The list gains an item for each Ctrl-C."""
    interrupts: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # A background job ignores it.
        signal.signal(signal.SIGINT, interrupt)
    return interrupts


def _open_closed_streams() -> None:
    """Otherwise the next file to be opened would become the stream. Writing results still fails, as it should."""
    for name, access in (("stdin", os.O_RDONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), "r" if name == "stdin" else "w"))


def _hide_logs_of_libraries() -> None:
    """Libraries such as Dask log a traceback for each failure that they also raise, and that gets a message of ours.

    Our own logs, and those of the explorer's server, have handlers of their own.
    """
    logging.getLogger().addHandler(logging.NullHandler())
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
