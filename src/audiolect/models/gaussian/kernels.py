"""Gaussian scoring, written once, and the three passes that are fused onto it.

A tile is `LANES` frames with one frame in each lane, so every reduction over Gaussians is lane-wise and
mixtures may have any size. Row g of `packed` holds a pair (a, b) for each dimension and then a constant c:
the Gaussian's score is c - Σ (a x + b)². That costs the same two multiply-adds a dimension as a product
with [x, x², 1], and has none of its cancellation.
"""

from typing import Any

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.kernels.simd import (
    LANES,
    bits,
    exp,
    first_lane,
    fma,
    inlined,
    kernel,
    load,
    log,
    maximum,
    splat,
    splat_double,
    store,
    where,
)

GROUP = 4
"""Gaussians scored together. `packed` has this many spare rows."""
SMALLEST_POSTERIOR = 1e-5
STATE, COLUMN, START, STOP = range(4)


@inlined
def _fill_tile(frames: Floats, start: int, tile: Floats) -> int:
    """Transpose frames into the tile, repeating the last one, and return how many are real."""
    count = min(LANES, len(frames) - start)
    for lane in range(LANES):
        frame = start + min(lane, count - 1)
        for d in range(len(tile)):
            tile[d, lane] = frames[frame, d]
    return count


@inlined
def _add_distance(packed: Floats, g: int, d: int, x: Any, distance: Any) -> Any:
    deviation = fma(
        x, splat(packed[np.uint64(g), np.uint64(2 * d)]), splat(packed[np.uint64(g), np.uint64(2 * d + 1)])
    )
    return fma(deviation, deviation, distance)


@inlined
def _score_gaussians(tile: Floats, packed: Floats, g: int, stop: int, ring: Floats) -> int:
    """Put Gaussian g and those after it in rows g % len(ring) and on, and return the first one not scored."""
    wrap, constant = len(ring) - 1, 2 * len(tile)
    while g < stop:
        first = second = third = fourth = splat(0.0)
        for d in range(len(tile)):
            x = load(tile, (d, 0))
            first = _add_distance(packed, g, d, x, first)
            second = _add_distance(packed, g + 1, d, x, second)
            third = _add_distance(packed, g + 2, d, x, third)
            fourth = _add_distance(packed, g + 3, d, x, fourth)
        store(ring, (g & wrap, 0), splat(packed[g, constant]) - first)
        store(ring, ((g + 1) & wrap, 0), splat(packed[g + 1, constant]) - second)
        store(ring, ((g + 2) & wrap, 0), splat(packed[g + 2, constant]) - third)
        store(ring, ((g + 3) & wrap, 0), splat(packed[g + 3, constant]) - fourth)
        g += GROUP
    return g


@inlined
def _log_sum(ring: Floats, start: int, stop: int) -> Any:
    wrap = len(ring) - 1
    best = load(ring, (start & wrap, 0))
    if stop - start == 1:
        return best
    for g in range(start + 1, stop):
        best = maximum(best, load(ring, (g & wrap, 0)))
    mass = splat(0.0)
    for g in range(start, stop):
        mass = mass + exp(load(ring, (g & wrap, 0)) - best)
    return best + log(mass)


@inlined
def _overlapping(spans: Integers, low: int, high: int, start: int) -> tuple[int, int]:
    """Move the range of spans on to those that overlap the tile at `start`."""
    while high < len(spans) and spans[high, START] < start + LANES:
        high += 1
    while low < high and spans[low, STOP] <= start:
        low += 1
    return low, high


@kernel
def score_states(
    frames: Floats,
    packed: Floats,
    offsets: Integers,
    spans: Integers,
    scratch: tuple[Floats, ...],
    out: Floats,
) -> None:
    """Write each span's log-likelihoods to its column of `out`."""
    tile, ring, lanes = scratch
    low = high = 0
    for start in range(0, len(frames), LANES):
        count = _fill_tile(frames, start, tile)
        low, high = _overlapping(spans, low, high, start)
        scored, previous = 0, -1
        for span in range(low, high):
            state, column = spans[span, STATE], np.uint64(spans[span, COLUMN])
            # The last group of the previous state may have scored this one's first Gaussians.
            scored = scored if state == previous + 1 else offsets[state]
            scored, previous = _score_gaussians(tile, packed, scored, offsets[state + 1], ring), state
            store(lanes, (0, 0), _log_sum(ring, offsets[state], offsets[state + 1]))
            for lane in range(max(spans[span, START] - start, 0), min(spans[span, STOP] - start, count)):
                out[np.uint64(start + lane), column] = lanes[0, np.uint64(lane)]


