"""What all classifiers share."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from audiolect import progress
from audiolect.arrays import Doubles, Floats, Integers
from audiolect.classify.folds import ENOUGH_HELD_OUT, inner_splits, related_groups
from audiolect.classify.fusion import fit_fusion
from audiolect.errors import require
from audiolect.estimator import Model, encode_labels
from audiolect.features import AudioOrFrames, FeatureSettings, as_list, load_all_frames, load_frames

Fitted = TypeVar("Fitted")


class Classifier(ClassifierMixin, Model):  # type: ignore[misc]
    """Subclasses give `_logits`, whose softmax is calibrated on recordings held out of training."""

    def predict(self, X: Iterable[AudioOrFrames]) -> np.ndarray:
        return np.asarray(self.classes_[self.decision_scores(X).argmax(axis=1)])

    def predict_proba(self, X: Iterable[AudioOrFrames]) -> Doubles:
        """(recordings, classes), in the order of `classes_`."""
        logits = self.decision_scores(X)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def decision_scores(self, X: Iterable[AudioOrFrames]) -> Doubles:
        """(recordings, classes) log probabilities, up to a constant for each recording."""
        check_is_fitted(self)
        return self._logits(as_list(X))

    def _logits(self, recordings: Sequence[AudioOrFrames]) -> Doubles:
        raise NotImplementedError

    def _encode(self, y: Any, count: int) -> Integers:
        classes, labels = encode_labels(y, count)
        require(len(classes) > 1, f"training needs at least two classes, but every label is '{classes[0]}'")
        self.classes_ = classes
        return labels

    def _calibrate(self, rows: Integers, scores: Doubles, labels: Integers) -> None:
        """Fit `sharpness_` to the held-out scores of some recordings, and keep them for a combination."""
        self.sharpness_ = float(fit_fusion(scores[:, :, None], labels[rows])[0])
        self.held_out = rows, self.sharpness_ * scores


class GenerativeClassifier(Classifier):
    """A classifier that models the frames of each class, and is calibrated by training again on inner folds."""

    reads = "audio"
    features: FeatureSettings | None

    def _fit_with_held_out_scores(
        self,
        X: Iterable[AudioOrFrames],
        y: Any,
        train: Callable[[list[Floats], Integers], Fitted],
        score: Callable[[Fitted, Floats], Doubles],
    ) -> tuple[Fitted, Integers, Integers, list[Doubles]]:
        """The model of all recordings and their labels; then which were held out of further models, and their scores.

        Scores of recordings that trained a model are far too good, so each inner fold is trained afresh.
        """
        items = as_list(X)
        labels = self._encode(y, len(items))
        self.priors_ = np.bincount(labels) / len(labels)
        self.features_ = self.features or FeatureSettings()
        recordings = load_all_frames(items, self.features_, self.n_jobs)
        fitted = train(recordings, labels)

        rows, scores = [], []
        splits = list(inner_splits(labels, related_groups(items), 3, ENOUGH_HELD_OUT))
        for held in progress.track(splits, len(splits), "Scoring held-out recordings"):
            with progress.showing(None):
                inner = train([recordings[i] for i in np.flatnonzero(~held)], labels[~held])
            scores += self._each(partial(score, inner), [recordings[i] for i in np.flatnonzero(held)])
            rows += np.flatnonzero(held).tolist()
        return fitted, labels, np.array(rows, np.int64), scores

    def _logits(self, recordings: Sequence[AudioOrFrames]) -> Doubles:
        scores = self._each(lambda audio: self._class_scores(load_frames(audio, self.features_)), recordings)
        return self.sharpness_ * tempered(np.array(scores))

    def _class_scores(self, frames: Floats) -> Doubles:
        raise NotImplementedError


def tempered(scores: Doubles) -> Doubles:
    """Minus the root of each class's distance from the best: likelihoods can be wrong by a very wide margin."""
    return np.asarray(-np.sqrt(scores.max(axis=1, keepdims=True) - scores))
