"""An n-gram model as states and arcs, for a search to walk."""

from typing import Any, NamedTuple

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.models.ngram.model import NgramModel


class Automaton(NamedTuple):
    """A state is a history; state 0 is the empty one. A word with no arc is sought in the `shorter` state.

    Arcs lead only to histories that predict something, so that equal futures share a state.
    """

    sources: Any
    words: Any
    weights: Floats
    targets: Any
    shorter: Any
    backoffs: Floats
    start: int
    start_weight: float


def as_automaton(model: NgramModel) -> Automaton:
    """Numbers are 32 bits wide, and the work goes by orders, since a model may have many millions of n-grams."""
    # For each order, the states of its n-grams. One that predicts nothing has that of a suffix, and owes its weight.
    states, owed = [np.zeros(1, np.int32)], [np.zeros(1, np.float32)]
    shorter, backoffs = list(states), list(owed)
    for order, keys in enumerate(model.keys, 1):
        state, debt = np.zeros(len(keys), np.int32), np.zeros(len(keys), np.float32)
        ngrams = model.ngrams(order)
        for length in range(1, order):
            position = model.find(ngrams[:, -length:])
            found = position >= 0
            state[found], debt[found] = states[length][position[found]], owed[length][position[found]]
        if order < model.order:
            debt += model.log_backoffs[order - 1]
            predicts = np.bincount(model.keys[order] // model.n_symbols, minlength=len(keys)) > 0
            first = sum(map(len, shorter))
            shorter.append(state[predicts])
            backoffs.append(debt[predicts])
            state[predicts], debt[predicts] = first + np.arange(len(shorter[-1])), 0.0
        states.append(state)
        owed.append(debt)
    sources = np.concatenate(
        [own[keys // model.n_symbols] for own, keys in zip(states, model.keys, strict=False)]
    )
    words = np.concatenate([(keys % model.n_symbols).astype(np.int32) for keys in model.keys])
    weights = np.concatenate(model.log_probabilities, dtype=np.float32) + np.concatenate(owed[1:]) * (
        words != model.end
    )
    start = int(states[1][model.start]), float(owed[1][model.start])
    tables = np.concatenate(states[1:]), np.concatenate(shorter), np.concatenate(backoffs)
    return Automaton(sources, words, weights, *tables, *start)
