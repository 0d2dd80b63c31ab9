"""Text as counts of short runs of letters, which needs no stemmer or word splitter for any language."""

import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from audiolect.core.store import stored
from audiolect.runtime.locks import cached_property


@stored("vocabulary")
@dataclass(frozen=True, eq=False)
class Vocabulary:
    """`terms` are runs of `shortest` to `longest` characters of a word that has a space at each end."""

    terms: list[str]
    shortest: int
    longest: int

    @classmethod
    def learn(
        cls, texts: Sequence[str], shortest: int, longest: int, most: int = 100_000
    ) -> tuple["Vocabulary", Any]:
        """The `most` terms that are in the most texts, and their (texts, terms) counts."""
        numbers: dict[str, int] = {}
        counts = _count(texts, shortest, longest, numbers, grow=True)
        spread = np.bincount(counts.indices, minlength=len(numbers))
        kept = np.sort(np.argsort(-spread, kind="stable")[:most])
        terms = list(numbers)
        return cls([terms[i] for i in kept], shortest, longest), counts[:, kept]

    def count(self, texts: Sequence[str]) -> Any:
        return _count(texts, self.shortest, self.longest, self._numbers, grow=False)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}


def _count(texts: Sequence[str], shortest: int, longest: int, numbers: dict[str, int], *, grow: bool) -> Any:
    """Texts × words times words × terms, so that each distinct word is cut up only once."""
    words: dict[str, int] = {}
    split = (unicodedata.normalize("NFKC", text).casefold().split() for text in texts)
    by_word = _rows(split, words, grow=True)
    by_term = _rows((_terms(word, shortest, longest) for word in words), numbers, grow=grow)
    counts = by_word @ by_term
    counts.sort_indices()
    return counts


def _terms(token: str, shortest: int, longest: int) -> list[str]:
    # Letters, digits and combining marks: the vowels of Indic scripts are marks.
    words = (
        [token]
        if token.isalnum()
        else "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in token).split()
    )
    terms = []
    for word in words:
        # One Chinese, Japanese or Korean character says as much as several letters.
        sizes = (1, 2) if unicodedata.east_asian_width(max(word)) == "W" else range(shortest, longest + 1)
        padded = f" {word} "
        terms += [padded[i : i + n] for n in sizes for i in range(max(1, len(padded) - n + 1))]
    return terms


def _rows(lists: Iterable[list[str]], numbers: dict[str, int], *, grow: bool) -> Any:
    """How often each list has each key. With `grow`, new keys are numbered as they come."""
    columns, starts = array("q"), [0]
    for keys in lists:
        try:
            columns.extend(map(numbers.__getitem__, keys))
        except KeyError:
            del columns[starts[-1] :]
            columns.extend([numbers.setdefault(key, len(numbers)) for key in keys if grow or key in numbers])
        starts.append(len(columns))
    parts = np.ones(len(columns), np.float32), np.array(columns, np.int64), starts
    counts = sparse.csr_array(parts, shape=(len(starts) - 1, len(numbers)))
    counts.sum_duplicates()
    return counts
