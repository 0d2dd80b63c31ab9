"""Every view of a sound: learning them together, and applying those that are wanted."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any, Self, cast

import numpy as np

from audiolect.classify.silence import EDGE_FRAMES, audible
from audiolect.classify.views import contours, fisher, patches, summaries, symbolic
from audiolect.classify.views.sound import CONSTANTS, Sounds
from audiolect.classify.views.view import Vectors, View, in_tasks
from audiolect.core import progress
from audiolect.core.arrays import Integers
from audiolect.core.errors import require
from audiolect.core.migrations import Migration
from audiolect.core.store import stored
from audiolect.core.timeline import to_frame
from audiolect.domains import identification_domains
from audiolect.features import Clip, FeatureSettings, Spans, as_list, heard_part
from audiolect.models.estimator import Model
from audiolect.runtime.parallel import one_blas_thread
from audiolect.units import AcousticUnits

KINDS = patches.VIEWS | summaries.VIEWS | fisher.VIEWS | contours.VIEWS | symbolic.VIEWS
AUDIO_VIEWS = tuple(name for name, kind in KINDS.items() if kind.by_default)
SAMPLE_FRAMES = to_frame(20 * 60)
EXCERPT_FRAMES = to_frame(6)
PIECE_FRAMES = to_frame(0.7), to_frame(30)
"""The limits of the longest piece that is described as one."""
LOUDNESS_POWER = 0.15
"""A piece counts in its recording's mean as this power of its level, so that pauses count for little."""
PIECES_AT_ONCE = 256


@stored(
    "sound-views",
    Migration(2, added={"piece_frames_": 3000, "loudness_power_": 0.0, "edge_frames_": 0}),
    constants=CONSTANTS,
)
class SoundViews(Model):
    """Learns, without labels, several fixed-length descriptions of a sound.

    `units_` and `domains_` are always learned, so that the model can also give their timelines.
    """

    reads = "audio"

    def __init__(
        self,
        names: Sequence[str] = AUDIO_VIEWS,
        *,
        n_units: int | str = 64,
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
        """`y` numbers the classes of the first recordings. It only sets the length of the pieces."""
        require(set(self.names) <= set(KINDS) - {"encoder"}, f"the views are {', '.join(KINDS)}")
        rng, self.features_ = self._rng(), (self.features or FeatureSettings()).pinned()
        self.names_ = [] if self.features_.kind == "encoder" else list(self.names)
        self.names_ += ["encoder"] * bool(self.features_.encoder)
        heard = self._each(partial(_heard, self.features_, EDGE_FRAMES), as_list(X), portable=True)
        lengths = [clip.n_frames for clip in heard]
        self.piece_frames_ = _piece_frames(lengths, y)
        self.loudness_power_, self.edge_frames_ = LOUDNESS_POWER, EDGE_FRAMES
        spans = Spans.cut(lengths, EXCERPT_FRAMES)
        drawn = np.transpose(spans)[spans.draw(SAMPLE_FRAMES, rng)].tolist()
        sounds = Sounds([heard[owner].part(slice(start, stop)) for owner, start, stop in drawn])

        seed = rng.integers(1 << 32)
        cepstra = FeatureSettings(front_end=self.features_.front_end)
        parts: dict[str, Model] = {
            "domains": identification_domains().set_params(n_domains=self.n_domains, features=cepstra),
            "units": AcousticUnits(
                self.n_units, n_gaussians=1, n_rounds=2, static_floor=0.5, features=cepstra
            ),
        }
        work = {name: partial(self._inner(each).fit, sounds.frames) for name, each in parts.items()}
        for name in self.names_:
            if learn := KINDS[name].learn:
                # Seeded by its name, a view does not depend on which others there are.
                work[name] = partial(learn, sounds, np.random.default_rng([seed, *name.encode()]))
        learned = dict(zip(work, self._each(_quietly, list(work.values()), "Learning views"), strict=True))
        self.domains_, self.units_ = learned.pop("domains"), learned.pop("units")
        self.describers_ = learned
        return self

    def transform(self, clips: Sequence[Clip], names: Collection[str]) -> Vectors:
        """(recordings, size) for each named view. A recording is the mean of its pieces."""
        return in_tasks(partial(self._means, list(names)), clips, self.n_jobs, saved=True)

    def describe(self, stretches: Sequence[Clip], names: Collection[str]) -> Vectors:
        """(stretches, size) for each named view."""
        return in_tasks(partial(self._vectors, list(names)), stretches, self.n_jobs)

    def _means(self, names: Collection[str], clips: Sequence[Clip]) -> Vectors:
        heard = [_heard(self.features_, self.edge_frames_, clip) for clip in clips]
        spans, sums = Spans.cut([clip.n_frames for clip in heard], self.piece_frames_), {}
        totals = np.zeros((len(clips), 1), np.float32)
        for first in range(0, len(spans.owners), PIECES_AT_ONCE):
            some = np.transpose(spans)[first : first + PIECES_AT_ONCE].tolist()
            pieces = [heard[owner].part(slice(start, stop)) for owner, start, stop in some]
            owners = spans.owners[first : first + PIECES_AT_ONCE]
            shares = np.exp(
                [
                    self.loudness_power_ * (piece.level - heard[owner].level)
                    for piece, owner in zip(pieces, owners, strict=True)
                ],
                dtype=np.float32,
            )
            np.add.at(totals[:, 0], owners, shares)
            for name, rows in self.describe(pieces, names).items():
                if not first:
                    sums[name] = np.zeros((len(clips), rows.shape[1]), np.float32)
                for owner, row in zip(owners.tolist(), rows * shares[:, None], strict=True):
                    sums[name][owner] += row
        return {name: rows / totals for name, rows in sums.items()}

    def _vectors(self, names: Collection[str], stretches: Sequence[Clip]) -> Vectors:
        sounds = Sounds(stretches)
        return {name: self._view(name).vectors(sounds) for name in names}

    def _view(self, name: str) -> View:
        borrow = KINDS[name].borrow
        return borrow(self) if borrow else cast(View, self.describers_[name])


def _piece_frames(lengths: Sequence[int], labels: Integers | None) -> int:
    """Pieces are about as long as the shortest class's recordings, so that length tells no class from another.

    Nearly every view depends on length: a maximum grows with it, and a histogram fills.
    """
    labels = np.zeros(len(lengths), np.int64) if labels is None else labels
    labelled = np.array(lengths[: len(labels)])
    shortest = min(np.median(labelled[labels == label]) for label in np.unique(labels))
    return int(np.clip(2**0.5 * shortest, *PIECE_FRAMES))


def _heard(settings: FeatureSettings, edge: int, clip: Clip) -> Clip:
    return audible(heard_part(clip, settings), edge)


def _quietly(learn: Callable[[], Any]) -> Any:
    with progress.showing(None):
        return learn()
