"""What the network sees: band energies against their own recent past and future, so that the volume is gone."""

from dataclasses import dataclass

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.detect.kernels import moving_mean
from audiolect.features import BANDS
from audiolect.kernels.simd import kernel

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
        background = np.log(smoothed(np.exp(logs * self.exponent), reach))
        both = np.empty((len(spectra) // self.spectra_a_step, BANDS // 2, self.channels), np.float32)
        _as_channels(logs, background, self.exponent, np.log(level + least) - 2, both)
        return both


def smoothed(values: Floats, reach: int) -> Floats:
    return moving_mean(values, reach, padded=False)


@kernel
def _as_channels(logs: Floats, background: Floats, exponent: float, level: Floats, out: Floats) -> None:
    half, scale = out.shape[2] // 2, np.float32(1 / exponent)
    for row in range(len(out) * half // 2):
        step, first = out[row // (half // 2)], 2 * (row % (half // 2))
        own, behind = logs[row], background[row]
        for band in range(BANDS):
            pitch, channel = np.uint64(band >> 1), np.uint64(first + (band & 1))
            step[pitch, channel] = np.float32(0.5) * (own[band] - scale * behind[band])
            step[pitch, channel + np.uint64(half)] = np.float32(0.35) * (own[band] - level[row, 0])
