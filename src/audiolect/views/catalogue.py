"""Every view of a sound: learning them together, and applying those that are wanted."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from audiolect import parallel, progress
from audiolect.arrays import Floats
from audiolect.domains import identification_domains
from audiolect.errors import require
from audiolect.estimator import Model
from audiolect.features import Clip, FeatureSettings, as_list, heard_part
from audiolect.parallel import one_blas_thread
from audiolect.store import stored
from audiolect.timeline import even_ends, to_frame
from audiolect.units import AcousticUnits
from audiolect.views.patches import PatchDictionary, PatchShape
from audiolect.views.sound import Sound, audible
from audiolect.views.summaries import Covariance, EncoderSummary, FisherVector, Modulation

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
        excerpts = [
            piece
            for cut in self._each(partial(self._pieces, longest=EXCERPT_FRAMES), as_list(X))
            for piece in cut
        ]
        order = rng.permutation(len(excerpts))
        enough = np.cumsum([len(excerpts[i].energies) for i in order]).searchsorted(SAMPLE_FRAMES) + 1
        sounds = self._each(Sound, [excerpts[i] for i in order[:enough]])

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

    @one_blas_thread()
    def transform(self, clips: Sequence[Clip], names: Collection[str]) -> Vectors:
        """(recordings, size) for each named view. A long recording is the mean of its pieces."""
        cut = self._each(self._pieces, clips)
        sizes = np.array([len(each) for each in cut])
        vectors = self.describe([piece for each in cut for piece in each], names)
        return {
            name: np.divide(np.add.reduceat(rows, sizes.cumsum() - sizes), sizes[:, None], dtype=np.float32)
            for name, rows in vectors.items()
        }

    @one_blas_thread()
    def describe(self, stretches: Sequence[Clip], names: Collection[str]) -> Vectors:
        """(stretches, size) for each named view."""
        vectors: Vectors = {}
        rows = parallel.map_in_order(
            lambda each: self._describe(Sound(each), names), stretches, self.n_jobs, "Describing"
        )
        for number, row in enumerate(rows):
            for name, vector in row.items():
                if not number:
                    vectors[name] = np.empty((len(stretches), len(vector)), np.float32)
                vectors[name][number] = vector
        if "domains" in names:
            vectors["domains"] = np.sqrt(self.domains_.posteriors(vectors["symbols"]), dtype=np.float32)
        if "symbols" in names:
            vectors["symbols"] = np.sqrt(vectors["symbols"] / vectors["symbols"].sum(axis=1, keepdims=True))
        return {name: vectors[name] for name in names}

    def _describe(self, sound: Sound, names: Collection[str]) -> dict[str, np.ndarray]:
        row = {name: self.describers_[name].vector(sound) for name in names if name not in SYMBOLIC}
        if "symbols" in names or "domains" in names:
            tokeniser = self.domains_.tokeniser_
            row["symbols"] = np.bincount(
                tokeniser.best_gaussians(sound.frames), minlength=len(tokeniser.weights)
            )
        if "units" in names:
            found, count = self.units_.transcribe(sound.frames), self.units_.hmms_.n_units
            pairs = np.bincount((found.units[:-1] * count + found.units[1:]) % PAIR_BINS, minlength=PAIR_BINS)
            shares = np.bincount(found.units, found.lengths, count) / found.ends[-1]
            row["units"] = np.sqrt(np.concatenate([shares, pairs / len(found.units) / 2]))
        return row

    def _pieces(self, clip: Clip, longest: int = to_frame(30)) -> list[Clip]:
        heard = heard_part(clip, self.features_)
        span = audible(heard.energies)
        edges = [span.start, *(span.start + even_ends(span.stop - span.start, longest)).tolist()]
        return [heard.part(slice(start, stop)) for start, stop in pairwise(edges)]


def _quietly(learn: Callable[[], Any]) -> Any:
    with progress.showing(None):
        return learn()
