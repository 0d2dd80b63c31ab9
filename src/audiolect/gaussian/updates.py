"""New mixtures from statistics: maximum likelihood, and growth by splitting."""

import numpy as np

from audiolect.arrays import Doubles, Integers
from audiolect.gaussian.mixtures import Mixtures
from audiolect.gaussian.statistics import MixtureStatistics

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
