"""Frames whose states are known, as an alignment gives them. A state of -1 leaves its frame out."""

import numpy as np

from audiolect.core.arrays import Floats, Integers
from audiolect.models.gaussian import kernels
from audiolect.models.gaussian.mixtures import Mixtures
from audiolect.models.gaussian.statistics import MixtureStatistics


class AlignedFrames:
    """The frames are visited state by state, so that each tile meets only one mixture."""

    def __init__(self, frames: Floats, states: Integers) -> None:
        self.frames = frames
        self.order = np.argsort(states, kind="stable")[np.count_nonzero(states < 0) :]
        self.states = states[self.order].astype(np.int64)

    def statistics(self, mixtures: Mixtures) -> MixtureStatistics:
        statistics = MixtureStatistics.zeros(mixtures)
        self.add_to(statistics)
        return statistics

    def add_to(self, statistics: MixtureStatistics, weights: Floats | None = None) -> None:
        """`weights` has one entry for each frame."""
        if len(self.order):
            occupancy = None if weights is None else weights[self.order, None]
            statistics.accumulate(self.frames[self.order], occupancy, _runs(self.states))

    def best_gaussians(self, mixtures: Mixtures) -> Integers:
        """For the frames of `order`, the most probable Gaussian of each one's state."""
        winners = np.zeros(len(self.order), np.int64)
        if len(winners):
            frames, (spans, _) = (
                mixtures.checked(self.frames[self.order]),
                mixtures.checked_spans(_runs(self.states)),
            )
            kernels.best_in_states(
                frames, mixtures.packed, mixtures.offsets, spans, mixtures.scratch(), winners
            )
        return winners


def _runs(states: Integers) -> Integers:
    starts = np.flatnonzero(np.diff(states, prepend=-1))
    return np.column_stack(
        [states[starts], np.zeros_like(starts), starts, np.append(starts[1:], len(states))]
    )
