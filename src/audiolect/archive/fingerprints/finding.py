"""Finds a query's peaks among an archive's, a few minutes of the query at a time."""

import math
from functools import cache, partial
from itertools import chain

import numpy as np

from audiolect.archive.fingerprints.alignment import PAUSE, Trace, traces
from audiolect.archive.fingerprints.matches import Match, Span, joined, length
from audiolect.archive.fingerprints.peaks import PITCH_BITS, STORED_PEAKS, TICKS, Peaks
from audiolect.archive.fingerprints.quads import ANCHORS, Effort, QuadIndex, seconded
from audiolect.core.arrays import Flags, Integers
from audiolect.core.timeline import FRAMES_PER_SECOND, to_frame
from audiolect.runtime import parallel

Efforts = tuple[Effort, Effort]
"""At the archive's own speed, and at each other."""

_OTHER_SPEEDS = Effort(peaks=STORED_PEAKS, anchors=STORED_PEAKS, partners=4, most_hits=2)
PLAYS = Effort(peaks=96, anchors=96, partners=7, most_hits=12), _OTHER_SPEEDS
"""For hours of audio, in which the archive's sound may lie under speech."""
EXAMPLES = Effort(peaks=144, anchors=144, partners=10, most_hits=12), _OTHER_SPEEDS
"""For one example, whose sound may lie under speech in the archive, so that few of its peaks were stored."""
_SMALL_ARCHIVE = 3 * 3600
_FEW_HITS = 30
"""In a second. When an archive is searched for itself, more are thinned, since those of chance grow with it."""
_PIECE_SECONDS, _MARGIN_SECONDS = 120, 15
_WHOLE_EVIDENCE, _PART_EVIDENCE = 24.0, 40.0
"""The nats that a match needs beyond the log of the pairs of seconds that were compared."""
_WHOLE, _SHORTEST_PART = 0.6, to_frame(1)
"""A match is whole with this share of either recording's sound, at its own speed. Others are trusted less, since
two sayings of one vowel can agree in every peak, and two songs of one bird in many."""
_SHORT_QUERY_SECONDS = 15
"""It has few chances of that, so half as long a part will do, such as a sneeze in noise."""
_TICK = FRAMES_PER_SECOND / TICKS


