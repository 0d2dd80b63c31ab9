"""From the band energies of speech to cepstra that describe the voice, and little of what lies under it."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from audiolect.core.arrays import Doubles, Flags, Floats, Integers
from audiolect.features import BANDS, NATS_PER_DB, cosine_basis

CEPSTRA = 22
"""More than a recogniser takes: the higher ones hold the harmonics, and so the pitch."""
DEPTH_DB = 30
"""A frame is floored this far under its own peak, where music would fill its valleys."""
CLEAR_DB = 11
"""A frame counts if the better half of its bands stand this far above the background."""
QUIET_DB = 20
"""Nor may it lie further than this under the speech around it."""
PAUSE_DB = 11
"""A pause comes this close to the quietest frame within half a second."""
_BLOCK = 5
"""Frames that share one estimate of the background."""


class Voice(NamedTuple):
    """The (clear frames, CEPSTRA) cepstra, and which of all the frames those are."""

    cepstra: Floats
    clear: Flags


def voice_of(bands: Floats) -> Voice:
    """From the (frames, BANDS) output of `levelled`."""
    starts = np.arange(0, len(bands), _BLOCK)
    blocks = np.add.reduceat(bands, starts) / np.diff(starts, append=len(bands))[:, None]
    # Within any second, a band falls at some time to what lies under the speech.
    background = moving_mean(moving_least(blocks, 21), 21).astype(np.float32).repeat(_BLOCK, axis=0)
    background = background[: len(bands)]
    contrast = np.partition(np.log(bands / background), BANDS // 2)[:, BANDS // 2 :].mean(axis=1)
    clear = contrast >= min(CLEAR_DB * NATS_PER_DB, np.percentile(contrast, 75))
    power = bands.sum(axis=1)
    clear &= power >= moving_mean(power, 151) * 10 ** (-QUIET_DB / 10)
    left = np.maximum(bands[clear] - 2 * background[clear], bands[clear] / 20)
    left += left.max(axis=1, keepdims=True) * np.float32(10 ** (-DEPTH_DB / 10))
    return Voice(np.log(left) @ cosine_basis(CEPSTRA + 1)[:, 1:].astype(np.float32), clear)


def levelled(energies: Floats) -> Floats:
    """The (frames, BANDS) powers, from log energies, with the loudest frame at 1 and a floor 100 dB under it."""
    return np.asarray(np.exp(energies[:, :BANDS] - energies[:, BANDS].max()) + np.float32(1e-10))


def with_other_backgrounds(bands: Floats, count: int) -> list[Floats]:
    """Copies of the speech with what is heard in its pauses at other times, at the level that it has there.

    A speaker who is known from these too is not taken for another when music starts.
    """
    power = bands.sum(axis=1)
    level = moving_mean(power, 151).astype(np.float32)[:, None]
    pauses = (bands / level)[power <= 10 ** (PAUSE_DB / 10) * moving_least(power, 101)]
    shifts = np.arange(1, count + 1) * len(pauses) // (count + 1)
    return [bands + level * pauses[(np.arange(len(bands)) // 2 + shift) % len(pauses)] for shift in shifts]


def syllable_starts(bands: Floats) -> Integers:
    """The first frame, and the quietest of each third of a second. A speaker changes only at these."""
    loudness = moving_mean(np.log(bands.sum(axis=1)), 5)
    dips = np.union1d([0], np.flatnonzero(loudness == moving_least(loudness, 31)))
    return np.asarray(dips[np.diff(dips, prepend=-99) > 5])


def moving_mean(rows: np.ndarray, width: int) -> Doubles:
    """Along the first axis, over an odd number of rows."""
    return np.asarray(_windows(rows, width).mean(axis=-1, dtype=np.float64))


def moving_least(rows: np.ndarray, width: int) -> np.ndarray:
    return np.asarray(_windows(rows, width).min(axis=-1))


def _windows(rows: np.ndarray, width: int) -> np.ndarray:
    padded = np.pad(rows, [(width // 2, width // 2)] + [(0, 0)] * (rows.ndim - 1), "symmetric")
    return np.asarray(sliding_window_view(padded, width, axis=0))
