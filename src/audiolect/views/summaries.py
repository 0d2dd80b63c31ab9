"""Views that summarise a sound's frames: its rhythms, its covariance, and its Fisher vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from audiolect.arrays import Doubles, Floats
from audiolect.features import BANDS, FeatureSettings, variance_floor
from audiolect.gaussian import Mixtures, expectation, grow_mixture, mean_and_variance
from audiolect.store import stored
from audiolect.views.sound import Sound, padded

MODULATION_FRAMES = 128
_RATE_EDGES = np.array([1, 2, 3, 5, 8, 12, 18, 27, 40])
RELEVANCE = 16
"""Frames that a Gaussian must take for half of its shift to be believed."""


@stored("modulation-view")
@dataclass(frozen=True)
class Modulation:
    """How strongly each range of bands, and each ripple across the bands, beats at rates from 1 to 50 Hz."""

    def vector(self, sound: Sound) -> Floats:
        bands = padded(sound.bands, MODULATION_FRAMES)
        count = -(-2 * (len(bands) - MODULATION_FRAMES) // MODULATION_FRAMES) + 1
        starts = np.linspace(0, len(bands) - MODULATION_FRAMES, count).astype(np.int64)
        windows = bands.take(np.arange(MODULATION_FRAMES)[:, None] + starts, axis=0)
        in_time, across_bands = _modulation_bases()
        by_band = (in_time @ windows.reshape(MODULATION_FRAMES, -1)).reshape(2, -1, BANDS)
        by_ripple = by_band[0] @ across_bands[0] + by_band[1] @ across_bands[1]
        powers = []
        for parts, groups in (
            (by_band.reshape(2, -1, count, BANDS).swapaxes(0, 1), 10),
            (by_ripple.reshape(-1, count, 2, BANDS), 20),
        ):
            by_rate = np.add.reduceat(np.einsum("rijb,rijb->rb", parts, parts), _RATE_EDGES - 1)
            powers.append(by_rate.T.reshape(groups, -1, len(_RATE_EDGES)).sum(axis=1))
        return np.asarray(np.log1p(np.concatenate(powers, axis=None) / count))


@cache
def _modulation_bases() -> tuple[Floats, Floats]:
    """Tapered Fourier transforms as real matrices, which at these sizes are quicker than FFTs.

    The first also centres a window, and gives the real and then the imaginary part of each rate but zero.
    The second takes either part of the bands to both parts of the ripples.
    """
    rates = np.fft.rfft(
        np.hanning(MODULATION_FRAMES) * (np.eye(MODULATION_FRAMES) - 1 / MODULATION_FRAMES)
    ).T[1:]
    ripples = np.fft.fft(np.diag(np.hanning(BANDS + 2)[1:-1]))
    across_bands = [np.hstack([each.real, each.imag]) for each in (ripples, 1j * ripples)]
    return np.vstack([rates.real, rates.imag], dtype=np.float32), np.array(across_bands, np.float32)


@stored("covariance-view")
@dataclass(frozen=True, eq=False)
class Covariance:
    """The matrix logarithm of the covariance of the cepstra, in units of the corpus's `deviations`."""

    deviations: Doubles

    @classmethod
    def learn(cls, sounds: Sequence[Sound]) -> "Covariance":
        return cls(np.sqrt(mean_and_variance([sound.frames for sound in sounds])[1]))

    def vector(self, sound: Sound) -> Floats:
        centred = (sound.frames - sound.frames.mean(axis=0)) / self.deviations
        values, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        logarithm = (axes * np.log(values + 0.01)) @ axes.T
        return np.asarray(logarithm[np.tri(len(values), dtype=np.bool_)], np.float32)


@stored("fisher-view")
@dataclass(frozen=True, eq=False)
class FisherVector:
    """How a sound's fine cepstra pull each Gaussian's mean and, with `variances`, its variance."""

    mixture: Mixtures
    variances: bool

    @classmethod
    def learn(
        cls, size: int, variances: bool, sounds: Sequence[Sound], rng: np.random.Generator
    ) -> "FisherVector":
        step = max(1, sum(len(sound.fine) for sound in sounds) // 30_000)
        frames = np.concatenate([sound.fine[::step] for sound in sounds])
        floor = variance_floor(mean_and_variance([frames])[1])
        return cls(grow_mixture(frames, size, variance_floor=floor, rng=rng, jobs=1), variances)

    def vector(self, sound: Sound) -> Floats:
        model, statistics = self.mixture, expectation(self.mixture, sound.fine, jobs=1)
        counts, weights = statistics.counts[:, None], model.weights[:, None]
        shifts = statistics.sums - counts * model.means
        parts = [shifts / (counts + RELEVANCE) * np.sqrt(weights / model.variances)]
        if self.variances:
            squares = statistics.squares - (statistics.sums + shifts) * model.means
            stretch = (squares / model.variances - counts) / (counts + RELEVANCE) * np.sqrt(weights / 2)
            parts.append(np.sign(stretch) * np.log1p(abs(stretch)))
        return np.concatenate(parts, axis=None, dtype=np.float32)


@stored("encoder-view")
@dataclass(frozen=True)
class EncoderSummary:
    """The mean and the deviation of a pretrained encoder's frames."""

    features: FeatureSettings

    def vector(self, sound: Sound) -> Floats:
        frames = sound.clip.encoded(self.features)
        return np.concatenate([frames.mean(axis=0), frames.std(axis=0)])
