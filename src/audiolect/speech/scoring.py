"""Word and character errors, and whether two systems differ in them."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from audiolect.core.arrays import Integers
from audiolect.core.errors import require
from audiolect.speech.spelling import plain_words
from audiolect.speech.utterances import places_by

RESAMPLES = 10_000


class WordErrors(NamedTuple):
    """The errors in one group of recordings. Rates are percentages, and None if the group has no words."""

    group: str
    recordings: int
    words: int
    substitutions: int
    deletions: int
    insertions: int
    wer: float | None = None
    baseline_wer: float | None = None
    difference: float | None = None
    """`wer` less `baseline_wer`. `low` and `high` bound its 95% interval."""
    low: float | None = None
    high: float | None = None
    cer: float | None = None
    """The character error rate. Spaces do not count."""
    baseline_cer: float | None = None


def word_error_table(rows: Sequence[WordErrors]) -> tuple[Sequence[str], list[Sequence[Any]]]:
    """Return the header and the cells. The comparison's columns are there only if there is a baseline."""
    header: Sequence[str] = WordErrors._fields
    if all(row.baseline_wer is None for row in rows):
        header = [*header[: header.index("baseline_wer")], "cer"]
    return header, [[getattr(row, name) for name in header] for row in rows]


def count_errors(
    references: Sequence[str], hypotheses: Sequence[str], *, characters: bool = False
) -> Integers:
    """Return rows of reference words (or `characters`), substitutions, deletions and insertions.

    Case, punctuation and marks such as `[noise]` do not count.
    """
    require(len(references) == len(hypotheses), "there must be one hypothesis for each reference")
    rows = []
    for pair in zip(references, hypotheses, strict=True):
        reference, hypothesis = ("".join(words) if characters else words for words in map(plain_words, pair))
        edits = Counter(edit.tag for edit in Levenshtein.editops(reference, hypothesis))
        rows.append((len(reference), edits["replace"], edits["delete"], edits["insert"]))
    return np.array(rows, np.int64).reshape(-1, 4)


def difference_interval(
    first: Integers, second: Integers, blocks: Sequence[Hashable], seed: int
) -> tuple[float, float]:
    """Return the 95% paired bootstrap interval of the first error rate less the second (Bisani and Ney, 2004).

    Both come from `count_errors`. Recordings with the same entry of `blocks` are drawn together.
    """
    rows = np.column_stack([first[:, 1:].sum(axis=1) - second[:, 1:].sum(axis=1), first[:, 0]])
    extra, words = np.array([rows[places].sum(axis=0) for places in places_by(blocks)]).T
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(words), size=len(words)) for _ in range(RESAMPLES))
    low, high = np.percentile([extra[draw].sum() / max(words[draw].sum(), 1) for draw in draws], [2.5, 97.5])
    return float(low), float(high)
