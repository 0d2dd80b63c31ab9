"""The default classifier: many views of a recording, weighed by inner cross-validation."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from audiolect.classify.base import Classifier, Decision
from audiolect.classify.folds import balanced_sample, related_groups, shards_of
from audiolect.classify.heads import Head, Lesson, blended, leading_labels, stacked, targets_of
from audiolect.classify.metadata import Metadata
from audiolect.classify.neighbours import MOST_EXEMPLARS, VOTING_VIEWS, Neighbours
from audiolect.classify.ridge import (
    MOST_SOLVED_DIRECTLY,
    Blocks,
    Ridge,
    fit_ridge,
)
from audiolect.classify.views import (
    AUDIO_VIEWS,
    SYMBOLIC,
    Scaler,
    SoundViews,
    TextView,
    is_narrowband,
    learn_scalers,
    narrowed,
    recoloured,
    scaled,
)
from audiolect.classify.windows import WindowRidge
from audiolect.core import progress
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.features import Audio, AudioOrFrames, Clip, FeatureSettings, as_clip, as_list, has_sound
from audiolect.runtime import resume
from audiolect.runtime.parallel import one_blas_thread

MOST_NARROW = 0.25
"""The share of a class that may be narrowband before the bandwidth counts as a clue."""
MOST_AT_ONCE = 8000
"""Recordings whose views of the audio are in memory together, at 70 kB each."""
JUDGED_AT_ONCE = 1024
SCALED_ON = 400
"""With fewer labelled recordings than this, unlabelled ones help to scale the views."""


@stored("auto-classifier")
class AutoClassifier(Classifier):
    """Ridge regression on views of the audio, the text and the metadata.

    `fit` takes one label for each recording, or a list of labels for each.

    Parameters
    ----------
    audio : The names of the views of the audio to try. Empty leaves the audio out.
    text : Whether to use the words of the recordings that have any.
    metadata : The columns to use, if any.
    events : Whether to learn from short windows too, for `timeline`.
    narrowband : Whether to learn a head for 8 kHz audio too.
    n_units, n_domains : Of the views of those names, and of the model's timelines.
    features : Adds an encoder's view, or omits speech.

    Attributes
    ----------
    heads_ : The decision from all the views, with their `weights`; then those for recordings that lack some.
    neighbours_ : Training recordings that vote for their classes, if that helps.
    multi_label_ : Whether some training recording had several labels. Probabilities are then independent.
    """

    def __init__(
        self,
        audio: Sequence[str] = AUDIO_VIEWS,
        *,
        text: bool = False,
        metadata: Metadata | None = None,
        events: bool = True,
        narrowband: bool = True,
        n_units: int = 64,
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
    def fit(self, X: Iterable[Audio], y: Any, unlabelled: Sequence[Audio] = ()) -> Self:
        """`unlabelled` audio joins in the learning of the views."""
        everything, rng = [as_clip(each) for each in as_list(X)], self._rng()
        all_carried = self._encode_sets(y, len(everything))
        first, *rest = shards_of(
            leading_labels(all_carried), MOST_AT_ONCE if self.audio else len(everything), rng
        )
        clips, carried = [everything[i] for i in first], all_carried[first]
        blocks = self._learn_views(everything, clips, [as_clip(each) for each in unlabelled], rng)
        # Where examples are few, a copy of each through another microphone teaches what may vary.
        copies = 2 if self.audio and 2 * len(clips) <= MOST_SOLVED_DIRECTLY else 1
        lesson = Lesson(carried, related_groups(clips, audio=bool(self.audio)), rng, copies=copies)
        plans = [
            lesson.weigh({name: blocks[name] for name in names}, self.scalers_)
            for names in self._choices(blocks)
        ]
        progress.say("Views: " + ", ".join(f"{name} {share:.0%}" for name, share in plans[0][0].items()))

        versions = [recoloured(clip, rng) for clip in clips] if copies > 1 else []
        votes = self._learn_neighbours(blocks, lesson, rng)
        if versions:
            kept = dict.fromkeys(name for weights, _ in plans for name in weights)
            more = self._audio_blocks(versions, kept, self.scalers_)
            blocks = {name: stacked(blocks[name], more.get(name, blocks[name])) for name in kept}
        fitted = [lesson.fit(blocks, *plan, votes) for plan in plans]
        self.heads_ = [head for head, _ in fitted]
        rows, places = np.unique(lesson.judged[lesson.held_out.rows], return_index=True)
        self.held_out = first[rows], fitted[0][1][places]
        if not any(head.vote for head in self.heads_):
            self.neighbours_: Neighbours | None = None

        del blocks
        self.windows_: WindowRidge | None = None
        self.narrow_head_: Head | None = None
        if self.audio and self.events:
            self.windows_ = WindowRidge.learn(self.views_, plans[-1][0], clips, carried, lesson.labels, rng)
        if self.audio and self.narrowband:
            self._learn_narrow_head([*clips, *versions], lesson, *plans[-1])
        if rest:
            self._learn_from_shards(
                [([everything[i] for i in rows], all_carried[rows]) for rows in rest], plans
            )
        return self

    def predict(self, X: Iterable[AudioOrFrames]) -> np.ndarray:
        """A label for each recording; or, if `multi_label_`, a list of at least one."""
        check_is_fitted(self)
        if not self.multi_label_:
            return super().predict(X)
        return np.fromiter((decision.labels for decision in self.decide(X)), object)

    def score(self, X: Iterable[AudioOrFrames], y: Any, sample_weight: Any = None) -> float:
        """The share of recordings whose whole set of labels is right."""
        right = [
            set(found.labels) == set(true) for found, true in zip(self.decide(X), _as_sets(y), strict=True)
        ]
        return float(np.average(right, weights=sample_weight))

    def decide(self, X: Iterable[AudioOrFrames]) -> list[Decision]:
        clips = [as_clip(each) for each in as_list(X)]
        _, logits, least = self._evidence(clips)
        decisions = []
        for clip, odds, familiar in zip(
            clips, self._probabilities(logits), logits.max(axis=1) >= least, strict=True
        ):
            chosen = np.arange(len(odds)) == odds.argmax()
            if self.multi_label_:
                chosen |= odds > 0.5
            confidence = np.where(chosen, odds, 1 - odds).prod() if self.multi_label_ else odds.max()
            silent = self.audio and not has_sound(clip.loudness).any()
            decisions.append(
                Decision(self.classes_[chosen].tolist(), float(confidence), bool(familiar and not silent))
            )
        return decisions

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

    def source_scores(self, X: Iterable[AudioOrFrames]) -> dict[str, Doubles]:
        return self._evidence([as_clip(each) for each in as_list(X)])[0]

    def _logits(self, recordings: Sequence[Any]) -> Doubles:
        return self._evidence([as_clip(each) for each in recordings])[1]

    def _probabilities(self, logits: Doubles) -> Doubles:
        return np.asarray(expit(logits)) if self.multi_label_ else super()._probabilities(logits)

    @one_blas_thread()
    def _evidence(self, clips: list[Clip]) -> tuple[dict[str, Doubles], Doubles, Doubles]:
        """What each source adds to the logits; the logits; and the least that a familiar recording's best is."""
        check_is_fitted(self)
        logits, least = np.zeros((len(clips), len(self.classes_))), np.zeros(len(clips))
        sources = {
            self._source(view): np.zeros_like(logits) for head in self.heads_[::-1] for view in head.weights
        }
        others = self._other_blocks(clips)
        for head, rows in self._assign_heads(clips, others):
            some, scalers = [clips[i] for i in rows], self.scalers_
            if head is self.narrow_head_:
                some, scalers = list(map(narrowed, some)), self.narrow_scalers_
            blocks = {name: block[rows] for name, block in others.items()}
            blocks |= self._audio_blocks(
                some, dict.fromkeys([*head.weights, *(VOTING_VIEWS if head.vote else ())]), scalers
            )
            for view, scores in head.ridge.contributions(blocks).items():
                sources[self._source(view)][rows] += head.trust * scores
            if head.vote and self.neighbours_:
                sources["audio"][rows] += head.vote * self.neighbours_.votes(
                    self.neighbours_.likeness(blocks)
                )
            logits[rows], least[rows] = head.baseline, head.least_familiar
        return sources, logits + sum(sources.values()), least

    def _assign_heads(self, clips: list[Clip], others: Blocks) -> list[tuple[Head, Integers]]:
        """Each recording gets the first head whose views it has all of, or else the last."""
        filled = {name: _filled(block) for name, block in others.items()}
        heads: list[Any] = [*self.heads_, self.narrow_head_]
        chosen = np.full(len(clips), len(self.heads_) - 1 if self.audio else 0)
        for number, head in reversed(list(enumerate(self.heads_))):
            chosen[
                np.all([filled.get(view, np.ones(len(clips), np.bool_)) for view in head.weights], axis=0)
            ] = number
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

    def _encode_sets(self, y: Any, count: int) -> Flags:
        """(recordings, classes): which labels each recording carries."""
        sets = _as_sets(y)
        require(len(sets) == count and all(sets), f"each of the {count} recordings needs a label")
        flat = [label for each in sets for label in each]
        columns = self._encode(flat, len(flat))
        carried = np.zeros((count, len(self.classes_)), np.bool_)
        carried[np.repeat(np.arange(count), list(map(len, sets))), columns] = True
        self.multi_label_ = bool(carried.sum(axis=1).max() > 1)
        return carried

    def _choices(self, blocks: Blocks) -> list[list[str]]:
        """The views of each head: all; all but the text, or but one column; and the audio's alone.

        A source that settles the task leaves the others no weight, so a recording without it needs its own head.
        """
        origins = {name: name.rpartition(" ")[0] or name for name in blocks if name not in self.scalers_}
        lacking = [set(), *({origin} for origin in dict.fromkeys(origins.values())), set(origins.values())]
        choices = (tuple(name for name in blocks if origins.get(name) not in missing) for missing in lacking)
        return [list(names) for names in dict.fromkeys(choices) if names]

    def _learn_from_shards(
        self, shards: list[tuple[list[Clip], Flags]], plans: list[tuple[dict[str, float], float]]
    ) -> None:
        """Each head's regression becomes the mean of those of all shards (Zhang, Duchi and Wainwright, 2013)."""
        views = dict.fromkeys(name for weights, _ in plans for name in weights)

        def include(ridges: list[Ridge], number: int) -> list[Ridge]:
            clips, carried = shards[number - 1]
            blocks = {**self._audio_blocks(clips, views, self.scalers_), **self._other_blocks(clips)}
            fresh = [fit_ridge(blocks, targets_of(carried), *plan) for plan in plans]
            return [blended(old, new, 1 / (number + 1)) for old, new in zip(ridges, fresh, strict=True)]

        ridges = resume.rounds(
            "Further shards", [head.ridge for head in self.heads_], include, len(shards), shown=True
        )
        self.heads_ = [replace(head, ridge=ridge) for head, ridge in zip(self.heads_, ridges, strict=True)]

    def _learn_neighbours(self, blocks: Blocks, lesson: Lesson, rng: np.random.Generator) -> Doubles | None:
        """Returns the votes for the held-out rows."""
        self.neighbours_ = None
        judged, held_out = lesson.judged, lesson.held_out
        if not (set(VOTING_VIEWS) <= set(blocks) and len(held_out.rows)):
            return None
        exemplars = balanced_sample(lesson.labels[judged], MOST_EXEMPLARS, rng)
        voters = {name: blocks[name][judged] for name in VOTING_VIEWS}
        self.neighbours_ = Neighbours.of(
            {name: each[exemplars] for name, each in voters.items()}, lesson.carried[judged[exemplars]]
        )
        return self.neighbours_.votes(
            self.neighbours_.likeness(voters)[held_out.rows] * ~held_out.left_out(exemplars)
        )

    def _learn_narrow_head(
        self, versions: list[Clip], lesson: Lesson, weights: dict[str, float], penalty: float
    ) -> None:
        """For copies at 8 kHz, unless the training audio is often like that, when the bandwidth may be a clue."""
        narrow = np.array(list(map(is_narrowband, versions[: len(lesson.labels)])))
        if (narrow @ lesson.carried.astype(np.float64) / lesson.carried.sum(axis=0)).max() > MOST_NARROW:
            return
        quick = {name: share for name, share in weights.items() if name not in SYMBOLIC} or weights
        vectors = self.views_.transform(list(map(narrowed, versions)), quick)
        self.narrow_scalers_ = learn_scalers(vectors)
        self.narrow_head_ = lesson.fit(scaled(vectors, self.narrow_scalers_), quick, penalty, None)[0]

    def _learn_views(
        self, everything: list[Clip], clips: list[Clip], unlabelled: list[Clip], rng: np.random.Generator
    ) -> dict[str, Any]:
        """From `everything`. Returns the blocks of `clips`."""
        self.views_: Any = None
        self.scalers_, blocks = {}, {}
        if self.audio:
            self.views_ = self._fit_part(
                SoundViews(
                    self.audio, n_units=self.n_units, n_domains=self.n_domains, features=self.features
                ),
                everything + unlabelled,
            )
            others = [
                unlabelled[i] for i in rng.permutation(len(unlabelled))[: max(0, SCALED_ON - len(clips))]
            ]
            vectors = self.views_.transform(clips + others, self.views_.names_)
            self.scalers_ = learn_scalers(vectors)
            blocks = {name: block[: len(clips)] for name, block in scaled(vectors, self.scalers_).items()}
        self.text_ = self._inner(TextView()).fit(everything) if self.text else None
        self.metadata_ = self._inner(self.metadata).fit(everything) if self.metadata else None
        blocks |= self._other_blocks(clips)
        require(blocks, "there is nothing to learn from")
        return blocks

    def _audio_blocks(self, clips: list[Clip], views: Collection[str], scalers: dict[str, Scaler]) -> Blocks:
        names = [name for name in views if name in self.scalers_]
        return scaled(self.views_.transform(clips, names), scalers) if names else {}

    def _other_blocks(self, clips: list[Clip]) -> dict[str, Any]:
        blocks = {}
        if self.text_:
            blocks["text"] = self.text_.transform(clips)
        if self.metadata_:
            blocks |= {name: bins.astype(np.float32) for name, bins in self.metadata_.aspects(clips).items()}
        return blocks


def _as_sets(y: Any) -> list[list[Any]]:
    return [list(each) if isinstance(each, list | tuple | set | frozenset) else [each] for each in y]


def _filled(block: Any) -> Flags:
    return np.asarray(abs(block).sum(axis=1) > 0)
