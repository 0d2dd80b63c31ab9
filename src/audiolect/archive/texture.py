"""What a few seconds sound like, as statistics that do not depend on the volume or on the order of events.

These numbers belong to the archive's format.
"""

import numpy as np

from audiolect.arrays import Doubles, Floats, Integers
from audiolect.features import BANDS, CEPSTRA, Rows, cosine_basis

WINDOW_FRAMES = 500
_HOP_FRAMES = WINDOW_FRAMES // 2
_SHORTEST = 32
_FLOOR = -14.0  # About 60 dB below the loudest frame.
_BROAD_BANDS = 8
_RHYTHM_BINS = [1, 3, 6, 12, 24, 48, 96, 160]  # Octaves of modulation from 0.2 Hz, in a 512-point spectrum.
_RIPPLE_BANDS = [0, 6, 12, 18, 24, 31]
_QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_COSINES = np.ascontiguousarray(cosine_basis(CEPSTRA).T)
_BROADENING = np.eye(_BROAD_BANDS).repeat(BANDS // _BROAD_BANDS, axis=1) / (BANDS // _BROAD_BANDS)
_PAIRS = np.triu_indices(_BROAD_BANDS, 1)

GROUP_SIZES = (7, 13, 26, 5, 8, 64, 64, 16, 28, 24)
"""The statistics of each kind, in the order of `textures`."""


def window_count(frames: int) -> int:
    return max(1, (frames - _HOP_FRAMES // 2) // _HOP_FRAMES)


def window_starts(frames: int) -> Integers:
    """The first frame of each window. They overlap by about half, and the last ends with the recording."""
    count = window_count(frames)
    return np.arange(count) * max(frames - WINDOW_FRAMES, 0) // max(count - 1, 1)


def textures(energies: Rows) -> Doubles:
    """(windows, statistics) of a recording."""
    if len(energies) < _SHORTEST:
        energies = np.resize(energies[:], (_SHORTEST, BANDS + 1))
    return np.array([_texture(energies[at : at + WINDOW_FRAMES]) for at in window_starts(len(energies))])


def _texture(energies: Floats) -> Doubles:
    """From here on time is the last axis, along which NumPy sums quickly."""
    relative = energies.T.astype(np.float64, order="C")
    relative -= relative[BANDS].max()
    np.maximum(relative, _FLOOR, out=relative)
    bands, loudness = relative[:BANDS], np.exp(relative[BANDS] / 4)
    weights = loudness * (relative[BANDS] > _FLOOR + 1)
    weights /= weights.sum()
    dynamics = np.interp(_QUANTILES * (len(loudness) - 1), np.arange(len(loudness)), np.sort(loudness))
    return np.concatenate([*_timbre(bands, weights), dynamics, *_envelopes(bands), *_ripple(bands, weights)])


def _timbre(bands: Doubles, weights: Doubles) -> list[Doubles]:
    """The cepstra's mean and spread, and how far they move in 20 and 80 ms."""
    cepstra = _COSINES @ bands
    mean = cepstra @ weights
    squares = [(cepstra - mean[:, None]) ** 2 @ weights]
    squares += [
        (cepstra[:, lag:] - cepstra[:, :-lag]) ** 2 @ (weights[lag:] + weights[:-lag]) / 2 for lag in (2, 8)
    ]
    return [mean[1:8], np.log(np.sqrt(squares) + 0.05).ravel()]


def _envelopes(bands: Doubles) -> list[Doubles]:
    """For broad bands: how much they vary, at which rates, how abruptly, and whether together."""
    envelopes, count = _BROADENING @ np.exp(0.3 * bands), bands.shape[1]
    mean = envelopes.sum(axis=1) / count
    centred = envelopes - mean[:, None]
    covariance = centred @ centred.T / count
    spread, spectrum = np.sqrt(covariance.diagonal()), np.fft.rfft(centred, 512)
    rhythm = np.add.reduceat(spectrum.real**2 + spectrum.imag**2, _RHYTHM_BINS, axis=1).T + 1e-6
    slopes = envelopes[:, 2:] - envelopes[:, :-2]
    slopes /= slopes.std(axis=1, keepdims=True) + 1e-4
    squared = slopes * slopes
    return [
        np.log(spread / mean + 0.01),
        np.log(rhythm / rhythm.sum(axis=0)).ravel(),
        np.log(rhythm / mean**2 / count + 1e-3).ravel(),
        np.arcsinh(np.vecdot(squared, slopes) / (count - 2)),
        np.log1p(np.vecdot(squared, squared) / (count - 2)),
        (covariance / np.outer(spread + 1e-6, spread + 1e-6))[_PAIRS],
    ]


def _ripple(bands: Doubles, weights: Doubles) -> list[Doubles]:
    """How far bands stand out from their neighbours, as tones and harmonics do, and for how long."""
    ripple = bands[2:] + bands[:-2]
    ripple *= -0.5
    ripple += bands[1:-1]
    steady = ripple @ weights
    ripple -= steady[:, None]
    ripple *= np.sqrt(weights)
    lasting = [np.vecdot(ripple[:, lag:], ripple[:, :-lag]) for lag in (1, 3, 10)]
    return [np.arcsinh(np.add.reduceat([*lasting, steady**2], _RIPPLE_BANDS, axis=1) * 5 / 6).ravel()]
