"""What a few seconds sound like, as statistics that do not depend on the volume or on the order of events.

Archives store what is made of these numbers, so they belong to that format.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.features.cepstra import cosine_basis
from audiolect.features.front_end import BANDS
from audiolect.features.rows import Rows
from audiolect.features.settings import CEPSTRA

WINDOW_FRAMES = 500
_HOP_FRAMES = WINDOW_FRAMES // 2
_SHORTEST = 32
_WINDOWS_AT_ONCE = 8
"""Each NumPy call hands over the GIL, and more windows than this would not fit the processor's cache."""
_FLOOR = -14.0  # About 60 dB below the loudest frame.
_BROAD_BANDS = 8
_RHYTHM_BINS = [1, 3, 6, 12, 24, 48, 96, 160]  # Octaves of modulation from 0.2 Hz, in a 512-point spectrum.
_RIPPLE_BANDS = [0, 6, 12, 18, 24, 31]
_QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_COSINES = np.ascontiguousarray(cosine_basis(CEPSTRA).T)
_BROADENING = np.eye(_BROAD_BANDS).repeat(BANDS // _BROAD_BANDS, axis=1) / (BANDS // _BROAD_BANDS)
_PAIRS = np.triu_indices(_BROAD_BANDS, 1)

GROUP_SIZES = (7, 13, 26, 5, 8, 64, 64, 16, 28, 24)
"""These count the statistics of each kind, in the order of `textures`."""


def window_count(frames: int) -> int:
    return max(1, (frames - _HOP_FRAMES // 2) // _HOP_FRAMES)


def window_starts(frames: int) -> Integers:
    """Give the first frame of each window. They overlap by about half, and the last ends with the recording."""
    count = window_count(frames)
    return np.arange(count) * max(frames - WINDOW_FRAMES, 0) // max(count - 1, 1)


def textures(energies: Rows) -> Doubles:
    """Give the (windows, statistics) textures of a recording."""
    if len(energies) < _SHORTEST:
        energies = np.resize(energies[:], (_SHORTEST, BANDS + 1))
    starts, found = window_starts(len(energies)).tolist(), []
    for first in range(0, len(starts), _WINDOWS_AT_ONCE):
        windows = [energies[at : at + WINDOW_FRAMES].T for at in starts[first : first + _WINDOWS_AT_ONCE]]
        found.append(window_textures(np.array(windows, np.float64, order="C")))
    return np.concatenate(found)


def mean_textures(sounds: Sequence[Floats]) -> Doubles:
    """The mean of `textures` for the energies of each of some short sounds. Windows of one length go together."""
    windows: dict[int, list[tuple[int, Floats]]] = defaultdict(list)
    for place, energies in enumerate(sounds):
        if len(energies) < _SHORTEST:
            energies = np.resize(energies, (_SHORTEST, BANDS + 1))
        for at in window_starts(len(energies)).tolist():
            windows[min(len(energies), WINDOW_FRAMES)].append((place, energies[at : at + WINDOW_FRAMES].T))
    sums = np.zeros((len(sounds), sum(GROUP_SIZES)))
    for length, alike in windows.items():
        step = _WINDOWS_AT_ONCE * WINDOW_FRAMES // length
        for first in range(0, len(alike), step):
            places, some = zip(*alike[first : first + step], strict=True)
            np.add.at(sums, list(places), window_textures(np.array(some, np.float64, order="C")))
    return np.asarray(sums / np.array([window_count(len(each)) for each in sounds])[:, None])


def window_textures(relative: Doubles) -> Doubles:
    """Describe (windows, bands, time) energies, which this changes. NumPy sums quickly along the last axis."""
    relative -= relative[:, BANDS].max(axis=1)[:, None, None]
    np.maximum(relative, _FLOOR, out=relative)
    bands, loudness = relative[:, :BANDS], np.exp(relative[:, BANDS:] / 4)
    weights = loudness * (relative[:, BANDS:] > _FLOOR + 1)
    weights /= weights.sum(axis=2, keepdims=True)
    ranks = np.arange(loudness.shape[2])
    dynamics = np.array([np.interp(_QUANTILES * ranks[-1], ranks, each) for each in np.sort(loudness[:, 0])])
    groups = *_timbre(bands, weights), dynamics, *_envelopes(bands), _ripple(bands, weights)
    return np.hstack([group.reshape(len(relative), -1) for group in groups])


def _timbre(bands: Doubles, weights: Doubles) -> list[Doubles]:
    """Give the cepstra's mean and spread, and how far they move in 20 and 80 ms."""
    cepstra = _COSINES @ bands
    mean = np.vecdot(cepstra, weights)
    squares = [np.vecdot((cepstra - mean[..., None]) ** 2, weights)]
    squares += [
        np.vecdot((cepstra[..., lag:] - cepstra[..., :-lag]) ** 2, weights[..., lag:] + weights[..., :-lag])
        / 2
        for lag in (2, 8)
    ]
    return [mean[:, 1:8], np.log(np.sqrt(np.hstack(squares)) + 0.05)]


def _envelopes(bands: Doubles) -> list[Doubles]:
    """Tell how much broad bands vary, at which rates, how abruptly, and whether together."""
    envelopes, count = _BROADENING @ np.exp(0.3 * bands), bands.shape[2]
    mean = envelopes.sum(axis=2) / count
    centred = envelopes - mean[..., None]
    covariance = centred @ centred.mT / count
    spread, spectrum = np.sqrt(covariance.diagonal(0, 1, 2)), np.fft.rfft(centred, 512)
    rhythm = np.add.reduceat(spectrum.real**2 + spectrum.imag**2, _RHYTHM_BINS, axis=2).mT + 1e-6
    slopes = envelopes[..., 2:] - envelopes[..., :-2]
    slopes /= slopes.std(axis=2, keepdims=True) + 1e-4
    squared, (rows, columns) = slopes * slopes, _PAIRS
    return [
        np.log(spread / mean + 0.01),
        np.log(rhythm / rhythm.sum(axis=1, keepdims=True)),
        np.log(rhythm / mean[:, None] ** 2 / count + 1e-3),
        np.arcsinh(np.vecdot(squared, slopes) / (count - 2)),
        np.log1p(np.vecdot(squared, squared) / (count - 2)),
        covariance[:, rows, columns] / ((spread[:, rows] + 1e-6) * (spread[:, columns] + 1e-6)),
    ]


def _ripple(bands: Doubles, weights: Doubles) -> Doubles:
    """Tell how far bands stand out from their neighbours, as tones and harmonics do, and for how long."""
    ripple = bands[:, 2:] + bands[:, :-2]
    ripple *= -0.5
    ripple += bands[:, 1:-1]
    steady = np.vecdot(ripple, weights)
    ripple -= steady[..., None]
    ripple *= np.sqrt(weights)
    lasting = [np.vecdot(ripple[..., lag:], ripple[..., :-lag]) for lag in (1, 3, 10)]
    sums = np.add.reduceat(np.stack([*lasting, steady**2], axis=1), _RIPPLE_BANDS, axis=2)
    return np.asarray(np.arcsinh(sums * 5 / 6))
