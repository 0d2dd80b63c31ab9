"""Choosing a front end from a sample of the recordings.

Nearly every sound has some energy above 8 kHz, so energy there proves nothing. What counts is a call: a peak of
the spectrum above 8 kHz that leaves no trace below.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from audiolect.core.arrays import Doubles, Flags, Floats
from audiolect.core.errors import FileError, require
from audiolect.features.cepstra import NATS_PER_DB, has_sound
from audiolect.features.clips import MIN_FRAMES, Audio, Clip, as_clip
from audiolect.features.filterbank import white_noise_energies
from audiolect.features.front_end import BANDS, DEFAULT_FRONT_END, RATES, Band, FrontEnd, parse_band
from audiolect.io import Recording, own_rate, stated_seconds
from audiolect.runtime import parallel

EXCERPTS = 64
EXCERPT_SECONDS = 4.0
CALL_DB = 13
"""How far a call stands above the spectrum below it."""
FAINT_DB = 45
"""Dither and the whistle of a television lie further than this under a recording's loudest sound."""
LOW_CALL_HZ = 500
ULTRASOUND_HZ = 24_000
BAT_DETECTOR_RATE = 176_000
_LOWEST_HZ = 5.0


class _Excerpt(NamedTuple):
    """What an excerpt holds. Each array has the centres of some bands, in hertz."""

    label: str
    rate: int
    calls: Doubles
    """Where it has calls that the default front end would miss."""
    events: Doubles
    """Where anything comes and goes."""
    peaks: Doubles
    """Where its steady spectrum has a peak."""


