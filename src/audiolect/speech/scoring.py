"""Word errors, and whether two systems differ in them."""

from collections.abc import Hashable, Sequence

import jiwer
import numpy as np

from audiolect.core.arrays import Integers
from audiolect.core.errors import require
from audiolect.speech.lexicon import plain_words
from audiolect.speech.utterances import places_by

RESAMPLES = 10_000


def count_errors(references: Sequence[str], hypotheses: Sequence[str]) -> Integers:
    """Rows of reference words, substitutions, deletions and insertions. Case and punctuation do not count."""
    require(len(references) == len(hypotheses), "there must be one hypothesis for each reference")
    rows = []
    for reference, hypothesis in zip(map(plain_words, references), map(plain_words, hypotheses), strict=True):
        if reference:
            found = jiwer.process_words(" ".join(reference), " ".join(hypothesis))
            rows.append((len(reference), found.substitutions, found.deletions, found.insertions))
        else:
            rows.append((0, 0, 0, len(hypothesis)))
    return np.array(rows, np.int64).reshape(-1, 4)


def difference_interval(
    first: Integers, second: Integers, blocks: Sequence[Hashable], seed: int
) -> tuple[float, float]:
    """The 95% paired bootstrap interval of the first error rate less the second (Bisani and Ney, 2004).

    Both come from `count_errors`. Recordings with the same entry of `blocks` are drawn together.
    """
    rows = np.column_stack([first[:, 1:].sum(axis=1) - second[:, 1:].sum(axis=1), first[:, 0]])
    extra, words = np.array([rows[places].sum(axis=0) for places in places_by(blocks)]).T
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(words), size=len(words)) for _ in range(RESAMPLES))
    low, high = np.percentile([extra[draw].sum() / max(words[draw].sum(), 1) for draw in draws], [2.5, 97.5])
    return float(low), float(high)
