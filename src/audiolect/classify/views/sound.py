"""The stretches of audio that views describe."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from audiolect.core.arrays import Floats, Integers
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
_CEPSTRA = FeatureSettings()


class Sound:
    """A stretch of up to half a minute, measured from its own level.

    `bands` is (frames, 40) log mel energies; `frames` is the 39 cepstra; `fine` has more cepstra and a lower
    floor, for the detail that tells voices and rooms apart.
    """

    def __init__(self, clip: Clip) -> None:
        self.clip, energies = clip, clip.energies
        relative = energies[:, :BANDS] - np.float32(reference := level(energies[:, BANDS]))
        self.bands: Floats = np.maximum(relative, np.float32(-RANGE_DB * NATS_PER_DB))
        self.frames = cepstra(energies, _CEPSTRA, reference)
        static = np.maximum(relative, np.float32(-WIDE_RANGE_DB * NATS_PER_DB)) @ _fine_basis()
        around = static[:, :FINE_DELTAS].take(np.arange(-2, len(static) + 2), axis=0, mode="clip")
        self.fine: Floats = np.hstack([static, around[3:-1] - around[1:-3] + 2 * (around[4:] - around[:-4])])


def audible(clip: Clip) -> slice:
    """The frames from the first sound to the last, so that silence at the ends changes nothing."""
    heard = np.flatnonzero(clip.loudness > clip.level - (RANGE_DB - 10) * NATS_PER_DB)
    start = max(0, min(heard[0], heard[-1] + 1 - MIN_FRAMES))
    return slice(start, max(heard[-1] + 1, start + MIN_FRAMES))


def end_to_end(sounds: Sequence[Sound], least: int, step: int = 1) -> tuple[Floats, Integers]:
    """The sounds' bands in one array, as the means of `step` frames, and the row at which each sound ends.

    One that has fewer than `least` steps is followed by silence.
    """
    counts = [max(len(sound.bands) // step, least) for sound in sounds]
    bands, start = np.full((sum(counts) * step, BANDS), -RANGE_DB * NATS_PER_DB, np.float32), 0
    for sound, count in zip(sounds, counts, strict=True):
        own = sound.bands[: count * step]
        bands[start : start + len(own)], start = own, start + count * step
    return bands if step == 1 else np.einsum("tfb->tb", bands.reshape(-1, step, BANDS)) / step, np.cumsum(
        counts
    )


@cache
def _fine_basis() -> Floats:
    return cosine_basis(FINE_CEPSTRA).astype(np.float32)
