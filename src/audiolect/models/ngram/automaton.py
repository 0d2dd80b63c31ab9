"""An n-gram model as states and arcs, for a search to walk."""

from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Integers
from audiolect.models.ngram.model import NgramModel


class Automaton(NamedTuple):
    """A state is a history; state 0 is the empty one. A word with no arc is sought in the `shorter` state.

    Arcs lead only to histories that predict something, so that equal futures share a state.
    """

    sources: Integers
    words: Integers
    weights: Doubles
    targets: Integers
    shorter: Integers
    backoffs: Doubles
    start: int
    start_weight: float


def as_automaton(model: NgramModel) -> Automaton:
    # The n-gram at position i of order n is state firsts[n] + i.
    firsts = np.cumsum([0, 1, *map(len, model.keys)])
    shorter = [np.zeros(1, np.int64)]
    for order in range(1, model.order + 1):
        ngrams = model.ngrams(order)
        suffix = np.zeros(len(ngrams), np.int64)
        for length in range(1, order):
            position = model.find(ngrams[:, -length:])
            suffix = np.where(position >= 0, firsts[length] + position, suffix)
        shorter.append(suffix)
    fallback = np.concatenate(shorter)
    backoffs = np.concatenate([[0.0], *model.log_backoffs[:-1], np.zeros(len(model.keys[-1]))])
    sources = np.concatenate([firsts[n] + keys // model.n_symbols for n, keys in enumerate(model.keys)])
    words = np.concatenate(model.keys) % model.n_symbols

    predicts = np.bincount(sources, minlength=len(fallback)) > 0
    targets, owed = np.arange(1, len(fallback)), np.zeros(len(words))
    while (idle := ~predicts[targets]).any():
        owed[idle] += backoffs[targets[idle]]
        targets[idle] = fallback[targets[idle]]
    weights = np.concatenate(model.log_probabilities) + np.where(words == model.end, 0, owed)
    start = int(targets[model.start]), float(owed[model.start])
    return Automaton(sources, words, weights, targets, fallback, backoffs, *start)
