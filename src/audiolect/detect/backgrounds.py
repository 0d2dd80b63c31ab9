"""Simulated backgrounds, which teach a detector that a sound it has never heard is not an event."""

from functools import lru_cache

import numpy as np
from scipy.fft import irfft, rfft

from audiolect.core.arrays import Doubles, Floats
from audiolect.features import SAMPLE_RATE, Clip

SECONDS = 4
_SERIES = 0xBAC6
_LENGTH = SECONDS * SAMPLE_RATE
_TIME = np.arange(_LENGTH) / SAMPLE_RATE


@lru_cache(512)
def background_energies(number: int) -> Floats:
    """The log mel energies of one of an endless series. To a detector of any band they are just textures."""
    return Clip.from_samples(simulated_background(np.random.default_rng([_SERIES, number]))).energies


def simulated_background(rng: np.random.Generator) -> Floats:
    """`SECONDS` of one to three layers of noise, drops, ticks or an engine, as 16 kHz samples."""
    layers = rng.choice(len(_LAYERS), rng.integers(1, 4), p=[0.35, 0.25, 0.12, 0.28])
    sound = _coloured(_noise(rng), rng) * 10 ** rng.uniform(-1.7, -0.3)
    for layer in layers:
        sound += _coloured(_LAYERS[layer](rng), rng) * 10 ** rng.uniform(-0.8, 0)
    return np.asarray(0.5 * sound / abs(sound).max(), np.float32)


def _spread(low: float, high: float, rng: np.random.Generator) -> float:
    """A number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def _wander(knots: float, places: Doubles, rng: np.random.Generator) -> Doubles:
    """A random curve with a deviation of about 1, at `places` from 0 to 1."""
    count = round(knots) + 2
    return np.interp(places, np.linspace(0, 1, count), rng.standard_normal(count))


def _coloured(sound: Doubles, rng: np.random.Generator) -> Doubles:
    spectrum = rfft(sound.astype(np.float32))
    pitch = np.log1p(np.linspace(0, 20, len(spectrum))) / np.log(21)
    nepers = rng.uniform(-5, 0.5) * pitch + rng.uniform(0.2, 0.9) * _wander(_spread(2, 30, rng), pitch, rng)
    sound = irfft(spectrum * np.exp(nepers, dtype=np.float32))
    return np.asarray(sound / (sound.std() + 1e-9))


def _noise(rng: np.random.Generator) -> Doubles:
    """Steady, or swelling like wind and waves, or beating like a rotor."""
    swell = rng.uniform(0, 0.9) * _wander(_spread(1, 10, rng), _TIME / SECONDS, rng)
    if rng.random() < 0.25:
        swell += rng.uniform(0.3, 1.5) * np.sin(2 * np.pi * _spread(4, 30, rng) * _TIME)
    return rng.standard_normal(_LENGTH) * np.exp(swell)


def _struck(times: Doubles, sizes: Doubles, rng: np.random.Generator) -> Doubles:
    strikes = np.bincount((times * SAMPLE_RATE).astype(int) % _LENGTH, sizes, _LENGTH)
    samples, ring = np.arange(6000), rng.standard_normal(6000)
    if rng.random() < 0.4:  # Wood and metal ring at a few pitches.
        ring = 0.3 * ring + sum(np.sin(samples * _spread(0.08, 2, rng)) for _ in range(rng.integers(1, 5)))
    echo = _spread(0.003, 0.15, rng) * np.exp(-samples / _spread(400, 2000, rng))
    ring *= np.exp(-samples / _spread(5, 400, rng)) + echo
    return np.asarray(irfft(rfft(strikes.astype(np.float32)) * rfft(ring.astype(np.float32), _LENGTH)))


def _drops(rng: np.random.Generator) -> Doubles:
    """Rain, or the crackling of a fire."""
    count = round(_spread(4, 2000, rng))
    return _struck(rng.uniform(0, SECONDS, count), rng.lognormal(0, rng.uniform(0.5, 1.5), count), rng)


def _ticks(rng: np.random.Generator) -> Doubles:
    times = np.arange(rng.random(), SECONDS, _spread(0.04, 1, rng))
    return _struck(times, rng.lognormal(0, 0.3, len(times)), rng)


def _engine(rng: np.random.Generator) -> Doubles:
    """A hum, or a motor that grows louder as it speeds up."""
    drift = _spread(0.003, 0.45, rng) * _wander(_spread(1, 10, rng), _TIME / SECONDS, rng)
    cycles = np.cumsum(_spread(20, 350, rng) * np.exp(drift)) / SAMPLE_RATE % 1
    pulses = np.exp(-cycles / _spread(0.005, 0.1, rng))
    pulses = np.diff(pulses, prepend=0) * np.exp(rng.uniform(0, 2) * drift)
    return np.asarray(pulses * (1 + rng.uniform(0, 0.8) * rng.standard_normal(_LENGTH)))


_LAYERS = _noise, _drops, _ticks, _engine
