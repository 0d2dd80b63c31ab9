"""Simulated backgrounds, which teach a detector that a sound it has never heard is not an event."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, rfft

from audiolect.core.arrays import Doubles, Floats
from audiolect.features import SAMPLE_RATE, Clip

SECONDS = 4
_SERIES = 0xBAC6
_LENGTH = SECONDS * SAMPLE_RATE
_SLOWER = 8
"""Swells and colours change so slowly that one value serves this many samples or bins."""
_MOMENTS = np.linspace(0, 1, _LENGTH // _SLOWER)
_PITCHES = np.log1p(np.linspace(0, 20, _LENGTH // 2 // _SLOWER)) / np.log(21)

Spectrum = NDArray[np.complex64]


@lru_cache(512)
def background_energies(number: int) -> Floats:
    """The log mel energies of one of an endless series. To a detector of any band they are just textures."""
    return Clip.from_samples(simulated_background(np.random.default_rng([_SERIES, number]))).energies


def simulated_background(rng: np.random.Generator) -> Floats:
    """`SECONDS` of one to three layers of noise, drops, ticks or an engine, as 16 kHz samples."""
    layers = rng.choice(len(_LAYERS), rng.integers(1, 4), p=[0.35, 0.25, 0.12, 0.28])
    spectrum = _coloured(_noise(rng), rng) * 10 ** rng.uniform(-1.7, -0.3)
    for layer in layers:
        spectrum += _coloured(_LAYERS[layer](rng), rng) * 10 ** rng.uniform(-0.8, 0)
    sound = irfft(spectrum)
    return np.asarray(sound * (0.5 / abs(sound).max()), np.float32)


def _spread(low: float, high: float, rng: np.random.Generator) -> float:
    """A number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def _wander(knots: float, places: Doubles, rng: np.random.Generator) -> Floats:
    """A random curve with a deviation of about 1, at `places` from 0 to 1."""
    count = round(knots) + 2
    return np.interp(places, np.linspace(0, 1, count), rng.standard_normal(count)).astype(np.float32)


def _coloured(spectrum: Spectrum, rng: np.random.Generator) -> Spectrum:
    """With a random shape, and a norm of 1."""
    nepers = rng.uniform(-5, 0.5) * _PITCHES + rng.uniform(0.2, 0.9) * _wander(
        _spread(2, 30, rng), _PITCHES, rng
    )
    spectrum[1:] *= np.exp(nepers, dtype=np.float32).repeat(_SLOWER)
    spectrum[0] = 0
    return np.asarray(spectrum * (1 / (np.linalg.norm(spectrum.view(np.float32)) + np.float32(1e-9))))


def _hiss(rng: np.random.Generator) -> Floats:
    """White noise with a deviation of 1. Through a filter, uniform numbers sound as Gaussian ones do."""
    return (rng.random(_LENGTH, np.float32) - np.float32(0.5)) * np.float32(12**0.5)


def _noise(rng: np.random.Generator) -> Spectrum:
    """Steady, or swelling like wind and waves, or beating like a rotor."""
    swell = rng.uniform(0, 0.9) * _wander(_spread(1, 10, rng), _MOMENTS, rng)
    if rng.random() < 0.25:
        swell += rng.uniform(0.3, 1.5) * np.sin(2 * np.pi * _spread(4, 30, rng) * SECONDS * _MOMENTS)
    return np.asarray(rfft(_hiss(rng) * np.exp(swell).repeat(_SLOWER)))


def _struck(times: Doubles, sizes: Doubles, rng: np.random.Generator) -> Spectrum:
    strikes = np.bincount((times * SAMPLE_RATE).astype(int) % _LENGTH, sizes, _LENGTH)
    samples, ring = np.arange(6000, dtype=np.float32), rng.standard_normal(6000, np.float32)
    if rng.random() < 0.4:  # Wood and metal ring at a few pitches.
        ring = 0.3 * ring + sum(np.sin(samples * _spread(0.08, 2, rng)) for _ in range(rng.integers(1, 5)))
    echo = _spread(0.003, 0.15, rng) * np.exp(-samples / _spread(400, 2000, rng))
    ring *= np.exp(np.maximum(-samples / _spread(5, 400, rng), -30)) + echo
    return np.asarray(rfft(strikes.astype(np.float32)) * rfft(ring, _LENGTH))


def _drops(rng: np.random.Generator) -> Spectrum:
    """Rain, or the crackling of a fire."""
    count = round(_spread(4, 2000, rng))
    return _struck(rng.uniform(0, SECONDS, count), rng.lognormal(0, rng.uniform(0.5, 1.5), count), rng)


def _ticks(rng: np.random.Generator) -> Spectrum:
    times = np.arange(rng.random(), SECONDS, _spread(0.04, 1, rng))
    return _struck(times, rng.lognormal(0, 0.3, len(times)), rng)


def _engine(rng: np.random.Generator) -> Spectrum:
    """A hum, or a motor that grows louder as it speeds up."""
    drift = _spread(0.003, 0.45, rng) * _wander(_spread(1, 10, rng), _MOMENTS, rng)
    cycles = (_spread(20, 350, rng) / SAMPLE_RATE * np.exp(drift)).repeat(_SLOWER).cumsum(dtype=np.float64)
    phases = (cycles - np.floor(cycles)).astype(np.float32)
    pulses = np.exp(np.maximum(phases / -_spread(0.005, 0.1, rng), -30))
    pulses = np.diff(pulses, prepend=pulses[:1]) * np.exp(rng.uniform(0, 2) * drift).repeat(_SLOWER)
    return np.asarray(rfft(pulses * (1 + rng.uniform(0, 0.8) * _hiss(rng))))


_LAYERS = _noise, _drops, _ticks, _engine
