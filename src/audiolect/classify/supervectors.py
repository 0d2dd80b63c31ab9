"""Classifying by all that units or domains tell of a recording: which of their Gaussians it uses, and how.

The papers keep only which unit or symbol each frame is. Where the frames lie within it tells voices and rooms apart.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from audiolect.classify.base import lent_audio
from audiolect.classify.folds import shards_of
from audiolect.classify.heads import HeadTrainer, Shard, with_shards
from audiolect.classify.ridge import MOST_SOLVED_DIRECTLY
from audiolect.classify.single import SingleSourceClassifier
from audiolect.classify.views import Vectors, ViewScaler, scaled
from audiolect.classify.views.view import ViewKind, in_tasks
from audiolect.core.arrays import Doubles
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.domains import AcousticDomains, identification_domains
from audiolect.features import AudioOrFrames, FeatureSettings, as_list
from audiolect.models.gaussian import MixtureStatistics
from audiolect.runtime.parallel import one_blas_thread
from audiolect.units import AcousticUnits, Excerpt
from audiolect.units.estimator import N_GRAM_BINS

RELEVANCE = 8
"""Frames that a Gaussian must take for half of its shift to be believed. A spread needs twice as many."""
MOST_VALUES = 150_000_000
"""Of the supervectors that are in memory together."""
KINDS = {
    name: ViewKind(weight=weight, caution=0.5)
    for name, weight in {"shares": 1.0, "shifts": 2.0, "spreads": 1.0, "n-grams": 0.3, "domains": 0.5}.items()
}


def identification_units() -> AcousticUnits:
    """Brief, broad units: worse to read than the defaults, and better to classify by."""
    return AcousticUnits(n_gaussians=1, n_rounds=3, language_weight=1.0, static_floor=0.5)


@stored("supervector-classifier", constants={"relevance": RELEVANCE, "n_gram_bins": N_GRAM_BINS})
class SupervectorClassifier(SingleSourceClassifier):
    """Ridge regression on a recording's statistics under acoustic units or domains, which never see the labels.

    The statistics are each Gaussian's share of the frames and the shift of their mean; the spread of the frames in
    each unit or domain; and the units' n-grams or the domains' posteriors. Held-out recordings weigh the four.

    Parameters
    ----------
    view : "units", "domains", AcousticUnits or AcousticDomains, default="domains"
        A name gives that of `--method`, whose settings suit classifying better than these classes' defaults do.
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
    head_ : Head
        The regression, with the `weights` of the statistics.

    Examples
    --------
    >>> corpus = audiolect.read_corpus("new")
    >>> model = audiolect.SupervectorClassifier("units").fit(corpus, corpus.labels())
    >>> model.predict(["sounds/rain/rain-01.wav"]).tolist()
    ['rain']
    """

    def __init__(
        self,
        view: str | AcousticUnits | AcousticDomains = "domains",
        *,
        trim_silence: bool = True,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.view = view
        self.trim_silence = trim_silence
        self.random_state = random_state
        self.n_jobs = n_jobs

    @one_blas_thread()
    def fit(
        self,
        X: Iterable[AudioOrFrames],
        y: Any,
        unlabelled: Sequence[AudioOrFrames] = (),
        named: Sequence[Excerpt] = (),
    ) -> Self:
        """Learn from recordings and their labels. `unlabelled` ones join in the view, and `named` seeds units."""
        by_name = {"units": identification_units(), "domains": identification_domains()}
        view: Any = by_name.get(self.view) if isinstance(self.view, str) else self.view
        require(
            isinstance(view, AcousticUnits | AcousticDomains),
            f"the view must be units or domains, not {self.view!r}",
        )
        require(isinstance(view, AcousticUnits) or not named, "only units can be named")
        front_end = (view.features or FeatureSettings()).front_end
        items, labels, groups = self._begin(as_list(X, front_end), y)
        seeds = {"named": named} if named else {}
        self.view_ = self._fit_part(view, [*items, *lent_audio(unlabelled, front_end)], **seeds)

        rng, members = self._rng(), labels[:, None] == np.arange(len(self.classes_))
        size = sum(each.size for each in self._supervectors(items[:1]).values())
        first, *rest = shards_of(labels, int(np.clip(MOST_VALUES // size, 1, MOST_SOLVED_DIRECTLY)), rng)
        trainer = HeadTrainer(
            members[first], groups[first], np.ones(len(first)), rng, copies=1, jobs=self.n_jobs
        )
        vectors = in_tasks(self._supervectors, [items[i] for i in first], self.n_jobs, saved=True)
        self.scalers_ = {name: ViewScaler.learn(rows, KINDS[name]) for name, rows in vectors.items()}
        blocks = scaled(vectors, self.scalers_).directions
        [plan] = trainer.plans(blocks, KINDS, {})
        head, logits = trainer.fit(blocks, plan, None)
        del blocks
        shards = [Shard([items[i] for i in rows], members[rows], np.ones(len(rows))) for rows in rest]
        [self.head_] = with_shards([head], [plan], shards, self.statistics, self.n_jobs)
        rows, logits = trainer.each_once(logits)
        self._calibrate(items, labels, groups, first[rows], logits)
        return self

    @one_blas_thread()
    def _logits(self, items: Sequence[Any]) -> Doubles:
        def scores(some: Sequence[Any]) -> Vectors:
            blocks = scaled(self._supervectors(some), self.scalers_).directions
            return {"scores": self.head_.ridge.scores(blocks).astype(np.float32)}

        found = in_tasks(scores, items, self.n_jobs)["scores"].astype(np.float64)
        return self.sharpness_ * self.head_.ridge_scale * found

    def statistics(self, items: Sequence[Any]) -> Vectors:
        """For each kind of statistic, the rows that the regression sees of some clips or arrays."""
        return scaled(in_tasks(self._supervectors, items, self.n_jobs), self.scalers_).directions

    def _supervectors(self, items: Sequence[Any]) -> Vectors:
        describe = partial(_of_units if isinstance(self.view_, AcousticUnits) else _of_domains, self.view_)
        rows = list(map(describe, items))
        return {name: np.array([each[name].ravel() for each in rows], np.float32) for name in rows[0]}


def _of_units(units: AcousticUnits, audio: AudioOrFrames) -> dict[str, Doubles]:
    statistics, n_grams = units.statistics(audio)
    mixtures, count = statistics.mixtures, units.hmms_.n_units
    owners = np.arange(mixtures.n_states).repeat(mixtures.sizes) % count
    return _of_gaussians(statistics, owners == np.arange(count)[:, None]) | {"n-grams": np.sqrt(n_grams)}


def _of_domains(domains: AcousticDomains, audio: AudioOrFrames) -> dict[str, Doubles]:
    statistics, posteriors = domains.statistics(audio)
    topics = domains.topics_.lda.components_
    return _of_gaussians(statistics, topics / topics.sum(axis=0)) | {"domains": np.sqrt(posteriors)}


def _of_gaussians(statistics: MixtureStatistics, owners: np.ndarray) -> dict[str, Doubles]:
    """`owners` is (units or domains, Gaussians): how far each Gaussian belongs to each."""
    shifts, stretches = statistics.deviations()
    counts = statistics.counts[:, None]
    spreads = owners @ stretches / (owners @ counts + 2 * RELEVANCE)
    return {
        "shares": np.sqrt(counts / counts.sum()),
        "shifts": shifts / (counts + RELEVANCE),
        "spreads": np.copysign(np.log1p(abs(spreads)), spreads),
    }
