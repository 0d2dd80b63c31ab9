"""Ridge regression on several blocks of features, with the blocks weighed by inner cross-validation.

Each block gives a linear kernel, and the weighted kernels add. The scores of any held-out recordings then
follow from one matrix inverse, with no retraining, so many weightings can be tried.
"""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from audiolect.classify.folds import inner_splits
from audiolect.core.arrays import Doubles, Flags, Floats, Integers
from audiolect.core.store import stored
from audiolect.runtime import parallel

MOST_TUNED_ON = 800
MOST_HELD_OUT = 4000
MOST_SOLVED_DIRECTLY = 6000
TILE_ROWS = 500
FIRST_PENALTY = 0.04
PENALTY_CAUTION = 0.2
NARROW = 128
SMALL_SHARE = 0.025
TOLERATED_LOSS = 0.005
"""Blocks whose share is small, or has fallen fourfold, are left out while the error grows by less than this share."""

Blocks = Mapping[str, Any]
"""Dense or sparse (recordings, size) arrays with rows of about length 1."""


@stored("ridge")
@dataclass(frozen=True, eq=False)
class Ridge:
    """Scores are near 1 for a recording's own classes and near 0 for the others."""

    coefficients: dict[str, Floats]
    typical: dict[str, Doubles]
    """What each block adds for the mean recording. One that lacks the block, as a row of zeros, gets this."""
    baseline: Doubles
    """The scores of the mean recording."""

    def contributions(self, blocks: Blocks) -> dict[str, Doubles]:
        """What each block adds to the baseline."""
        products = {name: blocks[name] @ each for name, each in self.coefficients.items()}
        return {
            name: (each - self.typical[name]) * each.any(axis=1, keepdims=True)
            for name, each in products.items()
        }

    def scores(self, blocks: Blocks) -> Doubles:
        return np.asarray(sum(self.contributions(blocks).values()) + self.baseline)


def fit_ridge(
    blocks: Blocks,
    targets: Doubles,
    weights: Mapping[str, float],
    penalty: float | Doubles,
    jobs: int | None = 1,
) -> Ridge:
    """The blocks that `weights` names, against (recordings, classes) targets.

    The `penalty` may be one for each recording: a recording that weighs twice as much has half.
    """
    from scipy import linalg
    from scipy.sparse.linalg import LinearOperator, cg

    if len(targets) <= MOST_SOLVED_DIRECTLY:
        system = kernel_system(blocks, weights, penalty, jobs)
        duals = linalg.cho_solve(linalg.cho_factor(system.T, lower=True, overwrite_a=True), targets)
    else:

        def times(flat: Doubles) -> Doubles:
            columns = flat.reshape(targets.shape)
            narrow = columns.astype(np.float32)
            pulls = sum(
                weight * (blocks[name] @ (blocks[name].T @ narrow)) for name, weight in weights.items()
            )
            return np.ravel(pulls + columns.sum(axis=0) + np.reshape(penalty, (-1, 1)) * columns)

        operator = LinearOperator((targets.size,) * 2, times, dtype=np.float64)
        duals = cg(operator, targets.ravel(), rtol=1e-3, maxiter=500)[0].reshape(targets.shape)
    narrow = duals.astype(np.float32)
    coefficients = {name: weight * (blocks[name].T @ narrow) for name, weight in weights.items()}
    typical = {
        name: (blocks[name] @ each).mean(axis=0, dtype=np.float64) for name, each in coefficients.items()
    }
    return Ridge(coefficients, typical, duals.sum(axis=0) + sum(typical.values()))


