"""From a shared quad to a match: follow the archive's peaks both ways while the query has them too."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from audiolect.archive.fingerprints.evidence import CLEAR, FAINT, cell_of, paint
from audiolect.archive.fingerprints.peaks import (
    PITCH_SCALE,
    PITCH_SLOPES,
    PITCHES,
    TICKS,
    Peaks,
    pitch_of,
    tick_of,
    transposed,
)
from audiolect.archive.fingerprints.quads import ANCHORS, GUESSES, Counts, slot_of
from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.kernels.simd import inlined, kernel

PAUSE = TICKS // 4
"""More time than this between two peaks is silence."""
_GAP, _START = 2, 3
"""Beside `FAINT` and `CLEAR`, the states of a match: its sound is missing, or it has not begun."""
_GAP_LOSS, _SWITCH_LOSS = 0.12, 5.0
_PROMISING, _GIVE_UP, _LEAST_EVIDENCE = 7.0, 50.0, 20.0
_SPEED_PRIOR, _PITCH_PRIOR = 1e4, 2e4
"""The inverse variances of a guess's errors."""
_FIRST_RANKS, _MANY_HITS = 16, 400_000
"""Among more hits than this, one is given up as soon as so many ranks show little promise."""
_MOST_SECONDS = 200_000
"""Of the archive that one query may follow. It bounds the time that sound which repeats without end can take."""
_SLOPES, _PITCHES = np.exp(-GUESSES[:, 0]), transposed(np.arange(PITCHES), GUESSES[:, 1:]).astype(np.float32)


class Trace(NamedTuple):
    """A stretch that the query shares with the archive. Times are in ticks from the first row of each."""

    place: int
    start: float
    end: float
    reference_start: float
    reference_end: float
    evidence: float
    share: float
    """Of the archive's peaks that are heard."""
    heard: float
    """The archive's ticks in which they are, without its silences."""
    clear: float
    """The part of those in which no other sound covers them."""
    claims: NDArray[np.uint64]
    """For each second of the query from that of `start`, a bit for each of its first 64 peaks that was matched."""


