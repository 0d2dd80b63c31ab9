"""Features learned from an alignment: the linear discriminants of a frame and its neighbours."""

from collections.abc import Iterable

import numpy as np
from scipy import linalg, sparse

from audiolect.arrays import Doubles, Floats, Integers
from audiolect.features import CEPSTRA
from audiolect.gaussian.transforms import transformed

DIMENSIONS = 39
NEIGHBOURS = 4
"""Frames on either side."""


def projected(frames: Floats, projection: Doubles) -> Floats:
    """One utterance's frames as the mixtures take them. The projection's width says how many neighbours count."""
    return transformed(spliced(frames, projection.shape[1] // CEPSTRA // 2), projection)


def spliced(frames: Floats, neighbours: int = NEIGHBOURS) -> Floats:
    """The static cepstra of each frame and its neighbours, in one row."""
    times = np.arange(len(frames))[:, None] + np.arange(-neighbours, neighbours + 1)
    return frames[np.clip(times, 0, len(frames) - 1), :CEPSTRA].reshape(len(frames), -1)


def sums_by(groups: Integers, rows: Doubles, count: int) -> Doubles:
    """The sum of the rows in each of `count` groups."""
    adder = sparse.csc_array((np.ones(len(rows)), groups, np.arange(len(rows) + 1)), shape=(count, len(rows)))
    return np.asarray(adder @ rows)


def discriminants(blocks: Iterable[tuple[Floats, Integers]], n_states: int) -> Doubles:
    """The transform that best separates the states, from blocks of rows and their states, or -1."""
    scatter, sums = np.zeros((1, 1)), np.zeros((1, 1))
    for frames, states in blocks:
        rows = np.column_stack([frames.astype(np.float64), np.ones(len(frames))])[states >= 0]
        scatter, sums = scatter + rows.T @ rows, sums + sums_by(states[states >= 0], rows, n_states)
    counts, sums, total = sums[:, -1], sums[:, :-1], scatter[-1, -1]
    explained, mean = (sums.T / np.maximum(counts, 1)) @ sums / total, sums.sum(axis=0) / total
    within = scatter[:-1, :-1] / total - explained + 1e-3 * np.eye(len(mean))
    directions = linalg.eigh(explained - np.outer(mean, mean), within)[1][:, ::-1][:, :DIMENSIONS].T
    return np.column_stack([directions, -directions @ mean])
