"""A small simulated archive, for the demo and the tests."""

import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np

from audiolect.core.arrays import Doubles
from audiolect.core.files import replacing
from audiolect.features import SAMPLE_RATE

Sound = Callable[[Doubles, np.random.Generator], Doubles]


def _tone(hertz: Doubles, harmonics: int = 1) -> Doubles:
    phase = 2 * np.pi * np.cumsum(hertz) / SAMPLE_RATE
    return np.asarray(sum(np.sin(n * phase) / n for n in range(1, harmonics + 1)))


def _birds(time: Doubles, rng: np.random.Generator) -> Doubles:
    cycle = (time * rng.uniform(2.5, 5) + rng.random()) % 1
    return _tone(rng.uniform(2200, 3200) + 3000 * cycle) * np.sin(np.pi * np.minimum(2.5 * cycle, 1))


def _engine(time: Doubles, rng: np.random.Generator) -> Doubles:
    revs = rng.uniform(45, 90) * (1 + 0.15 * np.sin(rng.uniform(1, 3) * time))
    return _tone(revs, 25) * (1 + 0.3 * rng.standard_normal(len(time)))


def _rain(time: Doubles, rng: np.random.Generator) -> Doubles:
    drops = rng.standard_normal(len(time)) * (rng.random(len(time)) < rng.uniform(0.002, 0.01))
    splash = rng.standard_normal(200) * np.exp(-np.arange(200) / 30)
    return np.convolve(drops, splash, "same") + 0.1 * rng.standard_normal(len(time))


def _siren(time: Doubles, rng: np.random.Generator) -> Doubles:
    high = (time * rng.uniform(1, 2) + rng.random()) % 1 < 0.5
    return _tone(rng.uniform(420, 560) * np.where(high, 4 / 3, 1), 4)


SOUNDS: dict[str, Sound] = {"birds": _birds, "engine": _engine, "rain": _rain, "siren": _siren}


def simulate(label: str, seconds: float, rng: np.random.Generator) -> Doubles:
    """One of `SOUNDS` at 16 kHz, at a random volume, over some hiss."""
    sound = SOUNDS[label](np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE, rng)
    sound = sound / sound.std() + rng.uniform(0.02, 0.2) * rng.standard_normal(len(sound))
    return np.asarray(sound * rng.uniform(0.1, 0.9) / abs(sound).max())


def simulate_mixture(scenes: int, rng: np.random.Generator) -> tuple[Doubles, list[tuple[float, float, str]]]:
    """A long recording in which each of `SOUNDS` comes in turn over a faint other one; and when each does."""
    parts, truth, names, start = [], [], list(SOUNDS), 0.0
    for scene in range(scenes):
        label, behind, seconds = (
            names[scene % len(names)],
            names[(scene + 2) % len(names)],
            float(rng.integers(8, 16)),
        )
        front, back = (simulate(name, seconds, rng) for name in (label, behind))
        parts.append(0.04 * front / front.std() + 0.002 * back / back.std())
        truth.append((start, start := start + seconds, label))
    return np.clip(np.concatenate(parts), -1, 1), truth


def write_wav(samples: Doubles, path: Path) -> None:
    with replacing(path, durable=False) as file, wave.open(file, "wb") as wav:
        wav.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        wav.writeframes(np.round(samples * 32767).astype("<i2").tobytes())


def simulate_archive(folder: Path, clips_a_class: int, seed: int, seconds: float = 3.0) -> None:
    """A sub-folder of WAV files for each of `SOUNDS`."""
    rng = np.random.default_rng(seed)
    for label in SOUNDS:
        for number in range(1, clips_a_class + 1):
            write_wav(simulate(label, seconds, rng), folder / label / f"{label}-{number:02}.wav")
