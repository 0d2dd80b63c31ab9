"""The default classifier: many views of a recording, weighed by inner cross-validation."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from audiolect import progress
from audiolect.arrays import Doubles, Flags, Integers
from audiolect.classify.base import Classifier, Decision
from audiolect.classify.folds import balanced_sample, related_groups
from audiolect.classify.fusion import fit_fusion, fit_label_odds
from audiolect.classify.metadata import Metadata
from audiolect.classify.neighbours import MOST_EXEMPLARS, VOTING_VIEWS, Neighbours
from audiolect.classify.ridge import (
    MOST_SOLVED_DIRECTLY,
    MOST_TUNED_ON,
    Blocks,
    HeldOut,
    fit_ridge,
    kernel_system,
    weigh_blocks,
)
from audiolect.classify.windows import WindowRidge
from audiolect.errors import require
from audiolect.features import Audio, AudioOrFrames, Clip, FeatureSettings, as_clip, as_list
from audiolect.parallel import one_blas_thread
from audiolect.store import stored
from audiolect.views import (
    AUDIO_VIEWS,
    SoundViews,
    TextView,
    learn_scalers,
    recoloured,
    scaled,
)

FIRST_WEIGHTS = {"text": 5.0, "encoder": 5.0, "symbols": 0.5, "domains": 0.5, "units": 0.1}
"""Where the search for a view's weight starts, if not at 1. With one example a class, it also ends there."""
DECISIVE = ("encoder", "fisher-means", "fisher-variances")
"""Views that settle some tasks and are useless for others, so their weights move freely, like those of text
and metadata."""
CAUTION, DECISIVE_CAUTION = 1.0, 0.05
FIRST_SHARPNESS = 8.0
LEAST_VOTE = 0.1
"""Neighbours whose weight is below this share of the regression's are not kept."""
BALANCE = 0.25
"""A class's target grows as this power of its rarity."""
UNKNOWN_SHARE = 0.05
"""The share of held-out recordings of known classes that would be called unknown."""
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
    n_units, n_domains : Of the views of those names, and of the model's timelines.
    features : Adds an encoder's view, or omits speech.

    Attributes
    ----------
    weights_ : Each kept view's share of the kernel.
    neighbours_ : Training recordings that vote for their classes, if that helps.
    trust_ : The weights of the regression and of the vote in the log probabilities.
    multi_label_ : Whether some training recording had several labels. Probabilities are then independent.
    least_familiar_ : A recording whose best `decision_scores` is below this is unlike every class.
    """

    def __init__(
        self,
        audio: Sequence[str] = AUDIO_VIEWS,
        *,
        text: bool = False,
        metadata: Metadata | None = None,
        events: bool = True,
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
        self.n_units = n_units
        self.n_domains = n_domains
        self.features = features
        self.random_state = random_state
        self.n_jobs = n_jobs

    @one_blas_thread()
    def fit(self, X: Iterable[Audio], y: Any, unlabelled: Sequence[Audio] = ()) -> Self:
        """`unlabelled` audio joins in the learning of the views."""
        clips, rng = [as_clip(each) for each in as_list(X)], self._rng()
        carried = self._encode_sets(y, len(clips))
        sizes = carried.sum(axis=0)
        targets, labels = carried * (sizes.mean() / sizes) ** BALANCE, (carried / sizes).argmax(axis=1)
        blocks = self._learn_views(clips, [as_clip(each) for each in unlabelled], rng)
        groups = related_groups(clips, audio=bool(self.audio))

        def sampled(most: int) -> tuple[Integers, dict[str, Any], HeldOut]:
            rows = balanced_sample(labels, most, rng)
            return (
                rows,
                {name: block[rows] for name, block in blocks.items()},
                HeldOut(targets[rows], labels[rows], groups[rows]),
            )

        start = {name: FIRST_WEIGHTS.get(name, 1.0) for name in blocks}
        caution = {
            name: CAUTION if name in self.scalers_ and name not in DECISIVE else DECISIVE_CAUTION
            for name in blocks
        }
        self.weights_, penalty = weigh_blocks(*sampled(MOST_TUNED_ON)[1:], start, caution, self.scalers_)
        progress.say("Views: " + ", ".join(f"{name} {share:.0%}" for name, share in self.weights_.items()))

        voters = {name: blocks[name] for name in VOTING_VIEWS if name in blocks}
        if self.audio and 2 * len(clips) <= MOST_SOLVED_DIRECTLY:
            # Where examples are few, a copy of each through another microphone teaches what may vary.
            copies = self._blocks([recoloured(clip, rng) for clip in clips], self.weights_)
            blocks = {name: _stacked(blocks[name], copies[name]) for name in self.weights_}
            rows, some, held_out = np.arange(len(clips)), blocks, HeldOut(targets, labels, groups, copies=2)
            targets = np.vstack([targets, targets])
        else:
            rows, some, held_out = sampled(MOST_SOLVED_DIRECTLY)
        scores = held_out.scores(kernel_system(some, self.weights_, penalty))
        self.ridge_ = fit_ridge(blocks, targets, self.weights_, penalty)

        self.neighbours_, votes = None, np.zeros_like(scores)
        if len(voters) == len(VOTING_VIEWS) and len(scores):
            exemplars = balanced_sample(labels[rows], MOST_EXEMPLARS, rng)
            self.neighbours_ = Neighbours.of(
                {name: each[rows[exemplars]] for name, each in voters.items()}, carried[rows[exemplars]]
            )
            likeness = self.neighbours_.likeness({name: each[rows] for name, each in voters.items()})
            votes = self.neighbours_.votes(likeness[held_out.rows] * ~held_out.left_out(exemplars))
        self._fit_confidence(rows[held_out.rows], np.dstack([scores, votes]), carried)
        self.windows_ = None
        if self.audio and self.events:
            self.windows_ = WindowRidge.learn(self.views_, self.weights_, clips, carried, labels, rng)
        return self

    def predict(self, X: Iterable[AudioOrFrames]) -> np.ndarray:
        """A label for each recording; or, if `multi_label_`, a list of at least one."""
        check_is_fitted(self)
        if not self.multi_label_:
            return super().predict(X)
        return np.fromiter((decision.labels for decision in self.decide(X)), object)

    def has_input(self, recording: Any) -> bool:
        return bool(
            self.audio
            or (self.text and as_clip(recording).text)
            or (self.metadata and self.metadata.has_input(recording))
        )

    @one_blas_thread()
    def source_scores(self, X: Iterable[AudioOrFrames]) -> dict[str, Doubles]:
        check_is_fitted(self)
        wanted = [*self.weights_, *(self.neighbours_.exemplars if self.neighbours_ else ())]
        blocks = self._blocks([as_clip(each) for each in as_list(X)], dict.fromkeys(wanted))
        sources: dict[str, Doubles] = {}
        if self.neighbours_:
            sources["audio"] = self.trust_[1] * self.neighbours_.votes(self.neighbours_.likeness(blocks))
        for view, scores in self.ridge_.contributions(blocks).items():
            source = "audio" if view in self.scalers_ else view if view == "text" else "metadata"
            sources[source] = sources.get(source, 0.0) + self.trust_[0] * scores
        return sources

    def _logits(self, recordings: Sequence[Any]) -> Doubles:
        return np.asarray(
            sum(self.source_scores(recordings).values())
            + self.trust_[0] * self.ridge_.baseline
            + self.offset_
        )

    def _probabilities(self, logits: Doubles) -> Doubles:
        return np.asarray(expit(logits)) if self.multi_label_ else super()._probabilities(logits)

    def _decision(self, logits: Doubles, odds: Doubles) -> Decision:
        best = super()._decision(logits, odds)._replace(familiar=bool(logits.max() >= self.least_familiar_))
        if not self.multi_label_:
            return best
        chosen = (odds > 0.5) | (odds == odds.max())
        return best._replace(
            labels=self.classes_[chosen].tolist(), confidence=float(np.where(chosen, odds, 1 - odds).prod())
        )

    @one_blas_thread()
    def _window_scores(self, windows: Sequence[Clip]) -> Doubles:
        return (
            self.windows_.scores(self.views_, windows) if self.windows_ else super()._window_scores(windows)
        )

    def _encode_sets(self, y: Any, count: int) -> Flags:
        """(recordings, classes): which labels each recording carries."""
        sets = [list(each) if isinstance(each, list | tuple | set | frozenset) else [each] for each in y]
        require(len(sets) == count and all(sets), f"each of the {count} recordings needs a label")
        flat = [label for each in sets for label in each]
        columns = self._encode(flat, len(flat))
        carried = np.zeros((count, len(self.classes_)), np.bool_)
        carried[np.repeat(np.arange(count), list(map(len, sets))), columns] = True
        self.multi_label_ = bool(carried.sum(axis=1).max() > 1)
        return carried

    def _learn_views(
        self, clips: list[Clip], unlabelled: list[Clip], rng: np.random.Generator
    ) -> dict[str, Any]:
        self.views_: Any = None
        self.scalers_, blocks = {}, {}
        if self.audio:
            self.views_ = self._inner(
                SoundViews(self.audio, n_units=self.n_units, n_domains=self.n_domains, features=self.features)
            ).fit(clips + unlabelled)
            others = [
                unlabelled[i] for i in rng.permutation(len(unlabelled))[: max(0, SCALED_ON - len(clips))]
            ]
            vectors = self.views_.transform(clips + others, self.views_.names_)
            self.scalers_ = learn_scalers(vectors)
            blocks = {name: block[: len(clips)] for name, block in scaled(vectors, self.scalers_).items()}
        self.text_ = self._inner(TextView()).fit(clips) if self.text else None
        self.metadata_ = self._inner(self.metadata).fit(clips) if self.metadata else None
        blocks |= self._other_blocks(clips)
        require(blocks, "there is nothing to learn from")
        return blocks

    def _blocks(self, clips: list[Clip], views: Iterable[str]) -> Blocks:
        names = [name for name in views if name in self.scalers_]
        heard = scaled(self.views_.transform(clips, names), self.scalers_) if names else {}
        return heard | self._other_blocks(clips)

    def _other_blocks(self, clips: list[Clip]) -> dict[str, Any]:
        blocks = {}
        if self.text_:
            blocks["text"] = self.text_.transform(clips)
        if self.metadata_:
            blocks |= {name: bins.astype(np.float32) for name, bins in self.metadata_.aspects(clips).items()}
        return blocks

    def _fit_confidence(self, rows: Integers, scores: Doubles, carried: Flags) -> None:
        """From the held-out (rows, classes, 2) ridge scores and votes. Rows may repeat."""
        self.trust_, self.offset_ = np.array([FIRST_SHARPNESS, 0.0]), -FIRST_SHARPNESS / 2
        if self.multi_label_ and len(rows):
            self.trust_, self.offset_ = fit_label_odds(scores, carried[rows])
        elif len(rows):
            self.trust_ = fit_fusion(scores, carried[rows].argmax(axis=1))
        if abs(self.trust_[1]) < LEAST_VOTE * self.trust_[0] or not self.neighbours_:
            self.neighbours_, self.trust_[1] = None, 0.0
        logits = scores @ self.trust_ + self.offset_
        barely_best = 1.25 * FIRST_SHARPNESS / len(self.classes_) + self.offset_
        self.least_familiar_ = float(
            np.quantile(logits.max(axis=1), UNKNOWN_SHARE) if len(rows) else barely_best
        )
        rows, first = np.unique(rows, return_index=True)
        self.held_out = rows, logits[first]


def _stacked(first: Any, second: Any) -> Any:
    return (
        sparse.vstack([first, second], format="csr") if sparse.issparse(first) else np.vstack([first, second])
    )
