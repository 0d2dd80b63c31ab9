"""t-SNE (van der Maaten and Hinton, 2008).

Users wait for the map at the end of `index`. For a few thousand points these exact forces, in vectors, take an
eighth of the time of scikit-learn's tree, and keep neighbours as well.
`python benchmarks archive embedding` compares them.
"""

import numpy as np
from scipy import sparse

from audiolect.core.arrays import Doubles, Floats
from audiolect.kernels.simd import LANES, aligned, fma, kernel, load, splat, total, whole_vectors

PERPLEXITY = 30
EXAGGERATION = 12.0
STEPS = 250
"""This many have the attraction exaggerated, and as many again do not."""
_FAR = 1e7


def affinities(vectors: Floats) -> sparse.csr_array:
    """Give symmetric probabilities of neighbours, which sum to 1."""
    perplexity = min(PERPLEXITY, len(vectors) / 3)
    count = min(len(vectors) - 1, int(3 * perplexity + 1))
    lengths = np.einsum("id,id->i", vectors, vectors)
    distances = lengths - 2 * vectors @ vectors.T
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    excess = np.take_along_axis(distances, nearest, axis=1).astype(np.float64)
    excess -= excess.min(axis=1, keepdims=True)
    # Bisect the logarithm of each point's precision, until its neighbours have the perplexity.
    precision = np.zeros((len(vectors), 1))
    for step in 10.0 / 2.0 ** np.arange(18):
        shares = np.exp(-np.minimum(scaled := excess * np.exp(precision), 200))
        shares /= (sums := shares.sum(axis=1, keepdims=True))
        entropy = np.log(sums) + (shares * scaled).sum(axis=1, keepdims=True)
        precision += np.where(entropy > np.log(perplexity), step, -step)
    rows = np.arange(0, shares.size + 1, count)
    one_way = sparse.csr_array((shares.ravel(), nearest.ravel(), rows), (len(vectors),) * 2)
    return sparse.csr_array((one_way + one_way.T) / (2 * len(vectors)), dtype=np.float32)


def gradient(joint: sparse.csr_array, points: Floats, exaggeration: float = 1.0) -> Floats:
    """Give the gradient of the divergence at the (2, count) points."""
    padded, pull, push = aligned((3, 2, whole_vectors(points.shape[1])), _FAR)
    padded[:, : points.shape[1]] = points
    closeness = _forces(padded, joint.indptr, joint.indices, joint.data, pull, push)
    return np.asarray(4 * (exaggeration * pull - push / closeness)[:, : points.shape[1]], np.float32)


def embed(vectors: Floats) -> Doubles:
    """Give (count, 2) places, starting from the principal components."""
    joint, centred = affinities(vectors), vectors - vectors.mean(axis=0)
    points = np.linalg.eigh(centred.T @ centred).eigenvectors[:, :-3:-1].T @ centred.T
    points *= 1e-4 / points[0].std()
    rate = max(len(vectors) / EXAGGERATION / 4, 50)
    for exaggeration, momentum in ((EXAGGERATION, 0.5), (1.0, 0.8)):
        moves, gains = np.zeros_like(points), np.ones_like(points)
        for _ in range(STEPS):
            slope = gradient(joint, points, exaggeration)
            gains = np.maximum(np.where(moves * slope < 0, gains + 0.2, gains * 0.8), 0.01)
            moves = momentum * moves - rate * gains * slope
            points += moves
    return np.asarray(points.T, np.float64)


@kernel
def _forces(
    points: Floats, starts: np.ndarray, others: np.ndarray, joint: Floats, pull: Floats, push: Floats
) -> float:
    """Return the sum of all pairs' closeness, by which `push` is still to be divided."""
    closeness, one = 0.0, np.float32(1)
    for i in range(len(starts) - 1):
        x, y = points[0, i], points[1, i]
        pull_x = pull_y = np.float32(0)
        for entry in range(starts[i], starts[i + 1]):
            across, up = x - points[0, others[entry]], y - points[1, others[entry]]
            strength = joint[entry] / (one + across * across + up * up)
            pull_x, pull_y = pull_x + strength * across, pull_y + strength * up
        near = push_x = push_y = splat(0.0)
        for j in range(0, points.shape[1], LANES):
            dx, dy = splat(x) - load(points, (0, j)), splat(y) - load(points, (1, j))
            close = splat(1.0) / fma(dx, dx, fma(dy, dy, splat(1.0)))
            near, push_x, push_y = (
                near + close,
                fma(close * close, dx, push_x),
                fma(close * close, dy, push_y),
            )
        pull[0, i], pull[1, i], push[0, i], push[1, i] = pull_x, pull_y, total(push_x), total(push_y)
        closeness += total(near) - 1
    return closeness
