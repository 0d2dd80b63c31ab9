"""A clip as it might also have been: through another microphone, or a telephone line."""

import numpy as np

from audiolect.core.arrays import Flags, Floats
from audiolect.features import BANDS, NATS_PER_DB, Clip, by_blocks

NARROW_BANDS = 28
"""The default front end's bands that end below 3.6 kHz, which survive sampling at 8 kHz."""
FIRST_EMPTY_BAND = 33
"""It starts above 4.4 kHz."""
CLIFF_DB = 25
_CLIFF = np.zeros(BANDS + 1, np.float32)
_CLIFF[NARROW_BANDS - 3 : NARROW_BANDS], _CLIFF[FIRST_EMPTY_BAND:BANDS] = (
    1 / 3,
    -1 / (BANDS - FIRST_EMPTY_BAND),
)


def recoloured(clip: Clip, rng: np.random.Generator) -> Clip:
    """With a smooth random gain over the bands."""
    gains = np.interp(np.arange(BANDS), np.linspace(0, BANDS - 1, 4), rng.normal(0, 6 * NATS_PER_DB, 4))
    return clip.altered(lambda energies: _with_loudness(energies[:, :BANDS] + gains.astype(np.float32)))


def narrowed(clip: Clip) -> Clip:
    empty = np.float32(clip.level - 150 * NATS_PER_DB)
    kept = np.arange(BANDS) < NARROW_BANDS
    return clip.altered(lambda energies: _with_loudness(np.where(kept, energies[:, :BANDS], empty)))


def is_narrowband(clip: Clip) -> bool:
    """Whether the spectrum falls off a cliff near 4 kHz, in most of the loud frames."""
    least = clip.level - 20 * NATS_PER_DB

    def falls(energies: Floats) -> Flags:
        return np.asarray((energies @ _CLIFF)[energies[:, BANDS] > least] > CLIFF_DB * NATS_PER_DB)

    steep = by_blocks(clip.rows, falls)
    return bool(2 * np.count_nonzero(steep) > len(steep))


def _with_loudness(bands: Floats) -> Floats:
    return np.column_stack([bands, np.log(np.exp(bands).sum(axis=1))])
