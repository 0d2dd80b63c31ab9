"""The space in which sounds that are alike lie close: textures, standardised and reduced to 48 bytes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.store import stored
from audiolect.features.rows import ReadAhead, Rows
from audiolect.features.texture import GROUP_SIZES, textures
from audiolect.kernels.simd import kernel

Vectors = NDArray[np.int8]

DIMENSIONS = 48
_UNIT = 127
_LEAST_SPREAD = 0.05


@stored("sound-space")
@dataclass(frozen=True, eq=False)
class SoundSpace:
    centre: Floats
    axes: Floats
    """(statistics, DIMENSIONS)"""

    @classmethod
    def learn(cls, sample: Doubles) -> "SoundSpace":
        """The principal axes of some `textures`, where each kind of statistic weighs the same."""
        centre = sample.mean(axis=0)
        scale = np.maximum(sample.std(axis=0), _LEAST_SPREAD) * np.repeat(np.sqrt(GROUP_SIZES), GROUP_SIZES)
        standard = (sample - centre) / scale
        axes = np.linalg.eigh(standard.T @ standard).eigenvectors[:, ::-1][:, :DIMENSIONS]
        return cls(centre.astype(np.float32), (axes / scale[:, None]).astype(np.float32))

    def vectors(self, energies: Rows) -> Vectors:
        """(windows, DIMENSIONS) of a recording."""
        return quantised((textures(ReadAhead(energies)) - self.centre) @ self.axes)


def unit_length(vectors: np.ndarray) -> Floats:
    floats = vectors.astype(np.float32)
    return np.asarray(floats / np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), 1e-12))


def quantised(vectors: np.ndarray) -> Vectors:
    return np.round(unit_length(vectors) * _UNIT).astype(np.int8)


def nearest_in_runs(vectors: Vectors, query: Vectors, runs: Integers) -> tuple[Integers, Doubles]:
    """For each (first, stop) run of rows, the one nearest to the query, and its cosine."""
    rows, products = np.empty(len(runs), np.int64), np.empty(len(runs), np.int64)
    _nearest(vectors, query, runs, rows, products)
    return rows, np.clip(products / _UNIT**2, -1, 1)


@kernel
def _nearest(vectors: Vectors, query: np.ndarray, runs: Integers, rows: Integers, products: Integers) -> None:
    for run in range(len(runs)):
        best, best_row = np.int32(-(2**30)), 0
        for row in range(runs[run, 0], runs[run, 1]):
            product = np.int32(0)
            for axis in range(len(query)):
                product = np.int32(product + np.int16(vectors[np.uint64(row), axis] * query[axis]))
            if product > best:
                best, best_row = product, row
        rows[run], products[run] = best_row, best
