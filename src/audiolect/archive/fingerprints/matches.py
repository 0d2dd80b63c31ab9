"""A stretch of sound that a query shares with a recording of the archive."""

from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Integers
from audiolect.core.timeline import FRAMES_PER_SECOND, to_frame
from audiolect.kernels.simd import kernel

Span = tuple[int, int]
"""A first frame, and the frame after the last."""

_LONGEST_GAP, _DRIFT = to_frame(10), to_frame(0.1)
"""Two matches are one if no more than the first lies between them, and their lines meet within the second."""


class Hearing(NamedTuple):
    """Some frames of the recording at `place`."""

    place: int
    span: Span


class Match(NamedTuple):
    """The frames `here` in the query are those `there` in the recording at `place`."""

    place: int
    here: Span
    there: Span
    evidence: float
    score: float
    """From 0 to 1: how much of the recording's fingerprint the query has in this stretch."""
    speed: float = 1.0
    """Above 1 where the query plays faster than the recording."""
    heard: float = 0
    """The recording's frames that the query has, without silences and gaps."""
    clear: float = 0
    """The part of those that no other sound covers."""
    claims: int = 0
    """A bit for each of the query's peaks that matched: 64 bits a second, from the second in which it starts."""

    @property
    def is_unchanged(self) -> bool:
        """Whether the speed is the same, as far as two clocks or a short match allow."""
        return abs(self.speed - 1) < 0.005 + 2 / length(self.here)

    def at(self, frame: float) -> int:
        """Give the recording's frame at one of the query's, which may lie outside the match."""
        return round(self.there[0] + self.speed * (frame - self.here[0]))

    def over(self, start: int, end: int) -> "Match":
        """Give the same alignment over other frames of the query."""
        return self._replace(here=(start, end), there=(self.at(start), self.at(end)))


def length(span: Span) -> int:
    return span[1] - span[0]


def shared(first: tuple[float, float], second: tuple[float, float]) -> float:
    """Give the time that two stretches share, or minus the time between them."""
    return min(first[1], second[1]) - max(first[0], second[0])


def overlap(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether two stretches share over a third of the shorter one."""
    return shared(first, second) > min(first[1] - first[0], second[1] - second[0]) / 3


def claims_from(match: Match, frame: int) -> int:
    """Give a match's claims as they would be if it started at another frame."""
    shift = 64 * (match.here[0] // FRAMES_PER_SECOND - frame // FRAMES_PER_SECOND)
    return match.claims << shift if shift >= 0 else match.claims >> -shift


def joined(matches: list[Match]) -> list[Match]:
    """Join the matches that lie on one line: those of neighbouring pieces of a query, and those around a gap."""
    if len(matches) < 2:
        return matches
    matches = sorted(matches, key=lambda match: (match.place, match.here))
    leaders = _leaders(np.array([(match.place, *match.here, *match.there) for match in matches]))
    lines: dict[int, Match] = {}
    for leader, match in zip(leaders.tolist(), matches, strict=True):
        lines[leader] = _join(lines[leader], match) if leader in lines else match
    return list(lines.values())


@kernel
def _leaders(matches: Integers) -> Integers:
    """For each row of place, `here` and `there`, in their order: the first row on its line."""
    leaders, growing, count = np.arange(len(matches)), np.empty(len(matches), np.int64), 0
    for row in range(len(matches)):
        place, start, end, first, last = matches[row]
        kept, speed = 0, (last - first) / (end - start)
        for other in growing[:count]:
            other_start, other_end = matches[other, 1], matches[other, 2]
            if matches[other, 0] != place or other_end + _LONGEST_GAP < start:
                continue
            growing[kept], kept = other, kept + 1
            other_speed = (matches[other, 4] - matches[other, 3]) / (other_end - other_start)
            # The longer one's speed is the surer, so it bridges the gap.
            surer = other_speed if other_end - other_start >= end - start else speed
            apart = abs(matches[other, 4] + surer * (start - other_end) - first)
            askew = abs(speed - other_speed) * min(other_end - other_start, end - start)
            if max(apart, askew) <= _DRIFT and leaders[row] == row:
                leaders[row] = leaders[other]
        growing[kept], count = row, kept + 1
    return leaders


def _join(first: Match, second: Match) -> Match:
    """The `second` starts no sooner. Where they overlap, the weaker one does not count."""
    weaker, stronger = sorted((first, second), key=lambda match: match.evidence)
    new = 1 - max(shared(first.here, second.here), 0) / length(weaker.here)
    last = max(first, second, key=lambda match: match.here[1])
    if 2 * length(weaker.here) < length(stronger.here):
        line = stronger.over(first.here[0], last.here[1])
    else:
        here, there = (first.here[0], last.here[1]), (first.there[0], last.there[1])
        line = stronger._replace(here=here, there=there, speed=max(length(there), 1) / length(here))
    weight = new * length(weaker.here) / (new * length(weaker.here) + length(stronger.here))
    return line._replace(
        evidence=stronger.evidence + new * weaker.evidence,
        score=stronger.score + weight * (weaker.score - stronger.score),
        heard=stronger.heard + new * weaker.heard,
        clear=stronger.clear + new * weaker.clear,
        claims=first.claims | claims_from(second, first.here[0]),
    )
