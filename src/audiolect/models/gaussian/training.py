"""Fitting frames: one large mixture grown from a single Gaussian, and k-means."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.features import blocks_of
from audiolect.models.gaussian.mixtures import Mixtures
from audiolect.models.gaussian.statistics import MixtureStatistics
from audiolect.models.gaussian.updates import maximum_likelihood, split
from audiolect.runtime import parallel, resume

BATCH_FRAMES = 8192
"""Frames in one task of a map-reduce. It is fixed, so that sums do not depend on the threads."""
FRAMES_PER_GAUSSIAN = 20
"""A mixture stops growing when its Gaussians would have fewer frames than this, on average."""


def moments(recordings: Iterable[Floats]) -> Doubles:
    """(3, dimensions): the count, the sum and the sum of squares of all frames."""
    parts = (
        [
            np.full(x.shape[1], len(x)),
            x.sum(axis=0, dtype=np.float64),
            np.einsum("td,td->d", x, x, dtype=np.float64),
        ]
        for x in recordings
    )
    return np.asarray(sum(map(np.array, parts)))


def mean_and_variance(recordings: Iterable[Floats]) -> tuple[Doubles, Doubles]:
    return from_moments(moments(recordings))


def from_moments(sums: Doubles) -> tuple[Doubles, Doubles]:
    """The mean and the variance. A constant dimension gets a small variance, so that it can be divided by."""
    mean, squares = sums[1:] / sums[0]
    return mean, np.maximum(squares - mean**2, 1e-4)


def k_means(points: Floats, count: int, rng: np.random.Generator, weights: Integers | None = None) -> Doubles:
    """(count, dimensions) centres."""
    from sklearn.cluster import KMeans

    # On more threads its sums would come in any order.
    with parallel.thread_pools().limit(limits=1, user_api="openmp"):
        fitted = KMeans(count, max_iter=30, random_state=rng.integers(2**31)).fit(
            points, sample_weight=weights
        )
    return np.asarray(fitted.cluster_centers_, np.float64)


def nearest(points: Floats, centres: Doubles) -> Integers:
    flat = Mixtures.of_single_gaussians(centres, np.ones_like(centres))
    return flat.best_gaussians(points).astype(np.int64)


def expectation(
    mixture: Mixtures, batches: list[parallel.Resident[Floats]], jobs: int | None
) -> MixtureStatistics:
    """The E step of a one-state bank, on frames that are `in_batches`."""
    return parallel.map_reduce(partial(_gather, mixture), batches, jobs, portable=len(batches) > 1)


def in_batches(frames: Floats) -> list[parallel.Resident[Floats]]:
    return list(map(parallel.Resident, blocks_of(frames, BATCH_FRAMES)))


def _gather(mixture: Mixtures, batch: parallel.Resident[Floats]) -> MixtureStatistics:
    statistics = MixtureStatistics.zeros(mixture)
    statistics.accumulate(batch.value)
    return statistics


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
    first = Mixtures.of_single_gaussians(mean[None], np.maximum(variance, variance_floor)[None])

    def double(mixture: Mixtures, doubling: int) -> Mixtures:
        target = min(2**doubling, size)
        # Early sizes need only a few frames a Gaussian to place the splits.
        batches = in_batches(frames[:: max(1, len(frames) // (200 * target))] if target < size else frames)
        mixture = split(mixture, mixture.weights * len(frames), np.array([target]), rng)
        for _ in range(passes):
            mixture = maximum_likelihood(expectation(mixture, batches, jobs), variance_floor)
        return mixture

    return resume.rounds("Growing a mixture", first, double, (size - 1).bit_length(), rng, shown=True)
