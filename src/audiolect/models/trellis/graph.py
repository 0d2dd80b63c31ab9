"""Viterbi and forward-backward over any graph of emitting states. They see scores, never emissions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.kernels.simd import inlined, kernel

_NEGLIGIBLE_LOG = -20.0
_NEGLIGIBLE = 1e-8


@dataclass(frozen=True, eq=False)
class Graph:
    """State s emits by column `columns[s]` of the scores. Arcs are sorted by target; weights are logs."""

    columns: Integers
    initial: Doubles
    final: Doubles
    sources: Integers
    targets: Integers
    weights: Doubles

    def __post_init__(self) -> None:
        count = len(self.columns)
        require(
            len(self.initial) == len(self.final) == count
            and len(self.sources) == len(self.targets) == len(self.weights)
            and (self.targets[1:] >= self.targets[:-1]).all()
            and min(self.sources.min(), self.targets[0], self.columns.min()) >= 0
            and max(self.sources.max(), self.targets[-1]) < count,
            "a graph's arcs must join its states, in the order of their targets",
        )


class Posteriors(NamedTuple):
    log_likelihood: float
    occupancy: Floats
    """(frames, columns): the probability that each column of the scores emitted each frame."""
    arc_counts: Doubles


def viterbi(graph: Graph, scores: Floats, window: Integers | None = None) -> tuple[float, Integers]:
    """The best path's score, and its state at each frame.

    `window`, of shape (frames, 2), confines frame t to the states from `window[t, 0]` to below `window[t, 1]`.
    """
    lattice = _Lattice(graph, scores, window, summed=False)
    require(np.isfinite(lattice.total), "no path through the graph fits the frames")
    path = np.empty(len(scores), np.int64)
    path[-1] = lattice.window[-1, 0] + lattice.ends.argmax()
    _trace_back(lattice.arcs, lattice.window, lattice.alpha, path)
    return lattice.total, path


def forward_backward(graph: Graph, scores: Floats, window: Integers | None = None) -> Posteriors:
    """What Baum-Welch needs. `window` is as for `viterbi`."""
    lattice = _Lattice(graph, scores, window, summed=True)
    require(np.isfinite(lattice.total), "no path through the graph fits the frames")
    gamma = np.zeros((2, len(graph.columns)))
    gamma[(len(scores) - 1) % 2, slice(*lattice.window[-1])] = np.exp(lattice.ends - lattice.total)
    occupancy, arc_counts = np.zeros(scores.shape, np.float32), np.zeros(len(graph.sources))
    _backward(
        lattice.arcs, graph.columns, scores, lattice.window, lattice.alpha, gamma, occupancy, arc_counts
    )
    return Posteriors(lattice.total, occupancy, arc_counts)


Arcs = tuple[Integers, Integers, Doubles]
"""The first arc into each state, and each arc's source and weight."""


class _Lattice:
    """The forward pass. `alpha[t, i]` belongs to state `window[t, 0] + i`."""

    def __init__(self, graph: Graph, scores: Floats, window: Integers | None, *, summed: bool) -> None:
        states = len(graph.columns)
        self.window = np.tile([0, states], (len(scores), 1)) if window is None else window
        require(
            self.window.shape == (len(scores), 2)
            and len(scores) > 0
            and 0 <= self.window.min() <= self.window.max() <= states
            and graph.columns.max() < scores.shape[1],
            "the graph, the scores and the window do not fit each other",
        )
        self.arcs = (np.searchsorted(graph.targets, np.arange(states + 1)), graph.sources, graph.weights)
        self.alpha = np.empty((len(scores), (self.window[:, 1] - self.window[:, 0]).max()))
        _forward(self.arcs, graph.columns, graph.initial, scores, self.window, summed, self.alpha)
        low, high = self.window[-1]
        self.ends = self.alpha[-1, : high - low] + graph.final[low:high]
        self.total = float(np.logaddexp.reduce(self.ends) if summed else self.ends.max())


@inlined
def _through(arcs: Arcs, arc: int, window: Integers, alpha: Doubles, t: int) -> float:
    """The score of leaving frame t by an arc."""
    _, sources, weights = arcs
    index = np.uint64(arc)
    place = np.uint64(sources[index] - window[t, 0])  # Unsigned, so one test covers both ends.
    return alpha[t, place] + weights[index] if place < np.uint64(window[t, 1] - window[t, 0]) else -np.inf


@kernel
def _forward(
    arcs: Arcs,
    columns: Integers,
    initial: Doubles,
    scores: Floats,
    window: Integers,
    summed: bool,
    alpha: Doubles,
) -> None:
    first_arc = arcs[0]
    for state in range(window[0, 0], window[0, 1]):
        alpha[0, state - window[0, 0]] = initial[state] + scores[0, columns[state]]
    for t in range(len(scores) - 1):
        for state in range(window[t + 1, 0], window[t + 1, 1]):
            best = second = -np.inf
            for arc in range(first_arc[state], first_arc[state + 1]):
                score = _through(arcs, arc, window, alpha, t)
                best, second = max(best, score), max(second, min(best, score))
            if summed and second - best > _NEGLIGIBLE_LOG:
                mass = 0.0
                for arc in range(first_arc[state], first_arc[state + 1]):
                    gap = _through(arcs, arc, window, alpha, t) - best
                    if gap > _NEGLIGIBLE_LOG:
                        mass += np.exp(gap) if gap < 0 else 1.0
                best += np.log(mass)
            alpha[t + 1, state - window[t + 1, 0]] = best + scores[t + 1, columns[state]]


@kernel
def _backward(
    arcs: Arcs,
    columns: Integers,
    scores: Floats,
    window: Integers,
    alpha: Doubles,
    gamma: Doubles,
    occupancy: Floats,
    arc_counts: Doubles,
) -> None:
    """Hand each state's posterior back along its arcs. No betas are needed, and empty states cost nothing."""
    first_arc, sources, _ = arcs
    for t in range(len(scores) - 1, -1, -1):
        for state in range(window[t, 0], window[t, 1]):
            posterior = gamma[t % 2, state]
            gamma[t % 2, state] = 0.0
            if posterior < _NEGLIGIBLE:
                continue
            occupancy[t, columns[state]] += posterior
            arrival = alpha[t, state - window[t, 0]] - scores[t, columns[state]]
            for arc in range(first_arc[state], first_arc[state + 1] if t > 0 else 0):
                gap = _through(arcs, arc, window, alpha, t - 1) - arrival
                if gap > _NEGLIGIBLE_LOG:
                    share = posterior * np.exp(gap)
                    arc_counts[arc] += share
                    gamma[(t - 1) % 2, sources[arc]] += share


@kernel
def _trace_back(arcs: Arcs, window: Integers, alpha: Doubles, path: Integers) -> None:
    first_arc, sources, _ = arcs
    for t in range(len(path) - 2, -1, -1):
        best = -np.inf
        for arc in range(first_arc[path[t + 1]], first_arc[path[t + 1] + 1]):
            score = _through(arcs, arc, window, alpha, t)
            if score > best:
                best, path[t] = score, sources[arc]
