"""New mixtures from statistics: maximum likelihood, MAP, MMI, and growth by splitting."""

import numpy as np

from audiolect.core.arrays import Doubles, Integers
from audiolect.models.gaussian.mixtures import Mixtures
from audiolect.models.gaussian.statistics import MixtureStatistics

STARVED_COUNT = 3.0
"""Frames below which a Gaussian cannot be estimated."""
SPLIT_STEP = 0.2
"""How far the halves of a split Gaussian move apart, in standard deviations."""


def maximum_likelihood(statistics: MixtureStatistics, variance_floor: Doubles) -> Mixtures:
    """One M step. A starved Gaussian keeps its mean and variance, so the likelihood cannot fall."""
    old = statistics.mixtures
    counts = np.maximum(statistics.counts, 1e-3)
    fed = (counts >= STARVED_COUNT)[:, None]
    means = statistics.sums / counts[:, None]
    variances = np.maximum(statistics.squares / counts[:, None] - means**2, variance_floor)
    weights = counts / np.repeat(old.sum_by_state(counts), old.sizes)
    return Mixtures(
        weights, np.where(fed, means, old.means), np.where(fed, variances, old.variances), old.offsets
    )


def split(mixtures: Mixtures, counts: Doubles, sizes: Integers, rng: np.random.Generator) -> Mixtures:
    """Bring each state up to `sizes` Gaussians, at most doubling it, by splitting its heaviest ones.

    Gaussians whose `counts` show them starved are dropped first, so that their places go to heavy ones.
    """
    state = np.repeat(np.arange(mixtures.n_states), mixtures.sizes)
    order = np.lexsort((-counts, state))
    rank = np.arange(len(order)) - mixtures.offsets[state]
    kept = (counts[order] >= STARVED_COUNT) | (rank == 0)
    missing = sizes - np.bincount(state[kept], minlength=mixtures.n_states)
    copies = kept.astype(np.int64) + (kept & (rank < missing[state]))

    parents = np.repeat(order, copies)
    means, variances = mixtures.means[parents], mixtures.variances[parents]
    second = np.flatnonzero(parents[1:] == parents[:-1]) + 1
    step = SPLIT_STEP * np.sqrt(variances[second]) * rng.standard_normal(variances[second].shape)
    means[second] += step
    means[second - 1] -= step
    weights = mixtures.weights[parents] / np.repeat(copies, copies)
    owner = state[parents]
    offsets = np.searchsorted(owner, np.arange(mixtures.n_states + 1))
    return Mixtures(weights / np.bincount(owner, weights)[owner], means, variances, offsets)


def maximum_a_posteriori(statistics: MixtureStatistics, relevance: float) -> Mixtures:
    """MAP (Gauvain and Lee, 1994): each Gaussian's old parameters count as `relevance` frames."""
    old = statistics.mixtures
    means, variances = _with_prior(old, statistics.moments, np.full(len(old.weights), relevance))
    counts = statistics.counts + relevance * np.repeat(old.sizes, old.sizes) * old.weights
    return Mixtures(counts / np.repeat(old.sum_by_state(counts), old.sizes), means, variances, old.offsets)


def extended_baum_welch(
    numerator: MixtureStatistics, denominator: MixtureStatistics, variance_floor: Doubles, smoothing: float
) -> Mixtures:
    """One MMI step for the means and variances (Povey and others, 2008).

    The old parameters count as D frames: `smoothing` plus twice the denominator's count, or twice what keeps
    every variance positive if that is more.
    """
    old, moments = numerator.mixtures, numerator.moments - denominator.moments
    difference = MixtureStatistics(old, moments)
    counts = difference.counts[:, None]
    shift = difference.sums - counts * old.means
    spread = difference.squares - 2 * difference.sums * old.means + counts * old.means**2
    # A variance is zero where (spread + D σ²)(counts + D) = shift².
    linear = spread + counts * old.variances
    root = np.sqrt((spread - counts * old.variances) ** 2 + 4 * old.variances * shift**2)
    least = ((root - linear) / (2 * old.variances)).max(axis=1)
    means, variances = _with_prior(old, moments, np.maximum(2 * denominator.counts + smoothing, 2 * least))
    return Mixtures(old.weights, means, np.maximum(variances, variance_floor), old.offsets)


def _with_prior(old: Mixtures, moments: Doubles, prior_counts: Doubles) -> tuple[Doubles, Doubles]:
    """The means and variances of the moments, pooled with frames that follow the old Gaussians."""
    new, prior = MixtureStatistics(old, moments), prior_counts[:, None]
    counts = new.counts[:, None] + prior
    means = (new.sums + prior * old.means) / counts
    return means, (new.squares + prior * (old.variances + old.means**2)) / counts - means**2
