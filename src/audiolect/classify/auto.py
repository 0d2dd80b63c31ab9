"""The default classifier: many views of a recording, weighed by inner cross-validation."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit

from audiolect.classify.augmentation import is_narrowband, narrowed, recoloured
from audiolect.classify.base import FORMAT_2_ATTRIBUTES, Classifier, Scores, lent_audio
from audiolect.classify.events import detector_step_scores
from audiolect.classify.familiarity import chance_of_known
from audiolect.classify.folds import shards_of
from audiolect.classify.heads import Head, HeadTrainer, Plan, Shard, stacked, with_shards
from audiolect.classify.labels import (
    encode_memberships,
    importance_of,
    indicator_matrix,
    label_sets,
    rarest_labels,
)
from audiolect.classify.metadata import Metadata
from audiolect.classify.neighbours import Neighbours
from audiolect.classify.ridge import MOST_HELD_OUT, MOST_SOLVED_DIRECTLY, Blocks
from audiolect.classify.views import (
    AUDIO_VIEWS,
    KINDS,
    Scaled,
    SoundViews,
    TextView,
    ViewScaler,
    learn_scalers,
    scaled,
    sketch,
)
from audiolect.classify.views.scaling import SKETCH_SIZE
from audiolect.classify.windows import WindowRidge
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.errors import require
from audiolect.core.migrations import Migration
from audiolect.core.store import stored
from audiolect.core.timeline import Detections, Timeline
from audiolect.detect.estimator import MOST_CLASSES, EventDetector
from audiolect.features import (
    DEFAULT_FRONT_END,
    Audio,
    AudioOrFrames,
    Clip,
    FeatureSettings,
    FrontEnd,
    as_clip,
    as_list,
)
from audiolect.models.protocol import TransformerMixin, check_is_fitted
from audiolect.runtime import resume
from audiolect.runtime.parallel import meanwhile, one_blas_thread

MOST_NARROW = 0.25
"""The share of a class that may be narrowband before the bandwidth counts as a clue."""
MOST_AT_ONCE = MOST_SOLVED_DIRECTLY
"""Recordings whose views of the audio are in memory together, at 80 kB each."""
JUDGED_AT_ONCE = 1024
DETECTOR_UPDATES = 600
"""With fewer, the detector loses accuracy quickly."""
SCALED_ON = 400
"""With fewer labelled recordings than this, unlabelled ones help to scale the views."""


@stored(
    "auto-classifier", Migration(2, added={**FORMAT_2_ATTRIBUTES, "indicator_": False, "detector_": None})
)
class AutoClassifier(TransformerMixin, Classifier):
    """The default classifier: ridge regression on views of the audio, the text and the metadata.

    Parameters
    ----------
    audio : sequence of str, default=AUDIO_VIEWS
        The names of the views of the audio to try. Empty leaves the audio out.
    text : bool, default=False
        Whether to use the words of the recordings that have any.
    metadata : Metadata, optional
        The columns to use.
    events : bool, default=True
        Whether to train a small `EventDetector` too, which finds the classes in long recordings.
    narrowband : bool, default=True
        Whether to learn a head for 8 kHz audio too.
    n_units : int or "auto", default=64
        The units of the model's timeline, and of the view of that name.
    n_domains : int or "auto", default=64
        Its domains, likewise.
    features : FeatureSettings, optional
        Sets the band, adds an encoder's view, or omits speech.
    random_state : int or None, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted labels, or the columns of an indicator matrix.
    heads_ : list of Head
        The decision from all the views, with their `weights`; then those for recordings that lack some.
    multi_label_ : bool
        Whether some training recording had several labels, or none. Probabilities are then independent.

    Examples
    --------
    >>> corpus = audiolect.read_corpus("new")
    >>> model = audiolect.AutoClassifier(["texture"], events=False).fit(corpus, corpus.labels())
    >>> model.predict(["sounds/rain/rain-01.wav"]).tolist()
    ['rain']
    >>> model.transform(corpus).shape
    (12, 1024)
    """

    heads_: list[Head]
    neighbours_: Neighbours | None

    def __init__(
        self,
        audio: Sequence[str] = AUDIO_VIEWS,
        *,
        text: bool = False,
        metadata: Metadata | None = None,
        events: bool = True,
        narrowband: bool = True,
        n_units: int | str = 64,
        n_domains: int | str = 64,
        features: FeatureSettings | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.audio = audio
        self.text = text
        self.metadata = metadata
        self.events = events
        self.narrowband = narrowband
        self.n_units = n_units
        self.n_domains = n_domains
        self.features = features
        self.random_state = random_state
        self.n_jobs = n_jobs

    @one_blas_thread()
    def fit(
        self, X: Iterable[Audio], y: Any, unlabelled: Sequence[Audio] = (), *, sample_weight: Any = None
    ) -> Self:
        """Learn the views, their weights and the regression.

        Parameters
        ----------
        X : recordings
            A corpus, or a list of paths, `Recording`s, `Clip`s or (samples, rate).
        y : labels
            One for each recording; a list for each; or an array of 0 and 1, of shape (recordings, classes).
        unlabelled : recordings, default=()
            More audio, which joins in the learning of the views.
        sample_weight : array-like of shape (recordings,), optional
            How much each recording counts in the regression and in the vote. A weight of 0 leaves it out.
        """
        front_end, rng = (self.features or FeatureSettings()).front_end, self._rng()
        everything = [as_clip(each) for each in as_list(X, front_end)]
        self.classes_, members, self.indicator_ = encode_memberships(y, len(everything))
        importance = importance_of(sample_weight, members)
        used = np.flatnonzero(importance)
        self.multi_label_ = bool((members.sum(axis=1) != 1).any())
        shards = shards_of(rarest_labels(members[used]), MOST_AT_ONCE if self.audio else len(used), rng)
        first, *rest = (used[rows] for rows in shards)

        clips = [everything[i] for i in first]
        groups = self._survey(clips, members[first], audio=bool(self.audio))
        # Where examples are few, a second version of each through another microphone teaches what may vary.
        copies = 2 if self.audio and 2 * len(clips) <= MOST_HELD_OUT else 1
        trainer = HeadTrainer(members[first], groups, importance[first], rng, copies=copies, jobs=self.n_jobs)
        versions = clips + [recoloured(clip, rng) for clip in clips if copies > 1]
        extra = [as_clip(each) for each in lent_audio(unlabelled, front_end)]
        self.windows_: WindowRidge | None = None
        self.narrow_head_: Head | None = None
        with self._detector_meanwhile(clips, trainer.members, front_end) as detector:
            self._learn_views([everything[i] for i in used], rarest_labels(members[used]), extra)
            plans = self._learn_heads(versions, extra, trainer, rng)
            self.held_out = first[self.held_out[0]], self.held_out[1]
            if self.audio and self.narrowband and front_end == DEFAULT_FRONT_END:
                self._learn_narrow_head(versions, trainer, plans[-1], rng)
            self.detector_ = resume.step("Detector", detector)
        self.with_jobs(self.n_jobs)
        views = dict.fromkeys(name for weights, _ in plans for name in weights)
        self.heads_ = with_shards(
            self.heads_,
            plans,
            [Shard([everything[i] for i in rows], members[rows], importance[rows]) for rows in rest],
            lambda some: self._audio(some, views).directions | self._other_blocks(some),
            self.n_jobs,
        )
        return self

    def predict(self, X: Iterable[AudioOrFrames]) -> np.ndarray:
        """Labels in the form that `fit` was given: one each, a list of at least one each, or an indicator matrix."""
        check_is_fitted(self)
        if self.indicator_:
            chances = self.predict_proba(X)
            chosen = (
                chances > 0.5 if self.multi_label_ else np.eye(len(self.classes_))[chances.argmax(axis=1)]
            )
            return np.asarray(chosen, np.int64)
        if not self.multi_label_:
            return super().predict(X)
        return np.fromiter((self._choose(row)[0] for row in self.predict_proba(X)), object)

    def score(self, X: Iterable[AudioOrFrames], y: Any, sample_weight: Any = None) -> float:
        """The share of recordings whose whole set of labels is right."""
        found, matrix = self.predict(X), indicator_matrix(y)
        if matrix is None:
            right: Any = [set(a) == set(b) for a, b in zip(label_sets(found), label_sets(y), strict=True)]
        else:
            right = (found == matrix).all(axis=1)
        return float(np.average(right, weights=sample_weight))

    @one_blas_thread()
    def transform(self, X: Iterable[Audio]) -> Any:
        """(recordings, 1024) embeddings of the audio, with a length of about 1.

        The product of two is nearly the likeness that the regression sees, so they suit any other model.
        """
        clips = self._items(X)
        require(self.audio, "this model reads no audio, so it has no embeddings")
        weights = self.heads_[-1].weights
        batches = (clips[start : start + JUDGED_AT_ONCE] for start in range(0, len(clips), JUDGED_AT_ONCE))
        embeddings = [sketch(self._audio(some, weights).directions, weights) for some in batches]
        return self._output(np.vstack(embeddings), X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `transform`."""
        check_is_fitted(self)
        return np.array([f"embedding{number}" for number in range(SKETCH_SIZE)], object)

    def detect(self, audio: Audio, threshold: float | None = None) -> Detections:
        """The events of a recording of any length, whose score reaches `threshold` or else their class's own."""
        check_is_fitted(self)
        return self.detector_.detect(audio, threshold) if self.detector_ else super().detect(audio, threshold)

    def timeline(self, audio: Audio) -> Timeline:
        """The class with the best score at each time, or '' where there is none."""
        check_is_fitted(self)
        return self.detector_.timeline(audio) if self.detector_ else super().timeline(audio)

    def step_scores(self, audio: Audio) -> tuple[Integers, Doubles]:
        check_is_fitted(self)
        if not self.detector_:
            return super().step_scores(audio)
        clip = as_clip(audio, self.detector_.front_end_)
        return detector_step_scores(self.detector_, clip, self.classes_)

    def has_input(self, recording: Any) -> bool:
        if self.audio or hasattr(self, "heads_"):
            return bool(self.have_input([recording])[0])
        return bool(
            (self.text and as_clip(recording).text) or (self.metadata and self.metadata.has_input(recording))
        )

    def have_input(self, recordings: Sequence[Any]) -> Flags:
        if self.audio:
            return np.ones(len(recordings), np.bool_)
        if not hasattr(self, "heads_"):
            return super().have_input(recordings)
        blocks = self._other_blocks([as_clip(each) for each in recordings])
        return np.asarray(np.any(list(map(_filled, blocks.values())), axis=0))

    def has_everything(self, recordings: Sequence[Any]) -> Flags:
        filled = map(_filled, self._other_blocks([as_clip(each) for each in recordings]).values())
        return np.asarray(np.all([np.ones(len(recordings), np.bool_), *filled], axis=0))

    def _probabilities(self, logits: Doubles) -> Doubles:
        return np.asarray(expit(logits)) if self.multi_label_ else super()._probabilities(logits)

    def _choose(self, chances: Doubles) -> tuple[list[Any], float]:
        if not self.multi_label_:
            return super()._choose(chances)
        chosen = (chances > 0.5) | (np.arange(len(chances)) == chances.argmax())
        return self.classes_[chosen].tolist(), float(np.where(chosen, chances, 1 - chances).prod())

    @one_blas_thread()
    def _scores(self, items: list[Any]) -> Scores:
        clips = [as_clip(each) for each in items]
        logits, others = np.zeros((len(clips), len(self.classes_))), self._other_blocks(clips)
        sources = {
            self._source(view): np.zeros_like(logits) for head in self.heads_[::-1] for view in head.weights
        }
        familiar, known = np.ones(len(clips), np.bool_), np.ones(len(clips))
        for head, rows in self._assign_heads(clips, others):
            some, narrow = [clips[i] for i in rows], head is self.narrow_head_
            judge = head if narrow else self.heads_[-1]
            voters = self.neighbours_.exemplars if self.neighbours_ and not narrow else {}
            views = dict.fromkeys([*head.weights, *(judge.weights if judge.familiarity else ()), *voters])
            audio = (
                self._audio(list(map(narrowed, some)), views, self.narrow_scalers_)
                if narrow
                else self._audio(some, views)
            )
            blocks = {name: block[rows] for name, block in others.items()} | audio.directions
            added = self._added(head, blocks)
            for source, scores in added.items():
                sources[source][rows] = scores
            logits[rows] = head.baseline + sum(added.values())
            familiar[rows] = logits[rows].max(axis=1) >= head.least_familiar
            if judge.familiarity:
                heard = (
                    logits[rows] if judge is head else judge.baseline + self._added(judge, blocks)["audio"]
                )
                strangeness = judge.familiarity.strangeness(audio.points(judge.likeness_weights), heard)
                familiar[rows], known[rows] = strangeness <= 0, chance_of_known(strangeness)
        return Scores(logits, sources, familiar, known)

    def _added(self, head: Head, blocks: Blocks) -> dict[str, Doubles]:
        """What each source adds to a head's baseline."""
        added: dict[str, Any] = defaultdict(float)
        for view, scores in head.ridge.contributions(blocks).items():
            added[self._source(view)] += head.ridge_scale * scores
        if head.vote_scale and self.neighbours_:
            added["audio"] += head.vote_scale * self.neighbours_.votes(self.neighbours_.cosines(blocks))
        return added

    def _assign_heads(self, clips: list[Clip], others: Blocks) -> list[tuple[Head, Integers]]:
        """Each recording gets the first head that serves it, or else that of the audio alone."""
        filled = {name: _filled(block) for name, block in others.items()}
        heads: list[Any] = [*self.heads_, self.narrow_head_]
        chosen = np.full(len(clips), len(self.heads_) - 1 if self.audio else 0)
        for number, head in reversed(list(enumerate(self.heads_))):
            chosen = np.where(head.serves(filled), number, chosen)
        if self.audio and filled:
            chosen[~np.any(list(filled.values()), axis=0)] = len(self.heads_) - 1
        if self.narrow_head_:
            chosen[(chosen == len(self.heads_) - 1) & list(map(is_narrowband, clips))] = len(self.heads_)
        served = {number: np.flatnonzero(chosen == number) for number in np.unique(chosen).tolist()}
        return [
            (heads[number], rows[start : start + JUDGED_AT_ONCE])
            for number, rows in served.items()
            for start in range(0, len(rows), JUDGED_AT_ONCE)
        ]

    def _source(self, view: str) -> str:
        return "audio" if view in self.scalers_ else view if view == "text" else "metadata"

    @one_blas_thread()
    def _window_scores(self, windows: Sequence[Clip]) -> Doubles:
        return (
            self.windows_.scores(self.views_, windows) if self.windows_ else super()._window_scores(windows)
        )

    def _detector_meanwhile(
        self, clips: list[Clip], members: Flags, front_end: FrontEnd
    ) -> AbstractContextManager[Callable[[], EventDetector | None]]:
        if not (self.audio and self.events and len(self.classes_) <= MOST_CLASSES):
            return nullcontext(lambda: None)
        detector = self._inner(EventDetector(1, max_updates=DETECTOR_UPDATES, front_end=front_end))
        names = [list(map(str, self.classes_[own])) for own in members]
        return meanwhile(partial(detector.fit, clips, names), self.n_jobs)

    def _learn_views(self, clips: list[Clip], labels: Integers, unlabelled: list[Clip]) -> None:
        self.views_: Any = None
        if self.audio:
            views = SoundViews(
                self.audio, n_units=self.n_units, n_domains=self.n_domains, features=self.features
            )
            self.views_ = self._fit_part(views, clips + unlabelled, labels)
        self.text_ = self._inner(TextView()).fit(clips) if self.text else None
        self.metadata_ = self._inner(self.metadata).fit(clips) if self.metadata else None

    def _learn_heads(
        self, versions: list[Clip], unlabelled: list[Clip], trainer: HeadTrainer, rng: np.random.Generator
    ) -> list[Plan]:
        """`versions` are the trainer's recordings, followed by their second versions if they have any."""
        count = len(trainer.labels)
        lent = [unlabelled[i] for i in rng.permutation(len(unlabelled))[: max(0, SCALED_ON - count)]]
        vectors = self.views_.transform(versions[:count] + lent, self.views_.names_) if self.audio else {}
        self.scalers_ = learn_scalers(vectors)
        audio = scaled({name: vectors.pop(name)[:count] for name in list(vectors)}, self.scalers_)
        blocks = audio.directions | self._other_blocks(versions[:count])
        require(blocks, "there is nothing to learn from")
        kinds = {name: KINDS[name] for name in self.scalers_}
        plans = trainer.plans(blocks, kinds, self.metadata_.origins() if self.metadata_ else {})

        self.neighbours_, votes = Neighbours.learn(audio.directions, trainer, rng)
        if versions[count:]:
            kept = dict.fromkeys(name for weights, _ in plans for name in weights)
            with resume.section("Second versions"):
                more = self._audio(versions[count:], kept).directions
            blocks = {name: stacked(blocks[name], more.get(name, blocks[name])) for name in kept}
        fitted = [trainer.fit(blocks, plan, votes) for plan in plans]
        self.heads_ = [head for head, _ in fitted]
        if self.audio:
            self.heads_[-1] = trainer.with_familiarity(*fitted[-1], audio, rng)
        if not any(head.vote_scale for head in self.heads_):
            self.neighbours_ = None
        self.held_out = trainer.each_once(fitted[0][1])
        return plans

    def _learn_narrow_head(
        self, versions: list[Clip], trainer: HeadTrainer, plan: Plan, rng: np.random.Generator
    ) -> None:
        """For copies at 8 kHz, unless the training audio is often like that, when the bandwidth may be a clue."""
        narrow = np.array(list(map(is_narrowband, versions[: len(trainer.labels)])))
        if (narrow @ trainer.members.astype(np.float64) / trainer.members.sum(axis=0)).max() > MOST_NARROW:
            return
        with resume.section("Narrow band"):
            vectors = self.views_.transform(list(map(narrowed, versions)), plan[0])
        self.narrow_scalers_ = learn_scalers(vectors)
        audio = scaled(vectors, self.narrow_scalers_)
        self.narrow_head_ = trainer.with_familiarity(*trainer.fit(audio.directions, plan, None), audio, rng)

    def _audio(
        self, clips: list[Clip], views: Collection[str], scalers: dict[str, ViewScaler] | None = None
    ) -> Scaled:
        names = [name for name in views if name in self.scalers_]
        return scaled(self.views_.transform(clips, names) if names else {}, scalers or self.scalers_)

    def _other_blocks(self, clips: list[Clip]) -> dict[str, Any]:
        blocks = {}
        if self.text_:
            blocks["text"] = self.text_.transform(clips)
        if self.metadata_:
            blocks |= {name: bins.astype(np.float32) for name, bins in self.metadata_.aspects(clips).items()}
        return blocks


def _filled(block: Any) -> Flags:
    return np.asarray(abs(block).sum(axis=1) > 0)
