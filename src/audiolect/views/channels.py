"""A clip as another microphone, or a telephone line, would have given it."""

import numpy as np

from audiolect.arrays import Floats
from audiolect.features import BANDS, NATS_PER_DB, Clip, level

NARROW_BANDS = 28
"""The bands that end below 3.6 kHz, which survive sampling at 8 kHz."""
FIRST_EMPTY_BAND = 33
"""It starts above 4.4 kHz."""
CLIFF_DB = 25


def recoloured(clip: Clip, rng: np.random.Generator) -> Clip:
    """With a smooth random gain over the bands."""
    gains = np.interp(np.arange(BANDS), np.linspace(0, BANDS - 1, 4), rng.normal(0, 6 * NATS_PER_DB, 4))
    return _with_bands(clip, clip.energies[:, :BANDS] + gains.astype(np.float32))


def narrowed(clip: Clip) -> Clip:
    bands = clip.energies[:, :BANDS].copy()
    bands[:, NARROW_BANDS:] = level(clip.energies) - 150 * NATS_PER_DB
    return _with_bands(clip, bands)


def is_narrowband(clip: Clip) -> bool:
    """Whether the spectrum falls off a cliff near 4 kHz, in most of the loud frames."""
    loud = clip.energies[clip.energies[:, BANDS] > level(clip.energies) - 20 * NATS_PER_DB]
    below, above = loud[:, NARROW_BANDS - 3 : NARROW_BANDS], loud[:, FIRST_EMPTY_BAND:BANDS]
    return bool(np.median(below.mean(axis=1) - above.mean(axis=1)) > CLIFF_DB * NATS_PER_DB)


def _with_bands(clip: Clip, bands: Floats) -> Clip:
    return clip.part(slice(None), np.column_stack([bands, np.log(np.exp(bands).sum(axis=1))]))
