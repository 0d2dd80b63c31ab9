"""What only the command line may do to its process, so that a short job is not mostly start-up."""

import gc
import importlib
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

INTERRUPTED = 130


@contextmanager
def quick_process() -> Iterator[None]:
    # Our own threads do the work, so BLAS need not start any.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # scikit-learn imports this first of all, and few commands use it.
    _defer("scipy.stats")
    # A full collection walks all that the imports made, and frees none of it. The young ones must stay frequent,
    # since each resampled file leaves megabytes in a cycle.
    gc.set_threshold(700, 10, 100)
    # Dask logs a traceback for each failure that it also raises, and that gets a message of ours.
    logging.disable(logging.ERROR)
    try:
        yield
    except SystemExit as end:
        try:
            sys.stdout.flush()
        except OSError:  # The command has said so. Python would try again, and print a traceback.
            os._exit(1)
        if end.code == INTERRUPTED:  # Python would first wait for the threads, and one may have hours left.
            os._exit(INTERRUPTED)
        raise
    finally:
        gc.freeze()  # The end of the process frees it all.


def _defer(name: str) -> None:
    """Let `import name` succeed at once, and import the module when something in it is first wanted."""
    stand_in = ModuleType(name)

    def find(attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__path__":
            raise AttributeError(attribute)
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
        return getattr(importlib.import_module(name), attribute)

    vars(stand_in)["__getattr__"] = find
    sys.modules.setdefault(name, stand_in)