class HeldOut:
    """Scores of recordings that are left out in two ways: with their group alone, and with a fifth of their class.

    The first suits new recordings that resemble some known ones, and the second those of a new source.
    """

    def __init__(self, targets: Doubles, labels: Integers, groups: Integers, copies: int = 1) -> None:
        """With `copies`, the kernel has that many rows for each recording, and they are left out together."""
        self._targets = np.tile(targets, (copies, 1))
        self._count, self._copies = len(targets), copies
        groups = np.unique(groups, return_inverse=True)[1]
        self._folds = [np.flatnonzero(held) for held in inner_splits(labels, groups, 5)]
        sizes = np.bincount(groups)[groups]
        # A group that holds all of a class cannot be predicted without itself.
        fair = np.bincount(np.unique(labels * len(groups) + groups) // len(groups))[labels] > 1
        self._folds += [
            np.flatnonzero(fair & (groups == group)) for group in np.unique(groups[fair & (sizes > 1)])
        ]
        self._folds[:0] = np.flatnonzero(fair & (sizes == 1))[:, None]
        self.rows = np.concatenate([np.empty(0, np.int64), *self._folds])
        # Folds of one size are solved together. These are their places in `rows`, as (folds, size) arrays.
        lengths = np.array([len(fold) for fold in self._folds], np.int64)
        self._batches = [
            (lengths.cumsum() - lengths)[lengths == size, None] + np.arange(size)
            for size in np.unique(lengths)
        ]

    def scores(self, system: Doubles) -> Doubles:
        """For each of `rows`. The symmetric `system` is overwritten."""
        from scipy import linalg

        # The system's inverse is root × rootᵀ, and only its blocks within a fold are needed.
        factor = linalg.cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
        root = linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T
        duals = root @ (root.T @ self._targets)
        scores: Doubles = self._targets[self.rows]
        for places in self._batches:
            rows = np.hstack([self.rows[places] + copy * self._count for copy in range(self._copies)])
            roots = root[rows]
            scores[places] -= np.linalg.solve(roots @ roots.mT, duals[rows])[:, : places.shape[1]]
        return scores

    def left_out(self, others: Integers) -> Flags:
        """(rows, others): whether each of the recordings `others` is left out along with each row."""
        folds = np.repeat(np.arange(len(self._folds)), [len(fold) for fold in self._folds])
        members = np.zeros((len(self._folds), self._count), np.bool_)
        members[folds, self.rows] = True
        return members[:, others][folds]

    def misfit(self, scores: Doubles) -> float:
        """In nats. It ignores the scale of the scores, which calibration sets, so shrinking them gains nothing."""
        targets = self._targets[self.rows]
        scores, targets = (each - each.mean(axis=1, keepdims=True) for each in (scores, targets))
        agreement = np.vdot(scores, targets) / (np.linalg.norm(scores) * np.linalg.norm(targets) + 1e-12)
        return float(np.log(1.001 - agreement * abs(agreement)) * self._count)


def weigh_blocks(
    blocks: Blocks,
    held_out: HeldOut,
    start: Mapping[str, float],
    caution: Mapping[str, float],
    optional: Collection[str],
) -> tuple[dict[str, float], float]:
    """Weights that sum to 1, and the penalty.

    Moving a weight from its `start` by a factor of e must gain `caution` nats of held-out fit.
    An `optional` block that adds nothing is left out.
    """
    names = list(start)
    # A narrow block's kernel, such as that of a column, is quick to make again, and there may be hundreds.
    kept = {name: _kernel(blocks[name]) for name in names if blocks[name].shape[1] > NARROW}
    first, costs = np.array([*start.values(), FIRST_PENALTY]), np.array([*caution.values(), PENALTY_CAUTION])

    def kernel(name: str) -> Doubles:
        return kept[name] if name in kept else _kernel(blocks[name])

    def scaled(place: int, factor: float) -> tuple[Doubles, Doubles]:
        """The current weights, followed by the penalty, with one of them scaled; and their sum of kernels."""
        trial = current * np.where(np.arange(len(current)) == place, factor, 1)
        if place == len(names):
            return trial, mixed
        changed = kernel(names[place]) * (trial[place] - current[place])
        changed += mixed
        return trial, changed

    def misfit(weights: Doubles, kernels: Doubles) -> float:
        total = weights[:-1].sum()  # The scale of a system does not matter.
        system = kernels + total
        system.flat[:: len(system) + 1] += total * weights[-1]
        return held_out.misfit(held_out.scores(system))

    current, mixed = first, np.asarray(sum(weight * kernel(name) for name, weight in start.items()))
    if len(held_out.rows):
        best = misfit(current, mixed)
        for step, place in itertools.product((4, 3, 2), range(len(first))):
            for factor in (step, 1 / step):
                trial = scaled(place, factor)
                if (cost := misfit(*trial) + np.log(trial[0] / first) ** 2 @ costs) < best:
                    (current, mixed), best = trial, cost
                    break
        worst_allowed = misfit(current, mixed) + TOLERATED_LOSS * len(mixed)
        small = current[:-1] / current[:-1].sum() < np.maximum(SMALL_SHARE, first[:-1] / first[:-1].sum() / 4)
        for place in np.flatnonzero(small & np.isin(names, list(optional))).tolist():
            if misfit(*(trial := scaled(place, 0))) < worst_allowed:
                current, mixed = trial
    shares = (current[:-1] / current[:-1].sum()).tolist()
    return {name: share for name, share in zip(start, shares, strict=True) if share}, float(current[-1])


def _kernel(block: Any, other: Any = None) -> Doubles:
    product = block @ (block if other is None else other).T
    return np.asarray(product.toarray() if sparse.issparse(product) else product, np.float64)


def kernel_system(
    blocks: Blocks, weights: Mapping[str, float], penalty: float | Doubles, jobs: int | None = 1
) -> Doubles:
    """The kernel, with 1 added for the intercept and the penalty on its diagonal."""
    count = blocks[next(iter(weights))].shape[0]
    system = np.empty((count, count))

    def fill(start: int) -> None:
        rows, before = slice(start, start + TILE_ROWS), slice(start + TILE_ROWS)
        tile = sum(
            weight * _kernel(blocks[name][rows], blocks[name][before]) for name, weight in weights.items()
        )
        system[rows, before] = tile + 1
        system[:start, rows] = system[rows, :start].T

    list(parallel.map_in_order(fill, range(0, count, TILE_ROWS)[::-1], jobs))
    system[np.diag_indices_from(system)] += penalty
    return system
