"""A stretch of sound that a query shares with a recording of the archive."""

from typing import NamedTuple

Span = tuple[int, int]
"""A first frame, and the frame after the last."""


class Match(NamedTuple):
    """The frames `here` in the query are those `there` in the recording at `place`."""

    place: int
    here: Span
    there: Span
    evidence: float
    score: float
    """From 0 to 1: how much of the recording's fingerprint the query has in this stretch."""
    heard: float
    """The recording's frames that the query has, without silences and gaps."""
    clear: float
    """The part of those that no other sound covers."""
    claims: int = 0
    """A bit for each of the query's peaks that matched: 64 bits a second, from the second in which it starts."""

    @property
    def speed(self) -> float:
        """Above 1 where the query plays faster than the recording."""
        return length(self.there) / length(self.here)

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
