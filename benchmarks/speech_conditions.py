"""Simulated noise, music, reverberation and band limits, each at a random strength."""

import numpy as np
from scipy import signal

from audiolect.features import SAMPLE_RATE


def _mixed(speech, background, snr_db):
    return speech + background * speech.std() / background.std() * 10 ** (-snr_db / 20)


def noise(speech, rng):
    """Anything from white to brown, at 5 to 15 dB below the recording."""
    spectrum = np.fft.rfft(rng.standard_normal(size := 1 << len(speech).bit_length()))
    hertz = np.maximum(np.fft.rfftfreq(size, 1 / SAMPLE_RATE), 100)
    coloured = np.fft.irfft(spectrum * hertz ** -rng.uniform(0, 1))
    return _mixed(speech, coloured[: len(speech)], rng.uniform(5, 15))


def music(speech, rng):
    """Plucked major chords, at 5 to 15 dB below the recording."""
    time = np.arange(round(rng.uniform(0.25, 0.6) * SAMPLE_RATE)) / SAMPLE_RATE
    key = rng.uniform(110, 220)

    def chord(root):
        notes = key * 2 ** ((root + np.array([0, 4, 7, 12])) / 12)
        tones = (
            np.sin(2 * np.pi * n * note * time, dtype=np.float32) / n for note in notes for n in range(1, 7)
        )
        return sum(tones) * np.exp(-4 * time)

    chords = np.array([chord(root) for root in (0, 5, 7, 12)])
    tune = chords[rng.integers(len(chords), size=len(speech) // len(time) + 1)].ravel()
    return _mixed(speech, tune[: len(speech)], rng.uniform(5, 15))


def reverberation(speech, rng):
    """A tail that falls 60 dB in 0.3 to 0.8 s, and is as strong as the direct sound."""
    length = round(rng.uniform(0.3, 0.8) * SAMPLE_RATE)
    response = rng.standard_normal(length) * 10 ** (-3 * np.arange(length) / length)
    response[0] = np.linalg.norm(response)
    return signal.fftconvolve(speech, response / np.linalg.norm(response))[: len(speech)]


def band_limit(speech, rng):
    """From about 300 Hz to between 2.5 and 4 kHz."""
    band = rng.uniform(200, 400), rng.uniform(2500, 4000)
    return signal.sosfilt(signal.butter(8, band, "bandpass", fs=SAMPLE_RATE, output="sos"), speech)


def clean(speech, rng):
    return speech


CONDITIONS = (clean, noise, music, reverberation, band_limit)
