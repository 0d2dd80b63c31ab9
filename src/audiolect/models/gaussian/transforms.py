"""Linear adaptation (Gales, 1998). A transform is a (dimensions, dimensions + 1) matrix [A b]."""

from dataclasses import dataclass, replace

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.kernels.simd import kernel
from audiolect.models.gaussian.mixtures import Mixtures
from audiolect.models.gaussian.statistics import MixtureStatistics

_BLOCK_FRAMES = 256
_SWEEPS = 20


@dataclass(eq=False)
class TransformStatistics:
    """Row d of a transform, w, scores w · linear[d] − w · quadratic[d] · w / 2."""

    quadratic: Doubles
    linear: Doubles
    count: float

    def __add__(self, other: "TransformStatistics") -> "TransformStatistics":
        return TransformStatistics(
            self.quadratic + other.quadratic, self.linear + other.linear, self.count + other.count
        )

    @classmethod
    def of_frames(cls, frames: Floats, mixtures: Mixtures, gaussians: Integers) -> "TransformStatistics":
        """For CMLLR, from untransformed frames and the Gaussian that each belongs to."""
        precisions = 1 / mixtures.variances[gaussians]
        return cls._of_points(frames, precisions, precisions * mixtures.means[gaussians], len(frames))

    @classmethod
    def of_model(cls, mixtures: Mixtures, count: float) -> "TransformStatistics":
        """What `count` frames from the model itself would give. They draw CMLLR towards no change."""
        shares = count * mixtures.weights[:, None] / mixtures.n_states
        precisions, own = shares / mixtures.variances, np.arange(mixtures.means.shape[1])
        statistics = cls._of_points(mixtures.means, precisions, precisions * mixtures.means, count)
        statistics.quadratic[:, own, own] += precisions.T @ mixtures.variances
        return statistics

    @classmethod
    def _of_points(
        cls, points: Floats | Doubles, precisions: Doubles, targets: Doubles, count: float
    ) -> "TransformStatistics":
        extended = np.column_stack([points.astype(np.float64), np.ones(len(points))])
        rows, columns = np.tril_indices(extended.shape[1])
        packed = np.zeros((points.shape[1], len(rows)))
        for start in range(0, len(points), _BLOCK_FRAMES):
            block = slice(start, start + _BLOCK_FRAMES)
            packed += precisions[block].T @ _outer_products(extended[block])
        quadratic = np.empty((points.shape[1], *2 * extended.shape[1:]))
        quadratic[:, rows, columns] = quadratic[:, columns, rows] = packed
        return cls(quadratic, targets.T @ extended, count)


def constrained_mllr(statistics: TransformStatistics) -> Doubles:
    """The transform of the frames that makes them most likely, Jacobian included, found row by row."""
    size = len(statistics.linear)
    transform, inverses = np.eye(size, size + 1), np.asarray(np.linalg.inv(statistics.quadratic), np.float64)
    _sweep_rows(inverses, statistics.linear, float(statistics.count), transform)
    return transform


def semi_tied(frames: Floats, mixtures: Mixtures, gaussians: Integers) -> Doubles:
    """MLLT (Gales, 1999): the square matrix, for frames and means alike, that best suits diagonal covariances."""
    precisions = 1 / mixtures.variances[gaussians]
    residuals = frames - mixtures.means[gaussians]
    statistics = TransformStatistics._of_points(residuals, precisions, np.zeros_like(precisions), len(frames))
    statistics.quadratic[:, -1, :-1] = statistics.quadratic[:, :-1, -1] = 0.0  # No offset.
    return constrained_mllr(statistics)[:, :-1]


def transformed(frames: Floats, transform: Doubles | Floats) -> Floats:
    matrix = transform.astype(np.float32)
    return np.asarray(frames @ matrix[:, :-1].T + matrix[:, -1])


def mean_mllr(statistics: MixtureStatistics, prior_count: float) -> Mixtures:
    """Move all means by the one transform that fits best. `prior_count` frames vote for leaving them."""
    old = statistics.mixtures
    prior = prior_count * old.weights[:, None] / old.n_states
    counts, sums = statistics.counts[:, None] + prior, statistics.sums + prior * old.means
    normal = TransformStatistics._of_points(old.means, counts / old.variances, sums / old.variances, 0.0)
    # With fewer Gaussians than dimensions many transforms fit, and all give the same means.
    transform = np.einsum(
        "dij,dj->di", np.linalg.pinv(normal.quadratic, 1e-12, hermitian=True), normal.linear
    )
    return replace(old, means=old.means @ transform[:, :-1].T + transform[:, -1])


@kernel
def _outer_products(points: Doubles) -> Doubles:
    """The lower triangle of each row's product with itself."""
    size = points.shape[1]
    products = np.empty((len(points), size * (size + 1) // 2))
    for t in range(len(points)):
        for i in range(size):
            first, scale = i * (i + 1) // 2, points[t, i]
            for j in range(i + 1):
                products[t, np.uint64(first + j)] = scale * points[t, j]
    return products


@kernel
def _sweep_rows(inverses: Doubles, linear: Doubles, count: float, transform: Doubles) -> None:
    size = len(transform)
    cofactors = np.eye(size)  # The transpose of A's inverse, kept up to date by Sherman and Morrison.
    towards, fitted = np.empty(size + 1), np.empty(size + 1)
    for _ in range(_SWEEPS):
        for row in range(size):
            square = cross = 0.0
            for i in range(size + 1):
                towards[i], fitted[i] = 0.0, inverses[row, i, size] * linear[row, size]
                for j in range(size):
                    towards[i] += inverses[row, i, j] * cofactors[row, j]
                    fitted[i] += inverses[row, i, j] * linear[row, j]
            for i in range(size):
                square += cofactors[row, i] * towards[i]
                cross += cofactors[row, i] * fitted[i]
            # Of the two roots, this one keeps the determinant positive.
            step = (np.sqrt(cross * cross + 4 * square * count) - cross) / (2 * square)
            for i in range(size + 1):
                transform[row, i] = step * towards[i] + fitted[i]
            for i in range(size):
                cofactors[row, i] /= step * square + cross
            for other in range(size):
                if other != row:
                    overlap = 0.0
                    for i in range(size):
                        overlap += cofactors[other, i] * transform[row, i]
                    for i in range(size):
                        cofactors[other, i] -= overlap * cofactors[row, i]
