"""Any recording as something that a browser can play or show."""

import io
import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from audiolect.core.arrays import Floats, Integers
from audiolect.core.errors import require
from audiolect.io import Recording, own_rate, stream_audio

_RATES = (48_000, 24_000, 12_000, 4_000)
_HEADER_BYTES, _MP3_RATE = 44, 24_000
_ROWS, _MOST_COLUMNS = 200, 1800
_RANGE_DB = 65
_STUDIO_RATES = 88_200, 192_000
"""Both audible sound and ultrasound are recorded at these rates and between them."""
_RUMBLE, _HIGHEST_HEARD, _PROBED_SECONDS, _ULTRASOUND_SLOWING = 300, 16_000, 5, 10
_KNEE = 700 / 8000
"""A picture's scale is the mel scale of 0 to 8 kHz, stretched to its own highest frequency."""


class VirtualWav:
    """A mono WAV file that is never written: each range of its bytes is decoded when it is asked for.

    It plays `slower` times as long and as low as the recording, which brings ultrasound within hearing.
    """

    def __init__(self, recording: Recording, seconds: float, slower: int = 1) -> None:
        self._recording = recording
        # A WAV file holds 4 GiB, which is 12 hours at the highest rate.
        fitting = [rate for rate in _RATES if 2 * rate * slower * seconds < 2**32 - _HEADER_BYTES]
        require(fitting, "this recording is too long to be played so slowly")
        self._played_rate, self._rate = fitting[0], fitting[0] * slower
        self.size = _HEADER_BYTES + 2 * round(seconds * self._rate)

    def read(self, first: int, stop: int) -> Iterator[bytes]:
        if first < _HEADER_BYTES:
            yield self._header()[first:stop]
        first, stop = max(first - _HEADER_BYTES, 0), stop - _HEADER_BYTES
        if stop <= first:
            return
        start, end = (self._recording.start + sample / self._rate for sample in (first // 2, -(-stop // 2)))
        # The length is known to a hundredth of a second, so the very last samples may not exist.
        lead = min(first // 2, self._rate // 50)
        skip, left = 2 * lead + first % 2, stop - first
        for block in stream_audio(
            replace(self._recording, start=start - lead / self._rate, end=end), self._rate
        ):
            content = np.round(np.clip(block, -1, 1) * 32767).astype("<i2").tobytes()[skip : skip + left]
            skip, left = max(skip - 2 * len(block), 0), left - len(content)
            yield content
        yield from (bytes(min(rest, 1 << 20)) for rest in range(left, 0, -(1 << 20)))

    def _header(self) -> bytes:
        layout = 16, 1, 1, self._played_rate, 2 * self._played_rate, 2, 16
        return struct.pack(
            "<4sI8sIHHIIHH4sI",
            b"RIFF",
            self.size - 8,
            b"WAVEfmt ",
            *layout,
            b"data",
            self.size - _HEADER_BYTES,
        )


def usual_slowing(recording: Recording) -> int:
    """Say how many times slower a recording is played by default: ten if its sound is mostly above hearing."""
    rate = own_rate(recording)
    if not _STUDIO_RATES[0] <= rate <= _STUDIO_RATES[1]:
        return 1 if rate < _STUDIO_RATES[0] else _ULTRASOUND_SLOWING
    cut = replace(recording, end=min(recording.end or math.inf, recording.start + _PROBED_SECONDS))
    window = 1024
    spectra = _spectra(stream_audio(cut, rate), np.arange(0, _PROBED_SECONDS * rate, window), window)
    peaks = np.max([np.zeros(window // 2 + 1), *(each.max(axis=0) for each in spectra)], axis=0)
    hertz = np.fft.rfftfreq(window, 1 / rate)
    above, heard = peaks[hertz > _HIGHEST_HEARD], peaks[(hertz > _RUMBLE) & (hertz <= _HIGHEST_HEARD)]
    return _ULTRASOUND_SLOWING if above.max() > 2 * heard.max() else 1


def spectrogram(recording: Recording, columns: int = _MOST_COLUMNS, top: float | None = None) -> bytes:
    """Draw a stretch as a JPEG picture, from 0 Hz to `top` or else to the highest frequency that it holds."""
    from matplotlib.image import imsave

    rate = own_rate(recording) if top is None else round(2 * top)
    assert recording.end is not None
    length = max(round((recording.end - recording.start) * rate), 1)
    window = 512 if rate <= 24_000 or length < 200_000 else 1024
    columns = min(columns, _MOST_COLUMNS, math.ceil(length / 16))
    hertz = rate / 2 * _KNEE * np.expm1(np.arange(_ROWS) / _ROWS * np.log1p(1 / _KNEE))
    bins = np.round(hertz / rate * window).astype(int)
    # Each pixel is the loudest of all that it covers, so that no short or narrow call falls between two.
    in_a_column = math.ceil(2 * length / columns / window)
    centres = ((np.arange(columns * in_a_column) + 0.5) * length / columns / in_a_column).astype(int)
    peaks, done = np.zeros((columns, _ROWS), np.float32), 0
    for spectra in _spectra(stream_audio(recording, rate), centres, window):
        owners = np.arange(done, done := done + len(spectra)) // in_a_column
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        loudest = np.maximum.reduceat(np.maximum.reduceat(spectra, firsts), bins, axis=1)
        peaks[owners[firsts]] = np.maximum(peaks[owners[firsts]], loudest)
    decibels = 10 * np.log10(peaks.T**2 * (1 + 32 * hertz[:, None] / rate) + 1e-12)
    picture, most = io.BytesIO(), max(decibels.max(), -40)
    if top is None:  # Codecs such as Opus state 48 kHz for any sound.
        is_shown = (hertz < 8000) | (decibels.max(axis=1) > most - _RANGE_DB / 2)
        decibels = decibels[: np.flatnonzero(is_shown)[-1] + 1]
    imsave(picture, decibels, most - _RANGE_DB, most, "magma", "jpeg", "lower", pil_kwargs={"quality": 85})
    return picture.getvalue()


def _spectra(blocks: Iterator[Floats], centres: Integers, window: int) -> Iterator[Floats]:
    """Yield the magnitudes around the samples `centres`, as soon as those have come."""
    edge, taper = np.zeros(window // 2, np.float32), np.hanning(window).astype(np.float32)
    held, first = edge, 0
    for block in chain(blocks, [edge]):
        held = np.concatenate([held, block])
        ready = np.searchsorted(centres, first + len(held) - window, "right")
        if ready:
            windows = np.lib.stride_tricks.sliding_window_view(held, window)[centres[:ready] - first]
            yield np.abs(np.fft.rfft(windows * taper))
        dropped = max(len(held) - window, 0)
        centres, held, first = centres[ready:], held[dropped:], first + dropped


def excerpt_as_mp3(recording: Recording, slower: int) -> bytes:
    """Encode a short stretch, `slower` times as long and as low as it is."""
    return as_mp3(np.concatenate([np.zeros(1), *stream_audio(recording, _MP3_RATE * slower)]), _MP3_RATE)


def as_mp3(samples: Floats, rate: int = 16_000) -> bytes:
    import av

    file = io.BytesIO()
    with av.open(file, "w", "mp3") as container:
        stream = container.add_stream("libmp3lame", rate=rate, layout="mono", bit_rate=2 * rate)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate = rate
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()
