"""Simulated calls over a simulated background."""

import numpy as np

from audiolect.report.simulation import simulate

RATE = 16_000


def call(label, rng, rate=RATE):
    """A rising whistle or a low buzz. At another rate, it is as much higher."""
    time = np.arange(round(rng.uniform(0.5, 0.9) * rate)) / rate
    if label == "whistle":
        sound = np.sin(2 * np.pi * np.cumsum(rng.uniform(2000, 2400) + 1500 * time) / RATE)
    else:
        sound = np.sign(np.sin(2 * np.pi * np.cumsum(np.full(len(time), rng.uniform(380, 440))) / RATE))
        sound *= 0.6 + 0.4 * np.sin(2 * np.pi * 9 * time)
    return sound / sound.std() * np.hanning(len(time)) ** 0.2


def night(rng, seconds=16, background="rain"):
    """The samples and the events. The last two calls overlap."""
    sound, events = simulate(background, seconds, rng), []
    sound *= 0.02 / sound.std()
    starts = [*np.arange(1, seconds - 3, 2.5), seconds - 2, seconds - 1.9]
    for start, label in zip(starts, np.resize(["whistle", "buzz"], len(starts)).tolist(), strict=True):
        own = call(label, rng) * rng.uniform(0.03, 0.08)
        sound[round(start * RATE) :][: len(own)] += own
        events.append((float(start), start + len(own) / RATE, label))
    return sound, events
