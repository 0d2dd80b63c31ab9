"""Dictionaries of time-frequency patches (Coates and Ng, 2012): whitened, rectified and pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from audiolect.arrays import Floats
from audiolect.errors import require
from audiolect.features import BANDS
from audiolect.simd import (
    LANES,
    LaidOutPerMachine,
    aligned,
    fma,
    inlined,
    kernel,
    load,
    maximum,
    splat,
    store,
)
from audiolect.store import stored
from audiolect.views.sound import Sound, padded

PATCHES_SAMPLED = 12_000
WHITENING_FLOOR = 0.1
"""Added to each eigenvalue, as a share of their mean, so that noise is not blown up."""
ROUNDS = 6


@stored("patch-shape")
@dataclass(frozen=True)
class PatchShape:
    """`steps` × `height` bands, where a step is the mean of `step_frames` frames. Patches start every `hop` steps.

    Patches lower than the spectrum also slide by half their height, and are pooled in `regions` apart.
    """

    steps: int
    step_frames: int
    hop: int
    height: int = BANDS
    regions: int = 1
    atoms: int = 256

    def __post_init__(self) -> None:
        require(min(self.steps, self.step_frames, self.hop, self.regions) > 0, "a patch needs a size")
        require(1 < self.height <= BANDS and self.atoms % 32 == 0, "a patch does not fit the spectrum")

    def spectrogram(self, sound: Sound) -> Floats:
        bands = padded(sound.bands, (self.steps + 1) * self.step_frames)
        whole = bands[: len(bands) // self.step_frames * self.step_frames]
        return np.asarray(np.einsum("tfb->tb", whole.reshape(-1, self.step_frames, BANDS)) / self.step_frames)

    @cached_property
    def lowest_bands(self) -> list[Any]:
        """For each region, the first band of each of its patches."""
        return np.array_split(np.arange(0, BANDS - self.height + 1, self.height // 2), self.regions)


@stored("patch-dictionary")
@dataclass(frozen=True, eq=False)
class PatchDictionary(LaidOutPerMachine):
    """`filters` is (steps, height, atoms), with the centring and the whitening multiplied in."""

    shape: PatchShape
    filters: Floats
    biases: Floats

    def __post_init__(self) -> None:
        shape = self.shape
        fits = self.filters.shape == (shape.steps, shape.height, shape.atoms) and self.biases.shape == (
            shape.atoms,
        )
        require(fits, "the filters do not fit their patches")

    @classmethod
    def learn(cls, shape: PatchShape, sounds: Sequence[Sound], rng: np.random.Generator) -> "PatchDictionary":
        def sample(sound: Sound) -> Floats:
            patches = sliding_window_view(shape.spectrogram(sound), (shape.steps, shape.height))
            times, bands = rng.integers(patches.shape[:2], size=(-(-PATCHES_SAMPLED // len(sounds)), 2)).T
            return np.asarray(patches[times, bands].reshape(len(times), -1))

        points = np.concatenate([sample(sound) for sound in sounds])
        points -= points.mean(axis=1, keepdims=True)
        mean = points.mean(axis=0)
        points -= mean
        values, axes = np.linalg.eigh(points.T @ points / len(points))
        whitening = axes / np.sqrt(abs(values) + WHITENING_FLOOR * values.mean() + 1e-6)
        filters = whitening @ _spherical_k_means(points @ whitening, shape.atoms, rng).T
        centred = (filters - filters.mean(axis=0)).reshape(shape.steps, shape.height, -1)
        return cls(shape, centred, -mean @ filters)

    def vector(self, sound: Sound) -> Floats:
        """The mean, the deviation and the maximum of each atom's rectified response, in each region."""
        shape, spectrogram = self.shape, self.shape.spectrogram(sound)
        times = np.arange(0, len(spectrogram) - shape.steps + 1, shape.hop)
        pooled = np.empty((shape.regions, 3, shape.atoms), np.float32)
        for bands, out in zip(shape.lowest_bands, pooled, strict=True):
            _pool_responses(
                spectrogram.ravel(), (times[:, None] * BANDS + bands).ravel(), self._packed, self.biases, out
            )
        pooled[:, 1] = np.sqrt(np.maximum(pooled[:, 1] - pooled[:, 0] ** 2, 0))
        return pooled.ravel()

    @cached_property
    def _packed(self) -> Floats:
        """One vector of atoms after another, so that each stays in the cache for a whole sound."""
        steps, height, atoms = self.filters.shape
        packed: Floats = aligned((atoms // LANES, steps, height, LANES))
        packed[:] = self.filters.reshape(steps, height, -1, LANES).transpose(2, 0, 1, 3)
        return packed


def _spherical_k_means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    atoms = points[np.resize(rng.permutation(len(points)), count)]
    for number in range(ROUNDS + 1):
        if number:
            nearest = (points @ atoms.T).argmax(axis=1)
            members = sparse.csc_array(
                (np.ones(len(points), np.float32), nearest, np.arange(len(points) + 1)), (count, len(points))
            )
            atoms = atoms + members @ points  # An atom with no points stays where it is.
        atoms /= np.linalg.norm(atoms, axis=1, keepdims=True) + 1e-9
    return atoms


@inlined
def _pooled(response: Any, counts: bool, pools: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
    rectified = maximum(response, splat(0.0)) * splat(1.0 if counts else 0.0)
    return pools[0] + rectified, fma(rectified, rectified, pools[1]), maximum(pools[2], rectified)


@kernel
def _pool_responses(spectrogram: Floats, corners: Any, filters: Floats, biases: Floats, out: Floats) -> None:
    """Convolve, rectify and pool in one pass, four patches at a time. `corners` index the flat spectrogram."""
    last = len(corners) - 1
    for block in range(len(filters)):
        pools = splat(0.0), splat(0.0), splat(0.0)
        for i in range(0, last + 1, 4):
            a, b, c, d = (
                corners[i],
                corners[min(i + 1, last)],
                corners[min(i + 2, last)],
                corners[min(i + 3, last)],
            )
            first = second = third = fourth = load(biases, (block * LANES,))
            for step in range(filters.shape[1]):
                for band in range(filters.shape[2]):
                    weights, offset = load(filters, (block, step, band, 0)), step * BANDS + band
                    first = fma(weights, splat(spectrogram[np.uint64(a + offset)]), first)
                    second = fma(weights, splat(spectrogram[np.uint64(b + offset)]), second)
                    third = fma(weights, splat(spectrogram[np.uint64(c + offset)]), third)
                    fourth = fma(weights, splat(spectrogram[np.uint64(d + offset)]), fourth)
            pools = _pooled(second, i + 1 <= last, _pooled(first, True, pools))
            pools = _pooled(fourth, i + 3 <= last, _pooled(third, i + 2 <= last, pools))
        store(out, (0, block * LANES), pools[0] * splat(1 / len(corners)))
        store(out, (1, block * LANES), pools[1] * splat(1 / len(corners)))
        store(out, (2, block * LANES), pools[2])
