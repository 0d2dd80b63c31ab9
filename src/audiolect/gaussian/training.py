"""Fitting frames: one large mixture grown from a single Gaussian, and k-means."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from audiolect import parallel, progress
from audiolect.arrays import Doubles, Floats, Integers
from audiolect.gaussian.mixtures import Mixtures
from audiolect.gaussian.statistics import MixtureStatistics
from audiolect.gaussian.updates import maximum_likelihood, split

BATCH_FRAMES = 8192
"""Frames in one task of a map-reduce. It is fixed, so that sums do not depend on the threads."""
FRAMES_PER_GAUSSIAN = 20
"""A mixture stops growing when its Gaussians would have fewer frames than this, on average."""


def mean_and_variance(recordings: Sequence[Floats]) -> tuple[Doubles, Doubles]:
    """Of all frames. A constant dimension gets a small variance, so that it can be divided by."""
    count = sum(map(len, recordings))
    mean = sum(frames.sum(axis=0, dtype=np.float64) for frames in recordings) / count
    squares = sum(np.einsum("td,td->d", frames, frames, dtype=np.float64) for frames in recordings)
    return np.asarray(mean), np.maximum(squares / count - mean**2, 1e-4)


def k_means(points: Floats, count: int, rng: np.random.Generator, weights: Integers | None = None) -> Doubles:
    """(count, dimensions) centres."""
    from sklearn.cluster import KMeans

    # On more threads its sums would come in any order.
    with _thread_pools().limit(limits=1, user_api="openmp"):
        fitted = KMeans(count, max_iter=30, random_state=rng.integers(2**31)).fit(
            points, sample_weight=weights
        )
    return np.asarray(fitted.cluster_centers_, np.float64)


def nearest(points: Floats, centres: Doubles) -> Integers:
    flat = Mixtures.of_single_gaussians(centres, np.ones_like(centres))
    return flat.best_gaussians(points).astype(np.int64)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def expectation(mixture: Mixtures, frames: Floats, jobs: int | None = None) -> MixtureStatistics:
    """The E step of a one-state bank."""

    def gather(start: int) -> MixtureStatistics:
        statistics = MixtureStatistics.zeros(mixture)
        statistics.accumulate(frames[start : start + BATCH_FRAMES])
        return statistics

    return parallel.map_reduce(gather, range(0, len(frames), BATCH_FRAMES), jobs)


def grow_mixture(
    frames: Floats,
    size: int,
    *,
    variance_floor: Doubles,
    rng: np.random.Generator,
    passes: int = 4,
    jobs: int | None = None,
) -> Mixtures:
    """A one-state bank of up to `size` Gaussians, with `passes` of EM after each doubling."""
    size = max(1, min(size, len(frames) // FRAMES_PER_GAUSSIAN))
    mean, variance = mean_and_variance([frames])
    mixture = Mixtures.of_single_gaussians(mean[None], np.maximum(variance, variance_floor)[None])
    doublings = (size - 1).bit_length()
    for doubling in progress.track(range(1, doublings + 1), doublings, "Growing a mixture"):
        target = min(2**doubling, size)
        # Early sizes need only a few frames a Gaussian to place the splits.
        sample = frames[:: max(1, len(frames) // (200 * target))] if target < size else frames
        mixture = split(mixture, mixture.weights * len(frames), np.array([target]), rng)
        for _ in range(passes):
            mixture = maximum_likelihood(expectation(mixture, sample, jobs), variance_floor)
    return mixture
