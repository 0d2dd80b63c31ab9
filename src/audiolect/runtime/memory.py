"""Large values that can be made again, kept within one budget for the whole process."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from audiolect.core.errors import gigabytes_in
from audiolect.runtime.locks import Lock

Value = TypeVar("Value")
DEFAULT_BUDGET_GB = 0.5
LEAST_BUDGET = 32 << 20
"""With less, one step's own values would push each other out."""

# glibc hands freed arrays back to the system, and their pages are then faulted in again for every block of audio,
# unless a larger one has been freed before (mallopt(3), the dynamic threshold). No page of this one is touched.
bytes(31 << 20)


def budget() -> int:
    """In bytes."""
    return max(gigabytes_in("AUDIOLECT_MEMORY_GB", DEFAULT_BUDGET_GB), LEAST_BUDGET)


class _LruCache:
    """The least recently used values go first. The newest always stays."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._values: OrderedDict[int, tuple[Any, int]] = OrderedDict()
        self._size = 0

    def find(self, key: int) -> Any:
        with self._lock:
            if key not in self._values:
                return None
            self._values.move_to_end(key)
            return self._values[key][0]

    def put(self, key: int, value: Any) -> None:
        most, size = budget(), value.nbytes
        with self._lock:
            self._values[key] = value, size
            self._size += size
            while self._size > most and len(self._values) > 1:
                freed = self._values.popitem(last=False)[1][1]
                self._size -= freed

    def drop(self, key: int) -> None:
        with self._lock:
            freed = self._values.pop(key, (None, 0))[1]
            self._size -= freed


class Lazy(Generic[Value]):
    """The result of `make`, which has `nbytes` and is the same each time. It pickles as `make` alone.

    Callers share the value, so none may change it. A `make` that refers to the owner of this object
    delays the release of the value until the next collection of garbage.
    """

    __slots__ = ("_make", "_making")
    _cache = _LruCache()

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make, self._making = make, Lock()

    def get(self) -> Value:
        with self._making:
            value: Value = self._cache.find(id(self))
            if value is None:
                self._cache.put(id(self), value := self._make())
            return value

    def forget(self) -> None:
        self._cache.drop(id(self))

    __del__ = forget

    def __reduce__(self) -> tuple[Any, ...]:
        return Lazy, (self._make,)
