"""A back-off n-gram model, stored as sorted arrays, and its estimation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from audiolect.core.arrays import Doubles, Integers
from audiolect.core.errors import require
from audiolect.core.store import stored

END, START = "</s>", "<s>"
NEVER = -99 * np.log(10)
"""What ARPA files give for the probability of the start."""


@stored("ngram")
@dataclass(frozen=True, eq=False)
class NgramModel:
    """Words are numbered as in `words`; then come the end and the start of a sentence.

    The lists have one array for each order. The key of an n-gram is the position of its first n - 1 words in
    the order below, times `n_symbols`, plus its last word. Keys are sorted. Logarithms are natural.
    """

    words: list[str]
    keys: list[Integers]
    log_probabilities: list[Doubles]
    log_backoffs: list[Doubles]

    def __post_init__(self) -> None:
        tables = zip(self.keys, self.log_probabilities, self.log_backoffs, strict=True)
        require(
            all(len(a) == len(b) == len(c) for a, b, c in tables) and len(self.keys[0]) == self.n_symbols,
            "the tables of an n-gram model disagree",
        )

    @property
    def order(self) -> int:
        return len(self.keys)

    @property
    def end(self) -> int:
        return len(self.words)

    @property
    def start(self) -> int:
        return len(self.words) + 1

    @property
    def n_symbols(self) -> int:
        return len(self.words) + 2

    def find(self, ngrams: Integers) -> Integers:
        """The position of each row among the n-grams of its order, or -1. A word of -1 is never found."""
        position = ngrams[:, 0]
        for keys, word in zip(self.keys[1 : ngrams.shape[1]], ngrams.T[1:], strict=True):
            key = np.where((position < 0) | (word < 0), -1, position * self.n_symbols + word)
            position = np.searchsorted(keys, key)
            position[np.append(keys, -2)[position] != key] = -1
        return position

    def ngrams(self, order: int) -> Integers:
        """The (count, order) words of the stored n-grams."""
        if order == 1:
            return self.keys[0][:, None]
        prefix, word = np.divmod(self.keys[order - 1], self.n_symbols)
        return np.column_stack([self.ngrams(order - 1)[prefix], word])

    def log_probability(self, ngrams: Integers) -> Doubles:
        """Of each row's last word, given those before it."""
        ngrams = ngrams[:, -self.order :]
        result = self.log_probabilities[0][ngrams[:, -1]]
        for n in range(2, ngrams.shape[1] + 1):
            result = result + np.append(self.log_backoffs[n - 2], 0.0)[self.find(ngrams[:, -n:-1])]
            position = self.find(ngrams[:, -n:])
            result[position >= 0] = self.log_probabilities[n - 1][position[position >= 0]]
        return result

    def next_word_table(self, histories: Integers) -> Doubles:
        """(histories, words + 1): the log probability of every word, and of the end, after each history."""
        table = np.tile(self.log_probabilities[0][: self.start], (len(histories), 1))
        for n in range(1, min(histories.shape[1], self.order - 1) + 1):
            position = self.find(histories[:, -n:])
            table += np.append(self.log_backoffs[n - 1], 0.0)[position, None]
            low, high = np.searchsorted(self.keys[n], position * self.n_symbols + [[0], [self.start]])
            row = np.repeat(np.arange(len(histories)), high - low)
            entry = np.arange(len(row)) + (high - np.cumsum(high - low))[row]
            table[row, self.keys[n][entry] % self.n_symbols] = self.log_probabilities[n][entry]
        return table

    def score(self, sentence: Integers) -> float:
        """The log probability of a whole sentence."""
        text = np.concatenate([np.full(self.order - 1, -1), [self.start], sentence, [self.end]])
        return float(
            self.log_probability(np.lib.stride_tricks.sliding_window_view(text, self.order)[1:]).sum()
        )


def estimate(sentences: Iterable[Integers], words: Sequence[str], order: int) -> NgramModel:
    """An interpolated Witten-Bell model.

    Unlike Kneser-Ney, this keeps true frequencies in the lower orders, which tell classes apart, and it needs
    no counts of counts, which a small vocabulary lacks.
    """
    require(order >= 1, "an n-gram model needs an order of 1 or more")
    end, start, n_symbols = len(words), len(words) + 1, len(words) + 2
    listed = list(sentences) or [np.empty(0, np.int64)]
    lengths = np.array([len(sentence) for sentence in listed])
    edges = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()]).ravel()
    text = np.insert(np.concatenate(listed).astype(np.int64), edges, np.tile([start, end], len(listed)))

    counts = np.bincount(text, minlength=n_symbols)[:start]
    reserve = np.count_nonzero(counts)
    probabilities = [np.append((counts + reserve / start) / (counts.sum() + reserve), np.exp(NEVER))]
    keys, backoffs = [np.arange(n_symbols)], []
    position = text  # Of the n-gram that ends at each word, or -1 where the sentence is shorter than that.
    for _ in range(1, order):
        at = np.flatnonzero((position[:-1] >= 0) & (text[1:] != start)) + 1
        seen, inverse, counts = np.unique(
            position[at - 1] * n_symbols + text[at], return_inverse=True, return_counts=True
        )
        lower = np.empty(len(seen))
        lower[inverse] = probabilities[-1][position[at]]
        context, n_contexts = seen // n_symbols, len(keys[-1])
        reserves = np.maximum(np.bincount(context, minlength=n_contexts), 1)
        mass = np.bincount(context, counts, n_contexts) + reserves
        probabilities.append((counts + reserves[context] * lower) / mass[context])
        backoffs.append(np.log(reserves / mass))
        keys.append(seen)
        position = np.full(len(text), -1)
        position[at] = inverse
    backoffs.append(np.zeros(len(keys[-1])))
    return NgramModel(list(words), keys, [np.log(p) for p in probabilities], backoffs)
