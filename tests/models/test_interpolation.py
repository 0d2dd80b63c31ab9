"""Interpolated n-gram models, against direct calculation and planted weights."""

import numpy as np
import pytest

from audiolect.models.ngram import estimate
from audiolect.models.ngram.interpolation import Interpolation


def test_it_is_exact_on_seen_ngrams_and_sums_to_one(rng):
    spellings = list("abcd"), list("cdef")
    models = [estimate(rng.integers(4, size=(30, 3)), words, 2 + n) for n, words in enumerate(spellings)]
    merged = Interpolation(models, spellings).merged(np.array([0.3, 0.7]))
    assert np.exp(merged.next_word_table(rng.integers(6, size=(200, 2)))).sum(axis=1) == pytest.approx(1)
    shared = np.array([ngram for ngram in merged.ngrams(3) if set(ngram) <= {2, 3}])
    own = [np.exp(model.log_probability(shared - first)) for model, first in zip(models, (0, 2), strict=True)]
    assert len(shared)
    assert np.exp(merged.log_probability(shared)) == pytest.approx(0.3 * own[0] + 0.7 * own[1])


def test_it_finds_planted_weights(rng):
    spellings = ["a", "b"], ["c", "d"]
    models = [estimate(rng.integers(2, size=(5, 2000)), words, 1) for words in spellings]
    held_out = [rng.choice([*"abcd", "unknown"], 5000, p=[0.1, 0.1, 0.3, 0.3, 0.2]).tolist()]
    assert Interpolation(models, spellings).best_weights(held_out) == pytest.approx([0.25, 0.75], abs=0.02)
