"""The best sequence of labels when every change of label has one price."""

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.kernels.simd import kernel


def smoothest_path(scores: Doubles, change_cost: float) -> Integers:
    """Viterbi over (steps, labels) scores, in time linear in the labels."""
    path, changed = np.empty(len(scores), np.int64), np.empty(scores.shape, np.bool_)
    _smooth(
        np.ascontiguousarray(scores, np.float64), float(change_cost), np.zeros(scores.shape[1]), changed, path
    )
    return path


@kernel
def _smooth(scores: Doubles, cost: float, totals: Doubles, changed: Flags, path: Integers) -> None:
    fresh = 0.0
    for t in range(len(scores)):
        path[t] = 0
        for label in range(len(totals)):
            changed[t, label] = fresh > totals[label]
            totals[label] = max(totals[label], fresh) + scores[t, label]
            if totals[label] > totals[path[t]]:
                path[t] = label
        fresh = totals[path[t]] - cost
    for t in range(len(scores) - 1, 0, -1):
        if not changed[t, path[t]]:
            path[t - 1] = path[t]
