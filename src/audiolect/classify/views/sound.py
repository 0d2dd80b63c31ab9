"""The stretches of audio that views describe."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from audiolect.classify.silence import RANGE_DB
from audiolect.core.arrays import Floats, Integers
from audiolect.features import BANDS, NATS_PER_DB, Clip, FeatureSettings, cosine_basis, level
from audiolect.features.cepstra import cepstra
from audiolect.runtime.locks import cached_property

WIDE_RANGE_DB = 80
FINE_CEPSTRA = 30
FINE_DELTAS = 12
CONSTANTS = {"range_db": RANGE_DB, "wide_range_db": WIDE_RANGE_DB}
_CEPSTRA = FeatureSettings()


class Sound:
    """A stretch of up to half a minute, measured from its own level.

    `bands` is (frames, 40) log mel energies; `frames` is the 39 cepstra; `fine` has more cepstra and a lower
    floor, for the detail that tells voices and rooms apart.
    """

    def __init__(self, clip: Clip) -> None:
        self.clip, self.energies = clip, clip.energies
        self.loudness = self.energies[:, BANDS]
        relative = self.energies[:, :BANDS] - np.float32(reference := level(self.loudness))
        self.bands: Floats = np.maximum(relative, np.float32(-RANGE_DB * NATS_PER_DB))
        self.frames = cepstra(self.energies, _CEPSTRA, reference)
        static = np.maximum(relative, np.float32(-WIDE_RANGE_DB * NATS_PER_DB)) @ _fine_basis()
        around = static[:, :FINE_DELTAS].take(np.arange(-2, len(static) + 2), axis=0, mode="clip")
        self.fine: Floats = np.hstack([static, around[3:-1] - around[1:-3] + 2 * (around[4:] - around[:-4])])

    @cached_property
    def contrasts(self) -> Floats:
        """The bands, each measured from its own mean power. A microphone or a steady noise hardly shows in them."""
        powers = np.exp(self.bands)
        powers *= powers.mean(axis=0) ** np.float32(-0.9)
        powers += np.float32(0.05)
        return np.asarray(np.log(powers, out=powers))


def centred_cepstra(sound: Sound) -> Floats:
    """`fine` without the mean of its first cepstra, which is mostly the microphone's."""
    weights, cepstra = np.exp(np.float32(0.3) * (sound.loudness - sound.loudness.max())), sound.fine.copy()
    cepstra[:, :FINE_DELTAS] -= weights @ cepstra[:, :FINE_DELTAS] / weights.sum()
    return cepstra


def end_to_end(
    spectrograms: Sequence[Floats], least: int, step: int = 1, *, mirrored: bool = False
) -> tuple[Floats, Integers]:
    """The spectrograms in one array, as the means of `step` frames, and the row at which each ends.

    One that has fewer than `least` steps is followed by its `mirrored` self, or else by silence.
    """
    counts = [max(len(each) // step, least) for each in spectrograms]
    bands, start = np.full((sum(counts) * step, BANDS), -RANGE_DB * NATS_PER_DB, np.float32), 0
    for each, count in zip(spectrograms, counts, strict=True):
        own = each[: count * step]
        if mirrored and len(own) < count * step:
            own = np.resize(np.vstack([own, own[::-1]]), (count * step, BANDS))
        bands[start : start + len(own)], start = own, start + count * step
    means = bands if step == 1 else np.einsum("tfb->tb", bands.reshape(-1, step, BANDS)) / step
    return means, np.cumsum(counts)


@cache
def _fine_basis() -> Floats:
    return cosine_basis(FINE_CEPSTRA).astype(np.float32)
