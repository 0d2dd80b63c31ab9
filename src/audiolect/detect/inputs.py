"""What the network sees: band energies against their own recent past and future, so that the volume is gone."""

from dataclasses import dataclass

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.detect.kernels import moving_mean
from audiolect.features import BANDS

STEPS = {8: 44, 4: 26, 2: 16, 1: 0}
"""Each step, and how long events must last for it, in frames. Longer steps let the network see more."""


@stored("detector-inputs")
@dataclass(frozen=True)
class Inputs:
    """Frames are averaged into spectra, and a step's spectra and two neighbouring bands become channels.

    step, hop : The frames in a step of the network, and in a spectrum.
    reach : The steps on either side that the local level and the background are measured over.
    floor : The least power, as a share of the local level.
    exponent : Of the mean that gives the background. A low one resists loud events, and one above 0 resists silence.
    """

    step: int
    hop: int
    reach: int = 48
    floor: float = 1e-4
    exponent: float = 0.25

    def __post_init__(self) -> None:
        require(0 < self.hop <= self.step and not self.step % self.hop, "a step must be whole spectra")
        require(self.reach >= 0, "the reach cannot be negative")

    @classmethod
    def for_events(cls, frames: float) -> "Inputs":
        """With steps short enough to follow events that last this long."""
        step = next(step for step, least in STEPS.items() if frames >= least)
        return cls(step, 1 if step <= 4 else 2)

    @property
    def spectra_a_step(self) -> int:
        return self.step // self.hop

    @property
    def channels(self) -> int:
        return 4 * self.spectra_a_step

    def spectra(self, energies: Floats) -> Floats:
        """(spectra, BANDS) powers from log mel energies, filled up to whole steps."""
        powers = np.exp(energies[:, :BANDS])
        if spare := -len(powers) % self.step:
            powers = np.pad(powers, ((0, spare), (0, 0)), "edge")
        return np.asarray(np.einsum("shb->sb", powers.reshape(-1, self.hop, BANDS)) / self.hop)

    def of(self, spectra: Floats) -> Floats:
        """(steps, BANDS / 2, channels): each log power against its band's background, and against the level."""
        reach, least = self.reach * self.spectra_a_step, 1e-3
        level = smoothed(spectra @ np.full((BANDS, 1), 1 / BANDS, np.float32), reach)
        logs = np.log(spectra + (level * self.floor + least))
        background = np.log(smoothed(np.exp(logs * self.exponent), reach)) / self.exponent
        both = np.empty(
            (len(spectra) // self.spectra_a_step, BANDS // 2, 2, self.spectra_a_step, 2), np.float32
        )
        for kind, values in enumerate(
            [0.5 * (logs - background), 0.35 * (logs - (np.log(level + least) - 2))]
        ):
            both[:, :, kind] = values.reshape(len(both), -1, BANDS // 2, 2).swapaxes(1, 2)
        return both.reshape(len(both), BANDS // 2, -1)


def smoothed(values: Floats, reach: int) -> Floats:
    """The mean of the rows that there are within `reach` of each row. The values are nowhere negative."""
    rows = np.arange(len(values), dtype=np.float32)
    counts = np.minimum(rows, reach) + np.minimum(rows[::-1], reach) + 1
    return np.asarray(np.maximum(moving_mean(values, reach) * ((2 * reach + 1) / counts)[:, None], 0))
