"""Training reads recordings as pieces, and a large corpus as a sample of them."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from audiolect.core.arrays import Floats, Integers
from audiolect.core.errors import require
from audiolect.features.frames import open_frames
from audiolect.features.rows import Rows
from audiolect.features.settings import FeatureSettings
from audiolect.runtime import parallel
from audiolect.runtime.memory import Lazy

PIECE_FRAMES = 3000
_THINNING = 16
"""A sample of single frames comes from pieces that hold this many times more."""


class Spans(NamedTuple):
    """For each piece: the number of its recording, its first frame, and the frame after its last."""

    owners: Integers
    starts: Integers
    stops: Integers

    @classmethod
    def cut(cls, lengths: Sequence[int] | Integers, longest: int) -> "Spans":
        """Each recording in equal pieces of at most `longest` frames."""
        counts = -(-np.asarray(lengths) // longest)
        owners = np.repeat(np.arange(len(counts)), counts)
        ranks = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        frames, parts = np.asarray(lengths)[owners], counts[owners]
        return cls(owners, ranks * frames // parts, (ranks + 1) * frames // parts)

    @property
    def lengths(self) -> Integers:
        return self.stops - self.starts

    def draw(self, frames: int, rng: np.random.Generator, classes: Integers | None = None) -> Integers:
        """The places of random pieces, up to the one that completes `frames`, in the order of their drawing.

        With the recordings' `classes`, each has a piece, and the class with least audio so far gets the next.
        """
        order, least = rng.permutation(len(self.owners)), 0
        if classes is not None:
            order = order[np.argsort(classes[self.owners[order]], kind="stable")]
            labels, before = classes[self.owners[order]], self.lengths[order].cumsum() - self.lengths[order]
            had = before - before[np.searchsorted(labels, labels)]
            order, least = order[np.argsort(had, kind="stable")], int(np.sum(had == 0))
        return order[: max(least, self.lengths[order].cumsum().searchsorted(frames) + 1)]

    def sample(self, frames: int, rng: np.random.Generator, classes: Integers | None = None) -> "Spans":
        """About `frames` of the pieces in their own order. If there are no more, these, and nothing is drawn."""
        if self.lengths.sum() <= frames:
            return self
        return self.at(np.sort(self.draw(frames, rng, classes)))

    def at(self, places: Integers) -> "Spans":
        return Spans(*(each[places] for each in self))

    def pieces(self, sources: Sequence[Rows]) -> list["Piece"]:
        return [Piece(sources[owner], start, stop) for owner, start, stop in np.transpose(self).tolist()]


class Piece:
    """Some frames of a recording. It travels as a reference to them, unless they are the user's own array."""

    def __init__(self, source: Rows, start: int, stop: int) -> None:
        if isinstance(source, np.ndarray):
            source, start, stop = source[start:stop], 0, stop - start
        self._length = stop - start
        self.read = partial(_rows_of, source, slice(start, stop))
        self._kept: Lazy[Floats] = Lazy(self.read)

    def __len__(self) -> int:
        return self._length

    @property
    def frames(self) -> Floats:
        """Like `read`, but kept in memory while there is room."""
        return self._kept.get()


def _rows_of(source: Rows, span: slice) -> Floats:
    return source[span]


def open_all_frames(recordings: Sequence[Any], settings: FeatureSettings, jobs: int | None) -> list[Rows]:
    """`open_frames` for an `as_list`, whose files are decoded now if the cache lacks them."""

    work = partial(_opened, settings)
    sources = list(parallel.map_in_order(work, recordings, jobs, portable=True))
    kinds = {each.shape[1] if isinstance(each, np.ndarray) else 0: each for each in sources}
    require(
        len(kinds) == 1 or len({each[:1].shape[1] for each in kinds.values()}) == 1,
        "the recordings' features differ in dimension",
    )
    return sources


def _opened(settings: FeatureSettings, audio: Any) -> Rows:
    frames = open_frames(audio, settings)
    len(frames)
    return frames


def sample_frames(sources: Sequence[Rows], count: int, rng: np.random.Generator, jobs: int | None) -> Floats:
    """About `count` frames, evenly spread."""
    spans = Spans.cut(list(map(len, sources)), PIECE_FRAMES).sample(_THINNING * count, rng)
    step = max(1, round(spans.lengths.sum() / count))

    def sample(item: tuple[Piece, int]) -> Floats:
        return np.array(item[0].read()[item[1] :: step])

    items = list(zip(spans.pieces(sources), ((spans.owners - spans.starts) % step).tolist(), strict=True))
    return np.concatenate(list(parallel.map_in_order(sample, items, jobs, portable=True)))


def pieces_of(frames: np.ndarray, longest: int = PIECE_FRAMES) -> list[Any]:
    """An array in nearly equal pieces."""
    return np.array_split(frames, -(-len(frames) // longest))
