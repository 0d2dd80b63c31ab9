"""Calibrated probabilities from the class scores of one or more sources."""

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Integers


def fit_fusion(scores: Doubles, labels: Integers) -> Doubles:
    """One positive weight a source, for held-out `scores` of shape (recordings, classes, sources).

    This is a log-linear pool fitted by maximum likelihood. With one source it is temperature scaling.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    count, n_classes, n_sources = scores.shape
    if count == 0:
        return np.ones(n_sources)
    scores = scores - scores.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.mean(scores**2, axis=(0, 1))) + 1e-12
    scores = scores / spread
    # Platt's targets: n recordings all right support odds of n + 1 to 1, not certainty.
    targets = np.full((count, n_classes), 1 / (count + 2) / (n_classes - 1))
    targets[np.arange(count), labels] = (count + 1) / (count + 2)

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        logs = log_softmax(scores @ weights, axis=1)
        return -float((targets * logs).sum()), np.einsum("ic,ics->s", np.exp(logs) - targets, scores)

    fitted = minimize(loss, np.full(n_sources, 1 / n_sources), jac=True, bounds=[(1e-3, None)] * n_sources)
    return np.asarray(fitted.x / spread)


def fit_label_odds(scores: Doubles, members: Flags) -> tuple[Doubles, float]:
    """The weights and the offset that turn held-out (recordings, classes, sources) scores into a label's log odds."""
    from scipy.optimize import minimize
    from scipy.special import expit

    points = np.column_stack([scores.reshape(members.size, -1), np.ones(members.size)])
    n_true = members.sum()
    targets = np.where(
        members.ravel(), (n_true + 1) / (n_true + 2), 1 / (members.size - n_true + 2)
    )  # Platt's.

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        logits = points @ weights
        return float((np.logaddexp(0, logits) - targets * logits).sum()), (expit(logits) - targets) @ points

    fitted = minimize(
        loss, np.ones(points.shape[1]), jac=True, bounds=[(1e-3, None)] * scores.shape[2] + [(None, None)]
    ).x
    return fitted[:-1], float(fitted[-1])
