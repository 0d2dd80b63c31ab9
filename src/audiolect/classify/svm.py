"""Identification as in the slides: support vector machines on posteriors."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from audiolect.classify.base import Classifier
from audiolect.classify.folds import ENOUGH_HELD_OUT, inner_splits, related_groups
from audiolect.classify.machines import train_svms
from audiolect.core import progress
from audiolect.core.arrays import Doubles
from audiolect.core.store import stored
from audiolect.domains import identification_domains
from audiolect.features import AudioOrFrames, as_list
from audiolect.models.estimator import Model
from audiolect.runtime import parallel


@stored("svm-classifier")
class SvmClassifier(Classifier):
    """SVMs with a Gaussian kernel on the square roots of a view of each recording.

    Parameters
    ----------
    view : `AcousticDomains` (the default), `TextTopics` or `Metadata`. It never sees the labels.
    cost : The SVMs' C.
    width : Of the kernel, relative to the mean squared distance between recordings.

    Attributes
    ----------
    view_ : The fitted view.
    machine_ : The support vectors and their coefficients.
    sharpness_ : Turns scores into calibrated log probabilities.
    """

    def __init__(
        self,
        view: Model | None = None,
        *,
        cost: float = 10.0,
        width: float = 2.0,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.view = view
        self.cost = cost
        self.width = width
        self.random_state = random_state
        self.n_jobs = n_jobs

    @parallel.one_blas_thread()
    def fit(self, X: Iterable[AudioOrFrames], y: Any, unlabelled: Sequence[AudioOrFrames] = ()) -> Self:
        """`unlabelled` recordings join in the learning of the view."""
        recordings, rng = as_list(X), self._rng()
        labels = self._encode(y, len(recordings))
        self.view_ = self._inner(self.view or identification_domains())
        vectors = np.sqrt(self.view_.fit_transform([*recordings, *unlabelled])[: len(recordings)])
        self.machine_ = train_svms(vectors, labels, self.cost, self.width, rng, self.n_jobs)

        groups = related_groups(recordings, audio=self.view_.reads == "audio")
        scores = np.full((len(labels), len(self.classes_)), np.nan)
        for held in inner_splits(labels, groups, 5, ENOUGH_HELD_OUT):
            seen = vectors
            if self.view_.reads == "text":  # Topics learn short texts by heart, so they are held out too.
                with progress.showing(None):
                    seen = np.sqrt(
                        self._inner(self.view_)
                        .fit([recordings[i] for i in np.flatnonzero(~held)])
                        .transform(recordings)
                    )
            scores[held] = train_svms(
                seen[~held], labels[~held], self.cost, self.width, rng, self.n_jobs
            ).scores(seen[held])
        rows = np.flatnonzero(~np.isnan(scores[:, 0]))
        self._calibrate(rows, scores[rows], labels)
        return self

    def has_input(self, recording: Any) -> bool:
        return self.view is None or self.view.has_input(recording)

    @parallel.one_blas_thread()
    def _logits(self, recordings: Sequence[AudioOrFrames]) -> Doubles:
        return self.sharpness_ * self.machine_.scores(np.sqrt(self.view_.transform(recordings)))
