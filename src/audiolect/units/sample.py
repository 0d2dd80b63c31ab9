"""The audio that the units learn from, as batches for a map and a reduce."""

from collections.abc import Callable
from typing import Any

from audiolect.core.arrays import Floats, Integers
from audiolect.features import Piece
from audiolect.models.gaussian import (
    BATCH_FRAMES,
)
from audiolect.runtime import parallel

Batch = tuple[list[Floats], Any]
"""Some pieces' frames, and something for each of them."""


class Sample:
    """The pieces that training reads in each round, with their classes."""

    def __init__(self, pieces: list[Piece], classes: Integers, jobs: int | None) -> None:
        self.pieces, self.classes, self.jobs = pieces, classes, jobs
        self._runs = parallel.batches(map(len, pieces), BATCH_FRAMES)
        self._batches = [parallel.Resident(pieces[run]) for run in self._runs]
        self.frames = [sum(map(len, pieces[run])) for run in self._runs]

    def total(self, work: Callable[[Batch], Any], given: Any, description: str = "") -> Any:
        """The sum of `work` over the batches. `given` has an entry for each piece."""
        return parallel.map_reduce(
            lambda item: work(([piece.frames for piece in item[0].value], item[1])),
            [(batch, given[run]) for batch, run in zip(self._batches, self._runs, strict=True)],
            self.jobs,
            description,
            portable=True,
            frames=self.frames,
        )
