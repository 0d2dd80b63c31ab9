"""The space in which sounds that are alike lie close: textures, reduced to 48 bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.store import stored
from audiolect.features import BANDS, NATS_PER_DB
from audiolect.features.rows import ReadAhead, Rows
from audiolect.features.texture import GROUP_SIZES, WINDOW_FRAMES, textures, window_starts
from audiolect.kernels.simd import kernel

Vectors = NDArray[np.int8]

DIMENSIONS = 48
_UNIT = 127
_LEAST_SPREAD = 0.05
_EXCERPT_FRAMES = (50, 100, 200, 300)
_MOST_EXCERPTED = 1000
_AUDIBLE_DB = 25
_SHRINKAGE = 0.6
"""This share of the excerpts' mean variance is added in every direction."""
_LENGTH_POWERS = np.arange(1, 4)
_NEIGHBOURS, _NEIGHBOURS_WEIGHT = 10, 3.0


@stored("sound-space")
@dataclass(frozen=True, eq=False)
class SoundSpace:
    """A projection of textures that keeps what a window shares with short excerpts of itself."""

    centre: Floats
    axes: Floats
    """Its shape is (statistics, DIMENSIONS)."""
    by_length: Floats | None = None
    """It tells how a texture shifts as its sound gets shorter, as (powers, statistics). Format 1 has none."""

    @classmethod
    def learn(cls, sample: Sequence[Rows], rng: np.random.Generator) -> "SoundSpace":
        """Find the discriminants of a sample's energies, where each window and its excerpts are a class."""
        windows = [(rows, start) for rows in sample for start in window_starts(len(rows)).tolist()]
        whole = np.concatenate([textures(rows) for rows in sample])
        shortness = _shortness(np.array([len(rows) for rows, _ in windows]))
        chosen: list[int] = sorted(rng.permutation(len(windows))[:_MOST_EXCERPTED])
        excerpts = [(i, each) for i in chosen for each in _excerpts(*windows[i], rng)]
        owners, lengths = np.array([(i, len(each)) for i, each in excerpts], np.int64).reshape(-1, 2).T
        changes = np.concatenate([whole[:0], *(textures(each) for _, each in excerpts)]) - whole[owners]

        cuts = _shortness(lengths) - shortness[owners]
        by_length = np.linalg.solve(cuts.T @ cuts + 0.01 * np.eye(len(_LENGTH_POWERS)), cuts.T @ changes)
        whole -= shortness @ by_length
        centre = whole.mean(axis=0)
        # Each kind of statistic weighs the same.
        scale = np.maximum(whole.std(axis=0), _LEAST_SPREAD) * np.repeat(np.sqrt(GROUP_SIZES), GROUP_SIZES)
        standard, changes = (whole - centre) / scale, (changes - cuts @ by_length) / scale
        variances, directions = np.linalg.eigh(changes.T @ changes)
        whitening = directions / np.sqrt(variances / (variances.mean() or 1) + _SHRINKAGE)
        whitened = standard @ whitening
        axes = whitening @ np.linalg.eigh(whitened.T @ whitened).eigenvectors[:, ::-1][:, :DIMENSIONS]
        return cls(*(each.astype(np.float32) for each in (centre, axes / scale[:, None], by_length)))

    def vectors(self, energies: Rows) -> Vectors:
        """Give the (windows, DIMENSIONS) vectors of a recording."""
        shift = 0 if self.by_length is None else _shortness(np.array([len(energies)])) @ self.by_length
        return quantised((textures(ReadAhead(energies)) - shift - self.centre) @ self.axes)


def _shortness(frames: Integers) -> Doubles:
    """Give (sounds, powers) of the logarithm of how much shorter than a window each is, up to a factor of 16."""
    return np.asarray(np.log(np.clip(WINDOW_FRAMES / frames, 1, 16))[:, None] ** _LENGTH_POWERS)


def _excerpts(rows: Rows, start: int, rng: np.random.Generator) -> list[Floats]:
    """Cut an excerpt of each length from a window, anywhere but in its pauses."""
    window, excerpts = rows[start : start + WINDOW_FRAMES], []
    power = np.exp(window[:, BANDS] - window[:, BANDS].max())
    for length in (each for each in _EXCERPT_FRAMES if each < 0.8 * len(window)):
        sums = np.convolve(power, np.ones(length), "valid")
        first = rng.choice(np.flatnonzero(sums > sums.max() * np.exp(-_AUDIBLE_DB * NATS_PER_DB)))
        excerpts.append(window[first : first + length])
    return excerpts


def with_neighbours(vectors: Vectors) -> Floats:
    """Draw each vector towards those nearest to it, which image retrieval calls database augmentation.

    A window that resembles a query by chance has neighbours that do not, and so it falls back.
    """
    points = unit_length(vectors)
    cosines = np.maximum(points @ points.T, 0)
    np.fill_diagonal(cosines, 0)
    np.put_along_axis(cosines, np.argsort(-cosines, axis=1)[:, _NEIGHBOURS:], 0, axis=1)
    return unit_length(points + _NEIGHBOURS_WEIGHT / _NEIGHBOURS * cosines @ points)


def unit_length(vectors: np.ndarray) -> Floats:
    floats = vectors.astype(np.float32)
    return np.asarray(floats / np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), 1e-12))


def quantised(vectors: np.ndarray) -> Vectors:
    return np.round(unit_length(vectors) * _UNIT).astype(np.int8)


def nearest_in_runs(vectors: Vectors, query: Vectors, runs: Integers) -> tuple[Integers, Doubles]:
    """For each (first, stop) run of rows, give the one nearest to the query, and its cosine."""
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
