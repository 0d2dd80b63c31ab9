"""Checkpoints, so that a run that was stopped goes on where it was, and ends as an unbroken one would.

A run is deterministic, so the same command replays it and is handed the saved result of each finished step.
A step is known by its name and those of the steps around it, so the steps inside one step or `section` need names
that differ. Results keep their types; see `state`. Outside `checkpoints`, nothing is saved.
"""

import hashlib
import logging
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import audiolect
from audiolect.core import progress
from audiolect.core.errors import FileError
from audiolect.core.folders import cache_folder, report_unusable_cache
from audiolect.core.store import read_model, write_model
from audiolect.runtime.state import flatten, restore

Item = TypeVar("Item")
Result = TypeVar("Result")

SAVE_EVERY_SECONDS = 0.25
"""Less work than this is quicker to do again."""
KEPT_DAYS = 30
_QUICK_SAVE_SECONDS = 0.008
_MOST_SLOWNESS = 120.0
"""A save that takes longer is followed by a longer pause, so that checkpoints cost a run little."""

_log = logging.getLogger(__name__)


@dataclass
class _Run:
    slowness: float = 0.0
    announced: bool = False

    def is_due(self, since: float) -> bool:
        return time.monotonic() - since >= SAVE_EVERY_SECONDS * max(1.0, self.slowness)

    def save(self, content: Any, path: Path) -> bool:
        """A full disk costs the checkpoint, not the run."""
        began = time.monotonic()
        try:
            # Its checksums show what a power cut has damaged.
            write_model(flatten(content), path, durable=False)
        except FileError:
            report_unusable_cache()
            return False
        finally:
            self.slowness = min((time.monotonic() - began) / _QUICK_SAVE_SECONDS, _MOST_SLOWNESS)
        return True

    def load(self, path: Path) -> Any:
        with suppress(FileError, LookupError):
            content = restore(read_model(path))
            if not self.announced:
                progress.say("Going on from where an earlier run stopped")
            self.announced = True
            return content
        return None


@dataclass
class _Scope:
    """A step's folder, for the steps inside it."""

    run: _Run
    folder: Path
    names: set[str] = field(default_factory=set)

    def inner(self, name: str) -> "_Scope | None":
        """A second step of one name gets no checkpoints, so that it is never handed the first one's result."""
        if name in self.names:
            _log.debug("Two steps in %s are called %r", self.folder, name)
            return None
        self.names.add(name)
        # A name may hold a user's text: long, or the same as another but for its case.
        digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:12]
        return _Scope(self.run, self.folder / f"{re.sub('[^A-Za-z0-9]', ' ', name)[:40]} {digest}")

    @property
    def file(self) -> Path:
        return self.folder.with_name(f"{self.folder.name}.zip")


_scope: ContextVar[_Scope | None] = ContextVar("scope", default=None)


@contextmanager
def checkpoints(identity: Iterable[object]) -> Iterator[None]:
    """Keep checkpoints for the work in the block, until it ends without an error.

    `identity` is all that the results depend on, as values with a faithful `repr`.
    """
    digest = hashlib.sha256(ascii(_program_version()).encode())
    for part in identity:
        digest.update(ascii(part).encode())
    folder = cache_folder() / "runs" / digest.hexdigest()[:32]
    forget_runs()
    with _within(_Scope(_Run(), folder)):
        yield
    shutil.rmtree(folder, ignore_errors=True)


def section(name: str) -> AbstractContextManager[None]:
    """Tells the steps in the block from those of the same names elsewhere. Nothing is saved for it."""
    return _within(_inner(name))


def step(name: str, compute: Callable[[], Result], rng: np.random.Generator | None = None) -> Result:
    """The result of `compute`, which may draw numbers from `rng` but changes nothing else."""
    return rounds(name, None, lambda state, number: compute(), 1, rng)


def rounds(
    name: str,
    state: Any,
    advance: Callable[[Any, int], Result],
    count: int,
    rng: np.random.Generator | None = None,
    *,
    shown: bool = False,
) -> Result:
    """The state after `state = advance(state, number)` for each number from 1 to `count`.

    With `shown`, the display counts the rounds under `name`.
    """
    scope, done = _inner(name), 0
    if scope and (saved := scope.run.load(scope.file)):
        done, state, drawn = saved
        if rng:
            rng.bit_generator.state = drawn
    since = time.monotonic()
    for number in progress.track(range(done + 1, count + 1), count - done, name * shown):
        with _within(scope and _Scope(scope.run, scope.folder / str(number))):
            state = advance(state, number)
        if scope and scope.run.is_due(since):
            if scope.run.save([number, state, rng and rng.bit_generator.state], scope.file):
                shutil.rmtree(scope.folder, ignore_errors=True)
            since = time.monotonic()
    return state  # type: ignore[no-any-return]


def continued(name: str, results_from: Callable[[int], Iterable[Result]]) -> Iterable[Result]:
    """A series of results: those that were saved, and then `results_from` the first that was not."""
    scope = _inner(name)
    return _continued(scope, results_from) if scope else results_from(0)


def unsaved(work: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """`work` with no checkpoints of its own, as it would run in another thread."""

    def run(item: Item) -> Result:
        with _within(None):
            return work(item)

    return run if _scope.get() else work


def forget_runs(days: float = KEPT_DAYS) -> int:
    """Remove the checkpoints of runs that have saved none for this long. Return the number of runs left."""
    left = 0
    for folder in cache_folder().glob(f"runs/{'[0-9a-f]' * 32}"):
        with suppress(OSError):
            newest = max(each.stat().st_mtime for each in (folder, *folder.rglob("*")))
            if days and time.time() - newest < days * 86400:
                left += 1
            else:
                shutil.rmtree(folder)
    return left


def _inner(name: str) -> _Scope | None:
    outer = _scope.get()
    return outer and outer.inner(name)


def _continued(scope: _Scope, results_from: Callable[[int], Iterable[Result]]) -> Iterator[Result]:
    done = 0
    while saved := scope.run.load(scope.folder / f"{done}.zip"):
        yield from saved
        done += len(saved)
    fresh, since = [], time.monotonic()
    for result in results_from(done):
        fresh.append(result)
        if scope.run.is_due(since):
            scope.run.save(fresh, scope.folder / f"{done}.zip")
            done, fresh, since = done + len(fresh), [], time.monotonic()
        yield result


@contextmanager
def _within(scope: _Scope | None) -> Iterator[None]:
    token = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(token)


def _program_version() -> tuple[str, int]:
    """With the time of the last edit, since a clone keeps its version while its code changes."""
    sources = Path(audiolect.__file__).parent.rglob("*.py")
    return audiolect.__version__, max(each.stat().st_mtime_ns for each in sources)