def choose_front_end(
    recordings: Sequence[Audio],
    band: Band | None = None,
    jobs: int | None = None,
    *,
    labels: Sequence[object] | None = None,
) -> FrontEnd:
    """The front end whose band holds the sounds of some recordings.

    It is the default one, unless a sample of them has calls above 8 kHz, or has sounds under 500 Hz alone.

    Parameters
    ----------
    recordings : sequence of paths, Recording or Clip
        For events in long recordings, give their annotated stretches. Unreadable ones are passed over.
    band : str or (float, float), optional
        The band to use instead, in hertz, such as "20k-120k".
    jobs : int, optional
        The number of threads. By default there is one for each core.
    labels : sequence, optional
        One for each recording, so that every class is in the sample. By default, their `label` column.

    Returns
    -------
    FrontEnd

    Examples
    --------
    >>> print(audiolect.choose_front_end(["night.wav"]))
    20-8000 Hz
    """
    drawn = _draw(recordings, labels)
    if band is not None:
        high = parse_band(band)[1]
        rates = [rate for rate in parallel.map_in_order(_rate, [each for _, each in drawn], jobs) if rate]
        front_end = FrontEnd.for_band(band, max(rates, key=rates.count, default=None))
        require(
            max(rates, default=RATES[-1]) >= front_end.least_rate,
            f"the band ends at {high:.0f} Hz, but the recordings hold nothing above {max(rates, default=0) // 2} Hz",
        )
        return front_end
    shares = [(label, each, -(-EXCERPTS // len(drawn))) for label, each in drawn]
    found = parallel.map_in_order(_excerpts, shares, jobs, "Choosing the band", portable=True)
    excerpts = list(chain.from_iterable(found))
    if not excerpts:
        return DEFAULT_FRONT_END
    return _for_high_calls(excerpts) if _has_high_calls(excerpts) else _for_low_calls(excerpts)


def _draw(recordings: Sequence[Audio], labels: Sequence[object] | None) -> list[tuple[str, Clip]]:
    """Random recordings of each label in turn. Those with no label count only if none has one."""
    classes = defaultdict(list)
    for place in np.random.default_rng(0).permutation(len(recordings))[:100_000].tolist():
        clip = as_clip(recordings[place])
        label = clip.recording.columns.get("label", "") if labels is None else str(labels[place] or "")
        classes[label].append((label, clip))
    in_turn = zip_longest(*([each for label, each in classes.items() if label] or classes.values()))
    return list(islice(filter(None, chain.from_iterable(in_turn)), EXCERPTS))


def _rate(clip: Clip) -> int:
    """Zero for a file that cannot be read."""
    with suppress(FileError):
        return clip.given_rate or own_rate(clip.recording)
    return 0


def _excerpts(share: tuple[str, Clip, int]) -> list[_Excerpt]:
    label, clip, count = share
    excerpts = []
    if rate := _rate(clip):
        survey = replace(FrontEnd.for_band((0, min(rate, RATES[-1]) / 2)), least_rate=0)
        with suppress(FileError):
            for part in [clip] if clip.given_rate else _stretches(clip.recording, count):
                energies = part.through(survey).energies
                if (heard := has_sound(energies[:, BANDS])).sum() >= MIN_FRAMES:
                    excerpts.append(_Excerpt(label, rate, *_sounds(energies[heard, :BANDS], survey)))
    return excerpts


def _stretches(recording: Recording, count: int) -> list[Clip]:
    """Up to `count` excerpts from all along. A cut comes with some of its surroundings, to stand out from."""
    if recording.end is not None:
        margin = max(0.1, (recording.end - recording.start) / 4) * (recording.end - recording.start < 3)
        recording = replace(recording, start=max(recording.start - margin, 0), end=recording.end + margin)
    seconds = stated_seconds(recording) or EXCERPT_SECONDS
    count, length = int(np.clip(seconds // EXCERPT_SECONDS, 1, count)), min(seconds, EXCERPT_SECONDS)
    starts = recording.start + (np.arange(count) + 0.5) * seconds / count - length / 2
    return [
        Clip(replace(recording, start=start, end=start + length), keep=False)
        for start in starts.clip(0).tolist()
    ]


def _sounds(energies: Floats, survey: FrontEnd) -> tuple[Doubles, Doubles, Doubles]:
    """An `_Excerpt`'s calls, events and peaks."""
    hertz = survey.band_centres()
    density = (energies - white_noise_energies(survey)) / NATS_PER_DB
    powers = density + 10 * np.log10(np.gradient(hertz))
    audible, steady = powers > powers.max() - FAINT_DB, np.median(density, axis=0)
    smooth = 10 * np.log10(sliding_window_view(10 ** (density / 10), MIN_FRAMES, axis=0).mean(axis=2))
    # The lowest bands have so few bins that steady noise flickers in them.
    events = smooth.max(axis=0) - np.percentile(smooth, 25, axis=0) > np.where(hertz < 1000, 15, 10)
    events &= audible.any(axis=0)
    calls = _calls(np.maximum(density, steady), audible, hertz) | (
        events & (hertz > ULTRASOUND_HZ) & (survey.sample_rate >= BAT_DETECTOR_RATE)
    )
    return hertz[calls], hertz[events], hertz[(_rise(steady) > CALL_DB) & audible.any(axis=0)]


def _rise(density: Doubles) -> Doubles:
    """How far each band lies above the faintest band below it."""
    return np.asarray(density - np.minimum.accumulate(density, axis=-1))


def _calls(density: Doubles, audible: Flags, hertz: Doubles) -> Flags:
    """The bands with calls, from (frames, BANDS) decibels that are floored at their medians."""
    low, middle, high = hertz.searchsorted([700, 3000, DEFAULT_FRONT_END.high_hz])
    if high == BANDS:
        return np.zeros(BANDS, np.bool_)
    rise, steady = np.zeros_like(density), density.min(axis=0)
    rise[:, high:] = _rise(density[:, high - 2 :])[:, 2:] * audible[:, high:]
    # The hiss of speech or of a cymbal may peak as high, but it stirs the bands below too.
    stirred = density - steady
    below = np.maximum(stirred[:, low:middle].mean(axis=1), stirred[:, middle : high - 1].mean(axis=1))
    alone = 3 * below[:, None] < stirred
    brief, lasting = (rise > CALL_DB) & alone, np.median(rise, axis=0) > CALL_DB
    enough = brief.any(axis=1).sum() >= min(3, 1 + len(density) // 100)
    return np.asarray(lasting | (brief.any(axis=0) & enough))


def _has_high_calls(excerpts: list[_Excerpt]) -> bool:
    """Music and everyday sounds seem to call in up to a fifth of their excerpts."""
    classes = defaultdict(list)
    for each in excerpts:
        classes[each.label].append(len(each.calls) > 0)
    return bool(
        np.mean(list(chain.from_iterable(classes.values()))) >= 1 / 3
        or any(len(calling) >= 6 and np.mean(calling) > 0.9 for calling in classes.values())
        # Few record at such a rate without a reason, and bats call seldom.
        or any(each.rate >= BAT_DETECTOR_RATE and (each.calls > ULTRASOUND_HZ).any() for each in excerpts)
    )


def _for_high_calls(excerpts: list[_Excerpt]) -> FrontEnd:
    calling = [each for each in excerpts if len(each.calls)]
    rates = [each.rate for each in calling]
    high = min(1.4 * max(each.calls[-1] for each in calling), np.percentile(rates, 10, method="lower") / 2)
    lowest = np.sort([min([*each.calls, *each.events, *each.peaks], default=np.inf) for each in excerpts])
    low = min(lowest[len(lowest) // 10], min(each.calls[0] for each in calling)) / 1.4
    # Sounds with no calls may differ anywhere. Beside bats, one such class is only the background.
    others = {each.label for each in excerpts} - {each.label for each in calling}
    mixed = len(others) > 1 if min(rates) >= BAT_DETECTOR_RATE else len(calling) < 0.9 * len(excerpts)
    least_rate = int(np.percentile([each.rate for each in excerpts], 10, method="lower"))
    if mixed or least_rate < 3 * low or low < 300:
        low = DEFAULT_FRONT_END.low_hz
    band = _rounded(low), min(_rounded(high), max(rates) / 2)
    front_end = FrontEnd.for_band(band, max(rates, key=rates.count))
    return replace(front_end, least_rate=min(front_end.least_rate, least_rate))


def _for_low_calls(excerpts: list[_Excerpt]) -> FrontEnd:
    rates = [each.rate for each in excerpts]
    tops = np.array([max([*each.events, *each.peaks], default=0) for each in excerpts])
    eventful = np.mean([len(each.events) > 0 for each in excerpts])
    high = max(rates) / 2
    if eventful >= 0.5 and (top := np.percentile(tops, 95, method="higher")) < LOW_CALL_HZ:
        high = min(high, _rounded(max(1.4 * top, 200)))
    if high >= DEFAULT_FRONT_END.high_hz / 2:
        return DEFAULT_FRONT_END
    front_end = FrontEnd.for_band((_LOWEST_HZ, high))
    return replace(front_end, least_rate=min(front_end.least_rate, min(rates)))


def _rounded(hertz: float) -> float:
    return float(f"{hertz:.2g}")
