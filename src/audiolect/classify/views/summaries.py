"""Views that summarise a sound's frames: its texture, its rhythms, and how its frames vary together."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from audiolect.classify.views.sound import Sounds, between
from audiolect.classify.views.view import ViewKind
from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.store import stored
from audiolect.features import BANDS, FeatureSettings
from audiolect.features.texture import mean_textures
from audiolect.models.gaussian import mean_and_variance

MODULATION_FRAMES = 128
_RATE_EDGES = np.array([1, 2, 3, 5, 8, 12, 18, 27, 40])
_RATE_GROUPS = np.eye(len(_RATE_EDGES), dtype=np.float32)[
    :, _RATE_EDGES.searchsorted(np.arange(1, MODULATION_FRAMES // 2 + 1), "right") - 1
]


@stored("texture-view")
@dataclass(frozen=True)
class Texture:
    """The mean of the statistics by which archives describe each few seconds."""

    def vectors(self, sounds: Sounds) -> Floats:
        return mean_textures(sounds.energies).astype(np.float32)


@stored("modulation-view")
@dataclass(frozen=True)
class Modulation:
    """How strongly each range of bands, and each ripple across the bands, beats at rates from 1 to 50 Hz.

    Models of format 1 have this view. `Texture` holds what it does.
    """

    def vectors(self, sounds: Sounds) -> Floats:
        bands, bounds = sounds.steps(MODULATION_FRAMES)
        firsts, spare = bounds[:-1], np.diff(bounds) - MODULATION_FRAMES
        counts = -(-2 * spare // MODULATION_FRAMES) + 1
        starts = [
            first + _spread(*sizes)
            for first, *sizes in zip(firsts, spare.tolist(), counts.tolist(), strict=True)
        ]
        windows = bands.take(np.concatenate(starts)[:, None] + np.arange(MODULATION_FRAMES), axis=0)
        in_time, across_bands = _modulation_bases()
        by_band = (in_time @ windows).reshape(len(windows), 2, -1, BANDS)
        by_ripple = by_band[:, 0] @ across_bands[0] + by_band[:, 1] @ across_bands[1]
        powers = []
        for parts, groups in (
            (by_band, 10),
            (by_ripple.reshape(len(windows), -1, 2, BANDS).swapaxes(1, 2), 20),
        ):
            by_rate = _RATE_GROUPS @ np.einsum("wprb,wprb->wrb", parts, parts)
            powers.append(np.einsum("wrgb->wgr", by_rate.reshape(len(windows), len(_RATE_EDGES), groups, -1)))
        sums = np.add.reduceat(np.hstack(powers).reshape(len(windows), -1), counts.cumsum() - counts)
        return np.asarray(np.log1p(sums / counts[:, None]), np.float32)


@cache
def _spread(last: int, count: int) -> Integers:
    return np.linspace(0, last, count).astype(np.int64)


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
    """The matrix logarithm of the covariance of the cepstra, in units of the corpus's `deviations`.

    Models of format 1 have this view. `Correlations` tells more, and sooner.
    """

    deviations: Doubles

    @classmethod
    def learn(cls, sounds: Sounds) -> "Covariance":
        return cls(np.sqrt(mean_and_variance(sounds.frames)[1]))

    def vectors(self, sounds: Sounds) -> Floats:
        centred = ((each - each.mean(axis=0)) / self.deviations for each in sounds.frames)
        values, axes = np.linalg.eigh([each.T @ each / len(each) for each in centred])
        logarithms = (axes * np.log(values + 0.01)[:, None]) @ axes.swapaxes(1, 2)
        return np.asarray(logarithms[:, np.tri(len(self.deviations), dtype=np.bool_)], np.float32)


@stored("correlation-view")
@dataclass(frozen=True, eq=False)
class Correlations:
    """How the principal components of 90 ms of the spectrogram vary together, and their log deviations."""

    axes: Floats

    def vectors(self, sounds: Sounds) -> Floats:
        rows, _, bounds = sounds.spliced
        components, counts, size = rows @ self.axes, np.diff(bounds), self.axes.shape[1]
        means = np.add.reduceat(components, bounds[:-1]) / counts[:, None].astype(np.float32)
        components -= means.repeat(counts, axis=0)
        products = np.array([each.T @ each for each in between(components, bounds)])
        products /= counts[:, None, None].astype(np.float32)
        deviations = np.sqrt(products.diagonal(0, 1, 2) + np.float32(0.05))
        products /= deviations[:, :, None]
        products /= deviations[:, None]
        below = np.flatnonzero(np.tri(size, k=-1))
        return np.hstack([np.log(deviations), products.reshape(len(sounds), -1).take(below, axis=1)])


@stored("encoder-view")
@dataclass(frozen=True)
class EncoderSummary:
    """The mean and the deviation of a pretrained encoder's frames."""

    features: FeatureSettings

    def vectors(self, sounds: Sounds) -> Floats:
        encoded = (clip.encoded(self.features) for clip in sounds.clips)
        return np.array([np.concatenate([frames.mean(axis=0), frames.std(axis=0)]) for frames in encoded])


VIEWS = {
    "texture": ViewKind(lambda sounds, rng: Texture(), weight=2.0, standardised=True),
    "modulation": ViewKind(lambda sounds, rng: Modulation(), standardised=True, by_default=False),
    "covariance": ViewKind(lambda sounds, rng: Covariance.learn(sounds), by_default=False),
    "correlations": ViewKind(lambda sounds, rng: Correlations(sounds.principal_axes(64)), weight=1.5),
    "encoder": ViewKind(
        borrow=lambda views: EncoderSummary(views.features_),
        weight=6.0,
        caution=0.05,
        standardised=True,
        by_default=False,
    ),
}
