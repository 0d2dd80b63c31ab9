"""System combination: the scores of audio, text and metadata classifiers, pooled."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from audiolect.classify.base import FORMAT_2_ATTRIBUTES, Classifier, Scores, lent_audio
from audiolect.classify.fusion import fit_fusion
from audiolect.classify.labels import encode_classes
from audiolect.core import progress
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.errors import require
from audiolect.core.migrations import Migration
from audiolect.core.store import stored
from audiolect.features import AudioOrFrames, Clip, as_list
from audiolect.runtime import resume
from audiolect.units import Excerpt


@stored("combined-classifier", Migration(2, added=FORMAT_2_ATTRIBUTES))
class CombinedClassifier(Classifier):
    """A weighted sum of the sources' log probabilities. The weights are fitted on held-out scores.

    Each source learns from the recordings that have what it reads, and is silent about those that lack it.

    Parameters
    ----------
    sources : dict of str to classifier
        A classifier for each name, such as "audio", "text" and "metadata".
    random_state : int or None, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Attributes
    ----------
    sources_ : dict of str to classifier
        The fitted sources. One that fewer than two classes have is left out.
    weights_ : ndarray of shape (2 ** sources, sources)
        Row r is for recordings that have the sources whose bits are set in r.

    Examples
    --------
    >>> corpus = audiolect.read_corpus("new")
    >>> model = audiolect.CombinedClassifier({"audio": audiolect.ClassGmmClassifier(4)}).fit(corpus, corpus.labels())
    >>> model.predict(["sounds/rain/rain-01.wav"]).tolist()
    ['rain']
    """

    def __init__(
        self, sources: dict[str, Classifier], *, random_state: int | None = 0, n_jobs: int | None = None
    ) -> None:
        self.sources = sources
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Iterable[AudioOrFrames],
        y: Any,
        unlabelled: Sequence[AudioOrFrames] = (),
        named: Sequence[Excerpt] = (),
    ) -> Self:
        """Learn from the recordings `X` and their labels `y`. `unlabelled` and `named` go to the source "audio"."""
        recordings = as_list(X)
        self.classes_, labels = encode_classes(y, len(recordings))
        for_audio = {
            name: each
            for name, each in (("unlabelled", lent_audio(unlabelled)), ("named", named))
            if len(each)
        }
        self.sources_: dict[str, Classifier] = {}
        held_out, judged = [], np.ones(len(labels), np.bool_)
        for name, template in self.sources.items():
            rows = np.flatnonzero(template.have_input(recordings))
            if len(np.unique(labels[rows])) < 2:
                progress.say(f"Left out the {name}: fewer than two classes have any")
                continue
            with resume.section(f"Source {name}"):
                self.sources_[name] = source = self._inner(template).fit(
                    [recordings[i] for i in rows], labels[rows], **(for_audio if name == "audio" else {})
                )
            held, logits = source.held_out
            held_out.append(self._spread(source, logits, rows[held], len(labels)))
            judged[np.delete(rows, held)] = False
        require(self.sources_, f"there is no {' or '.join(self.sources)} to learn from")
        self.fingerprints_, self.quietest_ = (
            getattr(self.sources_.get("audio"), name, None) for name in ("fingerprints_", "quietest_")
        )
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

    def _scores(self, items: list[Any]) -> Scores:
        present, spread = np.zeros(len(items), np.int64), {}
        familiar, known = np.ones(len(items), np.bool_), np.ones(len(items))
        for bit, (name, source) in enumerate(self.sources_.items()):
            spread[name] = np.zeros((len(items), len(self.classes_)))
            if len(rows := np.flatnonzero(source.have_input(items))):
                own = source._scores(some := source._items([items[i] for i in rows]))
                spread[name] = self._spread(source, own.logits, rows, len(items))
                # The others do not lean on a source of which a part is missing.
                present[rows] += source.has_everything(some) << bit
                if name == "audio":
                    familiar[rows], known[rows] = own.familiar, own.known
        sources = {
            name: self.weights_[present | 1 << bit, bit, None] * each
            for bit, (name, each) in enumerate(spread.items())
        }
        return Scores(np.asarray(sum(sources.values())), sources, familiar, known)

    def _window_scores(self, windows: Sequence[Clip]) -> Doubles:
        return self.sources_["audio"]._window_scores(windows)

    def _spread(self, source: Classifier, logits: Doubles, rows: Integers, count: int) -> Doubles:
        """A source's scores among all recordings and classes. Zero, the mean, is no opinion."""
        scores = np.zeros((count, len(self.classes_)))
        scores[np.ix_(rows, source.classes_)] = logits - logits.mean(axis=1, keepdims=True)
        return scores
