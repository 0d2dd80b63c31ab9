"""Features learned from an alignment: the linear discriminants of a frame and its neighbours."""

import numpy as np
from scipy import linalg

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.features import CEPSTRA
from audiolect.models.gaussian.statistics import sums_by
from audiolect.models.gaussian.transforms import transformed

DIMENSIONS = 39
NEIGHBOURS = 4
"""Frames on either side."""


def projected(frames: Floats, projection: Doubles) -> Floats:
    """One utterance's frames as the mixtures take them. The projection's width says how many neighbours count."""
    return transformed(spliced(frames, projection.shape[1] // CEPSTRA // 2), projection)


def spliced(frames: Floats, neighbours: int = NEIGHBOURS) -> Floats:
    """The static cepstra of each frame and its neighbours, in one row."""
    return with_neighbours(frames[:, :CEPSTRA], np.arange(-neighbours, neighbours + 1))


def with_neighbours(frames: Floats, offsets: Integers) -> Floats:
    """For each frame, those at the offsets from it, in one row. The first and the last stand in beyond the ends."""
    times = np.arange(len(frames))[:, None] + offsets
    return frames.take(times, axis=0, mode="clip").reshape(len(frames), -1)


def scatter_of(frames: Floats, states: Integers, n_states: int) -> Doubles:
    """Statistics that add: the sum of [x, 1] in each state, above the sum of its outer products. -1 is no state."""
    rows = np.column_stack([frames.astype(np.float64), np.ones(len(frames))])[states >= 0]
    return np.vstack([sums_by(states[states >= 0], rows, n_states), rows.T @ rows])


def discriminants(statistics: Doubles, dimensions: int = DIMENSIONS) -> Doubles:
    """The transform that best separates the states, from a sum of `scatter_of`."""
    sums, scatter = np.split(statistics, [-statistics.shape[1]])
    counts, sums, total = sums[:, -1], sums[:, :-1], scatter[-1, -1]
    explained, mean = (sums.T / np.maximum(counts, 1)) @ sums / total, sums.sum(axis=0) / total
    within = scatter[:-1, :-1] / total - explained + 1e-3 * np.eye(len(mean))
    directions = linalg.eigh(explained - np.outer(mean, mean), within)[1][:, ::-1][:, :dimensions].T
    return np.column_stack([directions, -directions @ mean])
