"""Log mel energies of a stream of samples, with Kaldi's framing, window and filters.

Frame t is centred on the middle of the t-th hundredth of a second; the ends of the audio are mirrored.
The FFT runs on one frame in each lane, which is several times quicker than a library's frame-by-frame one.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.features.front_end import BANDS, DEFAULT_FRONT_END, WINDOW_POWER, FrontEnd, to_mel
from audiolect.kernels.simd import LANES, aligned, fma, inlined, kernel, load, log, maximum, splat, store

_SMALLEST_ENERGY = float(np.finfo(np.float32).eps)


class _Tables(NamedTuple):
    offsets: Integers
    """Where each of a frame's spectra starts."""
    window: Floats
    reversed_bits: Integers
    twiddles: Floats
    spans: Integers
    filters: Floats


def log_mel_energies(blocks: Iterable[Floats], front_end: FrontEnd = DEFAULT_FRONT_END) -> Floats:
    """(frames, BANDS + 1) from blocks of samples at the front end's rate. The last column is the log of the sum."""
    return np.concatenate([np.empty((0, BANDS + 1), np.float32), *energy_blocks(blocks, front_end)])


def energy_blocks(blocks: Iterable[Floats], front_end: FrontEnd = DEFAULT_FRONT_END) -> Iterator[Floats]:
    """`log_mel_energies` a block at a time."""
    tables, hop = _tables(front_end), front_end.hop
    span, size = front_end.window + int(tables.offsets[-1]), len(tables.twiddles)
    scratch = aligned((size + front_end.window + 2 + BANDS + 1, LANES))
    points, rows, sums = scratch[:size], scratch[size : -BANDS - 1], scratch[-BANDS - 1 :]
    for samples in _whole_frames(blocks, span, hop):
        out = np.empty(((len(samples) - span) // hop + 1, BANDS + 1), np.float32)
        _filterbank(samples, hop, front_end.pre_emphasis, *tables, points, rows, sums, out)
        yield out


def white_noise_energies(front_end: FrontEnd) -> Doubles:
    """The (BANDS,) log energies that a flat spectrum gives, up to a constant."""
    filters, emphasis = _tables(front_end).filters, front_end.pre_emphasis
    angles = np.pi * np.arange(filters.shape[1]) / filters.shape[1]
    return np.asarray(np.log(filters @ (1 + emphasis**2 - 2 * emphasis * np.cos(angles))))


def _whole_frames(blocks: Iterable[Floats], span: int, hop: int) -> Iterator[Floats]:
    """Overlapping runs of samples that hold each frame once, whatever the sizes of the blocks."""
    lead = (span - hop) // 2
    tail = span - hop - lead + hop // 2
    held, started = np.empty(0, np.float32), False
    for block in blocks:
        # A run waits for the next block, so that a short file makes only one. A frame stays back, to mirror at the end.
        count = (len(held) - span) // hop
        if started and count > 0:
            yield held[: (count - 1) * hop + span]
            held = held[count * hop :]
        held = np.concatenate([held, block], dtype=np.float32)
        if not started and len(held) >= span:
            held, started = np.concatenate([held[:lead][::-1], held]), True
    if started:
        yield np.concatenate([held, held[: -1 - tail : -1]])
    elif len(held) >= hop:
        yield np.pad(held, (lead, tail), "symmetric")


@lru_cache(16)
def _tables(front_end: FrontEnd) -> _Tables:
    length, hop = front_end.window, front_end.hop
    bits, spectra = (length - 1).bit_length() - 1, -(-2 * hop // length)
    half = 1 << bits
    # Energies are those of 16-bit samples in Kaldi's window of 400 and FFT of 512, whatever the sizes here.
    # The last half belongs to the real FFT's last step.
    window = np.hanning(length) ** WINDOW_POWER * np.sqrt(400 * 256 / (length * half * spectra)) * 32768 / 2
    turns = np.exp(-2j * np.pi * np.arange(2 * half) / (2 * half)).astype(np.complex64)
    step, edges = front_end.sample_rate / (2 * half), front_end.band_edges()
    # A filter narrower than the FFT's bins could fall between two. The bin at 0 Hz is never used.
    widths = np.maximum(edges[1] - edges[0], to_mel(front_end.band_centres() + step) - edges[1:-1])
    mels = to_mel(step * np.arange(half, dtype=np.float64))
    filters = np.maximum(0, 1 - np.abs(mels - edges[1:-1, None].clip(mels[1], mels[-1])) / widths[:, None])
    filters[:, 0] = 0
    return _Tables(
        np.arange(spectra) * hop // spectra,
        window.astype(np.float32),
        np.array([int(f"{n:0{bits}b}"[::-1], 2) for n in range(half)]),
        turns.view(np.float32).reshape(-1, 2),
        np.array([np.flatnonzero(row)[[0, -1]] for row in filters]),
        filters.astype(np.float32),
    )


@inlined
def _rotated(real: Any, imaginary: Any, twiddles: Floats, turn: int) -> tuple[Any, Any]:
    cosine, sine = splat(twiddles[turn, 0]), splat(twiddles[turn, 1])
    return real * cosine - imaginary * sine, fma(real, sine, imaginary * cosine)


@inlined
def _complex_fft(points: Floats, twiddles: Floats) -> None:
    """In place, on rows of real and imaginary parts in turn, given in bit-reversed order."""
    span, half = 1, len(twiddles) // 2
    while span < half:
        stride = half // span
        for block in range(0, half, 2 * span):
            for k in range(span):
                low, high = 2 * (block + k), 2 * (block + k + span)
                real, imaginary = _rotated(
                    load(points, (high, 0)), load(points, (high + 1, 0)), twiddles, k * stride
                )
                low_real, low_imaginary = load(points, (low, 0)), load(points, (low + 1, 0))
                store(points, (low, 0), low_real + real)
                store(points, (low + 1, 0), low_imaginary + imaginary)
                store(points, (high, 0), low_real - real)
                store(points, (high + 1, 0), low_imaginary - imaginary)
        span *= 2


@inlined
def _power_spectrum(
    rows: Floats, emphasis: float, window: Floats, reversed_bits: Integers, twiddles: Floats, points: Floats
) -> None:
    """The samples in `rows` give way to the powers of their bins."""
    length, size = len(window), len(twiddles)
    mean = splat(0.0)
    for n in range(length):
        mean = mean + load(rows, (n, 0))
    mean = mean * splat(1 / length)

    # Even samples are the real parts of a complex FFT of half the size, odd ones the imaginary parts.
    previous = load(rows, (0, 0)) - mean
    for n in range(size):
        value = splat(0.0)
        if n < length:
            current = load(rows, (n, 0)) - mean
            value = fma(previous, splat(-emphasis), current) * splat(window[n])
            previous = current
        store(points, (2 * reversed_bits[n >> 1] + (n & 1), 0), value)
    _complex_fft(points, twiddles)
    for k in range(1, size // 2):
        real, imaginary = load(points, (2 * k, 0)), load(points, (2 * k + 1, 0))
        mirror = size - 2 * k
        mirror_real, mirror_imaginary = load(points, (mirror, 0)), load(points, (mirror + 1, 0))
        odd_real, odd_imaginary = _rotated(imaginary + mirror_imaginary, mirror_real - real, twiddles, k)
        real, imaginary = real + mirror_real + odd_real, imaginary - mirror_imaginary + odd_imaginary
        store(rows, (k, 0), fma(real, real, imaginary * imaginary))


@kernel
def _filterbank(
    samples: Floats,
    hop: int,
    emphasis: float,
    offsets: Integers,
    window: Floats,
    reversed_bits: Integers,
    twiddles: Floats,
    spans: Integers,
    filters: Floats,
    points: Floats,
    rows: Floats,
    sums: Floats,
    out: Floats,
) -> None:
    for start in range(0, len(out), LANES):
        count = min(LANES, len(out) - start)
        for band in range(BANDS):
            store(sums, (band, 0), splat(0.0))
        for offset in offsets:
            for n in range(len(window)):
                for lane in range(count):
                    rows[n, lane] = samples[np.uint64((start + lane) * hop + offset + n)]
            _power_spectrum(rows, emphasis, window, reversed_bits, twiddles, points)
            for band in range(BANDS):
                energy = load(sums, (band, 0))
                for k in range(spans[band, 0], spans[band, 1] + 1):
                    energy = fma(load(rows, (k, 0)), splat(filters[band, k]), energy)
                store(sums, (band, 0), energy)

        loudness = splat(0.0)
        for band in range(BANDS):
            energy = maximum(load(sums, (band, 0)), splat(_SMALLEST_ENERGY))
            loudness = loudness + energy
            store(sums, (band, 0), log(energy))
        store(sums, (BANDS, 0), log(loudness))
        for lane in range(count):
            for band in range(BANDS + 1):
                out[np.uint64(start + lane), band] = sums[band, lane]
