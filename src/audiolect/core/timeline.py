"""Labelled stretches of time, and the one place where frames become seconds."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Integers

FRAMES_PER_SECOND = 100


class Segment(NamedTuple):
    """A labelled stretch of one recording, in seconds from the start of its file."""

    path: str
    start: float
    end: float
    label: str

    @classmethod
    def of_frames(cls, path: str, offset: float, start: float, stop: float, label: str) -> "Segment":
        """For a recording that starts `offset` seconds into its file."""
        return cls(path, _clock(offset, float(start)), _clock(offset, float(stop)), label)


class Detection(Segment):
    """A `Segment` with a `score`: about the chance that it is right. It unpacks as a segment does."""

    score: float

    def __new__(cls, path: str, start: float, end: float, label: str, score: float = 1.0) -> Self:
        detection = super().__new__(cls, path, start, end, label)
        detection.score = score
        return detection

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, score={self.score})"


def _clock(offset: float, frame: float) -> float:
    return round(offset + to_seconds(frame), 3)


def to_seconds(frame: float) -> float:
    return frame / FRAMES_PER_SECOND


def to_frame(seconds: float) -> int:
    return round(seconds * FRAMES_PER_SECOND)


def even_ends(n_frames: int, longest: int) -> Integers:
    """The ends of equal stretches of at most `longest` frames."""
    count = -(-n_frames // longest)
    return np.arange(1, count + 1) * n_frames // count


def runs_of(flags: Flags, longest_gap: int = 0) -> Integers:
    """(runs, 2): where each run of set flags starts and stops. Runs are joined across short gaps."""
    padded = np.zeros(len(flags) + 2, np.bool_)
    padded[1:-1] = flags
    edges: Integers = (padded[1:] != padded[:-1]).nonzero()[0]
    if not longest_gap:
        return edges.reshape(-1, 2)
    kept = np.ones(len(edges), np.bool_)
    kept[1:-1] = np.repeat(edges[2::2] - edges[1:-1:2] > longest_gap, 2)
    return edges[kept].reshape(-1, 2)


class Timeline(NamedTuple):
    """Labelled stretches, one after another: the frame (hundredth of a second) at which each ends, and its label."""

    ends: Integers
    labels: list[str]

    @classmethod
    def of_steps(cls, ends: Integers, path: Integers, names: Sequence[str]) -> "Timeline":
        """From the end and the label number of each step. Equal neighbours are joined."""
        last = np.append(path[1:] != path[:-1], True)
        return cls.of_numbers(ends[last], path[last], names)

    @classmethod
    def of_numbers(cls, ends: Integers, numbers: Integers, names: Sequence[str]) -> "Timeline":
        return cls(ends, [names[number] for number in numbers.tolist()])

    def numbered(self) -> tuple[Integers, Integers, list[str]]:
        """The ends, each label's place among the sorted labels, and those."""
        places = {name: place for place, name in enumerate(sorted(set(self.labels)))}
        return self.ends, np.array([places[label] for label in self.labels]), list(places)

    def segments(self, path: str, offset: float = 0.0) -> list[Segment]:
        """The stretches in seconds, for a recording that starts `offset` seconds into its file."""
        times = [_clock(offset, frame) for frame in (0, *self.ends.tolist())]
        return [Segment(path, *stretch) for stretch in zip(times[:-1], times[1:], self.labels, strict=True)]


class Detections(NamedTuple):
    """Scored stretches that may overlap, in the order of their starts.

    `starts` and `stops` are in frames, 100 a second, and `classes` are places in `names`.
    """

    starts: Integers
    stops: Integers
    classes: Integers
    scores: Doubles
    names: list[str]

    def segments(self, path: str, offset: float = 0.0) -> list[Detection]:
        """The stretches in seconds, for a recording that starts `offset` seconds into its file."""
        return [
            Detection(path, _clock(offset, start), _clock(offset, stop), self.names[number], round(score, 3))
            for start, stop, number, score in zip(*(each.tolist() for each in self[:4]), strict=True)
        ]

    def covers(self, name: str, n_frames: int) -> Flags:
        """Whether each frame is in a stretch of this class."""
        covered, own = np.zeros(n_frames, np.bool_), self.classes == self.names.index(name)
        for start, stop in zip(self.starts[own].tolist(), self.stops[own].tolist(), strict=True):
            covered[start:stop] = True
        return covered

    def timeline(self, n_frames: int) -> Timeline:
        """The class with the best score at each time, or '' where there is none."""
        ends = np.unique([*self.starts, *self.stops, n_frames])
        ends = ends[ends > 0]
        path = np.full(len(ends), len(self.names))
        for best in np.argsort(self.scores, kind="stable"):
            first, last = ends.searchsorted([self.starts[best], self.stops[best]], "right")
            path[first:last] = self.classes[best]
        return Timeline.of_steps(ends, path, [*self.names, ""])
