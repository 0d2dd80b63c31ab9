"""LDA over tf-idf weighted counts, as the slides have it for both sounds and words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from audiolect.core import progress
from audiolect.core.arrays import Doubles
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.models.topics.lda import MAX_TOPICS, LatentDirichletAllocation

WORTHWHILE_GAIN = 0.01
"""Twice the topics must lower the held-out perplexity by this share."""


def inverse_document_frequency(counts: Any) -> Doubles:
    """Smoothed idf of CSR counts, scaled so that the weighted corpus keeps its total."""
    idf = 1 + np.log((1 + counts.shape[0]) / (1 + np.bincount(counts.indices, minlength=counts.shape[1])))
    totals = counts.sum(axis=0, dtype=np.float64)
    return np.asarray(idf * totals.sum() / (totals * idf).sum())


@stored("weighted-topics")
@dataclass(frozen=True, eq=False)
class WeightedTopics:
    idf: Doubles
    lda: LatentDirichletAllocation

    def expected_counts(self, counts: Any) -> Doubles:
        return self.lda.expected_counts(counts, self.idf)


def check_topic_count(n_topics: int | str) -> None:
    require(
        n_topics == "auto" if isinstance(n_topics, str) else 2 <= n_topics <= MAX_TOPICS,
        f"the number of domains must be from 2 to {MAX_TOPICS}, or auto, not {n_topics}",
    )


def learn_topics(counts: Any, n_topics: int | str, lda: LatentDirichletAllocation) -> WeightedTopics:
    """Fit `lda` to a CSR array of whole counts. `n_topics` is a number, or "auto" to choose it."""
    check_topic_count(n_topics)
    count = choose_topic_count(counts, lda) if isinstance(n_topics, str) else n_topics
    idf = inverse_document_frequency(counts)
    return WeightedTopics(idf, lda.set_params(n_topics=count).fit(counts @ sparse.diags_array(idf)))


def choose_topic_count(counts: Any, lda: LatentDirichletAllocation) -> int:
    """Double the topics for as long as held-out documents are completed clearly better."""
    rng = np.random.default_rng(lda.random_state)
    rows = rng.permutation(counts.shape[0])
    held, kept = np.split(rows, [min(1000, len(rows) // 5)])
    if not len(held):
        return 2
    weigh = sparse.diags_array(inverse_document_frequency(counts[kept]))
    training, seen = counts[kept] @ weigh, counts[held]
    seen.data = rng.binomial(seen.data.astype(np.int64), 0.5)
    seen, unseen = seen @ weigh, (counts[held] - seen) @ weigh
    chosen, best, count = 2, np.inf, 2
    while count <= min(MAX_TOPICS, len(kept)) and unseen.nnz:
        perplexity = lda.set_params(n_topics=count).fit(training).completion_perplexity(seen, unseen)
        progress.say(f"{count} domains: held-out perplexity {perplexity:.1f}")
        if perplexity > (1 - WORTHWHILE_GAIN) * best:
            break
        chosen, best, count = count, perplexity, 2 * count
    return chosen
