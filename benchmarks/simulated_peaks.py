"""Fingerprints for a simulated archive, made from real ones so that some keys are as crowded as in real audio."""

import numba
import numpy as np

from audiolect import Clip
from audiolect.archive.fingerprints.peaks import (
    PITCH_BITS,
    PITCH_SCALE,
    PITCHES,
    STORED_PEAKS,
    TICKS,
    query_peaks,
)


def pool_of(recordings):
    """The peaks of real recordings, end to end."""
    return np.concatenate([query_peaks(Clip(each)) for each in recordings])


def varied(pool, seconds, rng, bands=1):
    """A stretch of the pool at 0.7 to 1.4 times its tempo, and up to six semitones away.

    Whole semitones keep music on the tempered scale. With many `bands`, each moves by itself, so that no two
    results are the same audio.
    """
    semitones = rng.integers(-6, 7, bands)[np.arange(PITCHES) * bands // PITCHES] + rng.normal(0, 0.1)
    pitches = PITCH_SCALE * np.log1p(2 ** (semitones / 12) * np.expm1(np.arange(PITCHES) / PITCH_SCALE))
    peaks, tempo = np.zeros((seconds, STORED_PEAKS), "<u2"), np.exp(rng.uniform(-0.33, 0.33))
    _fill(pool, rng.uniform(0, len(pool) - 1.4 * seconds - 2), tempo, pitches.round().astype(int), peaks)
    return peaks


@numba.njit
def _fill(pool, start, tempo, pitches, out):
    for second in range(len(out)):
        first, count = start + second * tempo, 0
        for rank in range(pool.shape[1]):
            for row in range(int(first), int(first + tempo) + 1):
                peak = pool[row, rank]
                tick, pitch = ((row - first) * TICKS + (peak >> PITCH_BITS)) / tempo, pitches[peak % PITCHES]
                if peak and 0 <= tick < TICKS and 28 <= pitch < 1010 and count < STORED_PEAKS:
                    out[second, count] = int(tick) << PITCH_BITS | pitch
                    count += 1
            if count == STORED_PEAKS:
                break
