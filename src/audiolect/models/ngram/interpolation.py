"""One back-off model from several, by linear interpolation, with weights that suit some held-out text."""

from collections.abc import Iterable, Sequence

import numpy as np

from audiolect.core.arrays import Doubles, Integers
from audiolect.models.ngram.model import NEVER, NgramModel

_BLOCK_ROWS = 1 << 18
_EM_ROUNDS = 100


class Interpolation:
    """Models over their joint vocabulary. `spellings` has, for each model, the joint form of each of its words."""

    def __init__(self, models: Sequence[NgramModel], spellings: Sequence[Sequence[str]]) -> None:
        self.models, self.order = models, max(model.order for model in models)
        self.words = list(dict.fromkeys(word for own in spellings for word in own))
        self._numbers = {word: number for number, word in enumerate(self.words)}
        end = len(self.words)
        self._to_joint = [np.array([*map(self._numbers.get, own), end, end + 1]) for own in spellings]
        # The last entry serves the -1 that stands for no word. Of two words with one form, the likelier counts.
        self._to_own = np.full((len(models), end + 3), -1)
        for model, joint, own in zip(models, self._to_joint, self._to_own, strict=True):
            rising = np.argsort(model.log_probabilities[0], kind="stable")
            own[joint[rising]] = rising

    def best_weights(self, sentences: Iterable[Sequence[str]]) -> Doubles:
        """Return the weights under which the sentences are likeliest, by EM. With no sentences they are equal."""
        end, rows = len(self.words), [np.empty((0, self.order), np.int64)]
        for sentence in sentences:
            text = [
                *[-1] * (self.order - 1),
                end + 1,
                *(self._numbers.get(word, -1) for word in sentence),
                end,
            ]
            rows.append(np.lib.stride_tricks.sliding_window_view(np.array(text), self.order)[1:])
        ngrams = np.concatenate(rows)
        chances, weights = (
            self._chances(ngrams[ngrams[:, -1] >= 0]),
            np.full(len(self.models), 1 / len(self.models)),
        )
        for _ in range(_EM_ROUNDS):
            # One imagined word for each model keeps all of their words possible.
            counts = weights * (chances / np.maximum(chances @ weights, 1e-99)[:, None]).sum(axis=0) + 1
            weights = counts / counts.sum()
        return weights

    def merged(self, weights: Doubles) -> NgramModel:
        """Return a model that is exact on each n-gram that any of the models has, and backs off elsewhere."""
        size = len(self.words) + 2
        keys, probabilities = [np.arange(size)], [self._mixed(np.arange(size)[:, None], weights)]
        backoffs = [np.zeros(size)]
        for order in range(2, self.order + 1):
            below = NgramModel(self.words, keys, probabilities, backoffs)
            pairs = zip(self.models, self._to_joint, strict=True)
            own = (joint[model.ngrams(order)] for model, joint in pairs if model.order >= order)
            joined = np.unique(
                np.concatenate([below.find(each[:, :-1]) * size + each[:, -1] for each in own])
            )
            contexts, histories = joined // size, below.ngrams(order - 1)
            mixed, lower = np.empty((2, len(joined)))
            for start in range(0, len(joined), _BLOCK_ROWS):
                block = slice(start, start + _BLOCK_ROWS)
                ngrams = np.column_stack([histories[contexts[block]], joined[block] % size])
                mixed[block], lower[block] = (
                    self._mixed(ngrams, weights),
                    below.log_probability(ngrams[:, 1:]),
                )
            left = (
                np.maximum(1 - np.bincount(contexts, np.exp(each), len(keys[-1])), 1e-6)
                for each in (mixed, lower)
            )
            backoffs = [*backoffs[:-1], np.log(np.divide(*left)), np.zeros(len(joined))]
            keys, probabilities = [*keys, joined], [*probabilities, mixed]
        return NgramModel(self.words, keys, probabilities, backoffs)

    def _mixed(self, ngrams: Integers, weights: Doubles) -> Doubles:
        return np.asarray(np.log(np.maximum(self._chances(ngrams) @ weights, np.exp(NEVER))))

    def _chances(self, ngrams: Integers) -> Doubles:
        """Return (n-grams, models) probabilities. A model gives none to a word that it lacks."""
        own = (numbers[ngrams] for numbers in self._to_own)
        return np.column_stack(
            [
                np.exp(model.log_probability(each)) * (each[:, -1] >= 0)
                for model, each in zip(self.models, own, strict=True)
            ]
        )
