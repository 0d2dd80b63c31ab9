"""Fingerprints: 32 bits for how the spectrum changes in the half second around a frame.

Each bit is the sign of one cosine in frequency times one in time, so neither the volume nor a steady sound
matters. These numbers belong to the archive's format.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from audiolect.core.arrays import Floats
from audiolect.features.filterbank import PRE_EMPHASIS, band_centres
from audiolect.features.rows import BLOCK_ROWS, Rows
from audiolect.features.settings import SAMPLE_RATE
from audiolect.kernels.simd import kernel

Words = NDArray[np.uint32]

WORD_FRAMES = 4
"""An archive keeps the word of every fourth frame."""
KEY_BITS = 24
"""The low bits describe the slower changes, which noise and a shift in time disturb least."""
BLANK = 0
"""The word for silence, or for a sound that does not change at all."""
_BANDS = slice(2, 30)  # About 130 Hz to 4 kHz, which a telephone keeps.
_SPAN, _SHAPES, _CHANGES = 48, 8, 4
_COMPRESSION = 0.3  # A logarithm would give the quiet parts, where noise rules, as much say as the loud ones.
_LEAST_CHANGE = 1e-3


def word_count(frames: int) -> int:
    return -(-frames // WORD_FRAMES)


def fingerprint(energies: Rows) -> Words:
    """The words that an archive keeps of a recording."""
    words = []
    for start in range(0, len(energies), BLOCK_ROWS):
        first = max(0, start - _SPAN)
        block = to_words(changes(energies[first : start + BLOCK_ROWS + _SPAN], WORD_FRAMES))
        words.append(block[(start - first) // WORD_FRAMES :][: BLOCK_ROWS // WORD_FRAMES])
    return np.concatenate(words)


def changes(energies: Floats, step: int) -> Floats:
    """The 32 numbers whose signs are a word, at every `step`-th frame."""
    tilt, in_frequency, in_time = _tables()
    loudness = np.exp(np.float32(_COMPRESSION) * (energies[:, _BANDS] - tilt))
    out = np.zeros((-(-len(energies) // step), _SHAPES * _CHANGES), np.float32)
    _project(loudness, in_frequency, in_time, step, out)
    return out


def to_words(values: Floats) -> Words:
    return np.packbits(values > 0, axis=1, bitorder="little").view("<u4").ravel()


def doubtful_bits(values: Floats, count: int) -> Words:
    """(frames, count) masks of the key's bits that noise is likeliest to have turned."""
    nearest_zero = np.argsort(abs(values[:, :KEY_BITS]), axis=1, kind="stable")[:, :count]
    return (1 << nearest_zero).astype(np.uint32)


@cache
def _tables() -> tuple[Floats, Floats, Floats]:
    hertz = band_centres()[_BANDS]
    tilt = np.log(1 + PRE_EMPHASIS**2 - 2 * PRE_EMPHASIS * np.cos(2 * np.pi * hertz / SAMPLE_RATE))
    in_frequency = np.cos(
        np.pi / len(hertz) * np.outer(np.arange(len(hertz)) + 0.5, 2 * np.arange(_SHAPES) + 1)
    )
    angle = np.pi * (np.arange(_SPAN)[:, None] + 0.5) / _SPAN
    taper = np.sin(angle)
    basis, triangle = np.linalg.qr(taper * np.cos(angle * np.arange(_CHANGES + 1)))
    in_time = (basis * np.sign(triangle.diagonal()))[:, 1:]  # LAPACK is free to choose the signs.
    in_time -= taper * in_time.sum(axis=0) / taper.sum()
    return tilt.astype(np.float32), in_frequency.astype(np.float32), in_time.astype(np.float32)


@kernel
def _project(loudness: Floats, in_frequency: Floats, in_time: Floats, step: int, out: Floats) -> None:
    frames, bands = loudness.shape
    shapes = np.zeros((frames, _SHAPES), np.float32)
    for t in range(frames):
        for band in range(bands):
            for shape in range(_SHAPES):
                shapes[t, shape] += loudness[t, band] * in_frequency[band, shape]
    for word in range(len(out)):
        for tap in range(_SPAN):
            t = min(max(word * step + tap - _SPAN // 2, 0), frames - 1)
            for change in range(_CHANGES):
                for shape in range(_SHAPES):
                    out[word, change * _SHAPES + shape] += shapes[t, shape] * in_time[tap, change]
        if (out[word] ** 2).sum() < (_LEAST_CHANGE * loudness[word * step].sum()) ** 2:
            out[word] = 0
