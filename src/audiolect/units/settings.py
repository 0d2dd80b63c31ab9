"""The units' parameters, their limits, and how much audio they need."""

from dataclasses import dataclass

import numpy as np

from audiolect.core.errors import require
from audiolect.core.timeline import to_frame
from audiolect.models.trellis import STATES

MAX_UNITS = 1024
MAX_TRIGRAM_UNITS = 256
ENOUGH_FRAMES_PER_GAUSSIAN = 1000
SAMPLE_FRAMES = to_frame(2 * 3600), to_frame(12 * 3600)
"""The least and the most audio that the HMMs learn from, where the corpus has more."""


def check_unit_count(count: int | str, order: int | None) -> None:
    most = MAX_TRIGRAM_UNITS if order == 3 else MAX_UNITS
    require(
        count == "auto" if isinstance(count, str) else 2 <= count <= most,
        f"the number of units must be from 2 to {most}, or auto, not {count}",
    )


@dataclass(frozen=True)
class UnitSettings:
    """The parameters of `AcousticUnits`, checked."""

    n_units: int
    order: int
    n_gaussians: int
    n_rounds: int
    language_weight: float
    static_floor: float
    beam: float

    def __post_init__(self) -> None:
        require(self.order in (1, 2, 3), f"the n-gram order must be 1, 2 or 3, not {self.order}")
        check_unit_count(self.n_units, self.order)
        require(
            min(self.n_gaussians, self.n_rounds, self.language_weight, self.beam) > 0,
            "the Gaussians, the rounds, the language weight and the beam must be positive",
        )

    @property
    def sample_frames(self) -> int:
        return int(
            np.clip(ENOUGH_FRAMES_PER_GAUSSIAN * self.n_units * STATES * self.n_gaussians, *SAMPLE_FRAMES)
        )