class PeakIndex:
    """The stored peaks of all recordings. Recording i has the rows from `bounds[i]`, and then a blank one."""

    def __init__(self, peaks: Peaks, bounds: Integers) -> None:
        self._peaks, self._bounds, self._quads = peaks, bounds, QuadIndex(peaks)
        self._sounding: dict[int, float] = {}

    def find(self, query: Peaks, efforts: Efforts, jobs: int | None = 1) -> list[Match]:
        """Give every place where the query is heard, the best first."""
        # A short query can afford to try more places, as a jingle that a thousand recordings hold needs.
        spare = max(_PIECE_SECONDS // max(len(query), 1), 1)
        efforts = efforts[0]._replace(most_hits=efforts[0].most_hits * spare), efforts[1]
        return self._find(query, np.ones(len(query), bool), efforts, None, len(query), jobs)

    def find_again(self, place: int, skipped: list[Span], jobs: int | None = 1) -> list[Match]:
        """Give the other places where a recording is heard. No match is sought from its `skipped` frames."""
        query = self._of(place)
        sought = np.ones(len(query), bool)
        for start, end in skipped:
            sought[round(start / FRAMES_PER_SECOND) : round(end / FRAMES_PER_SECOND)] = False
        seconds = len(self._peaks)
        return self._find(query, sought, _efforts_within(seconds), int(self._bounds[place]), seconds, jobs)

    def sounding(self, place: int) -> float:
        """Count the frames of a recording that are not silent."""
        if place not in self._sounding:
            self._sounding[place] = sounding(self._of(place))
        return self._sounding[place]

    def _of(self, place: int) -> Peaks:
        return self._peaks[self._bounds[place] : self._bounds[place + 1] - 1]

    def _find(
        self, query: Peaks, sought: Flags, efforts: Efforts, own: int | None, seconds: int, jobs: int | None
    ) -> list[Match]:
        """The query may be the archive's own rows from `own`, and is one of `seconds` that are compared with it."""
        work = partial(self._in_piece, query, sought, efforts, own)
        firsts = range(0, len(query), _PIECE_SECONDS)
        pieces = parallel.map_in_order(work, firsts, jobs) if len(firsts) > 1 else map(work, firsts)
        chance, query_sound = math.log(1 + seconds * len(self._peaks)), cache(partial(sounding, query))
        shortest = _SHORTEST_PART / (2 if seconds <= _SHORT_QUERY_SECONDS else 1)

        def is_sure(match: Match) -> bool:
            evidence, frames = match.evidence - chance, length(match.here)
            if evidence >= _PART_EVIDENCE and frames >= shortest:
                return True
            if evidence < _WHOLE_EVIDENCE or not match.is_unchanged:
                return False
            return frames >= _WHOLE * min(query_sound(), self.sounding(match.place))

        found = filter(is_sure, joined(list(chain.from_iterable(pieces))))
        return sorted(found, key=lambda match: -match.evidence)

    def _in_piece(
        self, query: Peaks, sought: Flags, efforts: Efforts, own: int | None, first: int
    ) -> list[Match]:
        start = max(first - _MARGIN_SECONDS, 0)
        piece = query[start : first + _PIECE_SECONDS + _MARGIN_SECONDS]
        piece = np.vstack([piece, np.zeros_like(piece[:1])])
        seconds = np.flatnonzero(sought[first : first + _PIECE_SECONDS]) + (first - start)
        unchanged = self._quads.hits(piece, seconds, slice(0, 1), efforts[0])
        hits = np.vstack([unchanged, self._quads.hits(piece, seconds, slice(1, None), efforts[1])])
        if own is not None:
            hits = hits[hits[:, 0] != (own + start + hits[:, 1].astype(np.int64)) * ANCHORS + hits[:, 2]]
            if len(hits) > _FEW_HITS * len(seconds):
                hits = hits[seconded(hits)]
        if not len(hits):
            return []
        return [self._match(trace, start) for trace in traces(self._peaks, self._bounds, piece, hits)]

    def _match(self, trace: Trace, first_second: int) -> Match:
        offset, origin = first_second * TICKS, int(self._bounds[trace.place]) * TICKS
        here = int((trace.start + offset) * _TICK), math.ceil((trace.end + offset) * _TICK)
        first, last = trace.reference_start - origin, trace.reference_end - origin
        there = int(first * _TICK), math.ceil(last * _TICK)
        claims = int.from_bytes(trace.claims.astype("<u8").tobytes(), "little")
        speed = (last - first) / (trace.end - trace.start)
        heard, clear = trace.heard * _TICK, trace.clear * _TICK
        return Match(trace.place, here, there, trace.evidence, trace.share, speed, heard, clear, claims)


def _efforts_within(seconds: int) -> Efforts:
    """Give those for an archive's own recordings. A larger one takes longer over each look-up, so it makes fewer."""
    share = min(math.sqrt(_SMALL_ARCHIVE / seconds), 1)
    unchanged = Effort(STORED_PEAKS, max(round(STORED_PEAKS * share**0.5), 24), partners=6, most_hits=4)
    return unchanged, Effort(STORED_PEAKS, max(round(STORED_PEAKS * share), 6), partners=4, most_hits=1)


def sounding(peaks: Peaks) -> float:
    """Count the frames that are not silent, as `Match.heard` does."""
    stored = peaks[:, :STORED_PEAKS]
    ticks = np.sort((TICKS * np.arange(len(stored))[:, None] + (stored >> PITCH_BITS))[stored > 0])
    return _TICK * float(np.minimum(np.diff(ticks), PAUSE).sum())
