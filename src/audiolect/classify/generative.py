"""Classifiers that model the frames of each class."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from audiolect import progress
from audiolect.arrays import Doubles, Floats, Integers
from audiolect.classify.base import Classifier
from audiolect.classify.folds import ENOUGH_HELD_OUT, inner_splits, related_groups
from audiolect.features import (
    AudioOrFrames,
    FeatureSettings,
    as_list,
    learn_features,
    load_all_frames,
    load_frames,
)

Fitted = TypeVar("Fitted")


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
        self.features_ = learn_features(self.features, items, self.n_jobs)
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
