"""From each step's probabilities to scored events."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.store import stored
from audiolect.core.timeline import runs_of
from audiolect.detect.inputs import smoothed


class Runs(NamedTuple):
    """Stretches of steps in which one class stays likely."""

    starts: Integers
    stops: Integers
    totals: Doubles
    """The sum of the class's probability."""
    rivals: Doubles
    """The sum of that of the likeliest other class."""
    peaks: Doubles

    @classmethod
    def find(cls, own: Floats, rival: Floats, edge: float, offset: int = 0) -> "Runs":
        starts, stops = runs_of(own > edge).T
        if not len(starts):
            return _NO_RUNS
        totals, rivals = (np.append(0, each.cumsum(dtype=np.float64)) for each in (own, rival))
        peaks = np.maximum.reduceat(own, starts).astype(np.float64)
        return cls(
            starts + offset,
            stops + offset,
            totals[stops] - totals[starts],
            rivals[stops] - rivals[starts],
            peaks,
        )

    @classmethod
    def joined(cls, blocks: Sequence["Runs"]) -> "Runs":
        """The runs of consecutive blocks, where one may go on into the next."""
        if len(blocks) == 1:
            return blocks[0]
        starts, stops, totals, rivals, peaks = map(np.concatenate, zip(*blocks, strict=True))
        firsts = np.flatnonzero(starts != np.append(-1, stops[:-1]))
        totals, rivals = (np.add.reduceat(each, firsts) for each in (totals, rivals))
        return cls(
            starts[firsts],
            np.maximum.reduceat(stops, firsts),
            totals,
            rivals,
            np.maximum.reduceat(peaks, firsts),
        )

    @property
    def spans(self) -> Integers:
        return np.column_stack([self.starts, self.stops])


_NO_RUNS = Runs(*np.empty((2, 0), np.int64), *np.empty((3, 0)))


@stored("event-rule")
@dataclass(frozen=True, eq=False)
class Rule:
    """How one class's events are found and scored.

    smoothing : Its probability is averaged over this many steps on either side.
    edge : An event lasts while that stays above this.
    log_steps, spread : The median and the deviation of the logarithm of its events' lengths.
    weights : Of the `evidence`, in a logistic regression that gives the score.
    threshold : The least score of a row, unless the user names another.
    """

    smoothing: int
    edge: float
    log_steps: float
    spread: float
    weights: Doubles
    threshold: float

    def runs(self, own: Floats, rival: Floats, kept: slice = slice(None), offset: int = 0) -> Runs:
        """Those in the `kept` steps of a block, counted from `offset`."""
        return Runs.find(smoothed(own[:, None], self.smoothing)[kept, 0], rival[kept], self.edge, offset)

    def evidence(self, runs: Runs) -> Doubles:
        """(runs, 5): 1; the log odds of the mean and of the peak; how much too short it is; and the rival's mean."""
        lengths = runs.stops - runs.starts
        odds = [np.log(each + 0.01) - np.log(1.01 - each) for each in (runs.totals / lengths, runs.peaks)]
        shortness = np.clip((self.log_steps - np.log(lengths)) / self.spread - 1, 0, 3)
        return np.column_stack([np.ones(len(lengths)), *odds, shortness, runs.rivals / lengths])

    def scores(self, runs: Runs) -> Doubles:
        return logistic(self.evidence(runs) @ self.weights)


def logistic(log_odds: Doubles) -> Doubles:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))


def rivals_of(probabilities: Floats) -> Floats:
    """For each step and class, the highest probability of any other class."""
    best = probabilities.max(axis=1, keepdims=True)
    is_best = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1)[:, None]
    second = np.where(is_best, 0, probabilities).max(axis=1, keepdims=True)
    return np.asarray(np.where(is_best, second, best))
