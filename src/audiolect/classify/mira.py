"""Averaged MIRA (Crammer and Singer, 2003) with one short weight vector a class."""

import numpy as np

from audiolect.core.arrays import Doubles, Integers
from audiolect.kernels.simd import kernel


def train_mira(
    features: Doubles,
    labels: Integers,
    start: Doubles,
    rng: np.random.Generator,
    *,
    largest_step: Doubles,
    epochs: int = 20,
) -> Doubles:
    """Weights W, of shape (classes, n), such that W[c] · features[i, c] is highest for the true class of i.

    `features` is (recordings, classes, n). From `start`, each update is the smallest change that puts the true
    class a margin of 1 above every other; `largest_step[i]` caps recording i's pull, so that one mislabelled
    recording cannot wreck the weights. The result is the average of the weights after every recording.
    """
    weights, total = start.astype(np.float64), np.zeros(start.shape)
    features = np.ascontiguousarray(features)
    for _ in range(epochs):
        _epoch(
            features,
            labels,
            rng.permutation(len(labels)),
            largest_step,
            weights,
            total,
            np.empty((2, len(start))),
        )
    return total / (epochs * len(labels))


@kernel
def _epoch(
    features: Doubles,
    labels: Integers,
    order: Integers,
    largest_step: Doubles,
    weights: Doubles,
    total: Doubles,
    scratch: Doubles,
) -> None:
    scores, slack = scratch[0], scratch[1]
    n_classes, size = weights.shape
    for i in order:
        true = labels[i]
        for c in range(n_classes):
            score = norm = 0.0
            for k in range(size):
                score += weights[c, k] * features[i, c, k]
                norm += features[i, c, k] ** 2
            scores[c], slack[c] = score + (c != true), 1 / max(norm, 1e-12)

        # The true class rises to a level and every rival above it falls to that level, with steps that balance.
        # The level is found from below; rivals only drop out as it rises, so this ends.
        level, step = scores[true], 0.0
        for _ in range(n_classes):
            mass = weighted = 0.0
            for c in range(n_classes):
                if c != true and scores[c] > level:
                    mass += slack[c]
                    weighted += slack[c] * scores[c]
            if mass == 0:
                break
            step = min((weighted - mass * scores[true]) * slack[true] / (mass + slack[true]), largest_step[i])
            previous, level = level, (weighted - step) / mass
            if level <= previous:
                break
        for c in range(n_classes):
            change = step if c == true else -max(scores[c] - level, 0.0) * slack[c]
            for k in range(size):
                weights[c, k] += change * features[i, c, k]
                total[c, k] += weights[c, k]
