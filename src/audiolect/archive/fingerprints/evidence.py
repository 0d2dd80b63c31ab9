"""What it is worth that a query has, or lacks, a peak of the archive's.

Evidence is a log-likelihood ratio in nats, of the archive's sound being in the query against chance. A peak counts
for little if the query often has peaks at that pitch, as in a drone, or many at that moment, as in a click.
"""

import math
from typing import Any

import numpy as np

from audiolect.archive.fingerprints.peaks import PITCHES, TICKS, Peaks, pitch_of, tick_of
from audiolect.core.arrays import Floats
from audiolect.kernels.simd import inlined, kernel

_REACH = 2
"""A peak is heard if the query has one within so many ticks and pitches."""
_SIDE, _BAND = 2 * _REACH + 1, 128
FAINT, CLEAR = 0, 1
"""The archive's sound is under other sound, or alone."""
_SURVIVAL = np.array([0.22, 0.65])
"""The share of the archive's peaks that the query keeps in each case."""


@kernel
def paint(query: Peaks, grid: Peaks) -> Floats:
    """Write each peak's number, from 1, in the cells around it, and give the (2, numbers) evidence of each.

    The `grid` has a cell for each tick and pitch. The rows are for `FAINT` and `CLEAR`, and number 0 is a miss.
    """
    seconds, width = query.shape
    # How many peaks cover each pitch in a second, and each band in a tick.
    at_pitch = np.zeros((seconds, PITCHES), np.uint8)
    at_tick = np.zeros((seconds * TICKS, PITCHES // _BAND + 2), np.uint8)
    for rank in range(width - 1, -1, -1):
        for second in range(seconds):
            peak = query[second, rank]
            if peak:
                tick, low = second * TICKS + tick_of(peak), min(pitch_of(peak) - _REACH, PITCHES - _SIDE)
                for step in range(_SIDE):
                    at_pitch[second, low + step] += 1
                for row in range(max(tick - _REACH, 0), min(tick + _REACH + 1, seconds * TICKS)):
                    at_tick[row, pitch_of(peak) // _BAND + 1] += 1
                    for step in range(_SIDE):
                        grid[row * PITCHES + low + step] = second * width + rank + 1
    gains = np.empty((2, query.size + 1), np.float32)
    gains[FAINT, 0], gains[CLEAR, 0] = np.log(1 - _SURVIVAL)
    for second in range(seconds):
        first, last = max(second - 2, 0), min(second + 3, seconds)
        for rank in range(width):
            tick, pitch = second * TICKS + tick_of(query[second, rank]), pitch_of(query[second, rank])
            alike, together = 0.5, 0
            for each in range(first, last):
                alike += at_pitch[each, pitch]
            for band in range(3):
                together += at_tick[tick, pitch // _BAND + band]
            chance = _SIDE * max(alike / ((last - first) * TICKS), together / (3 * _BAND))
            for state in (FAINT, CLEAR):
                gain = math.log(1 + _SURVIVAL[state] * max(1 / chance - 1, 0))
                gains[state, second * width + rank + 1] = gain
    return gains


@inlined
def cell_of(cells: int, tick: float, pitch: float) -> Any:
    """A place's cell in the grid, or else the first, which is always empty."""
    cell = np.uint64(np.int64(tick + 0.5) * PITCHES + np.int64(pitch + 0.5))
    return cell if cell < np.uint64(cells) else np.uint64(0)
