"""Text LDA on subtitles and transcripts."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from audiolect.core.arrays import Doubles
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.features import Audio, as_clip, as_list
from audiolect.models.estimator import Model
from audiolect.models.topics import LatentDirichletAllocation, Vocabulary, learn_topics


@stored("text-topics")
class TextTopics(TransformerMixin, Model):  # type: ignore[misc]
    """The topics of each recording's words, in any language. `n_topics` is a number or "auto"."""

    reads = "text"

    def __init__(
        self, n_topics: int | str = 512, *, random_state: int | None = 0, n_jobs: int | None = None
    ) -> None:
        self.n_topics = n_topics
        self.random_state = random_state
        self.n_jobs = n_jobs

    def has_input(self, audio: Audio) -> bool:
        return any(map(str.isalnum, as_clip(audio).text))

    def fit(self, X: Iterable[Audio], y: Any = None) -> Self:
        self.vocabulary_, counts = Vocabulary.learn(self._texts(X), 4, 4, most=20_000)
        require(counts.nnz, "no recording has any text; strings are taken as paths, not as words")
        self.topics_ = learn_topics(
            counts, self.n_topics, self._inner(LatentDirichletAllocation(n_passes=10, smoothing=0.05))
        )
        return self

    def transform(self, X: Iterable[Audio]) -> Doubles:
        """(recordings, topics) posteriors. A recording with no known words gets zeros."""
        check_is_fitted(self)
        explained = self.topics_.expected_counts(self.vocabulary_.count(self._texts(X)))
        return np.asarray(explained / np.maximum(explained.sum(axis=1, keepdims=True), 1e-9))

    def _texts(self, X: Iterable[Audio]) -> list[str]:
        return [as_clip(audio).text for audio in as_list(X)]