@kernel
def best_gaussians(frames: Floats, packed: Floats, scratch: tuple[Floats, ...], out: Any) -> None:
    """Write each frame's most probable Gaussian to `out`, which is int32 and padded to whole vectors."""
    tile, ring, _ = scratch
    count = len(packed) - GROUP
    for start in range(0, len(frames), LANES):
        _fill_tile(frames, start, tile)
        best, winner = splat(-np.inf), splat(0)
        for group in range(0, count, GROUP):
            _score_gaussians(tile, packed, group, group + 1, ring)
            for g in range(group, min(group + GROUP, count)):
                score = load(ring, (g % GROUP, 0))
                winner = where(score > best, splat(g), winner)
                best = maximum(score, best)
        store(out, (start,), winner)


@inlined
def _add_frames(powers: Doubles, lanes: Floats, live: int, moments: Doubles, g: int) -> None:
    """Add the powers of the `live` frames to Gaussian g, with the posteriors in row 1 of `lanes`."""
    for column in range(0, moments.shape[1], LANES):
        sums, left = load(moments, (g, column)), live
        while left:
            lane = np.uint64(first_lane(left))
            left &= left - 1
            sums = sums + splat_double(lanes[1, lane]) * load(powers, (lane, column))
        store(moments, (g, column), sums)


@kernel
def accumulate(
    frames: Floats,
    packed: Floats,
    offsets: Integers,
    spans: Integers,
    occupancy: Floats,
    scratch: tuple[Floats, ...],
    powers: Doubles,
    moments: Doubles,
) -> float:
    """Add posterior × [x, x², 1] to each Gaussian's moments, and return the weighted log-likelihood."""
    tile, ring, lanes = scratch
    dimensions, likelihood = len(tile), 0.0
    low = high = 0
    for start in range(0, len(frames), LANES):
        count = _fill_tile(frames, start, tile)
        for lane in range(count):
            for d in range(dimensions):
                x = np.float64(frames[start + lane, d])
                powers[lane, d], powers[lane, np.uint64(dimensions + d)] = x, x * x
            powers[lane, 2 * dimensions] = 1.0
        low, high = _overlapping(spans, low, high, start)
        for span in range(low, high):
            state = spans[span, STATE]
            store(lanes, (0, 0), splat(0.0))
            for lane in range(max(spans[span, START] - start, 0), min(spans[span, STOP] - start, count)):
                lanes[0, lane] = occupancy[start + lane, spans[span, COLUMN]]
            weight = load(lanes, (0, 0))
            if not bits(weight > splat(SMALLEST_POSTERIOR)):
                continue
            _score_gaussians(tile, packed, offsets[state], offsets[state + 1], ring)
            log_sum = _log_sum(ring, offsets[state], offsets[state + 1])
            store(lanes, (1, 0), log_sum)
            for lane in range(count):
                likelihood += np.float64(lanes[0, lane]) * lanes[1, lane]
            for g in range(offsets[state], offsets[state + 1]):
                posterior = weight * exp(load(ring, (g & (len(ring) - 1), 0)) - log_sum)
                live = bits(posterior > splat(SMALLEST_POSTERIOR))
                if live:
                    store(lanes, (1, 0), posterior)
                    _add_frames(powers, lanes, live, moments, g)
    return likelihood


@kernel
def deviations(moments: Doubles, means: Doubles, scales: Doubles, out: Floats) -> None:
    """Write the sums of z = (x − mean) × scale to `out[0]`, and if there is room those of z² − 1 to `out[1]`."""
    dimensions = means.shape[1]
    for g in range(len(means)):
        count, sums, squares = moments[g, 2 * dimensions], moments[g], moments[g, dimensions:]
        for d in range(dimensions):
            out[0, g, d] = (sums[d] - count * means[g, d]) * scales[g, d]
        for d in range(dimensions * (len(out) - 1)):
            out[1, g, d] = (squares[d] - (2 * sums[d] - count * means[g, d]) * means[g, d]) * scales[
                g, d
            ] ** 2 - count


@kernel
def best_in_states(
    frames: Floats,
    packed: Floats,
    offsets: Integers,
    spans: Integers,
    scratch: tuple[Floats, ...],
    out: Integers,
) -> None:
    """Write each frame's most probable Gaussian, among those of the state whose span covers it."""
    tile, ring, _ = scratch
    low = high = 0
    for start in range(0, len(frames), LANES):
        count = _fill_tile(frames, start, tile)
        low, high = _overlapping(spans, low, high, start)
        for span in range(low, high):
            first, stop = offsets[spans[span, STATE]], offsets[spans[span, STATE] + 1]
            _score_gaussians(tile, packed, first, stop, ring)
            for lane in range(max(spans[span, START] - start, 0), min(spans[span, STOP] - start, count)):
                best = -np.inf
                for g in range(first, stop):
                    if ring[g & (len(ring) - 1), lane] > best:
                        best, out[start + lane] = ring[g & (len(ring) - 1), lane], g
