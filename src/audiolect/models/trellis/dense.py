"""Forward-backward for a few fully connected states, which lie along the lanes.

It multiplies probabilities that are scaled at each frame, so a transition costs no `exp`. No state is ever out of
reach, so one that is far behind may count as impossible.
"""

from typing import Any, NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Floats
from audiolect.core.errors import require
from audiolect.kernels.simd import (
    LANES,
    aligned,
    exp,
    fma,
    inlined,
    kernel,
    largest,
    load,
    maximum,
    splat,
    store,
    total,
    where,
    whole_vectors,
)

_NEGLIGIBLE = 1e-18
"""The product of two such numbers is still not a denormal."""


class ChainPosteriors(NamedTuple):
    occupancy: Floats
    """(frames, states): the probability of each state at each frame."""
    transition_counts: Doubles


class DenseChain:
    """`transitions[i, j]` is the probability of state j after state i. Scores are (frames, states) logs."""

    def __init__(self, initial: Doubles, transitions: Doubles) -> None:
        count = len(initial)
        require(
            transitions.shape == (count, count) and min(initial.min(), transitions.min()) > 0,
            "a fully connected chain needs a positive probability for each start and each pair of states",
        )
        self._transitions = transitions
        self._tables = aligned((2, count + 1, whole_vectors(count)))
        self._tables[0, :, :count] = np.vstack([transitions, initial])
        self._tables[1, :count, :count] = transitions.T

    def log_likelihood(self, scores: Floats) -> float:
        """The log of the sum over all paths."""
        return self._forward(scores)[0]

    def posteriors(self, scores: Floats) -> ChainPosteriors:
        """What Baum-Welch needs."""
        _, filtered = self._forward(scores)
        count, width = scores.shape[1], filtered.shape[1]
        pairs, counts = aligned((count + 1, width)), np.zeros((count, count))
        _backward(self._tables, filtered, pairs, counts)
        return ChainPosteriors(np.ascontiguousarray(filtered[:, :count]), counts * self._transitions)

    def _forward(self, scores: Floats) -> tuple[float, Floats]:
        require(
            len(scores) > 0 and scores.shape[1] == len(self._transitions), "the scores do not fit the chain"
        )
        filtered = aligned((len(scores), self._tables.shape[2]), -np.inf)
        filtered[:, : scores.shape[1]] = scores
        return _forward(self._tables, filtered), filtered


@inlined
def _times(vectors: Floats, row: int, tables: Floats, table: int, k: int) -> Any:
    """The lanes from k on of a row times a square table."""
    product = splat(0.0)
    for i in range(tables.shape[1] - 1):
        product = fma(splat(vectors[row, i]), load(tables, (table, i, k)), product)
    return product


@inlined
def _unless_negligible(x: Any) -> Any:
    return where(x > splat(_NEGLIGIBLE), x, splat(0.0))


@kernel
def _forward(tables: Floats, filtered: Floats) -> float:
    """Turn each frame's scores into the states' probabilities given the frames so far."""
    count, width, likelihood, product = tables.shape[1] - 1, tables.shape[2], 0.0, 1.0
    for t in range(len(filtered)):
        peaks, mass = splat(-np.inf), splat(0.0)
        for k in range(0, width, LANES):
            peaks = maximum(peaks, load(filtered, (t, k)))
        peak = largest(peaks)
        for k in range(0, width, LANES):
            predicted = _times(filtered, t - 1, tables, 0, k) if t else load(tables, (0, count, k))
            joint = predicted * exp(load(filtered, (t, k)) - splat(peak))
            store(filtered, (t, k), joint)
            mass = mass + joint
        scale = total(mass)
        for k in range(0, width, LANES):
            store(filtered, (t, k), _unless_negligible(load(filtered, (t, k)) / splat(scale)))
        likelihood, product = likelihood + peak, product * scale
        if product < 1e-200:
            likelihood, product = likelihood + np.log(product), 1.0
    return float(likelihood + np.log(product))


@kernel
def _backward(tables: Floats, filtered: Floats, pairs: Floats, counts: Doubles) -> None:
    """Turn those into posteriors, by handing each frame's back to the frame before.

    `counts` gets the expected transitions over their probabilities. `pairs` sums them for a few frames at a time,
    and has a last row for the ratio of each state's posterior to its prediction.
    """
    count, width = len(counts), tables.shape[2]
    for t in range(len(filtered) - 2, -1, -1):
        for k in range(0, width, LANES):
            predicted = maximum(_times(filtered, t, tables, 0, k), splat(_NEGLIGIBLE))
            ratio = _unless_negligible(load(filtered, (t + 1, k)) / predicted)
            store(pairs, (count, k), ratio)
            for i in range(count):
                store(pairs, (i, k), fma(splat(filtered[t, i]), ratio, load(pairs, (i, k))))
        for k in range(0, width, LANES):
            store(filtered, (t, k), load(filtered, (t, k)) * _times(pairs, count, tables, 1, k))
        if t % 64 == 0:
            for i in range(count):
                for j in range(count):
                    counts[i, j] += pairs[i, j]
                    pairs[i, j] = 0.0
