"""Text LDA on subtitles and transcripts."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.features import Audio, as_clip, as_list
from audiolect.models.estimator import Model
from audiolect.models.protocol import TransformerMixin, check_is_fitted
from audiolect.models.topics import LatentDirichletAllocation, Vocabulary, learn_topics


@stored("text-topics")
class TextTopics(TransformerMixin, Model):
    """The topics of each recording's words, in any language.

    Parameters
    ----------
    n_topics : int or "auto", default=512
        From 2 to 2,048, or "auto" to choose by held-out completion.
    random_state : int or None, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Examples
    --------
    >>> audiolect.TextTopics(4).fit(audiolect.read_corpus("speech/train.csv")).get_feature_names_out().tolist()
    ['topic0', 'topic1', 'topic2', 'topic3']
    """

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

    def transform(self, X: Iterable[Audio]) -> Any:
        """(recordings, topics) posteriors. A recording with no known words gets zeros."""
        check_is_fitted(self)
        explained = self.topics_.expected_counts(self.vocabulary_.count(self._texts(X)))
        return self._output(explained / np.maximum(explained.sum(axis=1, keepdims=True), 1e-9), X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `transform`."""
        check_is_fitted(self)
        return self.topics_.lda.get_feature_names_out()

    def _texts(self, X: Iterable[Audio]) -> list[str]:
        return [as_clip(audio).text for audio in as_list(X)]
