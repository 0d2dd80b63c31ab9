"""Views that summarise a sound's frames: its texture, its rhythms, its covariance, and its Fisher vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from audiolect.classify.views.sound import Sound, centred_cepstra, end_to_end
from audiolect.classify.views.view import ViewKind
from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.store import stored
from audiolect.features import BANDS, FeatureSettings, variance_floor
from audiolect.features.texture import mean_textures
from audiolect.models.gaussian import Mixtures, MixtureStatistics, grow_mixture, mean_and_variance

MODULATION_FRAMES = 128
_RATE_EDGES = np.array([1, 2, 3, 5, 8, 12, 18, 27, 40])
_RATE_GROUPS = np.eye(len(_RATE_EDGES), dtype=np.float32)[
    :, _RATE_EDGES.searchsorted(np.arange(1, MODULATION_FRAMES // 2 + 1), "right") - 1
]
RELEVANCE = 16
"""Frames that a Gaussian must take for half of its shift to be believed."""


@stored("texture-view")
@dataclass(frozen=True)
class Texture:
    """The mean of the statistics by which archives describe each few seconds."""

    def vectors(self, sounds: Sequence[Sound]) -> Floats:
        return mean_textures([sound.energies for sound in sounds]).astype(np.float32)


@stored("modulation-view")
@dataclass(frozen=True)
class Modulation:
    """How strongly each range of bands, and each ripple across the bands, beats at rates from 1 to 50 Hz.

    Models of format 1 have this view. `Texture` holds what it does.
    """

    def vectors(self, sounds: Sequence[Sound]) -> Floats:
        bands, ends = end_to_end([sound.bands for sound in sounds], MODULATION_FRAMES)
        firsts, spare = np.append(0, ends[:-1]), np.diff(ends, prepend=0) - MODULATION_FRAMES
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
    """The matrix logarithm of the covariance of the cepstra, in units of the corpus's `deviations`."""

    deviations: Doubles

    @classmethod
    def learn(cls, sounds: Sequence[Sound]) -> "Covariance":
        return cls(np.sqrt(mean_and_variance([sound.frames for sound in sounds])[1]))

    def vectors(self, sounds: Sequence[Sound]) -> Floats:
        centred = ((sound.frames - sound.frames.mean(axis=0)) / self.deviations for sound in sounds)
        values, axes = np.linalg.eigh([each.T @ each / len(each) for each in centred])
        logarithms = (axes * np.log(values + 0.01)[:, None]) @ axes.swapaxes(1, 2)
        return np.asarray(logarithms[:, np.tri(len(self.deviations), dtype=np.bool_)], np.float32)


@stored("fisher-view", constants={"relevance": RELEVANCE})
@dataclass(frozen=True, eq=False)
class FisherVector:
    """How a sound's fine cepstra, `centred` or not, pull each Gaussian's mean and perhaps its variance."""

    mixture: Mixtures
    variances: bool
    centred: bool = False

    @classmethod
    def learn(
        cls,
        size: int,
        sounds: Sequence[Sound],
        rng: np.random.Generator,
        *,
        variances: bool = False,
        centred: bool = False,
    ) -> "FisherVector":
        step = max(1, sum(len(sound.fine) for sound in sounds) // 30_000)
        frames = np.concatenate(
            [(centred_cepstra(each) if centred else each.fine)[::step] for each in sounds]
        )
        floor = variance_floor(mean_and_variance([frames])[1])
        return cls(grow_mixture(frames, size, variance_floor=floor, rng=rng, jobs=1), variances, centred)

    def vectors(self, sounds: Sequence[Sound]) -> Floats:
        model, found = self.mixture, [MixtureStatistics.zeros(self.mixture) for _ in sounds]
        for statistics, sound in zip(found, sounds, strict=True):
            statistics.accumulate(centred_cepstra(sound) if self.centred else sound.fine)
        shifts, stretches = map(np.array, zip(*(each.deviations() for each in found), strict=True))
        scale = np.sqrt(model.weights[:, None]) / (
            np.array([each.counts[:, None] for each in found]) + RELEVANCE
        )
        parts = [shifts * scale]
        if self.variances:
            stretches *= scale / np.sqrt(2)
            parts.append(np.sign(stretches) * np.log1p(abs(stretches)))
        return np.concatenate(parts, axis=1, dtype=np.float32).reshape(len(sounds), -1)


@stored("encoder-view")
@dataclass(frozen=True)
class EncoderSummary:
    """The mean and the deviation of a pretrained encoder's frames."""

    features: FeatureSettings

    def vectors(self, sounds: Sequence[Sound]) -> Floats:
        encoded = (sound.clip.encoded(self.features) for sound in sounds)
        return np.array([np.concatenate([frames.mean(axis=0), frames.std(axis=0)]) for frames in encoded])


VIEWS = {
    "texture": ViewKind(lambda sounds, rng: Texture(), weight=2.0, standardised=True),
    "modulation": ViewKind(lambda sounds, rng: Modulation(), standardised=True, by_default=False),
    "covariance": ViewKind(lambda sounds, rng: Covariance.learn(sounds)),
    "fisher-means": ViewKind(partial(FisherVector.learn, 64), rooted=True, vote=0.4),
    "fisher-variances": ViewKind(partial(FisherVector.learn, 16, variances=True), rooted=True, vote=0.2),
    "centred-fisher-means": ViewKind(partial(FisherVector.learn, 64, centred=True), rooted=True, vote=0.4),
    "encoder": ViewKind(
        borrow=lambda views: EncoderSummary(views.features_),
        weight=6.0,
        caution=0.05,
        standardised=True,
        by_default=False,
    ),
}
