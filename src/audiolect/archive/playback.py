"""Any recording as something that a browser can play or show."""

import io
import math
import struct
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.features import SAMPLE_RATE
from audiolect.io import Recording, stream_audio

_RATES = (48_000, 24_000, 12_000, 4_000)
_HEADER_BYTES = 44
_FFT, _ROWS, _MOST_COLUMNS = 512, 160, 1800
_RANGE_DB = 65


class VirtualWav:
    """A mono WAV file that is never written: each range of its bytes is decoded when it is asked for."""

    def __init__(self, recording: Recording, seconds: float) -> None:
        self._recording = recording
        # A WAV file holds 4 GiB, which is 12 hours at the highest rate.
        self._rate = next(rate for rate in _RATES if 2 * rate * seconds < 2**32 - _HEADER_BYTES)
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
        layout = 16, 1, 1, self._rate, 2 * self._rate, 2, 16
        return struct.pack(
            "<4sI8sIHHIIHH4sI",
            b"RIFF",
            self.size - 8,
            b"WAVEfmt ",
            *layout,
            b"data",
            self.size - _HEADER_BYTES,
        )


def stretch(recording: Recording, start: float, end: float) -> Floats:
    """16 kHz samples between two times of a file, filled up with silence."""
    samples = np.zeros(max(round((end - start) * SAMPLE_RATE), 1), np.float32)
    blocks = stream_audio(replace(recording, start=start, end=end), SAMPLE_RATE)
    heard = np.concatenate([samples[:0], *blocks])[: len(samples)]
    samples[: len(heard)] = heard
    return samples


def spectrogram(samples: Floats, columns: int = _MOST_COLUMNS) -> bytes:
    """A JPEG picture, from 0 to 8 kHz on the mel scale."""
    from matplotlib.image import imsave

    columns = min(columns, _MOST_COLUMNS, math.ceil(len(samples) / 32))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, _FFT // 2), _FFT)
    centres = ((np.arange(columns) + 0.5) * len(samples) / columns).astype(int)
    power = abs(np.fft.rfft(windows[centres] * np.hanning(_FFT))) ** 2
    hertz = np.geomspace(700, 700 + SAMPLE_RATE / 2, _ROWS) - 700
    bins = np.round(hertz / SAMPLE_RATE * _FFT).astype(int)
    decibels = 10 * np.log10(power[:, bins].T * (1 + hertz[:, None] / 500) + 1e-12)
    picture, top = io.BytesIO(), max(decibels.max(), -40)
    imsave(picture, decibels, top - _RANGE_DB, top, "magma", "jpeg", "lower", pil_kwargs={"quality": 85})
    return picture.getvalue()


def as_mp3(samples: Floats) -> bytes:
    import av

    file = io.BytesIO()
    with av.open(file, "w", "mp3") as container:
        stream = container.add_stream("libmp3lame", rate=SAMPLE_RATE, layout="mono", bit_rate=32_000)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate = SAMPLE_RATE
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()
