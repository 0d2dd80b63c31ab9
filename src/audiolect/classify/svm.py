"""Identification as in the slides: support vector machines on posteriors."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from audiolect.classify.base import lent_audio
from audiolect.classify.folds import ENOUGH_HELD_OUT, inner_splits
from audiolect.classify.machines import train_svms
from audiolect.classify.single import TO_FORMAT_2, SingleSourceClassifier
from audiolect.core import progress
from audiolect.core.arrays import Doubles
from audiolect.core.store import stored
from audiolect.domains import identification_domains
from audiolect.features import AudioOrFrames, FeatureSettings, as_list
from audiolect.models.estimator import Model
from audiolect.runtime import parallel, resume


@stored("svm-classifier", TO_FORMAT_2)
class SvmClassifier(SingleSourceClassifier):
    """SVMs with a Gaussian kernel on the square roots of a view of each recording.

    Parameters
    ----------
    view : AcousticDomains, TextTopics or Metadata, optional
        It never sees the labels. The default is 128 acoustic domains.
    cost : float, default=10.0
        The SVMs' C.
    width : float, default=2.0
        The width of the kernel, relative to the mean squared distance between recordings.
    trim_silence : bool, default=True
        Whether silence at a recording's ends is left out, so that padding cannot decide a label.
    random_state : int or None, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Attributes
    ----------
    view_ : estimator
        The fitted view.
    machine_ : KernelMachine
        The support vectors and their coefficients.
    sharpness_ : float
        Turns scores into calibrated log probabilities.

    Examples
    --------
    >>> corpus = audiolect.read_corpus("new")
    >>> model = audiolect.SvmClassifier(audiolect.AcousticDomains(8, n_symbols=32)).fit(corpus, corpus.labels())
    >>> model.predict(["sounds/rain/rain-01.wav"]).tolist()
    ['rain']
    """

    def __init__(
        self,
        view: Model | None = None,
        *,
        cost: float = 10.0,
        width: float = 2.0,
        trim_silence: bool = True,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.view = view
        self.cost = cost
        self.width = width
        self.trim_silence = trim_silence
        self.random_state = random_state
        self.n_jobs = n_jobs

    @parallel.one_blas_thread()
    def fit(self, X: Iterable[AudioOrFrames], y: Any, unlabelled: Sequence[AudioOrFrames] = ()) -> Self:
        """Learn from the recordings `X` and their labels `y`. `unlabelled` ones join in the learning of the view."""
        self.view_, rng = self._inner(self.view or identification_domains()), self._rng()
        front_end = (getattr(self.view_, "features", None) or FeatureSettings()).front_end
        recordings, labels, groups = self._begin(as_list(X, front_end), y, audio=self.view_.reads == "audio")
        vectors = _roots(self.view_.fit_transform([*recordings, *lent_audio(unlabelled)]))[: len(recordings)]
        self.machine_ = train_svms(vectors, labels, self.cost, self.width, rng, self.n_jobs)

        scores = np.full((len(labels), len(self.classes_)), np.nan)
        for number, held in enumerate(inner_splits(labels, groups, 5, ENOUGH_HELD_OUT)):
            seen = vectors
            if self.view_.reads == "text":  # Topics learn short texts by heart, so they are held out too.
                with progress.showing(None), resume.section(f"Inner fold {number}"):
                    seen = _roots(
                        self._inner(self.view_)
                        .fit([recordings[i] for i in np.flatnonzero(~held)])
                        .transform(recordings)
                    )
            scores[held] = train_svms(
                seen[~held], labels[~held], self.cost, self.width, rng, self.n_jobs
            ).scores(seen[held])
        rows = np.flatnonzero(~np.isnan(scores[:, 0]))
        self._calibrate(recordings, labels, groups, rows, scores[rows])
        return self

    def has_input(self, recording: Any) -> bool:
        return self.view is None or self.view.has_input(recording)

    @parallel.one_blas_thread()
    def _logits(self, items: Sequence[Any]) -> Doubles:
        return self.sharpness_ * self.machine_.scores(_roots(self.view_.transform(items)))


def _roots(shares: Any) -> Doubles:
    """Metadata is centred, so the roots keep their signs."""
    shares = np.asarray(shares)
    return np.asarray(np.copysign(np.sqrt(abs(shares)), shares))
