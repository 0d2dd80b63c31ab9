"""Choosing the part of a pool whose mix of latent domains is that of a target."""

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.runtime import parallel

ROUNDS = 200
"""Each round reads the whole pool once, and fills this fraction of the budget."""


def domain_shares(posteriors: Floats, seconds: Doubles) -> Doubles:
    """Each domain's share of the time of (segments, domains) posteriors."""
    return np.asarray(np.einsum("s,sd->d", seconds, posteriors) / seconds.sum())


def shared_part(first: Doubles, second: Doubles) -> float:
    """What two mixes of domains have in common, from 0 to 1."""
    return float(np.minimum(first, second).sum())


def matching_order(posteriors: Floats, seconds: Doubles, target: Doubles, budget: float) -> Integers:
    """The places of the segments to take, best first, up to the first that reaches `budget` seconds.

    This greedily raises Σ target · log(seconds taken of each domain). For a fixed total, that sum is highest
    when the shares are the target's. A segment's worth is the sum's slope along its posterior.
    """
    step = budget / ROUNDS
    held = np.full(len(target), step / len(target))
    free, total = np.ones(len(seconds), bool), 0.0
    taken = [np.zeros(0, np.int64)]
    most = int(min(step / seconds.min(), len(seconds))) + 1
    with parallel.one_blas_thread():
        while total < budget and (left := int(np.count_nonzero(free))):
            cost = np.where(free, -(posteriors @ (target / held).astype(posteriors.dtype)), np.inf)
            count = min(most, left)
            best = np.sort(np.argpartition(cost, count - 1)[:count])
            best = best[np.argsort(cost[best], kind="stable")]
            best = best[: np.searchsorted(seconds[best].cumsum(), min(step, budget - total)) + 1]
            free[best] = False
            held += seconds[best] @ posteriors[best]
            total += seconds[best].sum()
            taken.append(best)
    return np.concatenate(taken)
