"""Classification by acoustic units: section 4 of the units paper."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from audiolect.classify.base import lent_audio
from audiolect.classify.generative import GenerativeClassifier, tempered
from audiolect.classify.mira import train_mira
from audiolect.classify.single import TO_FORMAT_2
from audiolect.core.arrays import Doubles, Integers
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.features import AudioOrFrames, FeatureSettings, open_frames
from audiolect.units import DEFAULT_BEAM, AcousticUnits, Excerpt

MIRA_PULL = 0.05
"""The sum of the largest steps of one class's recordings."""


@stored("unit-classifier", TO_FORMAT_2)
class UnitClassifier(GenerativeClassifier):
    """Decodes a recording under each class's language model, and decides from the scores.

    Parameters
    ----------
    n_units : int or "auto", optional
        By default, and for "auto", 64, or four a class up to 256 when there are many classes.
    decision : {"mira", "viterbi"}, default="mira"
        "mira" weighs each class's acoustic and language scores (equation 7). "viterbi" adds them to the log
        prior (equation 6).
    order : {1, 2, 3}, default=2
        The order of the n-gram language models.
    n_gaussians : int, default=4
        The most Gaussians in each of a unit's five states.
    n_rounds : int, default=4
        The rounds of Algorithm 1.
    language_weight : float, default=4.0
        Multiplies the language score.
    static_floor : float, default=1.0
        The least variance of the static cepstra, as a share of the corpus's.
    beam : float, default=60.0
        For trigrams, in natural log probability.
    features : FeatureSettings, optional
        How audio becomes frames. The default is MFCC.
    trim_silence : bool, default=True
        Whether silence at a recording's ends is left out, so that padding cannot decide a label.
    random_state : int or None, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Attributes
    ----------
    units_ : AcousticUnits
        The fitted units, with a language model for each class.
    weights_ : ndarray of shape (classes, 3)
        W_C for the acoustic score, the language score and a constant.
    sharpness_ : float
        Turns scores into calibrated log probabilities.

    Examples
    --------
    >>> corpus = audiolect.read_corpus("new")
    >>> model = audiolect.UnitClassifier(8, n_rounds=2).fit(corpus, corpus.labels())
    >>> model.predict(["sounds/rain/rain-01.wav"]).tolist()
    ['rain']
    """

    def __init__(
        self,
        n_units: int | str | None = None,
        *,
        decision: str = "mira",
        order: int = 2,
        n_gaussians: int = 4,
        n_rounds: int = 4,
        language_weight: float = 4.0,
        static_floor: float = 1.0,
        beam: float = DEFAULT_BEAM,
        features: FeatureSettings | None = None,
        trim_silence: bool = True,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_units = n_units
        self.decision = decision
        self.order = order
        self.n_gaussians = n_gaussians
        self.n_rounds = n_rounds
        self.language_weight = language_weight
        self.static_floor = static_floor
        self.beam = beam
        self.features = features
        self.trim_silence = trim_silence
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Iterable[AudioOrFrames],
        y: Any,
        unlabelled: Sequence[AudioOrFrames] = (),
        named: Sequence[Excerpt] = (),
    ) -> Self:
        """Learn from recordings and their labels. `unlabelled` and `named` are as for `AcousticUnits.fit`."""
        require(
            self.decision in ("mira", "viterbi"), f"decision is 'mira' or 'viterbi', not {self.decision!r}"
        )
        items, labels, groups = self._training_set(X, y)
        self.units_, rows, held_out = self._fit_with_held_out_scores(
            items, labels, groups, partial(self._learn_units, lent_audio(unlabelled), named), self._evidence
        )
        self.units_.with_jobs(self.n_jobs)
        evidence = np.reshape(held_out, (len(rows), len(self.classes_), 3))
        self.weights_ = np.tile([1.0, 1.0, float(self.decision == "viterbi")], (len(self.classes_), 1))
        if self.decision == "mira" and len(rows):
            self._fit_mira(evidence, labels[rows])
        self._calibrate(items, labels, groups, rows, tempered((evidence * self.weights_).sum(axis=2)))
        return self

    def _learn_units(
        self,
        unlabelled: Sequence[AudioOrFrames],
        named: Sequence[Excerpt],
        recordings: list[AudioOrFrames],
        labels: Integers,
    ) -> AcousticUnits:
        shared = {
            key: value
            for key, value in self.get_params(deep=False).items()
            if key not in ("decision", "trim_silence")
        }
        shared["features"] = self.features_
        if self.n_units in (None, "auto"):
            shared["n_units"] = int(np.clip(4 * len(self.classes_), 64, 256))
        return AcousticUnits(**shared).fit(recordings, labels, unlabelled, named)

    def _evidence(self, units: AcousticUnits, audio: AudioOrFrames) -> Doubles:
        """(classes, 3): what `weights_` multiplies. The last column is the log prior, or MIRA's constant."""
        scores = units.class_scores(audio)
        # Only differences between classes count: the scores themselves mostly tell how noisy the audio is.
        scores -= scores.mean(axis=0)
        if self.decision == "viterbi":
            return np.column_stack([scores, np.log(self.priors_) / len(open_frames(audio, self.features_))])
        # The differences range over orders of magnitude. Halving that range keeps outliers from ruling MIRA.
        scores /= np.sqrt(scores.sum(axis=1).std()) + 1e-9
        return np.column_stack([scores, np.ones(len(scores))])

    def _fit_mira(self, evidence: Doubles, labels: Integers) -> None:
        spread = evidence[:, :, :2].sum(axis=2).std() + 1e-12
        scale = np.array([spread, spread, 1.0])
        counts = np.bincount(labels, minlength=len(self.classes_))
        # Every class pulls equally hard, so a large catch-all class does not push the others aside.
        steps = MIRA_PULL / counts[labels]
        fitted = train_mira(evidence / scale, labels, self.weights_, self._rng(), largest_step=steps)
        # A class that was never held out was only ever a rival, which says nothing of its weights.
        self.weights_ = np.where(counts[:, None] > 0, fitted, self.weights_) / scale

    def _class_scores(self, audio: AudioOrFrames) -> Doubles:
        return np.asarray((self._evidence(self.units_, audio) * self.weights_).sum(axis=1))
