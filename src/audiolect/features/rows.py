"""Tall arrays that are read a slice at a time, so that none need be in memory whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from audiolect.core.arrays import Floats, Integers

BLOCK_ROWS = 1 << 14


class Rows(Protocol):
    """A 2-D array, or anything that gives slices of one. A slice has no step."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Floats: ...


def blocks_of(rows: Rows, size: int = BLOCK_ROWS) -> Iterator[Floats]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def whole(rows: Rows) -> Floats:
    """`rows[:]` with no more memory than the result takes."""
    if len(rows) <= BLOCK_ROWS or isinstance(rows, np.ndarray):
        return rows[:]
    array = np.empty((len(rows), rows[:1].shape[1]), np.float32)
    for target, block in zip(blocks_of(array), blocks_of(rows), strict=True):
        target[:] = block
    return array


def by_blocks(rows: Rows, function: Callable[[Floats], np.ndarray]) -> Any:
    """`function` of all the rows, where it treats each row alone and gives little for it."""
    return np.concatenate([np.ascontiguousarray(function(block)) for block in blocks_of(rows)])


class ReadAhead:
    """For one reader that takes many small slices in turn."""

    def __init__(self, source: Rows) -> None:
        self._source, self._start, self._block = source, 0, source[:BLOCK_ROWS]

    def __len__(self) -> int:
        return len(self._source)

    def __getitem__(self, span: slice) -> Floats:
        start, stop, _ = span.indices(len(self))
        if start < self._start or stop > self._start + len(self._block):
            self._start, self._block = start, self._source[start : max(stop, start + BLOCK_ROWS)]
        return self._block[start - self._start : stop - self._start]


@dataclass(frozen=True, eq=False)
class Chosen:
    """The rows of `source` at `places`, which never fall."""

    source: Rows
    places: range | Integers

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, span: slice) -> Floats:
        places = self.places[span]
        if not len(places):
            return self.source[:0]
        if isinstance(places, range) and places.step == 1:
            return self.source[places.start : places.stop]
        runs = np.split(places, np.flatnonzero(np.diff(np.asarray(places) // BLOCK_ROWS)) + 1)
        return np.concatenate([self.source[run[0] : run[-1] + 1][run - run[0]] for run in runs])


@dataclass(frozen=True, eq=False)
class Altered:
    """`change` of the rows of `source`. It treats each row alone."""

    source: Rows
    change: Callable[[Floats], Floats]

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, span: slice) -> Floats:
        return self.change(self.source[span])
