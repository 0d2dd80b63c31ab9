"""A hook through which long work reports progress. It does nothing until a caller installs a display."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Display(Protocol):
    def track(
        self, items: Iterable[Item], count: int, description: str, frames: Sequence[int] | None
    ) -> Iterable[Item]:
        """Yield the same items, showing how many of `count` have passed, and the audio in their `frames`."""

    def say(self, message: str) -> None: ...


_display: ContextVar[Display | None] = ContextVar("display", default=None)
_outermost: tuple[Display, set[str]] | None = None
"""With what it has been told once. Other threads can reach this one."""


@contextmanager
def showing(display: Display | None) -> Iterator[None]:
    """Send the progress of the work inside the block to `display`, or nowhere."""
    global _outermost
    token, first = _display.set(display), display is not None and _outermost is None
    if display and first:
        _outermost = display, set()
    try:
        yield
    finally:
        _outermost = None if first else _outermost
        _display.reset(token)


def track(
    items: Iterable[Item], count: int, description: str, frames: Sequence[int] | None = None
) -> Iterable[Item]:
    display = _display.get()
    return display.track(items, count, description, frames) if display and description else items


def say(message: str) -> None:
    if display := _display.get():
        display.say(message)


def say_once(message: str) -> None:
    """From any thread, and also where progress is hidden."""
    if (shown := _outermost) and message not in shown[1]:
        shown[1].add(message)
        shown[0].say(message)
