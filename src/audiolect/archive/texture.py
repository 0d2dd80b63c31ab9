"""What a few seconds sound like, as statistics that do not depend on the volume or on the order of events.

These numbers belong to the archive's format.
"""

import numpy as np
from scipy.fft import dct, rfft

from audiolect.arrays import Doubles, Floats, Integers
from audiolect.features.settings import BANDS, CEPSTRA

WINDOW_FRAMES = 500
_HOP_FRAMES = WINDOW_FRAMES // 2
_SHORTEST = 32
_FLOOR = -14.0  # About 60 dB below the loudest frame.
_BROAD_BANDS = 8
_RHYTHM_BINS = [1, 3, 6, 12, 24, 48, 96, 160]  # Octaves of modulation from 0.2 Hz, in a 512-point spectrum.
_RIPPLE_BANDS = [0, 6, 12, 18, 24, 31]
_PAIRS = np.triu_indices(_BROAD_BANDS, 1)

GROUP_SIZES = (7, 13, 26, 5, 8, 64, 64, 16, 28, 24)
"""The statistics of each kind, in the order of `textures`."""


def window_count(frames: int) -> int:
    return max(1, (frames - _HOP_FRAMES // 2) // _HOP_FRAMES)


def window_starts(frames: int) -> Integers:
    """The first frame of each window. They overlap by about half, and the last ends with the recording."""
    count = window_count(frames)
    return np.arange(count) * max(frames - WINDOW_FRAMES, 0) // max(count - 1, 1)


def textures(energies: Floats) -> Doubles:
    """(windows, statistics) of a recording."""
    if len(energies) < _SHORTEST:
        energies = np.resize(energies, (_SHORTEST, BANDS + 1))
    return np.array([_texture(energies[at : at + WINDOW_FRAMES]) for at in window_starts(len(energies))])


def _texture(energies: Floats) -> Doubles:
    relative = np.maximum(energies.astype(np.float64) - energies[:, BANDS].max(), _FLOOR)
    bands, loudness = relative[:, :BANDS], np.exp(relative[:, BANDS] / 4)
    weights = loudness * (relative[:, BANDS] > _FLOOR + 1)
    weights /= weights.sum()
    dynamics = np.quantile(loudness, [0.1, 0.25, 0.5, 0.75, 0.9])
    return np.concatenate([*_timbre(bands, weights), dynamics, *_envelopes(bands), *_ripple(bands, weights)])


def _timbre(bands: Doubles, weights: Doubles) -> list[Doubles]:
    """The cepstra's mean and spread, and how far they move in 20 and 80 ms."""
    cepstra = dct(bands, norm="ortho")[:, :CEPSTRA]
    mean = weights @ cepstra
    squares = [weights @ (cepstra - mean) ** 2]
    squares += [
        (weights[lag:] + weights[:-lag]) / 2 @ (cepstra[lag:] - cepstra[:-lag]) ** 2 for lag in (2, 8)
    ]
    return [mean[1:8], *np.log(np.sqrt(squares) + 0.05)]


def _envelopes(bands: Doubles) -> list[Doubles]:
    """For broad bands: how much they vary, at which rates, how abruptly, and whether together."""
    envelopes = np.exp(0.3 * bands).reshape(len(bands), _BROAD_BANDS, -1).mean(axis=2)
    mean, spread = envelopes.mean(axis=0), envelopes.std(axis=0)
    centred = envelopes - mean
    rhythm = np.add.reduceat(abs(rfft(centred, 512, axis=0)) ** 2, _RHYTHM_BINS) + 1e-6
    slopes = envelopes[2:] - envelopes[:-2]
    slopes /= slopes.std(axis=0) + 1e-4
    squared, standard = slopes * slopes, centred / (spread + 1e-6)
    return [
        np.log(spread / mean + 0.01),
        np.log(rhythm / rhythm.sum(axis=0)).ravel(),
        np.log(rhythm / mean**2 / len(bands) + 1e-3).ravel(),
        np.arcsinh((squared * slopes).mean(axis=0)),
        np.log1p((squared * squared).mean(axis=0)),
        (standard.T @ standard / len(bands))[_PAIRS],
    ]


def _ripple(bands: Doubles, weights: Doubles) -> list[Doubles]:
    """How far bands stand out from their neighbours, as tones and harmonics do, and for how long."""
    ripple = bands[:, 1:-1] - (bands[:, 2:] + bands[:, :-2]) / 2
    steady = weights @ ripple
    ripple -= steady
    lasting = [np.sqrt(weights[lag:] * weights[:-lag]) @ (ripple[lag:] * ripple[:-lag]) for lag in (1, 3, 10)]
    return [np.arcsinh(np.add.reduceat(each, _RIPPLE_BANDS) * 5 / 6) for each in (*lasting, steady**2)]
