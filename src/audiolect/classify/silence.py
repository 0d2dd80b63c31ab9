"""What in a recording is no sound at all: padding at its ends, silence, and plain noise."""

from enum import IntEnum
from functools import cache

import numpy as np

from audiolect.core.arrays import Doubles, Floats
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
_WIDTH = BANDS // _BROAD_BANDS
_BROADENING = np.eye(_BROAD_BANDS).repeat(_WIDTH, axis=0)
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
    first, last = (loudness > clip.level - (RANGE_DB - 10) * NATS_PER_DB).nonzero()[0][[0, -1]].tolist()
    if last - first > 10 * edge:
        first += edge * (not all(has_sound(loudness[max(first - 2, 0) : first])))
        last -= edge * (not all(has_sound(loudness[last + 1 : last + 3])))
    start = max(0, min(first, last + 1 - MIN_FRAMES))
    return slice(start, max(last + 1, start + MIN_FRAMES))


def content_of(clip: Clip) -> Content:
    """A quiet recording in which anything happens is a sound, however quiet it is."""
    if not has_sound(clip.loudness).any():
        return Content.SILENCE
    span = audible_span(clip)
    first, stop = span.start + 3, span.stop - 3  # The first and last frames are partly padding.
    loudness = np.sort(clip.loudness[first:stop])
    if len(loudness) < 2 * _MOMENT or loudness[-1] - _middle(loudness) > 2 * STEADY_DB * NATS_PER_DB:
        return Content.SOUND
    to_power, chance = _white_noise(clip.front_end)
    could_be_faint = _middle(loudness) + np.log(to_power.min()) < FAINT_DB * NATS_PER_DB
    moments, is_noise = [], could_be_faint or loudness.std() <= STEADY_DB / 2 * NATS_PER_DB
    for start in range(first, max(first + 1, stop - _JUDGED_FRAMES // 10), _JUDGED_FRAMES):
        if not (is_noise or could_be_faint):
            return Content.SOUND
        powers = np.exp(clip.rows[start : min(start + _JUDGED_FRAMES, stop)][:, :BANDS], dtype=np.float64)
        excess = _flutter(powers) - chance  # By chance, a log variance falls further than it rises.
        is_noise &= max(excess.max(), -excess.min() / 1.5) < 0.12 + 4 / max(len(powers), 50) ** 0.5
        is_noise = is_noise and not _has_tone(powers.sum(axis=0) * to_power)
        whole = powers[: len(powers) // _MOMENT * _MOMENT] * to_power
        moments.append(np.einsum("mtbn->mb", whole.reshape(-1, _MOMENT, _BROAD_BANDS, _WIDTH)) / _MOMENT)
    powers = np.concatenate(moments)
    decibels = 10 * np.log10(powers.sum() / len(powers))
    if (
        decibels < FAINT_DB
        and (powers.max(axis=0) < np.median(powers, axis=0) * 10 ** (STEADY_DB / 10)).all()
    ):
        return Content.SILENCE if decibels < SILENT_DB else Content.HISS
    return Content.NOISE if is_noise else Content.SOUND


def _has_tone(spectrum: Doubles) -> bool:
    """In a short clip, a steady tone over noise may flutter as noise does."""
    return bool((spectrum[2:-2] > np.maximum(spectrum[:-4], spectrum[4:]) * 10 ** (STEADY_DB / 10)).any())


def _middle(ordered: Floats) -> float:
    """`np.median` takes longer than all else that is asked of a short clip."""
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _flutter(powers: Doubles) -> Doubles:
    """The log variance of each broad band's log energy, whatever the shape of the spectrum."""
    logs = np.log(powers @ (_BROADENING / powers.sum(axis=0)[:, None]))
    logs -= logs.sum(axis=0) / len(logs)
    return np.asarray(np.log(np.vecdot(logs.T, logs.T) / len(logs) + 1e-9))


@cache
def _white_noise(front_end: FrontEnd) -> tuple[Doubles, Doubles]:
    """What turns each band's energy into its part of the samples' mean square; and the noise's `_flutter`."""
    rate = front_end.sample_rate
    noise = np.random.default_rng(0).standard_normal(min(20 * rate, 2_000_000), np.float32)
    energies = Clip.from_samples(noise, rate=rate).through(front_end).energies
    powers = np.exp(energies[3:-3, :BANDS], dtype=np.float64)
    return np.gradient(front_end.band_centres()) / (rate / 2) / powers.mean(axis=0), _flutter(powers)
