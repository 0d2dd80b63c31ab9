"""Support vector machines with a Gaussian kernel: exact for some thousands of vectors, approximate for more."""

from dataclasses import dataclass

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Floats, Integers
from audiolect.core.store import stored
from audiolect.runtime import parallel

MOST_EXACT = 5000
"""With more recordings than this, the kernel is approximated from `LANDMARKS` of them."""
LANDMARKS = 1000
BLOCK_ROWS = 1024
MOST_NEWTON_STEPS = 50


@stored("kernel-machine")
@dataclass(frozen=True, eq=False)
class KernelMachine:
    """One function a class: Σ `coefficients[i]` exp(−`gamma` |x − `points[i]`|²) + `intercepts`."""

    points: Doubles
    gamma: float
    coefficients: Doubles
    intercepts: Doubles

    def scores(self, vectors: Doubles) -> Doubles:
        blocks = np.array_split(vectors, len(vectors) // BLOCK_ROWS + 1)
        return (
            np.vstack([_gaussian(block, self.points, self.gamma) @ self.coefficients for block in blocks])
            + self.intercepts
        )


def _gaussian(a: Doubles, b: Doubles, gamma: float) -> Doubles:
    exponents = a @ (2 * gamma * b.T)
    exponents -= gamma * np.vecdot(a, a)[:, None]
    exponents -= gamma * np.vecdot(b, b)
    return np.asarray(np.exp(exponents, out=exponents))


def train_svms(
    vectors: Doubles, labels: Integers, cost: float, width: float, rng: np.random.Generator, jobs: int | None
) -> KernelMachine:
    """One class against the rest. The kernel falls to 1/e at `width` × the mean squared distance."""
    gamma = float(1 / (width * 2 * vectors.var(axis=0).sum() + 1e-9))
    if len(vectors) <= MOST_EXACT:
        points, solved = vectors, _train_exactly(vectors, labels, cost, gamma, jobs)
    else:
        points = vectors[rng.permutation(len(vectors))[:LANDMARKS]]
        solved = _train_on_landmarks(vectors, points, labels, cost, gamma, jobs)
    used = solved[:-1].any(axis=1)
    return KernelMachine(points[used], gamma, solved[:-1][used], solved[-1])


def _train_exactly(
    vectors: Doubles, labels: Integers, cost: float, gamma: float, jobs: int | None
) -> Doubles:
    """A column for each class: its coefficients and then its intercept."""
    from sklearn.svm import SVC

    kernel = _gaussian(vectors, vectors, gamma)

    def train(label: int) -> Doubles:
        machine = SVC(C=cost, kernel="precomputed").fit(kernel, labels == label)
        return np.append(
            np.bincount(machine.support_, machine.dual_coef_[0], len(kernel)), machine.intercept_
        )

    return np.transpose(list(parallel.map_in_order(train, range(labels.max() + 1), jobs)))


def _train_on_landmarks(
    vectors: Doubles, points: Doubles, labels: Integers, cost: float, gamma: float, jobs: int | None
) -> Doubles:
    """The same, after Nyström's map has turned the kernel into features for a linear machine."""
    values, axes = np.linalg.eigh(_gaussian(points, points, gamma))
    whitening = (axes / np.sqrt(np.maximum(values, 1e-6))).astype(np.float32)
    features = np.ones((len(vectors), len(points) + 1), np.float32)

    def fill(start: int) -> None:
        rows = slice(start, start + BLOCK_ROWS)
        features[rows, :-1] = _gaussian(vectors[rows], points, gamma).astype(np.float32) @ whitening

    list(parallel.map_in_order(fill, range(0, len(vectors), BLOCK_ROWS), jobs))
    solved = train_linear_svms(features, labels, cost, jobs)
    return np.vstack([whitening @ solved[:-1], solved[-1]])


def train_linear_svms(features: Floats, labels: Integers, cost: float, jobs: int | None) -> Doubles:
    """(features, classes) weights w that minimise |w|² / 2 + `cost` × Σ max(0, 1 − y w·x)², with y = ±1.

    This is the finite Newton method (Keerthi and DeCoste, 2005). Each step is a ridge regression on the vectors
    inside the margin. All classes share the first step's sums, and a later step reads only the vectors that came
    or went. On 100,000 recordings liblinear takes 19 times as long, and copies the features at four times
    their size; `benchmarks/speed.py` compares them. Fewer recordings go to scikit-learn's `SVC`.
    """
    from scipy import linalg

    everything = np.arange(len(features))
    first_products = _products(features, everything)

    def train(label: int) -> Doubles:
        signs = np.where(labels == label, 1, -1).astype(np.float32)
        weights, margins = np.zeros(features.shape[1]), np.zeros(len(features))
        inside: Flags = margins < 1
        products, gradient = first_products.copy(), -_weighted_sum(features, everything, signs)
        for _ in range(MOST_NEWTON_STEPS):
            hessian = products.copy()
            hessian.flat[:: len(hessian) + 1] += 0.5 / cost
            factor = linalg.cho_factor(hessian.T, lower=True, overwrite_a=True, check_finite=False)
            direction = -linalg.cho_solve(factor, gradient, check_finite=False)
            change = signs * (features @ direction.astype(np.float32))
            step = _best_step(weights, direction, margins, change, cost)
            weights, margins = weights + step * direction, margins + step * change
            before, inside = inside, margins < 1
            members, came, went = map(np.flatnonzero, (inside, inside & ~before, before & ~inside))
            shortfalls = 1 - margins[members]
            objective = weights @ weights / (2 * cost) / 2 + shortfalls @ shortfalls / 2
            if -step * (gradient @ direction) < 1e-5 * objective or not len(came) + len(went):
                break
            # Sums are made anew whenever most of their terms would go, so that rounding cannot take over.
            if len(members) < len(came) + len(went):
                products = _products(features, members)
            else:
                products += _products(features, came) - _products(features, went)
            gradient = weights * (0.5 / cost) - _weighted_sum(features, members, signs[members] * shortfalls)
        return weights

    return np.transpose(list(parallel.map_in_order(train, range(labels.max() + 1), jobs, "Training SVMs")))


def _products(features: Floats, rows: Integers) -> Doubles:
    """Σ x xᵀ."""
    total = np.zeros((features.shape[1],) * 2)
    for some in np.array_split(rows, len(rows) // (4 * BLOCK_ROWS) + 1):
        block = features[some]
        total += block.T @ block
    return total


def _weighted_sum(features: Floats, rows: Integers, weights: np.ndarray) -> Doubles:
    from scipy import sparse

    picker = sparse.csr_array((weights.astype(np.float32), rows, [0, len(rows)]), (1, len(features)))
    return np.asarray((picker @ features)[0], np.float64)


def _best_step(weights: Doubles, direction: Doubles, margins: Doubles, change: Floats, cost: float) -> float:
    """How far to go. The objective's slope is piecewise linear, so Newton's method finds its zero."""
    step, low, high = 1.0, 0.0, np.inf
    for _ in range(30):
        shortfalls = 1 - margins - step * change
        inside = np.flatnonzero(shortfalls > 0)
        moving = change[inside].astype(np.float64)
        slope = (weights + step * direction) @ direction * (0.5 / cost) - shortfalls[inside] @ moving
        ahead = float(step - slope / (direction @ direction * (0.5 / cost) + moving @ moving + 1e-300))
        if abs(ahead - step) < 1e-3 * step:
            break
        low, high = (step, high) if slope < 0 else (low, step)
        step = ahead if low < ahead < high else (low + high) / 2
    return step
