"""What all classifiers share: how scores become probabilities and labels, and when they should not."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from audiolect.classify.copies import Fingerprints
from audiolect.classify.events import event_detections, event_timeline, step_scores
from audiolect.classify.folds import training_groups
from audiolect.classify.labels import rarest_labels
from audiolect.classify.silence import Content, content_of
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.timeline import Detections, Timeline
from audiolect.features import Audio, AudioOrFrames, Clip, FrontEnd, as_clip, as_list
from audiolect.models.estimator import Model
from audiolect.models.protocol import ClassifierMixin, check_is_fitted
from audiolect.pipeline.loading import front_end_of, inputs_of

MOST_REMEMBERED = 2000
QUIET_SHARE = 0.25
"""A class takes in silence, hiss or plain noise if this share of its training recordings is that."""
STRANGE_AUDIO_SHARE = 0.1
"""What is left of the say of audio that is unlike every class. It still breaks a tie between other sources."""
FORMAT_2_ATTRIBUTES = {"fingerprints_": None, "quietest_": None}
"""What a classifier of format 1 did not learn."""


class Decision(NamedTuple):
    """What a classifier makes of one recording."""

    labels: list[Any]
    """The likeliest class; or, from a model of several labels, all that are likelier than not. Silence has none."""
    confidence: float
    """The probability that exactly these are right."""
    familiar: bool
    """False if the recording is unlike every class."""
    probabilities: Doubles
    """Of each class."""


class Scores(NamedTuple):
    """Some recordings' (recordings, classes) logits, which take for granted that each is of some class."""

    logits: Doubles
    sources: dict[str, Doubles]
    """What the audio, the text and the metadata each add to the logits."""
    familiar: Flags
    known: Doubles
    """The chance that each recording's audio is of any of the classes."""


