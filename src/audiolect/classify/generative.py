"""Classifiers that model the frames of each class."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from audiolect.classify.base import Classifier
from audiolect.classify.folds import ENOUGH_HELD_OUT, inner_splits, related_groups
from audiolect.core import progress
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.features import (
    AudioOrFrames,
    FeatureSettings,
    as_list,
    learn_features,
)
from audiolect.runtime import resume

Fitted = TypeVar("Fitted")


class GenerativeClassifier(Classifier):
    """A classifier that models the frames of each class, and is calibrated by training again on inner folds."""

    reads = "audio"
    features: FeatureSettings | None

    def _fit_with_held_out_scores(
        self,
        X: Iterable[AudioOrFrames],
        y: Any,
        train: Callable[[list[Any], Integers], Fitted],
        score: Callable[[Fitted, AudioOrFrames], Doubles],
    ) -> tuple[Fitted, Integers, Integers, list[Doubles]]:
        """The model of all recordings and their labels; then which were held out of further models, and their scores.

        Scores of recordings that trained a model are far too good, so each inner fold is trained afresh.
        """
        items = as_list(X)
        labels = self._encode(y, len(items))
        self.priors_ = np.bincount(labels) / len(labels)
        self.features_ = learn_features(self.features, items, self.n_jobs)
        fitted = resume.step("All recordings", partial(train, items, labels))

        def score_fold(held: Flags) -> Doubles:
            with progress.showing(None):
                inner = train([items[i] for i in np.flatnonzero(~held)], labels[~held])
            return np.array(
                self._each(partial(score, inner), [items[i] for i in np.flatnonzero(held)], portable=True)
            )

        rows, scores = [], []
        splits = list(inner_splits(labels, related_groups(items), 3, ENOUGH_HELD_OUT))
        for held in progress.track(splits, len(splits), "Scoring held-out recordings"):
            scores += list(resume.step("Inner fold", partial(score_fold, held)))
            rows += np.flatnonzero(held).tolist()
        return fitted, labels, np.array(rows, np.int64), scores

    def _logits(self, recordings: Sequence[AudioOrFrames]) -> Doubles:
        return self.sharpness_ * tempered(np.array(self._each(self._class_scores, recordings, portable=True)))

    def _class_scores(self, audio: AudioOrFrames) -> Doubles:
        raise NotImplementedError


def tempered(scores: Doubles) -> Doubles:
    """Minus the root of each class's distance from the best: likelihoods can be wrong by a very wide margin."""
    return np.asarray(-np.sqrt(scores.max(axis=1, keepdims=True) - scores))
