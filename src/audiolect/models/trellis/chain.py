"""Pruned Viterbi through a graph whose arcs never go back, such as a transcript's. Any length fits."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.kernels.simd import kernel
from audiolect.models.trellis.graph import Arcs, Graph

WIDEST = 4096
"""The most states that are open at one frame, unless more are asked for."""


def chain_path(
    graph: Graph, blocks: Iterable[Floats], beam: float = np.inf, *, widest: int = WIDEST
) -> Integers | None:
    """The best path's state at each frame, or None if no path within the beam ends. Scores come in blocks."""
    count, jumps = len(graph.columns), graph.targets - graph.sources
    require(0 <= jumps.min() <= jumps.max() < 1 << 16, "a chain's arcs must lead a short way forwards")
    arcs = (np.searchsorted(graph.targets, np.arange(count + 1)), graph.sources, graph.weights)
    reach = np.arange(count)
    np.maximum.at(reach, graph.sources, graph.targets)
    reach = np.maximum.accumulate(reach)
    alpha, window = graph.initial.copy(), np.array([0, np.flatnonzero(graph.initial > -np.inf)[-1] + 1])
    trail: list[tuple[Any, Integers]] = []
    for scores in blocks:
        require(graph.columns.max() < scores.shape[1], "the graph and the scores do not fit each other")
        steps = np.empty(len(scores) * min(count, widest + int(jumps.max())), np.uint16)
        origins = np.empty(len(scores), np.int64)
        used = _advance(
            arcs, graph.columns, reach, scores, beam, widest, not trail, alpha, window, steps, origins
        )
        trail.append((steps[:used].copy(), origins))
    ends = alpha + graph.final
    if not trail or ends.max() == -np.inf:
        return None
    state, pieces = int(ends.argmax()), []
    for steps, origins in reversed(trail):
        pieces.append(np.empty(len(origins), np.int64))
        state = _trace_back(steps, origins, state, pieces[-1])
    return np.concatenate(pieces[::-1])


@kernel
def _advance(
    arcs: Arcs,
    columns: Integers,
    reach: Integers,
    scores: Floats,
    beam: float,
    widest: int,
    starting: bool,
    alpha: Doubles,
    window: Integers,
    steps: Any,
    origins: Integers,
) -> int:
    """`steps[origins[t] + s]` becomes the length of the arc by which state s is reached at frame t."""
    first_arc, sources, weights = arcs
    low, high, used = window[0], window[1], 0
    for t in range(len(scores)):
        opening = starting and t == 0
        high = high if opening else reach[high - 1] + 1
        origins[t] = used - low
        used += high - low
        top, leader = -np.inf, low
        # Downwards, so that each state still reads the previous frame's scores.
        for state in range(high - 1, low - 1, -1):
            here = np.uint64(state)
            best, source = alpha[here] if opening else -np.inf, state
            for arc in range(first_arc[here], 0 if opening else first_arc[state + 1]):
                score = alpha[np.uint64(sources[np.uint64(arc)])] + weights[np.uint64(arc)]
                source = sources[np.uint64(arc)] if score > best else source
                best = max(best, score)
            best += scores[np.uint64(t), np.uint64(columns[here])]
            alpha[here], steps[np.uint64(origins[t] + state)] = best, state - source
            if best > top:
                top, leader = best, state
        while alpha[low] < top - beam or leader - low >= widest // 2:
            alpha[low] = -np.inf
            low += 1
        while alpha[high - 1] < top - beam or high - leader > widest // 2:
            high -= 1
            alpha[high] = -np.inf
    window[0], window[1] = low, high
    return used


@kernel
def _trace_back(steps: Any, origins: Integers, state: int, path: Integers) -> int:
    for t in range(len(path) - 1, -1, -1):
        path[t] = state
        state -= steps[origins[t] + state]
    return state
