"""What a few seconds sound like, as statistics that do not depend on the volume or on the order of events.

Archives store what is made of these numbers, so they belong to that format.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.features.cepstra import cosine_basis
from audiolect.features.front_end import BANDS
from audiolect.features.rows import Rows
from audiolect.features.settings import CEPSTRA
from audiolect.kernels.simd import LANES, aligned, exp, fma, inlined, kernel, load, splat, store, total, where

WINDOW_FRAMES = 500
_HOP_FRAMES = WINDOW_FRAMES // 2
_SHORTEST = 32
_WINDOWS_AT_ONCE = 32
_FLOOR = -14.0  # About 60 dB below the loudest frame.
_BROAD_BANDS = 8
_SPECTRUM_POINTS = 512
_RHYTHM_BINS = [1, 3, 6, 12, 24, 48, 96, 160]  # Octaves of modulation from 0.2 Hz.
_RIPPLE_BANDS = (0, 6, 12, 18, 24, 31, BANDS - 2)
_QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_COSINES = np.asarray(cosine_basis(CEPSTRA).T, np.float32, order="C")

GROUP_SIZES = (7, 13, 26, 5, 8, 64, 64, 16, 28, 24)
"""These count the statistics of each kind, in the order of `textures`."""
_SPREADS, _MOVES, _DYNAMICS, _DEPTHS, _RHYTHMS, _BEATS, _SLOPES, _TOGETHER, _RIPPLES, _SIZE = map(
    int, np.cumsum(GROUP_SIZES)
)
# The kernel's rows, after those of the bands and the loudness. Time runs along them, and zeros follow the window.
_INSIDE, _WEIGHTS, _ROOT_WEIGHTS, _WORK = range(BANDS + 1, BANDS + 5)


def window_count(frames: int) -> int:
    return max(1, (frames - _HOP_FRAMES // 2) // _HOP_FRAMES)


def window_starts(frames: int) -> Integers:
    """Give the first frame of each window. They overlap by about half, and the last ends with the recording."""
    count = window_count(frames)
    return np.arange(count) * max(frames - WINDOW_FRAMES, 0) // max(count - 1, 1)


def textures(energies: Rows) -> Doubles:
    """Give the (windows, statistics) textures of a recording."""
    return _described(_windows(energies))


def mean_textures(sounds: Sequence[Floats]) -> Doubles:
    """The mean of `textures` for the energies of each of some short sounds."""
    counts = np.array([window_count(len(each)) for each in sounds])
    found = _described(window for each in sounds for window in _windows(each))
    return np.asarray(np.add.reduceat(found, counts.cumsum() - counts) / counts[:, None])


def _windows(energies: Rows) -> Iterable[Floats]:
    if len(energies) < _SHORTEST:
        return [np.resize(energies[:], (_SHORTEST, BANDS + 1))]
    if len(energies) <= WINDOW_FRAMES:
        return [energies[:]]
    return (energies[at : at + WINDOW_FRAMES] for at in window_starts(len(energies)).tolist())


def _described(windows: Iterable[Floats]) -> Doubles:
    found, remaining, rows = [], iter(windows), aligned((_WORK + 1, _SPECTRUM_POINTS + LANES))
    while some := list(islice(remaining, _WINDOWS_AT_ONCE)):
        out, means = np.empty((len(some), _SIZE)), np.empty((len(some), _BROAD_BANDS))
        envelopes = aligned((len(some), _BROAD_BANDS, rows.shape[1]))
        loudness = np.full((len(some), WINDOW_FRAMES), np.inf, np.float32)
        for i, window in enumerate(some):
            require(window.shape[1] == BANDS + 1, "a texture is made of the front end's energies")
            checked = np.require(window, np.float32, ["C", "W"])
            _describe(checked, _COSINES, rows, envelopes[i], means[i], loudness[i], out[i])

        # NumPy's sorting and FFT are quicker than a kernel's.
        counts = np.array(list(map(len, some)))
        ranks, between = np.divmod(_QUANTILES * (counts[:, None] - 1), 1)
        loudness.sort()
        below, above = (np.take_along_axis(loudness, ranks.astype(int) + step, 1) for step in (0, 1))
        out[:, _DYNAMICS:_DEPTHS] = below + between * (above - below)
        spectrum = np.fft.rfft(envelopes[..., :_SPECTRUM_POINTS])
        rhythm = np.add.reduceat(spectrum.real**2 + spectrum.imag**2, _RHYTHM_BINS, axis=2).mT + 1e-6
        out[:, _RHYTHMS:_BEATS] = np.log(rhythm / rhythm.sum(axis=1, keepdims=True)).reshape(len(out), -1)
        beats = rhythm / (means**2 * counts[:, None])[:, None]
        out[:, _BEATS:_SLOPES] = np.log(beats + 1e-3).reshape(len(out), -1)
        found.append(out)
    return np.concatenate(found)


@inlined
def _dot(rows: Floats, first: int, second: int, count: int, lag: int = 0) -> float:
    sums = splat(0.0)
    for t in range(0, count, LANES):
        sums = fma(load(rows, (first, t)), load(rows, (second, t + lag)), sums)
    return float(total(sums))


@inlined
def _timbre(rows: Floats, count: int, cosines: Floats, out: Doubles) -> None:
    """The cepstra's mean and spread, and how far they move in 20 and 80 ms."""
    for c in range(CEPSTRA):
        for t in range(0, count, LANES):
            even = odd = splat(0.0)
            for band in range(0, BANDS, 2):
                even = fma(load(rows, (band, t)), splat(cosines[c, band]), even)
                odd = fma(load(rows, (band + 1, t)), splat(cosines[c, band + 1]), odd)
            store(rows, (_WORK, t), even + odd)
        mean = _dot(rows, _WORK, _WEIGHTS, count)
        if 1 <= c <= _SPREADS:
            out[c - 1] = mean
        for kind, lag in enumerate((0, 2, 8)):
            squares = splat(0.0)
            for t in range(0, count, LANES):
                change = load(rows, (_WORK, t)) - (load(rows, (_WORK, t + lag)) if lag else splat(mean))
                weight = load(rows, (_WEIGHTS, t)) + load(rows, (_WEIGHTS, t + lag))
                squares = fma(change * change, weight * load(rows, (_INSIDE, t + lag)), squares)
            out[_SPREADS + kind * CEPSTRA + c] = np.log(np.sqrt(total(squares) / 2) + 0.05)


