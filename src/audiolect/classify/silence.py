"""What in a recording is no sound at all: padding at its ends, silence, and plain noise."""

from enum import IntEnum
from functools import cache

import numpy as np

from audiolect.core.arrays import Doubles
from audiolect.features import BANDS, MIN_FRAMES, NATS_PER_DB, Clip, FrontEnd, has_sound

RANGE_DB = 60
"""Models hear this far below a recording's level."""
EDGE_FRAMES = 2
"""The frames beside digital padding that hear it end as a click."""
SILENT_DB, FAINT_DB = -80, -50
"""The power, from full scale, under which a steady noise is silence (as dither is) or faint."""
STEADY_DB = 6
"""No band of a steady noise has moments that stand this far out."""
_MOMENT = 10
_BROAD_BANDS = 5
_JUDGED_FRAMES = 1000


class Content(IntEnum):
    """`HISS` is faint and steady. `NOISE` is of any level, but varies only as Gaussian noise does by chance."""

    SILENCE = 0
    HISS = 1
    NOISE = 2
    SOUND = 3


def audible(clip: Clip, edge: int = EDGE_FRAMES) -> Clip:
    """The clip from its first sound to its last, so that silence at the ends changes nothing."""
    return clip.part(audible_span(clip, edge))


def audible_span(clip: Clip, edge: int = EDGE_FRAMES) -> slice:
    loudness = clip.loudness
    first, last = np.flatnonzero(loudness > clip.level - (RANGE_DB - 10) * NATS_PER_DB)[[0, -1]].tolist()
    if last - first > 10 * edge:
        first += edge * (not has_sound(loudness[max(first - 2, 0) : first]).all())
        last -= edge * (not has_sound(loudness[last + 1 : last + 3]).all())
    start = max(0, min(first, last + 1 - MIN_FRAMES))
    return slice(start, max(last + 1, start + MIN_FRAMES))


def content_of(clip: Clip) -> Content:
    """A quiet recording in which anything happens is a sound, however quiet it is."""
    if not has_sound(clip.loudness).any():
        return Content.SILENCE
    span = audible_span(clip)
    inner = slice(span.start + 3, span.stop - 3)  # The first and last frames are partly padding.
    loudness = clip.loudness[inner]
    if len(loudness) < 2 * _MOMENT or loudness.max() - np.median(loudness) > 2 * STEADY_DB * NATS_PER_DB:
        return Content.SOUND
    to_power, chance = _white_noise(clip.front_end)
    could_be_faint = np.median(loudness) + np.log(to_power.min()) < FAINT_DB * NATS_PER_DB
    if not could_be_faint and loudness.std() > STEADY_DB / 2 * NATS_PER_DB:
        return Content.SOUND
    clip = clip.part(inner)
    moments, is_noise = [], True
    for start in range(0, max(1, clip.n_frames - _JUDGED_FRAMES // 10), _JUDGED_FRAMES):
        powers = np.exp(clip.rows[start : start + _JUDGED_FRAMES][:, :BANDS], dtype=np.float64)
        is_noise &= abs(_flutter(powers) - chance).max() < 0.12 + 3 / np.sqrt(max(len(powers), 50))
        whole = powers[: len(powers) // _MOMENT * _MOMENT] * to_power
        moments.append(
            whole.reshape(-1, _MOMENT, _BROAD_BANDS, BANDS // _BROAD_BANDS).mean(axis=1).sum(axis=2)
        )
    powers = np.concatenate(moments)
    decibels = 10 * np.log10(powers.sum(axis=1).mean())
    if (
        decibels < FAINT_DB
        and (powers.max(axis=0) < np.median(powers, axis=0) * 10 ** (STEADY_DB / 10)).all()
    ):
        return Content.SILENCE if decibels < SILENT_DB else Content.HISS
    return Content.NOISE if is_noise else Content.SOUND


def _flutter(powers: Doubles) -> Doubles:
    """The log variance of each broad band's log energy, whatever the shape of the spectrum."""
    broad = (powers / powers.mean(axis=0)).reshape(len(powers), _BROAD_BANDS, -1).mean(axis=2)
    return np.asarray(np.log(np.log(broad).var(axis=0) + 1e-9))


@cache
def _white_noise(front_end: FrontEnd) -> tuple[Doubles, Doubles]:
    """What turns each band's energy into its part of the samples' mean square; and the noise's `_flutter`."""
    rate = front_end.sample_rate
    noise = np.random.default_rng(0).standard_normal(min(20 * rate, 2_000_000), np.float32)
    energies = Clip.from_samples(noise, rate=rate).through(front_end).energies
    powers = np.exp(energies[3:-3, :BANDS], dtype=np.float64)
    return np.gradient(front_end.band_centres()) / (rate / 2) / powers.mean(axis=0), _flutter(powers)
