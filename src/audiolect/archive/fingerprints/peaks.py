"""The fingerprint: each second's most prominent peaks of the spectrogram.

A peak is 16 bits: its tick within the second, and then its pitch. A second's peaks stand in one row, the most
prominent first, and zeros fill the rest. The numbers here belong to the archive's format.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audiolect.core.arrays import Floats
from audiolect.core.timeline import FRAMES_PER_SECOND
from audiolect.features import Clip
from audiolect.kernels.simd import inlined, kernel

Peaks = NDArray[np.uint16]

TICKS = 64
"""Steps of time in a second."""
PITCH_BITS = 10
PITCHES = 1 << PITCH_BITS
STORED_PEAKS = 48
"""An archive keeps so many peaks of each second."""
QUERY_PEAKS = 144
"""A query has more, since other sound may have pushed those of the archive down its ranks."""
KNEE_HERTZ, PITCH_SCALE = 500.0, 465.0
"""Pitch is `PITCH_SCALE * log(1 + hertz / KNEE_HERTZ)`, so that a peak is about as exact at any pitch."""
PITCH_SLOPES = -np.expm1(-np.arange(PITCHES) / PITCH_SCALE)
"""How far each pitch moves with the logarithm of its frequency, as a share of `PITCH_SCALE`."""

_RATE, _WINDOW = 8000, 1280
_FRAMES = TICKS // 2
_HOP = _RATE // _FRAMES
_LOWEST_BIN, _HIGHEST_BIN = 5, 620
_SECONDS_AT_ONCE = 4
# Prominence is a peak's level less shares of its neighbours' and its whole frame's, which lets the music in a
# speaker's pauses compete with the speech. Low peaks, which outlast most noise, are favoured a little.
_NEIGHBOURS, _NEIGHBOURS_SHARE, _FRAME_SHARE, _TILT = 10, 0.5, 0.3, 0.15
_RANGE = 3e-4
"""Levels stop 70 dB under their frame's highest, so that a codec's holes do not count."""
_SILENCE = 1e-9


class PeakPicker:
    """Finds the peaks of a stream of samples."""

    def __init__(self, rate: int) -> None:
        import av

        self._rate, self._heard = rate, 0
        self._resampler = av.AudioResampler("fltp", "mono", _RATE, threads=1)
        # Frame t is centred on the middle of the t-th hop, and the frames start with the one before the first.
        self._held = np.zeros((_WINDOW + _HOP) // 2, np.float32)
        self._rows: list[Peaks] = []

    @property
    def seconds(self) -> float:
        return self._heard / self._rate

    def hear(self, samples: Floats) -> None:
        """Take the next block of mono samples."""
        import av

        for first in range(0, len(samples), _SECONDS_AT_ONCE * self._rate):
            part = np.ascontiguousarray(samples[first : first + _SECONDS_AT_ONCE * self._rate], np.float32)
            frame = av.AudioFrame.from_ndarray(part[None], "fltp", "mono")
            frame.sample_rate = self._rate
            self._take([each.to_ndarray()[0] for each in self._resampler.resample(frame)])
        self._heard += len(samples)

    def finish(self) -> Peaks:
        """Give the (seconds begun, `QUERY_PEAKS`) peaks of all that was heard."""
        rest = [each.to_ndarray()[0] for each in self._resampler.resample(None)]
        self._take([*rest, np.zeros(_RATE + _WINDOW, np.float32)])
        return np.concatenate(self._rows)[: math.ceil(self.seconds)]

    def _take(self, blocks: list[Floats]) -> None:
        held = np.concatenate([self._held, *blocks])
        if (seconds := (len(held) - _WINDOW - _HOP) // _RATE) > 0:
            frames = np.lib.stride_tricks.sliding_window_view(held, _WINDOW)[::_HOP][: seconds * _FRAMES + 2]
            levels = np.abs(np.fft.rfft(frames * _window(), norm="forward"))
            levels += _RANGE * levels.max(axis=1, keepdims=True) + _SILENCE
            self._rows.append(np.zeros((seconds, QUERY_PEAKS), np.uint16))
            _pick(np.log(levels, out=levels), self._rows[-1])
            held = held[seconds * _RATE :]
        self._held = held


def query_peaks(clip: Clip) -> Peaks:
    """Decode a clip for its peaks alone."""
    picker = PeakPicker(clip.front_end.sample_rate)
    for block in clip.samples():
        picker.hear(block)
    return picker.finish()


def fingerprint(clip: Clip) -> Peaks:
    """Load a clip, and from the same decoding give the (seconds begun, `STORED_PEAKS`) peaks for an archive."""
    picker = PeakPicker(clip.front_end.sample_rate)
    clip.load(picker.hear)
    stored = np.zeros((second_count(clip.n_frames), STORED_PEAKS), "<u2")
    peaks = picker.finish()[: len(stored), :STORED_PEAKS]
    stored[: len(peaks)] = peaks
    return stored


def second_count(frames: Any) -> Any:
    """The rows that an archive keeps for a recording of so many frames."""
    return -(-frames // FRAMES_PER_SECOND)


@inlined
def tick_of(peak: Any) -> Any:
    return np.int64(peak) >> PITCH_BITS


@inlined
def pitch_of(peak: Any) -> Any:
    return np.int64(peak) & (PITCHES - 1)


@inlined
def transposed(pitch: Any, interval: Any) -> Any:
    """What a pitch becomes when its frequency is multiplied by `exp(interval)`, to the second order."""
    slope = PITCH_SLOPES[pitch]
    return pitch + PITCH_SCALE * interval * slope * (1 + interval * (1 - slope) / 2)


@cache
def _window() -> Floats:
    return np.hanning(_WINDOW).astype(np.float32)


@kernel
def _pick(levels: Floats, out: Peaks) -> None:
    """Fill each row of `out` from its `_FRAMES` rows of `levels`, which has one more row at each end."""
    bins = levels.shape[1]
    sums, places = np.zeros(bins + 1, np.float32), np.zeros(bins, np.int64)
    is_peak = np.zeros(bins, np.uint8)
    ranked = np.zeros(_FRAMES * bins, np.int64)
    for second in range(len(out)):
        count = 0
        for frame in range(_FRAMES):
            row = second * _FRAMES + frame + 1
            before, now, after = levels[row - 1], levels[row], levels[row + 1]
            for at in range(_LOWEST_BIN, _HIGHEST_BIN):
                rivals = max(max(now[at - 1], now[at + 1]), max(now[at - 2], now[at + 2]))
                rivals = max(rivals, max(max(before[at - 1], before[at]), before[at + 1]))
                is_peak[at] = now[at] > max(rivals, max(max(after[at - 1], after[at]), after[at + 1]))
            found = 0
            for at in range(bins):
                sums[at + 1] = sums[at] + now[at]
                places[found] = at
                found += is_peak[at]
            for at in places[:found]:
                low, high = max(at - _NEIGHBOURS, 0), min(at + _NEIGHBOURS + 1, bins)
                around = _NEIGHBOURS_SHARE * (sums[high] - sums[low]) / (high - low)
                prominence = now[at] - around - _FRAME_SHARE * sums[bins] / bins - _TILT * math.log(at)
                # The top of a parabola through three bins.
                shift = (now[at - 1] - now[at + 1]) / (2 * (now[at - 1] + now[at + 1]) - 4 * now[at])
                pitch = round(PITCH_SCALE * math.log(1 + (at + shift) * (_RATE / _WINDOW / KNEE_HERTZ)))
                tick = 2 * frame + (after[at] > before[at])
                ranked[count] = int(-prominence * 1e6) << 16 | tick << PITCH_BITS | pitch
                count += 1
        best = np.sort(ranked[:count])[: out.shape[1]]
        for slot in range(len(best)):
            out[second, slot] = best[slot] & 0xFFFF
