"""Locks that do not hang a forked process, although the thread that held one stayed behind in the parent."""

import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_locks: "weakref.WeakSet[Lock]" = weakref.WeakSet()


class Lock:
    """Re-entrant, since a collection of garbage may run a finaliser in the thread that holds it."""

    __slots__ = ("__weakref__", "_lock")

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _locks.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()


class cached_property(Generic[Value]):
    """As `functools` has it from Python 3.12. That of 3.11 holds one lock for all objects, which a fork may inherit."""

    def __init__(self, make: Callable[[Any], Value]) -> None:
        self._make, self.__doc__ = make, make.__doc__

    def __get__(self, owner: Any, kind: type | None = None) -> Value:
        if owner is None:
            return self  # type: ignore[return-value]
        value: Value = vars(owner).setdefault(self._make.__name__, self._make(owner))
        return value


def _renew_all() -> None:
    for lock in _locks:
        lock._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_all)