class Classifier(ClassifierMixin, Model):
    """Subclasses give `_scores`, which are calibrated on recordings held out of training.

    `fit` leaves `held_out`, the places and the logits of those recordings, for a combination to weigh.
    """

    tier = "events"
    kept_in_checkpoints = ("held_out",)
    classes_: np.ndarray
    label_column_: str
    provenance_: dict[str, Any]
    held_out: tuple[Integers, Doubles]

    def predict(self, X: Iterable[AudioOrFrames]) -> np.ndarray:
        """(recordings,) labels. As scikit-learn requires, even silence gets one; `decide` gives it none."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Iterable[AudioOrFrames]) -> Doubles:
        """(recordings, classes), in the order of `classes_`. They even out for a sound that is unlike every class."""
        return np.array([decision.probabilities for decision in self.decide(X)])

    def decide(self, X: Iterable[AudioOrFrames]) -> list[Decision]:
        """A `Decision` for each recording."""
        items = self._items(X)
        logits, sources, familiar, known = self._scores(items)
        contents = self._contents(items)
        quietest = Content.NOISE if self.quietest_ is None else self.quietest_[logits.argmax(axis=1)]
        too_quiet = contents < quietest

        # Where the audio is of no class, the other sources decide, or else every class is as likely.
        others = np.any([each.any(axis=1) for name, each in sources.items() if name != "audio"], axis=0)
        others = np.broadcast_to(others, len(items))
        doubt = np.where(too_quiet, 1, 1 - STRANGE_AUDIO_SHARE)[:, None]
        without_audio = self._probabilities(logits - doubt * sources.get("audio", 0))
        without_audio[~others] = 1 / len(self.classes_)
        known = np.maximum(known * ~too_quiet, 1e-9)[:, None]
        chances = known * self._probabilities(logits) + (1 - known) * without_audio
        silent = too_quiet & (contents == Content.SILENCE) & ~others
        return [
            Decision([], 0.0, False, row) if is_silent else Decision(*self._choose(row), is_familiar, row)
            for row, is_silent, is_familiar in zip(
                chances, silent, (familiar & ~too_quiet).tolist(), strict=True
            )
        ]

    def decision_scores(self, X: Iterable[AudioOrFrames]) -> Doubles:
        """(recordings, classes) log probabilities, up to a constant for each recording, if it is of any class."""
        return self._scores(self._items(X)).logits

    def decision_function(self, X: Iterable[AudioOrFrames]) -> Doubles:
        """The `decision_scores`; or for two classes, as in scikit-learn, the (recordings,) log odds of the second."""
        logits = self.decision_scores(X)
        is_binary = len(self.classes_) == 2 and not getattr(self, "multi_label_", False)
        return logits[:, 1] - logits[:, 0] if is_binary else logits

    def source_scores(self, X: Iterable[AudioOrFrames]) -> dict[str, Doubles]:
        """What the audio, the text and the metadata each add to the `decision_scores`."""
        return self._scores(self._items(X)).sources

    def have_input(self, recordings: Sequence[Any]) -> Flags:
        """Whether each recording has anything that this model reads."""
        return np.array([self.has_input(recording) for recording in recordings], np.bool_)

    def has_everything(self, recordings: Sequence[Any]) -> Flags:
        """Whether each recording that `has_input` has all that the model reads, with no empty or unseen cell."""
        return np.ones(len(recordings), np.bool_)

    def step_scores(self, audio: Audio) -> tuple[Integers, Doubles]:
        """The frame at which each half second ends, and how much it sounds like each class, from about 0 to 1."""
        check_is_fitted(self)
        return step_scores(as_clip(audio, front_end_of(self)), len(self.classes_), self._window_scores)

    def timeline(self, audio: Audio) -> Timeline:
        """The class at each time, or '' where there is none."""
        return event_timeline(*self.step_scores(audio), [str(label) for label in self.classes_])

    def detect(self, audio: Audio, threshold: float | None = None) -> Detections:
        """The events of a recording of any length, with scores from 0 to 1 that reach the `threshold`."""
        return event_detections(*self.step_scores(audio), list(map(str, self.classes_)), threshold or 0.0)

    def _scores(self, items: list[Any]) -> Scores:
        raise NotImplementedError

    def _window_scores(self, windows: Sequence[Clip]) -> Doubles:
        return self._probabilities(self.decision_scores(windows))

    def _probabilities(self, logits: Doubles) -> Doubles:
        return np.asarray(softmax(logits, axis=1))

    def _choose(self, chances: Doubles) -> tuple[list[Any], float]:
        return self.classes_[[chances.argmax()]].tolist(), float(chances.max())

    def _items(self, X: Iterable[AudioOrFrames]) -> list[Any]:
        check_is_fitted(self)
        return as_list(X, front_end_of(self))

    def _contents(self, items: Sequence[Any]) -> Integers:
        if not (inputs_of(self)["audio"] and are_clips(items)):
            return np.full(len(items), Content.SOUND)
        return np.array(self._each(content_of, items, portable=True))

    def _survey(self, items: Sequence[Any], members: Flags, *, audio: bool) -> Integers:
        """Note what the training audio is and how quiet each class can be. Returns the groups to hold out whole."""
        self.fingerprints_: Fingerprints | None = None
        self.quietest_: Integers | None = None
        if not (audio and are_clips(items)):
            return training_groups(items, rarest_labels(members), audio, self.n_jobs)
        fingerprints = Fingerprints.of(items, self.n_jobs)
        self.fingerprints_ = fingerprints.at(np.arange(0, len(items), -(-len(items) // MOST_REMEMBERED)))
        contents = np.array(self._each(content_of, items, portable=True))
        self.quietest_ = np.array(
            [np.quantile(contents[own], QUIET_SHARE, method="lower") for own in members.T], np.int64
        )
        return training_groups(items, rarest_labels(members), fingerprints, self.n_jobs)


def lent_audio(unlabelled: Any, front_end: FrontEnd | None = None) -> list[Any]:
    """`as_list` of recordings that may be none."""
    return as_list(unlabelled, front_end) if len(getattr(unlabelled, "recordings", unlabelled)) else []


def are_clips(items: Sequence[Any]) -> bool:
    """The user's own arrays of frames have no loudness and no bands to judge them by."""
    return all(isinstance(each, Clip) for each in items)
