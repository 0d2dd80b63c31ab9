"""A transcript's states in a row, with fillers for what it leaves out and skips for what is not spoken."""

from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Integers
from audiolect.models.trellis import Graph

FILLER = 0
SKIPS = (*range(1, 17), 32, 64, 128)
"""The numbers of words that one step can pass over."""


class Chain(NamedTuple):
    """Every way of saying some words, with an optional pause before each and after the last."""

    graph: Graph
    owners: Integers
    """The place of each state's word, or -1 in a pause or a filler."""
    units: Integers
    """A number for each state's phone or letter. It differs between neighbours, even if they sound the same."""
    sounds: Integers
    """Which phone or letter each state belongs to."""
    pauses: Integers
    """(words + 1, 2): the first and the last state of each pause."""


def with_fillers(chain: Chain, openings: Doubles, skip: float, skipped: float) -> Chain:
    """Put a filler, which emits by column FILLER, after each pause. Entering it costs that pause's entry of `openings`.

    From one filler to a later one costs `skip`, and `skipped` for each word between them.
    """
    graph, (firsts, lasts) = chain.graph, chain.pauses.T
    count, order = len(graph.columns), np.arange(len(lasts))
    moved = np.arange(count) + lasts.searchsorted(np.arange(count))
    fillers = moved[lasts] + 1
    starts, ends = np.full((2, count), -1)
    starts[firsts], ends[lasts] = order, order
    onward = graph.sources != graph.targets
    into, out = onward & (starts[graph.targets] >= 0), onward & (ends[graph.sources] >= 0)
    entered = starts[graph.targets[into]]
    arcs = [
        (moved[graph.sources], moved[graph.targets], graph.weights),
        (moved[graph.sources[into]], fillers[entered], graph.weights[into] - openings[entered]),
        (moved[lasts], fillers, -openings),
        (fillers[ends[graph.sources[out]]], moved[graph.targets[out]], graph.weights[out]),
        (fillers, fillers, np.zeros(len(fillers))),
        *((fillers[:-n], fillers[n:], np.full(len(fillers[n:]), -skip - n * skipped)) for n in SKIPS),
    ]
    sources, targets, weights = map(np.concatenate, zip(*arcs, strict=True))
    by_target = np.argsort(targets, kind="stable")
    passing = skip * (order > 0) + skipped * order
    extended = Graph(
        np.insert(graph.columns, lasts + 1, FILLER),
        np.insert(graph.initial, lasts + 1, -openings - passing),
        np.insert(graph.final, lasts + 1, -passing[::-1]),
        sources[by_target],
        targets[by_target],
        weights[by_target],
    )
    owners, units, sounds = (np.insert(each, lasts + 1, -1) for each in chain[1:4])
    return Chain(extended, owners, units, sounds, moved[chain.pauses])
