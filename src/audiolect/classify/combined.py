"""System combination: the scores of audio, text and metadata classifiers, pooled."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from audiolect.classify.base import Classifier
from audiolect.classify.fusion import fit_fusion
from audiolect.core import progress
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.features import AudioOrFrames, Clip, as_list


@stored("combined-classifier")
class CombinedClassifier(Classifier):
    """A weighted sum of the sources' log probabilities. The weights are fitted on held-out scores.

    Each source learns from the recordings that have what it reads, and is silent about those that lack it.

    Parameters
    ----------
    sources : A classifier for each name, such as "audio", "text" and "metadata".

    Attributes
    ----------
    sources_ : The fitted sources. One that fewer than two classes have is left out.
    weights_ : (2 ** sources, sources). Row r is for recordings that have the sources whose bits are set in r.
    """

    def __init__(
        self, sources: dict[str, Classifier], *, random_state: int | None = 0, n_jobs: int | None = None
    ) -> None:
        self.sources = sources
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[AudioOrFrames], y: Any, **for_audio: Any) -> Self:
        """Keyword arguments, such as `unlabelled`, go to the `fit` of the source named "audio"."""
        recordings = as_list(X)
        labels = self._encode(y, len(recordings))
        self.sources_: dict[str, Classifier] = {}
        held_out, judged = [], np.ones(len(labels), np.bool_)
        for name, template in self.sources.items():
            rows = np.flatnonzero(template.have_input(recordings))
            if len(np.unique(labels[rows])) < 2:
                progress.say(f"Left out the {name}: fewer than two classes have any")
                continue
            self.sources_[name] = source = self._inner(template).fit(
                [recordings[i] for i in rows], labels[rows], **(for_audio if name == "audio" else {})
            )
            held, logits = source.held_out
            held_out.append(self._spread(source, logits, rows[held], len(labels)))
            judged[np.delete(rows, held)] = False
        require(self.sources_, f"there is no {' or '.join(self.sources)} to learn from")
        scores = np.stack(held_out, axis=2)[judged]
        # A source that settles the task leaves the others no weight, so each choice of sources gets its own.
        self.weights_ = np.zeros((2 ** len(held_out), len(held_out)))
        for row, weights in enumerate(self.weights_[1:], 1):
            present = (row >> np.arange(len(held_out))) % 2 == 1
            weights[present] = fit_fusion(scores[:, :, present], labels[judged])
        self.held_out = np.flatnonzero(judged), scores @ self.weights_[-1]
        return self

    def has_input(self, recording: Any) -> bool:
        return bool(self.have_input([recording])[0])

    def have_input(self, recordings: Sequence[Any]) -> Flags:
        sources = getattr(self, "sources_", self.sources).values()
        return np.asarray(np.any([source.have_input(recordings) for source in sources], axis=0))

    def source_scores(self, X: Iterable[AudioOrFrames]) -> dict[str, Doubles]:
        check_is_fitted(self)
        recordings, scores = as_list(X), {}
        present = np.zeros(len(recordings), np.int64)
        for bit, (name, source) in enumerate(self.sources_.items()):
            rows = np.flatnonzero(source.have_input(recordings))
            logits = source.decision_scores([recordings[i] for i in rows]) if len(rows) else np.empty((0, 1))
            scores[name] = self._spread(source, logits, rows, len(recordings))
            if len(rows):  # The others do not lean on a source of which a part is missing.
                present[rows] += source.has_everything([recordings[i] for i in rows]) << bit
        return {
            name: self.weights_[present | 1 << bit, bit, None] * each
            for bit, (name, each) in enumerate(scores.items())
        }

    def _logits(self, recordings: Sequence[AudioOrFrames]) -> Doubles:
        return np.asarray(sum(self.source_scores(recordings).values()))

    def _window_scores(self, windows: Sequence[Clip]) -> Doubles:
        return self.sources_["audio"]._window_scores(windows)

    def _spread(self, source: Classifier, logits: Doubles, rows: Integers, count: int) -> Doubles:
        """A source's scores among all recordings and classes. Zero, the mean, is no opinion."""
        scores = np.zeros((count, len(self.classes_)))
        scores[np.ix_(rows, source.classes_)] = logits - logits.mean(axis=1, keepdims=True)
        return scores