@inlined
def _envelopes(rows: Floats, count: int, envelopes: Floats, means: Doubles, out: Doubles) -> None:
    """How much broad bands vary, how abruptly, and whether together. It leaves their centred `envelopes`."""
    width = BANDS // _BROAD_BANDS
    for broad in range(_BROAD_BANDS):
        for t in range(0, count, LANES):
            sums = splat(0.0)
            for band in range(broad * width, (broad + 1) * width):
                sums = sums + exp(splat(0.3) * load(rows, (band, t)))
            store(rows, (_WORK, t), sums * splat(1 / width))
        # Measured from its first value, a constant envelope is exactly zero.
        first = splat(rows[_WORK, 0])
        means[broad] = rows[_WORK, 0]
        for t in range(0, count, LANES):
            store(rows, (_WORK, t), load(rows, (_WORK, t)) - first)
        shift = _dot(rows, _WORK, _INSIDE, count) / count
        means[broad] += shift
        for t in range(0, count, LANES):
            store(envelopes, (broad, t), (load(rows, (_WORK, t)) - splat(shift)) * load(rows, (_INSIDE, t)))

        slopes = squares = cubes = fourths = splat(0.0)
        for t in range(0, count, LANES):
            slope = (load(envelopes, (broad, t + 2)) - load(envelopes, (broad, t))) * load(
                rows, (_INSIDE, t + 2)
            )
            square = slope * slope
            slopes, squares = slopes + slope, squares + square
            cubes, fourths = fma(square, slope, cubes), fma(square, square, fourths)
        steps = count - 2
        deviation = np.sqrt(max(total(squares) / steps - (total(slopes) / steps) ** 2, 0.0)) + 1e-4
        out[_SLOPES + broad] = np.arcsinh(total(cubes) / steps / deviation**3)
        out[_SLOPES + _BROAD_BANDS + broad] = np.log1p(total(fourths) / steps / deviation**4)
        out[_RHYTHMS + broad] = spread = np.sqrt(_dot(envelopes, broad, broad, count) / count)
        out[_DEPTHS + broad] = np.log(spread / means[broad] + 0.01)

    place, spreads = _TOGETHER, out[_RHYTHMS:_BEATS]  # The rhythms are written later.
    for broad in range(_BROAD_BANDS):
        for other in range(broad + 1, _BROAD_BANDS):
            scale = count * (spreads[broad] + 1e-6) * (spreads[other] + 1e-6)
            out[place], place = _dot(envelopes, broad, other, count) / scale, place + 1


