"""Log mel energies of a stream of samples, with Kaldi's framing, window and filters.

Frame t is centred on the middle of the t-th hundredth of a second; the ends of the audio are mirrored.
The FFT runs on one frame in each lane, which is several times quicker than a library's frame-by-frame one.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.timeline import FRAMES_PER_SECOND
from audiolect.features.settings import BANDS, SAMPLE_RATE
from audiolect.kernels.simd import LANES, aligned, fma, inlined, kernel, load, log, maximum, splat, store

HOP = SAMPLE_RATE // FRAMES_PER_SECOND
WINDOW = 400
FFT_SIZE = 512
PRE_EMPHASIS = 0.97
LOWEST_HZ = 20.0
_HALF = FFT_SIZE // 2
_SMALLEST_ENERGY = float(np.finfo(np.float32).eps)


def log_mel_energies(blocks: Iterable[Floats]) -> Floats:
    """(frames, BANDS + 1) from blocks of 16 kHz samples. The last column is the log of the bands' sum."""
    return np.concatenate([np.empty((0, BANDS + 1), np.float32), *energy_blocks(blocks)])


def energy_blocks(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """`log_mel_energies` a block at a time."""
    return map(_analyse, _whole_frames(blocks))


def band_edges() -> Doubles:
    """BANDS + 2 points on the mel scale. Band b rises from point b, and falls to point b + 2."""
    return np.linspace(to_mel(np.array(LOWEST_HZ)), to_mel(np.array(SAMPLE_RATE / 2)), BANDS + 2)


def to_mel(hertz: Doubles) -> Doubles:
    return np.asarray(1127.0 * np.log1p(hertz / 700.0))


def band_centres() -> Doubles:
    """Where each band peaks, in hertz."""
    return np.asarray(700 * np.expm1(band_edges()[1:-1] / 1127))


def _whole_frames(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Overlapping runs of samples that hold each frame once, whatever the sizes of the blocks."""
    lead = (WINDOW - HOP) // 2
    held, started = np.empty(0, np.float32), False
    for block in blocks:
        held = np.concatenate([held, block], dtype=np.float32)
        if not started and len(held) >= WINDOW:
            held, started = np.concatenate([held[lead - 1 :: -1], held]), True
        # Hold a frame back, so that there is always enough to mirror at the end.
        count = (len(held) - WINDOW) // HOP
        if started and count > 0:
            yield held[: (count - 1) * HOP + WINDOW]
            held = held[count * HOP :]
    if started:
        yield np.concatenate([held, held[: -1 - lead - HOP // 2 : -1]])


def _analyse(samples: Floats) -> Floats:
    out = np.empty(((len(samples) - WINDOW) // HOP + 1, BANDS + 1), np.float32)
    scratch = aligned((FFT_SIZE + WINDOW + 2, LANES))
    _filterbank(samples, *_tables(), scratch[:FFT_SIZE], scratch[FFT_SIZE:], out)
    return out


@cache
def _tables() -> tuple[Floats, Integers, Floats, Integers, Floats]:
    # Energies are those of 16-bit samples, as in Kaldi. The half belongs to the real FFT's last step.
    window = np.hanning(WINDOW) ** 0.85 * 32768 / 2
    reversed_bits = np.array([int(f"{n:08b}"[::-1], 2) for n in range(_HALF)])
    turns = np.exp(-2j * np.pi * np.arange(FFT_SIZE) / FFT_SIZE).astype(np.complex64)
    mels, edges = to_mel(np.arange(_HALF) * SAMPLE_RATE / FFT_SIZE), band_edges()
    filters = np.maximum(0, 1 - np.abs(mels - edges[1:-1, None]) / (edges[1] - edges[0]))
    spans = np.array([np.flatnonzero(row)[[0, -1]] for row in filters])
    twiddles = turns.view(np.float32).reshape(-1, 2)
    return window.astype(np.float32), reversed_bits, twiddles, spans, filters.astype(np.float32)


@inlined
def _rotated(real: Any, imaginary: Any, twiddles: Floats, turn: int) -> tuple[Any, Any]:
    cosine, sine = splat(twiddles[turn, 0]), splat(twiddles[turn, 1])
    return real * cosine - imaginary * sine, fma(real, sine, imaginary * cosine)


@inlined
def _complex_fft(points: Floats, twiddles: Floats) -> None:
    """In place, on rows of real and imaginary parts in turn, given in bit-reversed order."""
    span = 1
    while span < _HALF:
        for block in range(0, _HALF, 2 * span):
            for k in range(span):
                low, high = 2 * (block + k), 2 * (block + k + span)
                turn = k * (_HALF // span)
                real, imaginary = _rotated(
                    load(points, (high, 0)), load(points, (high + 1, 0)), twiddles, turn
                )
                low_real, low_imaginary = load(points, (low, 0)), load(points, (low + 1, 0))
                store(points, (low, 0), low_real + real)
                store(points, (low + 1, 0), low_imaginary + imaginary)
                store(points, (high, 0), low_real - real)
                store(points, (high + 1, 0), low_imaginary - imaginary)
        span *= 2


@kernel
def _filterbank(
    samples: Floats,
    window: Floats,
    reversed_bits: Integers,
    twiddles: Floats,
    spans: Integers,
    filters: Floats,
    points: Floats,
    rows: Floats,
    out: Floats,
) -> None:
    for start in range(0, len(out), LANES):
        count = min(LANES, len(out) - start)
        for n in range(WINDOW):
            for lane in range(count):
                rows[n, lane] = samples[np.uint64((start + lane) * HOP + n)]
        mean = splat(0.0)
        for n in range(WINDOW):
            mean = mean + load(rows, (n, 0))
        mean = mean * splat(1 / WINDOW)

        # Even samples are the real parts of a complex FFT of half the size, odd ones the imaginary parts.
        previous = load(rows, (0, 0)) - mean
        for n in range(FFT_SIZE):
            value = splat(0.0)
            if n < WINDOW:
                current = load(rows, (n, 0)) - mean
                value = fma(previous, splat(-PRE_EMPHASIS), current) * splat(window[n])
                previous = current
            store(points, (2 * reversed_bits[n >> 1] + (n & 1), 0), value)
        _complex_fft(points, twiddles)
        for k in range(1, _HALF):
            real, imaginary = load(points, (2 * k, 0)), load(points, (2 * k + 1, 0))
            mirror = FFT_SIZE - 2 * k
            mirror_real, mirror_imaginary = load(points, (mirror, 0)), load(points, (mirror + 1, 0))
            odd_real, odd_imaginary = _rotated(imaginary + mirror_imaginary, mirror_real - real, twiddles, k)
            real, imaginary = real + mirror_real + odd_real, imaginary - mirror_imaginary + odd_imaginary
            store(rows, (k, 0), fma(real, real, imaginary * imaginary))

        loudness = splat(0.0)
        for band in range(BANDS):
            energy = splat(0.0)
            for k in range(spans[band, 0], spans[band, 1] + 1):
                energy = fma(load(rows, (k, 0)), splat(filters[band, k]), energy)
            energy = maximum(energy, splat(_SMALLEST_ENERGY))
            loudness = loudness + energy
            store(points, (band, 0), log(energy))
        store(points, (BANDS, 0), log(loudness))
        for lane in range(count):
            for band in range(BANDS + 1):
                out[np.uint64(start + lane), band] = points[band, lane]
