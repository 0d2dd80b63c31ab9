"""Forward-backward over a large graph with loops, on probabilities, visiting only the likely states."""

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.kernels.simd import kernel
from audiolect.models.trellis.graph import Arcs, Graph


class PrunedSum:
    """A state is dropped at a frame when it falls `beam` below the best. Paths may end anywhere."""

    def __init__(self, graph: Graph, beam: float) -> None:
        order = np.argsort(graph.sources, kind="stable")
        first_arc = np.searchsorted(graph.sources[order], np.arange(len(graph.columns) + 1))
        self._arcs = (first_arc, graph.targets[order], np.exp(graph.weights[order]))
        self._graph, self._least = graph, float(np.exp(-beam))

    def occupancy(self, scores: Floats) -> tuple[float, Floats]:
        """The log of the sum over paths, and the probability that each column emitted each frame."""
        graph = self._graph
        require(graph.columns.max() < scores.shape[1], "the graph and the scores do not fit each other")
        tops = scores.max(axis=1, keepdims=True)
        likelihoods = np.exp(np.maximum(scores - tops, -60))  # The floor keeps denormals out.
        occupancy = np.zeros(scores.shape, np.float32)
        total = _both_ways(
            self._arcs, graph.columns, np.exp(graph.initial), likelihoods, self._least, occupancy
        )
        return total + float(tops.sum(dtype=np.float64)), occupancy


@kernel
def _both_ways(
    arcs: Arcs, columns: Integers, initial: Doubles, likelihoods: Floats, least: float, occupancy: Floats
) -> float:
    first_arc, targets, odds = arcs
    frames, count = len(likelihoods), len(columns)
    kept, alpha = np.empty((frames, count), np.uint32), np.empty((frames, count), np.float32)
    sizes, scales = np.zeros(frames, np.int64), np.empty(frames)
    arriving = initial.copy()
    for t in range(frames):
        top = 0.0
        for state in range(count):
            arriving[state] *= likelihoods[t, np.uint64(columns[state])]
            top = max(top, arriving[state])
        size = 0
        for state in range(count):
            kept[t, size], alpha[t, size] = state, arriving[state] / top
            size += arriving[state] > least * top
        sizes[t], scales[t] = size, top
        arriving[:] = 0.0
        for place in range(size):
            for arc in range(first_arc[kept[t, place]], first_arc[kept[t, place] + 1]):
                arriving[np.uint64(targets[np.uint64(arc)])] += alpha[t, place] * odds[np.uint64(arc)]

    mass = np.float64(alpha[-1, : sizes[-1]].sum())
    onward, beta = np.zeros(count), np.full(count, 1 / mass)
    for t in range(frames - 1, -1, -1):
        for place in range(sizes[t] if t < frames - 1 else 0):
            total = 0.0
            for arc in range(first_arc[kept[t, place]], first_arc[kept[t, place] + 1]):
                total += odds[np.uint64(arc)] * onward[np.uint64(targets[np.uint64(arc)])]
            beta[place] = total
        onward[:] = 0.0
        for place in range(sizes[t]):
            column = np.uint64(columns[kept[t, place]])
            occupancy[t, column] += alpha[t, place] * beta[place]
            onward[kept[t, place]] = beta[place] * likelihoods[t, column] / scales[t]
    return float(np.log(mass) + np.log(scales).sum())