@inlined
def _ripple(rows: Floats, count: int, out: Doubles) -> None:
    """How far bands stand out from their neighbours, as tones and harmonics do, and for how long."""
    regions = len(_RIPPLE_BANDS) - 1
    for place in range(_RIPPLES, _SIZE):
        out[place] = 0.0
    for region in range(regions):
        for band in range(_RIPPLE_BANDS[region], _RIPPLE_BANDS[region + 1]):
            for t in range(0, count, LANES):
                around = load(rows, (band, t)) + load(rows, (band + 2, t))
                store(rows, (_WORK, t), fma(around, splat(-0.5), load(rows, (band + 1, t))))
            steady = _dot(rows, _WORK, _WEIGHTS, count)
            for t in range(0, count, LANES):
                store(
                    rows,
                    (_WORK, t),
                    (load(rows, (_WORK, t)) - splat(steady)) * load(rows, (_ROOT_WEIGHTS, t)),
                )
            for kind, lag in enumerate((1, 3, 10)):
                out[_RIPPLES + kind * regions + region] += _dot(rows, _WORK, _WORK, count, lag)
            out[_RIPPLES + 3 * regions + region] += steady**2
    for place in range(_RIPPLES, _SIZE):
        out[place] = np.arcsinh(out[place] * 5 / 6)


@kernel
def _describe(
    window: Floats,
    cosines: Floats,
    rows: Floats,
    envelopes: Floats,
    means: Doubles,
    loudness: Floats,
    out: Doubles,
) -> None:
    """Write all of a window's statistics but its dynamics and rhythms, and what those are made of."""
    count, loudest = len(window), window[0, BANDS]
    for t in range(count):
        loudest = max(loudest, window[t, BANDS])
    for row in range(len(rows)):
        for t in range(count - count % LANES, count + LANES, LANES):
            store(rows, (row, t), splat(0.0))
    for t in range(count):
        rows[_INSIDE, t] = 1
        for band in range(BANDS + 1):
            rows[band, t] = max(window[t, band] - loudest, np.float32(_FLOOR))

    for t in range(0, count, LANES):
        root = exp(load(rows, (BANDS, t)) * splat(1 / 8)) * load(rows, (_INSIDE, t))
        store(rows, (_WORK, t), root * root)
        store(rows, (_ROOT_WEIGHTS, t), where(load(rows, (BANDS, t)) > splat(_FLOOR + 1), root, splat(0.0)))
    for t in range(count):
        loudness[t] = rows[_WORK, t]
    scale = splat(_dot(rows, _ROOT_WEIGHTS, _ROOT_WEIGHTS, count) ** -0.5)
    for t in range(0, count, LANES):
        root = load(rows, (_ROOT_WEIGHTS, t)) * scale
        store(rows, (_ROOT_WEIGHTS, t), root)
        store(rows, (_WEIGHTS, t), root * root)
    _timbre(rows, count, cosines, out)
    _envelopes(rows, count, envelopes, means, out)
    _ripple(rows, count, out)
