"""Views that summarise a sound's frames: its rhythms, its covariance, and its Fisher vector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from audiolect.arrays import Doubles, Floats
from audiolect.features import BANDS, FeatureSettings, variance_floor
from audiolect.gaussian import Mixtures, expectation, grow_mixture, mean_and_variance
from audiolect.store import stored
from audiolect.views.sound import Sound, padded

MODULATION_FRAMES = 128
_RATE_EDGES = [1, 2, 3, 5, 8, 12, 18, 27, 40]
_TIME_TAPER = np.hanning(MODULATION_FRAMES).astype(np.float32)
_BAND_TAPER = np.hanning(BANDS + 2)[1:-1, None].astype(np.float32)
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
        windows = sliding_window_view(bands, MODULATION_FRAMES, axis=0)[starts]
        by_band = np.fft.rfft((windows - windows.mean(axis=2, keepdims=True)) * _TIME_TAPER)
        by_ripple = np.fft.fft(by_band * _BAND_TAPER, axis=1)
        powers = [
            (each.real**2 + each.imag**2).mean(axis=0).reshape(groups, BANDS // groups, -1).sum(axis=1)
            for each, groups in ((by_band, 10), (by_ripple, 20))
        ]
        return np.asarray(np.log1p(np.add.reduceat(np.vstack(powers), _RATE_EDGES, axis=1)).ravel())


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
