"""What all classifiers share."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from audiolect.classify.events import event_timeline, step_scores
from audiolect.classify.fusion import fit_fusion
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.errors import require
from audiolect.core.timeline import Timeline
from audiolect.features import Audio, AudioOrFrames, Clip, as_clip, as_list
from audiolect.models.estimator import Model, encode_labels


class Decision(NamedTuple):
    labels: list[Any]
    """The likeliest class; or, from a model of several labels, all that are likelier than not."""
    confidence: float
    """The probability that exactly these are right."""
    familiar: bool
    """False if the recording is unlike every class."""


class Classifier(ClassifierMixin, Model):  # type: ignore[misc]
    """Subclasses give `_logits`, which are calibrated on recordings held out of training.

    `fit` leaves `held_out`, the places and the logits of those recordings, for a combination to weigh.
    """

    tier = "events"

    def predict(self, X: Iterable[AudioOrFrames]) -> np.ndarray:
        return np.asarray(self.classes_[self.decision_scores(X).argmax(axis=1)])

    def predict_proba(self, X: Iterable[AudioOrFrames]) -> Doubles:
        """(recordings, classes), in the order of `classes_`."""
        return self._probabilities(self.decision_scores(X))

    def decide(self, X: Iterable[AudioOrFrames]) -> list[Decision]:
        return [
            Decision([self.classes_[odds.argmax()]], float(odds.max()), True)
            for odds in self.predict_proba(X)
        ]

    def decision_scores(self, X: Iterable[AudioOrFrames]) -> Doubles:
        """(recordings, classes) log probabilities, up to a constant for each recording."""
        check_is_fitted(self)
        return self._logits(as_list(X))

    def source_scores(self, X: Iterable[AudioOrFrames]) -> dict[str, Doubles]:
        """What the audio, the text and the metadata each add to the `decision_scores`."""
        return {"audio": self.decision_scores(X)}

    def have_input(self, recordings: Sequence[Any]) -> Flags:
        """`has_input` for each."""
        return np.array([self.has_input(recording) for recording in recordings], np.bool_)

    def has_everything(self, recordings: Sequence[Any]) -> Flags:
        """Whether each recording that `has_input` has all that the model reads, with no empty or unseen cell."""
        return np.ones(len(recordings), np.bool_)

    def step_scores(self, audio: Audio) -> tuple[Integers, Doubles]:
        """The frame at which each half second ends, and how much it sounds like each class, from about 0 to 1."""
        check_is_fitted(self)
        return step_scores(as_clip(audio), len(self.classes_), self._window_scores)

    def timeline(self, audio: Audio) -> Timeline:
        """The class at each time, or '' where there is none."""
        return event_timeline(*self.step_scores(audio), [str(label) for label in self.classes_])

    def _logits(self, recordings: Sequence[AudioOrFrames]) -> Doubles:
        raise NotImplementedError

    def _probabilities(self, logits: Doubles) -> Doubles:
        return np.asarray(softmax(logits, axis=1))

    def _window_scores(self, windows: Sequence[Clip]) -> Doubles:
        return self.predict_proba(windows)

    def _encode(self, y: Any, count: int) -> Integers:
        classes, labels = encode_labels(y, count)
        require(len(classes) > 1, f"training needs at least two classes, but every label is '{classes[0]}'")
        self.classes_ = classes
        return labels

    def _calibrate(self, rows: Integers, scores: Doubles, labels: Integers) -> None:
        self.sharpness_ = float(fit_fusion(scores[:, :, None], labels[rows])[0])
        self.held_out = rows, self.sharpness_ * scores
