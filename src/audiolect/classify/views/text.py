"""A recording's words as tf-idf weights of short runs of letters."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from audiolect.core.store import stored
from audiolect.features import Clip
from audiolect.models.estimator import Model
from audiolect.models.topics import Vocabulary, inverse_document_frequency


@stored("text-view")
class TextView(Model):
    reads = "text"

    def __init__(self, *, random_state: int | None = 0, n_jobs: int | None = None) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Sequence[Clip], y: Any = None) -> Self:
        self.vocabulary_, counts = Vocabulary.learn([clip.text for clip in X], 3, 4)
        self.idf_ = inverse_document_frequency(counts) if counts.nnz else np.empty(0)
        return self

    def transform(self, X: Sequence[Clip]) -> Any:
        """Sparse rows of length 1, or of zeros where no word is known."""
        weights = self.vocabulary_.count([clip.text for clip in X])
        weights.data = (1 + np.log(weights.data)) * self.idf_[weights.indices]
        lengths = np.sqrt((weights**2).sum(axis=1))
        return (sparse.diags_array(1 / np.maximum(lengths, 1e-9)) @ weights).astype(np.float32)
