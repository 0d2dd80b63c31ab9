"""The best sequence of labels when a change of label has a price."""

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.kernels.simd import kernel


def smoothest_path(scores: Doubles, change_cost: float | Doubles) -> Integers:
    """Viterbi over (steps, labels) scores, in time linear in the labels.

    `change_cost` is one number, or for each step the price of changing into it.
    """
    path, changed = np.empty(len(scores), np.int64), np.empty(scores.shape, np.bool_)
    costs = np.full(len(scores), change_cost, np.float64)
    _smooth(np.ascontiguousarray(scores, np.float64), costs, np.zeros(scores.shape[1]), changed, path)
    return path


@kernel
def _smooth(scores: Doubles, costs: Doubles, totals: Doubles, changed: Flags, path: Integers) -> None:
    for t in range(len(scores)):
        fresh = totals[path[t - 1]] - costs[t] if t else 0.0
        path[t] = 0
        for label in range(len(totals)):
            changed[t, label] = fresh > totals[label]
            totals[label] = max(totals[label], fresh) + scores[t, label]
            if totals[label] > totals[path[t]]:
                path[t] = label
    for t in range(len(scores) - 1, 0, -1):
        if not changed[t, path[t]]:
            path[t - 1] = path[t]
