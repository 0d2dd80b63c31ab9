"""A tree of pronunciations, an n-gram model over them, and what the model says of each branch of the tree."""

from typing import Any, NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Floats
from audiolect.kernels.compiling import inlined

Indices = np.ndarray[Any, np.dtype[np.int32]]
LOW, HIGH, FIRST, STOP, KIND = range(5)
INSIDE, WORD, PAUSE = range(3)
"""A branch leads on through the tree, into the last phone of a word that is now known, or into a pause."""
HISTORY, BRANCH, COLUMN = range(3)
GAIN, AHEAD = range(2)


class WordNetwork(NamedTuple):
    """HMMs lead to junctions, junctions to branches, and branches to HMMs.

    Pronunciations are numbered in the order of the tree, so those ahead of any point run from LOW to below
    HIGH. The number after the last stands for the end of the sentence.
    """

    columns: Indices
    """(HMMs, 3): the column of the scores by which each state emits."""
    first_exit: Indices
    """HMM h leads to junctions `exits[first_exit[h] : first_exit[h + 1]]`. One more entry starts the search."""
    exits: Indices
    junctions: Indices
    """Rows of LOW, HIGH, and the FIRST and STOP of the branches, which are in the order of their ranges."""
    branches: Indices
    """Rows of LOW, HIGH, the FIRST and STOP of the HMMs, and KIND."""
    stay: Doubles
    """The log probabilities of staying in and of leaving a state, by column."""
    leave: Doubles


class WordGrammar(NamedTuple):
    """A back-off automaton over pronunciations. History 0 is the empty one, and has an arc for every label."""

    first_arc: Indices
    labels: Indices
    weights: Floats
    targets: Indices
    shorter: Indices
    backoffs: Floats
    best_at_branches: Floats
    """The best weight from history 0 among the pronunciations ahead."""
    start: int
    start_weight: float


@inlined
def first_arc_from(labels: Indices, low: int, high: int, label: int) -> int:
    """Return the first of the arcs from `low` to `high` whose label is at least `label`."""
    while low < high:
        middle = (low + high) >> 1
        if labels[np.uint64(middle)] < label:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def weigh_branches(
    network: WordNetwork,
    grammar: WordGrammar,
    junction: int,
    history: int,
    scale: float,
    penalty: float,
    links: Indices,
    gains: Doubles,
    offset: int,
) -> float:
    """Write a row for each of a junction's branches, from `offset` on, and return the best GAIN.

    HISTORY is the longest that a word ahead depends on. GAIN is the best language score that the branch can
    reach, and AHEAD is the part of it that is only hoped for.
    """
    branches, labels, weights = network.branches, grammar.labels, grammar.weights
    low, high = network.junctions[junction, LOW], network.junctions[junction, HIGH]
    first, stop = network.junctions[junction, FIRST], network.junctions[junction, STOP]
    shift = offset - first
    for branch in range(first, stop):
        links[shift + branch, HISTORY], links[shift + branch, BRANCH] = -1, branch
        links[shift + branch, COLUMN] = network.columns[branches[branch, FIRST], 0]
    if branches[first, KIND] == PAUSE:
        links[offset, HISTORY], gains[offset, GAIN], gains[offset, AHEAD] = history, 0.0, 0.0
        return 0.0
    cost = 0.0
    while history:
        last = grammar.first_arc[history + 1]
        arc, branch = first_arc_from(labels, grammar.first_arc[history], last, low), first
        while arc < last and labels[np.uint64(arc)] < high:
            while labels[np.uint64(arc)] >= branches[branch, HIGH]:
                branch += 1
            row, top, beyond = shift + branch, weights[np.uint64(arc)], branches[branch, HIGH]
            is_word, target = branches[branch, KIND] == WORD, arc
            while arc < last and labels[np.uint64(arc)] < beyond:
                top, arc = max(top, weights[np.uint64(arc)]), arc + 1
            if links[row, HISTORY] < 0:
                links[row, HISTORY] = grammar.targets[target] if is_word else history
                gains[row, GAIN], gains[row, AHEAD] = cost + top, cost
            elif not is_word:
                gains[row, GAIN] = max(gains[row, GAIN], cost + top)
        cost, history = cost + grammar.backoffs[history], grammar.shorter[history]
    best = -np.inf
    for branch in range(first, stop):
        row, is_word, unigram = (
            shift + branch,
            branches[branch, KIND] == WORD,
            cost + grammar.best_at_branches[branch],
        )
        if links[row, HISTORY] < 0:
            links[row, HISTORY] = grammar.targets[branches[branch, LOW]] if is_word else 0
            gains[row, GAIN], gains[row, AHEAD] = unigram, cost
        gain = scale * (gains[row, GAIN] if is_word else max(gains[row, GAIN], unigram)) - penalty
        gains[row, GAIN], gains[row, AHEAD] = gain, 0.0 if is_word else gain - scale * gains[row, AHEAD]
        best = max(best, gain)
    return best


@inlined
def end_weight(grammar: WordGrammar, history: int) -> float:
    """Return the log probability that the sentence ends after a history. The end is the last label."""
    cost, end = 0.0, grammar.first_arc[1] - 1
    while grammar.first_arc[history] == grammar.first_arc[history + 1] or (
        grammar.labels[grammar.first_arc[history + 1] - 1] != end
    ):
        cost, history = cost + grammar.backoffs[history], grammar.shorter[history]
    return float(cost + grammar.weights[grammar.first_arc[history + 1] - 1])
