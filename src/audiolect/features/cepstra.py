"""MFCC and PLP with Δ and ΔΔ, from log mel energies."""

from functools import cache

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Floats
from audiolect.features.front_end import BANDS, DEFAULT_FRONT_END
from audiolect.features.settings import CEPSTRA, DELTA_FRAMES, LIFTER, FeatureSettings
from audiolect.kernels.simd import LANES, aligned, fma, kernel, load, splat, store

NATS_PER_DB = np.log(10) / 10
CONTEXT_FRAMES = 2 * DELTA_FRAMES
"""On either side of a frame, which its ΔΔ depends on."""
_LIFTER = 1 + LIFTER / 2 * np.sin(np.pi * np.arange(CEPSTRA) / LIFTER)
_OFFSETS = np.arange(-DELTA_FRAMES, DELTA_FRAMES + 1)
_DELTA = _OFFSETS / (_OFFSETS @ _OFFSETS)
_TAPS = np.array([np.pad(_DELTA, DELTA_FRAMES), np.convolve(_DELTA, _DELTA)], np.float32)
_SPARE_ROWS = 3  # The kernels write whole vectors, which run on into the rows that follow.


@kernel
def level(loudness: Floats) -> float:
    """The frames' log energies, averaged with the energy itself as weight, so that silence does not count."""
    loudest, weights, weighted = -np.inf, 0.0, 0.0
    for each in loudness:
        loudest = max(loudest, each)
    for each in loudness:
        weight = np.exp(each - loudest)
        weights, weighted = weights + weight, weighted + weight * each
    return weighted / weights


def has_sound(loudness: Floats) -> Flags:
    """Whether each frame is more than digital silence: its energy is above that of one step of 16-bit audio."""
    return loudness > 0


def cepstra(energies: Floats, settings: FeatureSettings, reference: float | None = None) -> Floats:
    """(frames, 39) from the output of `log_mel_energies`, measured from their own level or from `reference`."""
    count, floor = len(energies), -np.inf if settings.range_db is None else -settings.range_db * NATS_PER_DB
    if reference is None:
        reference = 0.0 if settings.range_db is None else level(energies[:, BANDS])
    static = np.zeros((count + _SPARE_ROWS, CEPSTRA), np.float32)
    if settings.kind == "mfcc":
        _project(energies, reference, floor, _cosines(), static)
    else:
        for start in range(0, count, 4096):
            bands = np.maximum(energies[start : start + 4096, :BANDS].T.astype(np.float64) - reference, floor)
            static[start : start + bands.shape[1]] = _perceptual_linear_prediction(bands).T
    out = np.empty((count + _SPARE_ROWS, 3 * CEPSTRA), np.float32)
    _add_deltas(static, count, _TAPS, out)
    return out[:count]


def variance_floor(variance: Doubles, static_share: float = 0.0) -> Doubles:
    """The least variance for a Gaussian: 1% of the corpus's, or `static_share` of it for the static cepstra.

    Static cepstra also describe the microphone and the room. Keeping them broad stops a Gaussian from
    learning one recording by heart, and leaves the work to how the sound changes.
    """
    shares = np.full(len(variance), 0.01)
    shares[:CEPSTRA] = max(static_share, 0.01)
    return np.asarray(shares * variance)


def cosine_basis(count: int) -> Doubles:
    """The orthonormal DCT-II as a (BANDS, count) matrix."""
    basis = np.cos(np.pi / BANDS * np.outer(np.arange(BANDS) + 0.5, np.arange(count)))
    return np.asarray(basis / np.linalg.norm(basis, axis=0))


@cache
def _cosines() -> Floats:
    matrix: Floats = aligned((BANDS, LANES))
    matrix[:, :CEPSTRA] = cosine_basis(CEPSTRA) * _LIFTER
    return matrix


def _perceptual_linear_prediction(log_bands: Doubles) -> Doubles:
    """(CEPSTRA, frames) from (BANDS, frames): equal loudness, a cube root, and an all-pole fit."""
    # Any band is weighted as if it were brought into the range of our hearing.
    squared = DEFAULT_FRONT_END.band_centres() ** 2
    equal_loudness = (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)
    loudness = np.exp((log_bands + np.log(equal_loudness)[:, None]) / 3)
    correlation = np.fft.irfft(np.pad(loudness, ((1, 1), (0, 0)), "edge"), axis=0)[:CEPSTRA]

    # Levinson-Durbin. Row i of `predictor` weighs the sample i steps back.
    predictor, error = np.zeros_like(correlation), correlation[0]
    for i in range(1, CEPSTRA):
        reflection = (correlation[i] - (predictor[1:i] * correlation[i - 1 : 0 : -1]).sum(axis=0)) / error
        predictor[1:i] -= reflection * predictor[i - 1 : 0 : -1]
        predictor[i] = reflection
        error = error * np.maximum(1 - reflection**2, 1e-5)
    result = predictor.copy()
    for i in range(2, CEPSTRA):
        result[i] += (np.arange(1, i)[:, None] / i * result[1:i] * predictor[i - 1 : 0 : -1]).sum(axis=0)
    result[0] = np.log(error)
    return np.asarray(result * _LIFTER[:, None])


@kernel
def _project(energies: Floats, reference: float, floor: float, matrix: Floats, out: Floats) -> None:
    offset, least = np.float32(reference), np.float32(floor)
    for t in range(len(energies)):
        row = splat(0.0)
        for band in range(BANDS):
            row = fma(
                splat(max(energies[t, band] - offset, least)),
                load(matrix, (band, 0)),
                row,
            )
        store(out, (t, 0), row)


@kernel
def _add_deltas(static: Floats, count: int, taps: Floats, out: Floats) -> None:
    for t in range(count):
        delta = delta_delta = splat(0.0)
        for tap in range(2 * CONTEXT_FRAMES + 1):
            neighbour = load(static, (min(max(t + tap - CONTEXT_FRAMES, 0), count - 1), 0))
            delta = fma(neighbour, splat(taps[0, tap]), delta)
            delta_delta = fma(neighbour, splat(taps[1, tap]), delta_delta)
        store(out, (t, 0), load(static, (t, 0)))
        store(out, (t, CEPSTRA), delta)
        store(out, (t, 2 * CEPSTRA), delta_delta)
