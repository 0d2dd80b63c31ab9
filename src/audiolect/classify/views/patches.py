"""Dictionaries of time-frequency patches (Coates and Ng, 2012): whitened, rectified and pooled."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from audiolect.classify.views.sound import Sounds
from audiolect.classify.views.view import ViewKind
from audiolect.core.arrays import Floats, Integers
from audiolect.core.errors import require
from audiolect.core.migrations import Migration
from audiolect.core.store import stored
from audiolect.features import BANDS
from audiolect.kernels.simd import (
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
from audiolect.runtime.locks import cached_property

PATCHES_SAMPLED = 12_000
WHITENING_FLOOR = 0.1
"""Added to each eigenvalue, as a share of their mean, so that noise is not blown up."""
ROUNDS = 6


@stored("patch-shape", Migration(2, added={"mirrored": False}))
@dataclass(frozen=True)
class PatchShape:
    """`steps` × `height` bands, where a step is the mean of `step_frames` frames. Patches start every `hop` steps.

    Patches lower than the spectrum also slide by half their height, and are pooled in `regions` apart.
    A sound that is too short for a patch is `mirrored`.
    """

    steps: int
    step_frames: int
    hop: int
    height: int = BANDS
    regions: int = 1
    atoms: int = 256
    mirrored: bool = True

    def __post_init__(self) -> None:
        require(min(self.steps, self.step_frames, self.hop, self.regions) > 0, "a patch needs a size")
        require(1 < self.height <= BANDS and self.atoms % 32 == 0, "a patch does not fit the spectrum")

    def spectrograms(self, sounds: Sounds) -> tuple[Floats, Integers]:
        """The sounds' steps in one array, and their bounds in it."""
        return sounds.steps(self.steps + 1, self.step_frames, mirrored=self.mirrored)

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
    def learn(cls, shape: PatchShape, sounds: Sounds, rng: np.random.Generator) -> "PatchDictionary":
        spectrogram, bounds = shape.spectrograms(sounds)
        patches = sliding_window_view(spectrogram, (shape.steps, shape.height))
        owners = np.arange(PATCHES_SAMPLED) % len(sounds)
        times = rng.integers(bounds[owners], bounds[owners + 1] - shape.steps + 1)
        points = patches[times, rng.integers(patches.shape[1], size=len(times))].reshape(len(times), -1)
        points -= points.mean(axis=1, keepdims=True)
        mean = points.mean(axis=0)
        points -= mean
        values, axes = np.linalg.eigh(points.T @ points / len(points))
        whitening = axes / np.sqrt(abs(values) + WHITENING_FLOOR * values.mean() + 1e-6)
        filters = whitening @ _spherical_k_means(points @ whitening, shape.atoms, rng).T
        centred = (filters - filters.mean(axis=0)).reshape(shape.steps, shape.height, -1)
        return cls(shape, centred, -mean @ filters)

    def vectors(self, sounds: Sounds) -> Floats:
        """The mean, the deviation and the maximum of each atom's rectified response, in each region."""
        shape, (spectrogram, edges) = self.shape, self.shape.spectrograms(sounds)
        counts = (np.diff(edges) - shape.steps) // shape.hop + 1
        bounds = np.append(0, counts.cumsum())
        times = (edges - bounds * shape.hop)[:-1].repeat(counts) + np.arange(bounds[-1]) * shape.hop
        pooled = np.empty((shape.regions, len(sounds), 3, shape.atoms), np.float32)
        for bands, out in zip(shape.lowest_bands, pooled, strict=True):
            corners = (times[:, None] * BANDS + bands).ravel()
            _pool_responses(spectrogram.ravel(), corners, bounds * len(bands), self._packed, self.biases, out)
        pooled[:, :, 1] = np.sqrt(np.maximum(pooled[:, :, 1] - pooled[:, :, 0] ** 2, 0))
        return pooled.swapaxes(0, 1).reshape(len(sounds), -1)

    @cached_property
    def _packed(self) -> Floats:
        """One vector of atoms after another, so that each stays in the cache for all the sounds."""
        steps, height, atoms = self.filters.shape
        packed: Floats = aligned((atoms // LANES, steps, height, LANES))
        packed[:] = self.filters.reshape(steps, height, -1, LANES).transpose(2, 0, 1, 3)
        return packed


PATCHES = {
    "patches-40ms": PatchShape(4, 1, 2),
    "patches-160ms": PatchShape(8, 2, 2),
    "patches-480ms": PatchShape(8, 6, 1),
    "patches-1280ms": PatchShape(8, 16, 1),
    "local-patches-60ms": PatchShape(6, 1, 3, height=16, regions=2, atoms=128),
    "local-patches-320ms": PatchShape(8, 4, 2, height=8, regions=3, atoms=128),
}
_BY_DEFAULT = "patches-160ms", "local-patches-60ms", "local-patches-320ms"
VIEWS = {
    name: ViewKind(partial(PatchDictionary.learn, shape), standardised=True, by_default=name in _BY_DEFAULT)
    for name, shape in PATCHES.items()
}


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
def _pool_responses(
    spectrogram: Floats, corners: Integers, bounds: Integers, filters: Floats, biases: Floats, out: Floats
) -> None:
    """Convolve, rectify and pool in one pass, four patches at a time.

    `corners` index the flat spectrogram. Those of sound s run from `bounds[s]` to `bounds[s + 1]`.
    """
    for task in range(len(filters) * len(out)):
        block, sound = divmod(task, len(out))
        last, share = bounds[sound + 1] - 1, splat(1 / (bounds[sound + 1] - bounds[sound]))
        pools = splat(0.0), splat(0.0), splat(0.0)
        for i in range(bounds[sound], last + 1, 4):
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
        store(out, (sound, 0, block * LANES), pools[0] * share)
        store(out, (sound, 1, block * LANES), pools[1] * share)
        store(out, (sound, 2, block * LANES), pools[2])
