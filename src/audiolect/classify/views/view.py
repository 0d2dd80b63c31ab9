"""What a view is, and the traits that each kind of view declares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from audiolect.classify.views.sound import Sounds
from audiolect.core.arrays import Floats
from audiolect.core.timeline import to_frame
from audiolect.features.clips import length_of
from audiolect.runtime import parallel


class View(Protocol):
    """A fixed-length description of a sound."""

    def vectors(self, sounds: Sounds) -> Floats:
        """A row for each sound."""


@dataclass(frozen=True)
class ViewKind:
    """How a view is made and how a classifier treats it. Each module lists its kinds in `VIEWS`, by name."""

    learn: Callable[[Sounds, np.random.Generator], View] | None = None
    """Makes the view from a sample of the corpus, without labels."""
    borrow: Callable[[Any], View] | None = None
    """Makes it from a part that a fitted `SoundViews` has in any case."""
    weight: float = 1.0
    """Where the search for its weight starts. With one example a class, the search also ends there."""
    caution: float = 4.0
    """The nats of held-out fit that moving the weight by a factor of e must gain. It is small for a view that
    settles some tasks and is useless for others."""
    standardised: bool = False
    """Whether its numbers have no common scale."""
    rooted: bool = False
    """Whether signed square roots are taken, so that no few numbers rule."""
    vote: float = 0.0
    """Its share in the likeness by which training recordings vote."""
    by_default: bool = True


Vectors = dict[str, Floats]
"""A (recordings, size) array for each view's name."""
TASK_FRAMES = to_frame(60)
LEAST_COST = to_frame(1)
"""However short a sound is, its views take the time and the memory of this many frames."""
WORTH_SAVING = to_frame(10)
"""The views of shorter recordings take little longer to make again than to save in a checkpoint."""


def in_tasks(
    work: Callable[[Sequence[Any]], Vectors], items: Sequence[Any], jobs: int | None, *, saved: bool = False
) -> Vectors:
    """`work` on a few clips or arrays at a time, with its rows joined. Long ones may be `saved` in checkpoints."""
    lengths, vectors, start = list(map(length_of, items)), {}, 0
    saved = saved and sum(lengths) >= WORTH_SAVING * len(items)
    for some in parallel.map_in_batches(
        work, items, lengths, TASK_FRAMES, jobs, "Describing", least_frames=LEAST_COST, saved=saved
    ):
        for name, rows in some.items():
            if len(rows) == len(items):
                vectors[name] = rows.astype(np.float32, copy=False)
                continue
            if not start:
                vectors[name] = np.empty((len(items), rows.shape[1]), np.float32)
            vectors[name][start : start + len(rows)] = rows
        start += len(rows)
    return vectors
