"""Every view of a sound: learning them together, and applying those that are wanted."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from audiolect.classify.views.patches import PatchDictionary, PatchShape
from audiolect.classify.views.sound import Sound, audible
from audiolect.classify.views.summaries import Covariance, EncoderSummary, FisherVector, Modulation
from audiolect.core import progress
from audiolect.core.arrays import Floats
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.core.timeline import to_frame
from audiolect.domains import identification_domains
from audiolect.features import Clip, FeatureSettings, Spans, as_list, heard_part
from audiolect.models.estimator import Model
from audiolect.runtime import parallel
from audiolect.runtime.parallel import one_blas_thread
from audiolect.units import AcousticUnits

PATCHES = {
    "patches-40ms": PatchShape(4, 1, 2),
    "patches-160ms": PatchShape(8, 2, 2),
    "patches-480ms": PatchShape(8, 6, 1),
    "patches-1280ms": PatchShape(8, 16, 1),
    "local-patches-60ms": PatchShape(6, 1, 3, height=16, regions=2, atoms=128),
    "local-patches-320ms": PatchShape(8, 4, 2, height=8, regions=3, atoms=128),
}
LEARNERS: dict[str, Callable[[Sequence[Sound], np.random.Generator], Any]] = {
    **{name: partial(PatchDictionary.learn, shape) for name, shape in PATCHES.items()},
    "modulation": lambda sounds, rng: Modulation(),
    "covariance": lambda sounds, rng: Covariance.learn(sounds),
    "fisher-means": partial(FisherVector.learn, 64, False),
    "fisher-variances": partial(FisherVector.learn, 16, True),
}
SYMBOLIC = ("symbols", "domains", "units")
AUDIO_VIEWS = (*LEARNERS, *SYMBOLIC)
STANDARDISED = (*PATCHES, "modulation", "encoder")
"""Views whose numbers have no common scale."""
SAMPLE_FRAMES = to_frame(20 * 60)
EXCERPT_FRAMES = to_frame(6)
PIECE_FRAMES = to_frame(30)
TASK_FRAMES = to_frame(60)
LEAST_COST = to_frame(1)
"""However short a sound is, its views take the time and the memory of this many frames."""
PIECES_AT_ONCE = 256
WORTH_SAVING = to_frame(10)
"""The views of shorter recordings take little longer to make again than to save in a checkpoint."""
PAIR_BINS = 1021
"""Pairs of units are folded into this many counts. A sound has few of them, so few collide."""

Vectors = dict[str, Floats]


@stored("sound-views")
class SoundViews(Model):
    """Learns, without labels, several fixed-length descriptions of a sound.

    `units_` and `domains_` are always learned, so that the model can also give their timelines.
    """

    reads = "audio"

    def __init__(
        self,
        names: Sequence[str] = AUDIO_VIEWS,
        *,
        n_units: int = 64,
        n_domains: int | str = 64,
        features: FeatureSettings | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.names = names
        self.n_units = n_units
        self.n_domains = n_domains
        self.features = features
        self.random_state = random_state
        self.n_jobs = n_jobs

    @one_blas_thread()
    def fit(self, X: Iterable[Clip], y: Any = None) -> Self:
        require(set(self.names) <= set(AUDIO_VIEWS), f"the views are {', '.join(AUDIO_VIEWS)}")
        rng, self.features_ = self._rng(), self.features or FeatureSettings()
        self.names_ = [] if self.features_.kind == "encoder" else list(self.names)
        heard = self._each(partial(_heard, self.features_), as_list(X), portable=True)
        spans = Spans.cut([clip.n_frames for clip in heard], EXCERPT_FRAMES)
        drawn = np.transpose(spans)[spans.draw(SAMPLE_FRAMES, rng)].tolist()
        sounds = self._each(Sound, [heard[owner].part(slice(start, stop)) for owner, start, stop in drawn])

        units = AcousticUnits(self.n_units, n_gaussians=1, n_rounds=2, static_floor=0.5)
        symbolic = {"domains": identification_domains().set_params(n_domains=self.n_domains), "units": units}
        work = {
            name: partial(self._inner(each).fit, [sound.frames for sound in sounds])
            for name, each in symbolic.items()
        }
        streams = dict(zip(LEARNERS, rng.spawn(len(LEARNERS)), strict=True))
        work |= {
            name: partial(LEARNERS[name], sounds, streams[name]) for name in self.names_ if name in LEARNERS
        }
        learned = dict(zip(work, self._each(_quietly, list(work.values()), "Learning views"), strict=True))
        self.domains_, self.units_ = learned.pop("domains"), learned.pop("units")
        self.describers_ = learned
        if self.features_.encoder:
            self.names_.append("encoder")
            self.describers_["encoder"] = EncoderSummary(self.features_)
        return self

    def transform(self, clips: Sequence[Clip], names: Collection[str]) -> Vectors:
        """(recordings, size) for each named view. A long recording is the mean of its pieces."""
        saved = sum(clip.n_frames for clip in clips) >= WORTH_SAVING * len(clips)
        return self._in_tasks(partial(self._means, list(names)), clips, saved=saved)

    def describe(self, stretches: Sequence[Clip], names: Collection[str]) -> Vectors:
        """(stretches, size) for each named view."""
        return self._in_tasks(partial(self._vectors, list(names)), stretches)

    def _in_tasks(
        self, work: Callable[[Sequence[Clip]], Vectors], clips: Sequence[Clip], *, saved: bool = False
    ) -> Vectors:
        lengths = [clip.n_frames for clip in clips]
        runs, vectors = parallel.batches((max(each, LEAST_COST) for each in lengths), TASK_FRAMES), {}
        tasks, frames = [clips[run] for run in runs], [sum(lengths[run]) for run in runs]
        found = parallel.map_in_order(
            work, tasks, self.n_jobs, "Describing", portable=True, saved=saved, frames=frames
        )
        for run, some in zip(runs, found, strict=True):
            for name, rows in some.items():
                if not run.start:
                    vectors[name] = np.empty((len(clips), rows.shape[1]), np.float32)
                vectors[name][run] = rows
        return vectors

    def _means(self, names: Collection[str], clips: Sequence[Clip]) -> Vectors:
        heard = [_heard(self.features_, clip) for clip in clips]
        spans, sums = Spans.cut([clip.n_frames for clip in heard], PIECE_FRAMES), {}
        for first in range(0, len(spans.owners), PIECES_AT_ONCE):
            some = np.transpose(spans)[first : first + PIECES_AT_ONCE].tolist()
            pieces = [heard[owner].part(slice(start, stop)) for owner, start, stop in some]
            for name, rows in self.describe(pieces, names).items():
                if not first:
                    sums[name] = np.zeros((len(clips), rows.shape[1]), np.float32)
                for (owner, _, _), row in zip(some, rows, strict=True):
                    sums[name][owner] += row
        return {
            name: np.divide(rows, np.bincount(spans.owners)[:, None], dtype=np.float32)
            for name, rows in sums.items()
        }

    def _vectors(self, names: Collection[str], stretches: Sequence[Clip]) -> Vectors:
        sounds = list(map(Sound, stretches))
        vectors = {name: self.describers_[name].vectors(sounds) for name in names if name not in SYMBOLIC}
        if "symbols" in names or "domains" in names:
            tokeniser = self.domains_.tokeniser_
            symbols = (tokeniser.best_gaussians(sound.frames) for sound in sounds)
            counts = np.array(
                [np.bincount(each, minlength=len(tokeniser.weights)) for each in symbols], np.float32
            )
            vectors["symbols"] = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
        if "domains" in names:
            vectors["domains"] = np.sqrt(self.domains_.posteriors(counts), dtype=np.float32)
        if "units" in names:
            vectors["units"] = np.array(list(map(self._unit_counts, sounds)), np.float32)
        return {name: vectors[name] for name in names}

    def _unit_counts(self, sound: Sound) -> np.ndarray:
        found, count = self.units_.transcribe(sound.frames), self.units_.hmms_.n_units
        pairs = np.bincount((found.units[:-1] * count + found.units[1:]) % PAIR_BINS, minlength=PAIR_BINS)
        shares = np.bincount(found.units, found.lengths, count) / found.ends[-1]
        return np.asarray(np.sqrt(np.concatenate([shares, pairs / len(found.units) / 2])))


def _heard(settings: FeatureSettings, clip: Clip) -> Clip:
    heard = heard_part(clip, settings)
    return heard.part(audible(heard))


def _quietly(learn: Callable[[], Any]) -> Any:
    with progress.showing(None):
        return learn()