def traces(peaks: Peaks, bounds: Integers, query: Peaks, hits: Counts) -> list[Trace]:
    """Follow the promising `hits` of `QuadIndex.hits`. Recording i has the rows from `bounds[i]`, then a blank one.

    The query has fewer than 65,536 peaks.
    """
    grid = np.zeros(len(query) * TICKS * PITCHES, np.uint16)
    gains = paint(query, grid)
    promise, anchors = _promise(peaks, query, hits, grid, gains)
    chosen = np.flatnonzero(promise >= _PROMISING)
    chosen = chosen[np.argsort(-promise[chosen], kind="stable")]
    places = np.searchsorted(bounds, anchors[chosen, 0] // TICKS, side="right")
    seeds = np.column_stack([anchors[chosen], hits[chosen, 3], bounds[places - 1], bounds[places] - 1])
    lines, found = _lines(peaks, query, seeds, grid, gains), []
    for line in lines:
        claims = np.zeros(len(query), np.uint64)
        start, end, *rest = _settle(peaks, line, grid, gains, query.shape[1], claims)
        if rest[2] >= _LEAST_EVIDENCE and end > start + 1:
            place = int(bounds.searchsorted(line[4], side="right")) - 1
            found.append(Trace(place, start, end, *rest, claims[int(start // TICKS) :]))  # type: ignore[call-arg]
    return found


@kernel
def _promise(peaks: Peaks, query: Peaks, hits: Counts, grid: Peaks, gains: Floats) -> Any:
    """The evidence in the two seconds around each hit, and its (hits, 2) ticks in the archive and in the query."""
    promise, anchors = np.zeros(len(hits), np.float32), np.empty((len(hits), 2), np.int64)
    for batch in range(0, len(hits), 64):
        # Reading the archive for many hits in turn lets the processor wait for them all at once.
        for at in range(batch, min(batch + 64, len(hits))):
            second, rank = hits[at, 0] // ANCHORS, hits[at, 0] % ANCHORS
            anchors[at, 0] = second * TICKS + tick_of(peaks[second, rank])
            anchors[at, 1] = hits[at, 1] * TICKS + tick_of(query[hits[at, 1], hits[at, 2]])
            promise[at] = peaks[max(second - 1, 0), 0] | peaks[second + 1, 0]  # Only to have them read.
        for at in range(batch, min(batch + 64, len(hits))):
            slope, pitches = _SLOPES[hits[at, 3]], _PITCHES[hits[at, 3]]
            first, total = max(anchors[at, 0] - TICKS // 3, 0) // TICKS, np.float32(0)
            for ranks in range(0, peaks.shape[1], _FIRST_RANKS):
                for second in range(first, first + 2):
                    offset = anchors[at, 1] + slope * (second * TICKS - anchors[at, 0])
                    for rank in range(ranks, ranks + _FIRST_RANKS):
                        peak = peaks[np.uint64(second), np.uint64(rank)]
                        cell = cell_of(len(grid), offset + slope * tick_of(peak), pitches[pitch_of(peak)])
                        total += gains[FAINT, grid[cell]] * np.float32(peak > 0)
                if total < (0.8 * _PROMISING if len(hits) > _MANY_HITS else 0):
                    break
            promise[at] = total
    return promise, anchors


@kernel
def _lines(peaks: Peaks, query: Peaks, seeds: Integers, grid: Peaks, gains: Floats) -> Doubles:
    """The distinct results of `_follow`. A seed is a hit's two ticks, its guess, and its recording's rows."""
    lines, count, budget = np.empty((len(seeds), 7)), 0, _MOST_SECONDS
    # The archive's seconds that a line has passed, each with the eighth of a second at which the query has it.
    visited = np.full(min(256 * len(seeds), 4 * _MOST_SECONDS) + 1, -1, np.int64)
    for at in range(len(seeds)):
        there, here, guess = seeds[at, 0], seeds[at, 1], seeds[at, 2]
        slope, interval = _SLOPES[guess], GUESSES[guess, 1]
        second = there // TICKS
        cell = (second << 16) + int(here + slope * ((second + 0.5) * TICKS - there) + TICKS) // 8
        if visited[slot_of(cell, len(visited))] == cell:
            continue
        line = lines[count]
        line[0], line[1], line[2], line[3] = there, here, slope, interval
        budget -= _follow(peaks, seeds[at, 3:], query, grid, gains, line)
        if line[6] >= _LEAST_EVIDENCE:
            count += 1
            for second in range(int(line[4]), int(line[5])):
                middle = line[1] + line[2] * ((second + 0.5) * TICKS - line[0]) + TICKS
                for side in (-4, 4):
                    cell = (second << 16) + int(middle + side) // 8
                    visited[slot_of(cell, len(visited))] = cell
        if budget < 0:
            break
    return lines[:count]


@inlined
def _follow(peaks: Peaks, limits: Integers, query: Peaks, grid: Peaks, gains: Floats, line: Doubles) -> int:
    """Grow a match a second at a time, fitting its line and pitch by least squares. Count the seconds tried.

    A `line` is a tick of the archive, the query's tick there, the query's ticks for each of the archive's, and the
    log of the ratio of their frequencies. It gains the archive's first and stop seconds, and the evidence.
    """
    there, here, slope, interval = line[0], line[1], line[2], line[3]
    n, sum_x, sum_y, sum_xx, sum_xy = 1.0, 0.0, 0.0, _SPEED_PRIOR, _SPEED_PRIOR * slope
    pitch_weight, pitch_sum = _PITCH_PRIOR, _PITCH_PRIOR * interval
    home, offset, steps = int(there) // TICKS, 0.0, 0
    # For the way back and the way on: the next second, the best evidence so far, and where that ends.
    nexts, reached = np.array([home - 1, home]), np.array([home, home])
    totals, bests = np.zeros(2), np.zeros(2)
    side, closed = 1, 0
    while closed < 2:
        second = nexts[side]
        middle = here + offset + slope * ((second + 0.5) * TICKS - there)
        inside = limits[0] <= second < limits[1] and -TICKS < middle < (len(query) + 1) * TICKS
        if inside and totals[side] > bests[side] - _GIVE_UP:
            for rank in range(peaks.shape[1]):
                peak = peaks[second, rank]
                if not peak:
                    break
                x, pitch = second * TICKS + tick_of(peak) - there, transposed(pitch_of(peak), interval)
                number = np.int64(grid[cell_of(len(grid), here + offset + slope * x, pitch)])
                weight = gains[FAINT, number]
                totals[side] += weight
                if not number:
                    continue
                row, column = divmod(number - 1, query.shape[1])
                y = row * TICKS + tick_of(query[row, column]) - here
                n, sum_x, sum_y = n + weight, sum_x + weight * x, sum_y + weight * y
                sum_xx, sum_xy = sum_xx + weight * x * x, sum_xy + weight * x * y
                lever = PITCH_SCALE * PITCH_SLOPES[pitch_of(peak)]
                pitch_weight += weight * lever**2
                pitch_sum += weight * lever * (lever * interval + pitch_of(query[row, column]) - pitch)
            slope = (sum_xy - sum_x * sum_y / n) / (sum_xx - sum_x**2 / n)
            offset, interval = (sum_y - slope * sum_x) / n, pitch_sum / pitch_weight
            if totals[side] > bests[side]:
                bests[side], reached[side] = totals[side], second + side
            nexts[side] += 2 * side - 1
            steps, closed = steps + 1, 0
        else:
            closed += 1
        side = 1 - side
    line[1], line[2], line[3], line[6] = here + offset, slope, interval, bests[0] + bests[1]
    line[4], line[5] = max(reached[0] - 1, limits[0]), min(reached[1] + 1, limits[1])
    return steps


@kernel
def _settle(
    peaks: Peaks, line: Doubles, grid: Peaks, gains: Floats, width: int, claims: NDArray[np.uint64]
) -> Any:
    """The numbers of a `Trace`: the best local path along a line, through the states faint, clear and gap."""
    first, rows = int(line[4]), peaks[int(line[4]) : int(line[5])]
    ticks, numbers = np.empty(rows.size, np.int64), np.empty(rows.size, np.int64)
    firsts, count = np.empty(TICKS + 1, np.int64), 0
    for row in range(len(rows)):  # A counting sort by time.
        firsts[:] = 0
        for peak in rows[row]:
            firsts[tick_of(peak) + 1] += peak > 0
        firsts[0] = count
        for tick in range(TICKS):
            firsts[tick + 1] += firsts[tick]
        count = firsts[TICKS]
        for peak in rows[row]:
            if peak:
                at, tick = firsts[tick_of(peak)], (first + row) * TICKS + tick_of(peak)
                firsts[tick_of(peak)] += 1
                here, pitch = line[1] + line[2] * (tick - line[0]), transposed(pitch_of(peak), line[3])
                ticks[at], numbers[at] = tick, grid[cell_of(len(grid), here, pitch)]

    scores, sources = np.full(3, -np.inf), np.empty((count, 3), np.uint8)
    best, last, state = 0.0, -1, FAINT
    for at in range(count):
        leader = FAINT if scores[FAINT] > scores[CLEAR] else CLEAR
        leader = leader if scores[leader] > scores[_GAP] else _GAP
        switched, number = scores[leader] - _SWITCH_LOSS, numbers[at]
        for each in range(3):
            sources[at, each] = each
            if switched > scores[each]:
                scores[each], sources[at, each] = switched, leader
            if scores[each] < 0 and each != _GAP:
                scores[each], sources[at, each] = 0.0, _START
        scores[_GAP] -= _GAP_LOSS
        for each in (FAINT, CLEAR):
            scores[each] += gains[each, number]
            if scores[each] > best:
                best, last, state = scores[each], at, each

    at, hit, heard, alone = last + 1, 0, 0, 0
    while at > 0 and state != _START:
        at -= 1
        if state != _GAP:
            lasting = min(ticks[at + 1] - ticks[at], PAUSE) if at < last else 0
            heard, alone, hit = heard + lasting, alone + lasting * (state == CLEAR), hit + (numbers[at] > 0)
            row, rank = divmod(numbers[at] - 1, width)
            if numbers[at] and rank < 64:
                claims[row] |= np.uint64(1) << np.uint64(rank)
        state = sources[at, state]
    begun, ended = float(ticks[at]), float(ticks[max(last, 0)] + 1)
    here = line[1] - line[2] * line[0]
    return (
        max(here + line[2] * begun, 0.0), here + line[2] * ended, begun, ended,
        best, hit / max(last + 1 - at, 1), float(heard), float(alone),
    )  # fmt: skip
