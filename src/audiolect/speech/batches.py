"""A corpus in batches of whole speakers. A batch needs no other, so it can be read, dropped and sent alone."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from audiolect.core import progress
from audiolect.core.arrays import Floats, Integers
from audiolect.core.timeline import to_frame
from audiolect.features import Clip, FeatureSettings
from audiolect.runtime import parallel
from audiolect.speech.utterances import normalised_frames, places_by

LEAST_FRAMES = 1 << 15
SPEAKER_FRAMES = to_frame(1800)
"""Who says more than this counts as several speakers. It is ample for a mean and a transform."""


@dataclass(frozen=True, eq=False)
class Batch:
    """The `clips` are at `places` in the corpus, and `speakers` are runs of them."""

    places: list[int]
    clips: list[Clip]
    lengths: Integers
    speakers: list[slice]

    @classmethod
    def of_speaker(cls, clips: list[Clip]) -> "Batch":
        lengths = np.array([clip.n_frames for clip in clips])
        return cls(list(range(len(clips))), clips, lengths, [slice(0, len(clips))])

    def cepstra(self, settings: FeatureSettings) -> list[Floats]:
        """Each clip's frames, less its speaker's mean."""
        return [frames for run in self.speakers for frames in normalised_frames(self.clips[run], settings)]


def in_batches(clips: Sequence[Clip], speakers: Sequence[Hashable]) -> list[Batch]:
    lengths = np.array([clip.n_frames for clip in clips])
    groups = [
        places[run] for places in places_by(speakers) for run in _even_runs(lengths[places], SPEAKER_FRAMES)
    ]
    batches = []
    for run in parallel.batches((lengths[places].sum() for places in groups), LEAST_FRAMES):
        places = [place for group in groups[run] for place in group]
        runs = runs_of([len(group) for group in groups[run]])
        batches.append(Batch(places, [clips[place] for place in places], lengths[places], runs))
    return batches


def map_batches(
    work: Callable[..., Sequence[Any]],
    batches: Sequence[Batch],
    jobs: int | None,
    description: str,
    *columns: Any,
) -> list[Any]:
    """`work(batch, *entries of the columns)` gives a result for each clip. They return in the corpus's order."""
    items, frames = list(zip(batches, *columns, strict=True)), [int(batch.lengths.sum()) for batch in batches]
    found = parallel.map_in_order(
        partial(_quietly, work),
        items,
        jobs,
        description,
        portable=True,
        saved=bool(description),
        frames=frames,
    )
    placed = {
        place: result
        for results, batch in zip(found, batches, strict=True)
        for place, result in zip(batch.places, results, strict=True)
    }
    return [placed[place] for place in range(len(placed))]


def runs_of(lengths: Sequence[int] | Integers) -> list[slice]:
    """Where things of these lengths lie when they are put end to end."""
    return [slice(start, stop) for start, stop in pairwise([0, *np.cumsum(lengths).tolist()])]


def _quietly(work: Callable[..., Sequence[Any]], item: tuple[Any, ...]) -> Sequence[Any]:
    with progress.showing(None):
        return work(*item)


def _even_runs(lengths: Integers, most: int) -> list[slice]:
    total = int(lengths.sum())
    return parallel.batches(lengths, -(-total // -(-total // most)))
