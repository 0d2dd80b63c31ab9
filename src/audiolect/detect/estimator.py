"""The event detector."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Self

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.core.timeline import Detections, Timeline
from audiolect.detect.calibration import choose_rules
from audiolect.detect.decoding import Runs, rivals_of
from audiolect.detect.examples import (
    Annotation,
    TrainingExcerpt,
    excerpt_folds,
    read_annotations,
    sample_excerpts,
    sustained_classes,
    typical_frames,
)
from audiolect.detect.inputs import Inputs
from audiolect.detect.mixing import Classes
from audiolect.detect.network import WIDEST_VECTOR
from audiolect.features import DEFAULT_FRONT_END, Audio, Clip, FrontEnd, as_clip, as_list
from audiolect.features.clips import digest_of
from audiolect.models.estimator import Model
from audiolect.models.protocol import check_is_fitted
from audiolect.runtime import parallel

BLOCK_STEPS = 1024
LEAST_FOLDS = 4
MOST_CLASSES = 1000


@stored("event-detector")
class EventDetector(Model):
    """Finds scored events, which may overlap, with a few small convolutional networks.

    Each network learns from mixtures of the training audio but for one fold. The folds then choose each class's
    smoothing and threshold, and calibrate its scores.

    Parameters
    ----------
    n_networks : int, default=4
        Their probabilities are averaged. Time grows in proportion.
    effort : float, default=1.0
        Multiplies each network's updates: 150 to `max_updates`, by the root of the time in events.
    max_updates : int, default=1000
        The most, before `effort` multiplies them.
    mixing : float, default=1.0
        Multiplies the chance that a training scene has other audio added. Hours of varied recordings need less.
    width : int, default=32
        The channels of the first layers, a multiple of 32.
    front_end : FrontEnd, optional
        The band to listen to, such as that of `choose_front_end`. By default, 20 to 8,000 Hz.
    random_state : int, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted labels.
    inputs_ : Inputs
        Its `step` is the time resolution in hundredths of a second, which follows the briefest class.
    rules_ : list of Rule
        Each class's `smoothing`, calibration and `threshold`.

    Examples
    --------
    >>> corpus = audiolect.read_corpus("sounds")
    >>> detector = audiolect.EventDetector(n_networks=1, effort=0.5).fit(corpus, corpus.labels())
    >>> "siren" in {event.label for event in detector.detect("night.wav").segments("night.wav")}
    True
    """

    reads, tier = "audio", "events"
    label_column_: str

    def __init__(
        self,
        n_networks: int = 4,
        *,
        effort: float = 1.0,
        max_updates: int = 1000,
        mixing: float = 1.0,
        width: int = WIDEST_VECTOR,
        front_end: FrontEnd | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_networks = n_networks
        self.effort = effort
        self.max_updates = max_updates
        self.mixing = mixing
        self.width = width
        self.front_end = front_end
        self.random_state = random_state
        self.n_jobs = n_jobs

    @parallel.one_blas_thread()
    def fit(self, X: Iterable[Audio], y: Iterable[Annotation]) -> Self:
        """Learn from recordings and what is in each.

        Parameters
        ----------
        X : iterable of paths, Recording or Clip
            The recordings.
        y : iterable
            For each recording: a list of (start, end, label), in seconds from the start of its file, where the
            other time is background; or a label or list of labels, for a clip; or an empty list, for background.
        """
        from audiolect.detect.members import MemberTraining  # Detecting has no use for SciPy's FFT.

        require(self.n_networks >= 1 and self.effort > 0, "n_networks and effort must be positive")
        require(
            self.width > 0 and not self.width % WIDEST_VECTOR, f"the width is a multiple of {WIDEST_VECTOR}"
        )
        self.front_end_, rng = self.front_end or DEFAULT_FRONT_END, self._rng()
        clips = self._each(Clip.load, [as_clip(each) for each in as_list(X, self.front_end_)], portable=True)
        self.digests_ = np.unique(self._each(digest_of, clips, portable=True))
        self.classes_, examples = read_annotations(clips, list(y))
        require(len(self.classes_) <= MOST_CLASSES, f"a detector has at most {MOST_CLASSES:,} classes")
        lengths = typical_frames(examples, len(self.classes_))
        self.inputs_ = Inputs.for_events(np.exp(lengths[:, 0].min()))
        lengths[:, 0] -= np.log(self.inputs_.step)
        excerpts = sample_excerpts(examples, self.inputs_, len(self.classes_), rng, self.n_jobs)
        folds = excerpt_folds(excerpts, max(self.n_networks, LEAST_FOLDS), rng)
        # Otherwise a class of brief events would count for as little as the time that it takes.
        class_weights = np.minimum(np.exp(0.7 * (lengths[:, 0].max() - lengths[:, 0])), 6).astype(np.float32)
        classes = Classes(class_weights, sustained_classes(examples, len(lengths)))
        work = MemberTraining(
            excerpts, folds, self.inputs_, classes, self.mixing, self.width, self._updates(excerpts)
        )
        seeds = rng.integers(1 << 32, size=self.n_networks).tolist()
        trained = self._each(work, list(enumerate(seeds)), "Training networks", portable=True, saved=True)
        self.networks_ = [network for network, _ in trained]
        self.rules_ = choose_rules(
            [each for _, held_out in trained for each in held_out], lengths, classes.sustained
        )
        return self

    @parallel.one_blas_thread()
    def detect(self, audio: Audio, threshold: float | None = None) -> Detections:
        """The events of a recording of any length, whose score reaches `threshold` or else their class's own."""
        check_is_fitted(self)
        clip, step = as_clip(audio, self.front_end_), self.inputs_.step
        blocks = self._each(partial(self._runs_from, clip), range(0, -(-clip.n_frames // step), BLOCK_STEPS))
        rows = [(np.empty((0, 2), np.int64), np.empty(0, np.int64), np.empty(0))]
        for number, (rule, own) in enumerate(zip(self.rules_, zip(*blocks, strict=True), strict=True)):
            if len((runs := Runs.joined(own)).starts):
                scores = rule.scores(runs).round(3)
                kept = scores >= (rule.threshold if threshold is None else threshold)
                rows.append((runs.spans[kept] * step, np.full(kept.sum(), number), scores[kept]))
        spans, classes, scores = map(np.concatenate, zip(*rows, strict=True))
        order = np.argsort(spans[:, 0], kind="stable")
        starts, stops = np.minimum(spans[order], clip.n_frames).T
        return Detections(starts, stops, classes[order], scores[order], list(map(str, self.classes_)))

    def has_heard(self, audio: Audio) -> bool:
        """Whether it was trained on this very audio, under any name."""
        return bool(digest_of(as_clip(audio, self.front_end_)) in self.digests_)

    def timeline(self, audio: Audio) -> Timeline:
        """The class with the best score at each time, or '' where there is none."""
        clip = as_clip(audio, self.front_end_)
        return self.detect(clip).timeline(clip.n_frames)

    @parallel.one_blas_thread()
    def probabilities(self, audio: Audio) -> Floats:
        """(steps, classes): how likely each class is to be heard, for every `inputs_.step` hundredths of a second."""
        check_is_fitted(self)
        clip = as_clip(audio, self.front_end_)
        starts = range(0, -(-clip.n_frames // self.inputs_.step), BLOCK_STEPS)
        return np.concatenate([block[kept] for block, kept in self._each(partial(self._block, clip), starts)])

    def _updates(self, excerpts: Sequence[TrainingExcerpt]) -> int:
        """Isolated clips count more, since all that they may be heard against must be learned from mixtures."""
        spectra = sum(
            np.diff(each.events[:, :2]).sum() * (2.25 if each.is_isolated else 1) for each in excerpts
        )
        usual = np.clip(3 * np.sqrt(spectra / self.inputs_.spectra_a_step), 150, self.max_updates)
        return max(1, round(self.effort * usual))

    def _block(self, clip: Clip, start: int) -> tuple[Floats, slice]:
        """The probabilities of a block with enough around it to make them, and the block's place in those."""
        inputs, margin = self.inputs_, self.networks_[0].reach + max(rule.smoothing for rule in self.rules_)
        first, stop = max(0, start - margin), start + BLOCK_STEPS + margin
        # The background is a mean of values that are floored by the level, which is a mean too.
        earliest, latest = max(0, first - 2 * inputs.reach), stop + 2 * inputs.reach
        seen = inputs.of(inputs.spectra(clip.rows[earliest * inputs.step : latest * inputs.step]))
        seen = seen[first - earliest : stop - earliest]
        block = np.mean([network.probabilities(seen) for network in self.networks_], axis=0)
        return block, slice(start - first, start - first + BLOCK_STEPS)

    def _runs_from(self, clip: Clip, start: int) -> list[Runs]:
        block, kept = self._block(clip, start)
        return [
            rule.runs(own, rival, kept, start)
            for rule, own, rival in zip(self.rules_, block.T, rivals_of(block).T, strict=True)
        ]
