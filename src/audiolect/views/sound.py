"""The stretches of audio that views describe."""

from functools import cache

import numpy as np

from audiolect.arrays import Floats
from audiolect.features import (
    BANDS,
    MIN_FRAMES,
    NATS_PER_DB,
    Clip,
    FeatureSettings,
    cosine_basis,
    level,
)
from audiolect.features.cepstra import cepstra

RANGE_DB = 60
WIDE_RANGE_DB = 80
FINE_CEPSTRA = 30
FINE_DELTAS = 12


class Sound:
    """A stretch of up to half a minute, measured from its own level.

    `bands` is (frames, 40) log mel energies; `frames` is the 39 cepstra; `fine` has more cepstra and a lower
    floor, for the detail that tells voices and rooms apart.
    """

    def __init__(self, clip: Clip) -> None:
        self.clip, energies = clip, clip.energies
        relative = energies[:, :BANDS] - np.float32(level(energies[:, BANDS]))
        self.bands: Floats = np.maximum(relative, np.float32(-RANGE_DB * NATS_PER_DB))
        self.frames = cepstra(energies, FeatureSettings())
        static = np.maximum(relative, np.float32(-WIDE_RANGE_DB * NATS_PER_DB)) @ _fine_basis()
        around = static[np.clip(np.arange(-2, len(static) + 2), 0, len(static) - 1), :FINE_DELTAS]
        self.fine: Floats = np.hstack([static, around[3:-1] - around[1:-3] + 2 * (around[4:] - around[:-4])])


def audible(clip: Clip) -> slice:
    """The frames from the first sound to the last, so that silence at the ends changes nothing."""
    heard = np.flatnonzero(clip.loudness > clip.level - (RANGE_DB - 10) * NATS_PER_DB)
    start = max(0, min(heard[0], heard[-1] + 1 - MIN_FRAMES))
    return slice(start, max(heard[-1] + 1, start + MIN_FRAMES))


def padded(bands: Floats, length: int) -> Floats:
    """At least `length` frames, with silence after a sound that is shorter."""
    if len(bands) >= length:
        return bands
    return np.vstack([bands, np.full((length - len(bands), BANDS), -RANGE_DB * NATS_PER_DB, np.float32)])


@cache
def _fine_basis() -> Floats:
    return cosine_basis(FINE_CEPSTRA).astype(np.float32)
