"""A tier as the catalogue stores it, and where each of its terms is heard over the whole archive."""

import zlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Integers
from audiolect.core.timeline import Detections, Timeline

_SCORE_STEPS = 1000


class Stretches(NamedTuple):
    """One tier of one recording, in frames and in the order of the starts. `terms` are ids in the catalogue."""

    starts: Integers
    lengths: Integers
    terms: Integers
    scores: Doubles | None = None
    """Stretches with scores may overlap and leave gaps. The others follow each other."""

    @classmethod
    def of(cls, found: Timeline | Detections, term_id: Callable[[str], int]) -> "Stretches":
        if isinstance(found, Detections):
            ids = np.array([term_id(name) for name in found.names], np.int64)
            return cls(found.starts, found.stops - found.starts, ids[found.classes], found.scores)
        ends, numbers, names = found.numbered()
        lengths = np.diff(ends, prepend=0)
        return cls(ends - lengths, lengths, np.array([term_id(name) for name in names])[numbers])

    def pack(self) -> bytes:
        arrays = [self.lengths, self.terms]
        if self.scores is not None:
            arrays += [np.diff(self.starts, prepend=0), np.round(self.scores * _SCORE_STEPS)]
        # With bytes of equal rank together, the high ones shrink to almost nothing.
        return zlib.compress(np.concatenate(arrays).astype("<u4").view(np.uint8).reshape(-1, 4).T.tobytes())

    @classmethod
    def unpack(cls, packed: bytes, scored: bool) -> "Stretches":
        numbers = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(4, -1).T.ravel().view("<u4")
        lengths, terms, *more = numbers.reshape(4 if scored else 2, -1).astype(np.int64)
        if scored:
            return cls(more[0].cumsum(), lengths, terms, more[1] / _SCORE_STEPS)
        return cls(lengths.cumsum() - lengths, lengths, terms)


class AllStretches(NamedTuple):
    """The `Stretches` of many recordings end to end, with the place of each. One with no score has NaN."""

    places: Integers
    starts: Integers
    lengths: Integers
    terms: Integers
    scores: Doubles

    @classmethod
    def join(cls, by_place: Mapping[int, Stretches]) -> "AllStretches":
        rows = [
            (
                np.full(len(starts), place),
                starts,
                lengths,
                terms,
                np.full(len(starts), np.nan) if scores is None else scores,
            )
            for place, (starts, lengths, terms, scores) in by_place.items()
        ]
        return cls(*map(np.concatenate, zip(np.zeros((len(cls._fields), 0), np.int64), *rows, strict=True)))


class Occurrences(NamedTuple):
    """An entry for each term in each recording that has it, in the order of the recordings."""

    places: Integers
    terms: Integers
    frames: Integers
    """The sum over the term's stretches."""
    starts: Integers
    """The start and the length are those of its longest stretch."""
    lengths: Integers

    @classmethod
    def of(
        cls, places: Integers, terms: Integers, frames: Integers, starts: Integers, lengths: Integers
    ) -> "Occurrences":
        """Add up the rows that have the same place and term."""
        order = np.lexsort((-lengths, terms, places))
        firsts = np.flatnonzero(np.diff(places[order], prepend=-1) | np.diff(terms[order], prepend=-1))
        longest, totals = order[firsts], np.add.reduceat(frames[order], firsts)
        return cls(places[longest], terms[longest], totals, starts[longest], lengths[longest])

    def leading(self, count: int) -> Integers:
        """Give the term that takes most of each of `count` recordings, or -1."""
        order = np.lexsort((self.frames, self.places))
        last = order[np.diff(self.places[order], append=-1) != 0]
        leaders = np.full(count, -1)
        leaders[self.places[last]] = self.terms[last]
        return leaders
