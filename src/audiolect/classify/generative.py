"""Classifiers that model the frames of each class."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from audiolect.classify.folds import ENOUGH_HELD_OUT, inner_splits
from audiolect.classify.single import SingleSourceClassifier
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


class GenerativeClassifier(SingleSourceClassifier):
    """A classifier that models the frames of each class, and is calibrated by training again on inner folds."""

    reads = "audio"
    features: FeatureSettings | None

    def _training_set(self, X: Iterable[AudioOrFrames], y: Any) -> tuple[list[Any], Integers, Integers]:
        return self._begin(as_list(X, (self.features or FeatureSettings()).front_end), y)

    def _fit_with_held_out_scores(
        self,
        items: list[Any],
        labels: Integers,
        groups: Integers,
        train: Callable[[list[Any], Integers], Fitted],
        score: Callable[[Fitted, AudioOrFrames], Doubles],
    ) -> tuple[Fitted, Integers, list[Doubles]]:
        """The model of all recordings; then which were held out of further models, and their scores.

        Scores of recordings that trained a model are far too good, so each inner fold is trained afresh.
        """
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
        splits = list(inner_splits(labels, groups, 3, ENOUGH_HELD_OUT))
        for number, held in enumerate(progress.track(splits, len(splits), "Scoring held-out recordings")):
            scores += list(resume.step(f"Inner fold {number}", partial(score_fold, held)))
            rows += np.flatnonzero(held).tolist()
        return fitted, np.array(rows, np.int64), scores

    def _logits(self, items: Sequence[Any]) -> Doubles:
        return self.sharpness_ * tempered(np.array(self._each(self._class_scores, items, portable=True)))

    def _leads(self, logits: Doubles) -> Doubles:
        # A new sound is far from every class's model, and that often gives one a wide lead.
        return np.asarray(np.eye(logits.shape[1])[logits.argmax(axis=1)])

    def _class_scores(self, audio: AudioOrFrames) -> Doubles:
        raise NotImplementedError


def tempered(scores: Doubles) -> Doubles:
    """Minus the root of each class's distance from the best: likelihoods can be wrong by a very wide margin."""
    return np.asarray(-np.sqrt(scores.max(axis=1, keepdims=True) - scores))
