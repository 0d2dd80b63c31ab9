"""A simulated language: each phone is noise through two resonances, which a speaker's size scales."""

import csv

import numpy as np

from audiolect.features import SAMPLE_RATE
from audiolect.report.simulation import write_wav

FORMANTS = {
    "a": (750, 1250),
    "i": (280, 2400),
    "u": (320, 750),
    "e": (520, 1850),
    "s": (4300, 6000),
    "k": (1600, 3200),
}
WORDS = {
    "SAKI": ["s a k i"],
    "KUSE": ["k u s e"],
    "ISA": ["i s a"],
    "EKU": ["e k u", "e k a"],
    "SU": ["s u"],
    "KAI": ["k a i"],
}


def sound_of(phone, size, rng):
    count = 160 * rng.integers(7, 13)
    hertz = np.fft.rfftfreq(count, 1 / SAMPLE_RATE)
    shape = sum(np.exp(-0.5 * ((hertz - size * peak) / (60 + 0.05 * peak)) ** 2) for peak in FORMANTS[phone])
    sound = np.fft.irfft((shape + 0.01) * np.exp(2j * np.pi * rng.random(len(hertz))))
    return 0.1 * sound / sound.std()


def say(words, rng, size=1.0, hiss=0.002, pause=0.4):
    """The samples, and each word's start and end in seconds. A pause follows a word with probability `pause`."""
    parts, times = [np.zeros(3200)], []
    for word in words:
        start = sum(map(len, parts))
        parts += [sound_of(phone, size, rng) for phone in rng.choice(WORDS[word]).split()]
        times.append((start / SAMPLE_RATE, sum(map(len, parts)) / SAMPLE_RATE))
        parts.append(np.zeros(160 * rng.integers(15, 45) * (rng.random() < pause)))
    samples = np.concatenate([*parts, np.zeros(3200)])
    return samples + hiss * rng.standard_normal(len(samples)), times


def sentence(rng, length=4):
    return rng.choice(list(WORDS), length).tolist()


def write_corpus(folder, name, sizes, each, seed):
    """A table of `each` recordings by one speaker of each size. Every other recording is in a noisy room."""
    rng, rows = np.random.default_rng(seed), [("path", "speaker", "room", "text")]
    for speaker, size in enumerate(sizes):
        for number in range(each):
            words, path = sentence(rng), f"{name}/{speaker}-{number}.wav"
            write_wav(say(words, rng, size, hiss=0.04 if number % 2 else 0.002)[0], folder / path)
            rows.append((path, f"{name}{speaker}", "noisy" if number % 2 else "quiet", " ".join(words)))
    return write_rows(folder / f"{name}.csv", rows)


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path
