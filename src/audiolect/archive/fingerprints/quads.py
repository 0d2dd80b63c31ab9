"""An inverted index of quads: a peak, and the three most prominent ones that closely follow it.

Four peaks make a key so rare that one shared key is worth a closer look, even among thousands of hours. A query
looks up each of its quads once for each guess at its speed and pitch. The index is built in memory, so nothing here
belongs to the archive's format.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from audiolect.archive.fingerprints.peaks import PITCHES, TICKS, Peaks, pitch_of, tick_of, transposed
from audiolect.core.arrays import Flags, Floats, Integers
from audiolect.core.errors import require
from audiolect.kernels.simd import LANES, bits, first_lane, inlined, kernel, load, splat

Counts = NDArray[np.uint32]

ANCHORS = 24
"""So many of each second's peaks start a quad in the index."""
_ZONE_TICKS, _ZONE_PITCHES = 24, 128
_TICK_STEP, _PITCH_STEP = 6, 6
_ANCHOR_CODES = _ZONE_TICKS // _TICK_STEP + 2
_BATCH = 1 << 12

_RESAMPLED = [(step / 100, step / 100) for step in range(-11, 11) if step]
_STRETCHED = [(step / 100, 0.0) for step in (-8.5, -4, 4, 8)]
GUESSES = np.array([(0.0, 0.0), *_RESAMPLED, *_STRETCHED])
"""The logarithms of a query's speed and of its frequencies, against the archive's. The first is no change."""


class Effort(NamedTuple):
    """Which quads a query looks up."""

    peaks: int
    """Of each second, from the most prominent."""
    anchors: int
    """So many of those start quads."""
    partners: int
    """Each peak is tried with any three of so many."""
    most_hits: int
    """Of the places that share a key. Each quad of the query tries other ones."""


class QuadIndex:
    """The quads of (seconds, peaks) `peaks`, whose last row is blank.

    A quad's position is its second times `ANCHORS`, plus the rank of its first peak.
    """

    def __init__(self, peaks: Peaks) -> None:
        count = len(peaks) * ANCHORS
        require(count < 2**32, "an archive of over 47,000 hours cannot be searched by example")
        self._position_bits = count.bit_length()
        # Each bucket has its first entry, and a Bloom filter of its keys, which spares most look-ups a second read.
        self._buckets = np.zeros((count // 4 + 2, 2), np.uint32)
        # An entry is a position, under as many bits of the key as there is room for.
        self._entries = np.empty(count, np.uint32)
        _invert(peaks, _codes(), _room(peaks.shape[1]), self._buckets, self._entries, self._position_bits)

    def hits(self, query: Peaks, seconds: Integers, guesses: slice, effort: Effort) -> Counts:
        """(hits, 4): a position that shares a quad, the second and the rank of the query's peak, and the guess.

        Only quads that start in the `seconds` are looked up. The `query` has a row after the last of those.
        """
        query = np.ascontiguousarray(query[:, : effort.peaks])
        lags, pitches = _steps()
        found = _look_up(
            self._buckets, self._entries, self._position_bits, query, seconds, _codes(), _room(query.shape[1]),
            lags[guesses], pitches[guesses], effort.anchors, effort.partners, effort.most_hits,
        )  # fmt: skip
        found[:, 3] += guesses.start
        return found


@kernel
def seconded(hits: Counts) -> Flags:
    """Which hits follow one of another quad, under the same guess and at the same offset to within a second."""
    slots = 4 * len(hits) + 1
    lines, positions = np.full(slots, -1, np.int64), np.zeros(slots, np.uint32)
    found, speeds = np.zeros(len(hits), np.bool_), np.exp(GUESSES[:, 0])
    for at in range(len(hits)):
        position, second, guess = hits[at, 0], hits[at, 1], hits[at, 3]
        line = (position // ANCHORS - int(speeds[guess] * second) + (1 << 16)) << 8 | guess
        slot = slot_of(line, slots)
        found[at] = lines[slot] == line and positions[slot] != position
        lines[slot], positions[slot] = line, position
    return found


@inlined
def slot_of(key: Any, slots: int) -> Any:
    """A place in a hash table."""
    return (key * 0x2545F4914F6CDD1D >> 32 & 0xFFFFFFFF) * slots >> 32


@cache
def _codes() -> Integers:
    """A random number for each step of time and of pitch. A quad's key is the sum of its four, in any order."""
    return np.random.default_rng(0).integers(-(2**63), 2**63, (_ANCHOR_CODES + 1, 256))


@cache
def _steps() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """For each guess: the archive's step for each of the query's lags, and for each of its pitches."""
    lags = np.exp(GUESSES[:, :1]) * np.arange(_ZONE_TICKS + 1)
    pitches = transposed(np.arange(PITCHES), -GUESSES[:, 1:])
    return ((lags + 0.5) // _TICK_STEP).astype(np.uint8), ((pitches + 0.5) // _PITCH_STEP).astype(np.uint8)


def _room(width: int) -> Floats:
    return np.full((2, -(-2 * width // 64) * 64), -TICKS, np.float32)


@kernel
def _find_partners(peaks: Peaks, second: int, nearby: Floats, partners: Integers, counts: Integers) -> None:
    """For a second's first peaks, fill in the lags and pitches of the best in their zones, and count them."""
    for rank in range(peaks.shape[1]):
        for later in range(2):
            peak = peaks[second + later, rank]
            nearby[0, 2 * rank + later] = tick_of(peak) + later * TICKS if peak else -TICKS
            nearby[1, 2 * rank + later] = pitch_of(peak)
    for rank in range(len(counts)):
        tick, pitch, count, first = nearby[0, 2 * rank], nearby[1, 2 * rank], 0, 0
        while tick >= 0 and count < partners.shape[1] and first < nearby.shape[1]:
            inside: Any = 0
            for lane in range(0, 64, LANES):
                lags = load(nearby, (0, first + lane)) - splat(tick)
                steps = load(nearby, (1, first + lane)) - splat(pitch)
                near = bits(lags >= splat(0.0)) & bits(splat(1.0 * _ZONE_TICKS) >= lags)
                inside |= (near & bits(splat(1.0 * _ZONE_PITCHES**2) >= steps * steps)) << lane
            inside &= ~(np.int64(first == 2 * rank & -64) << (2 * rank & 63))
            while inside and count < partners.shape[1]:
                at = np.uint64(first + first_lane(inside))
                partners[rank, count, 0], partners[rank, count, 1] = nearby[0, at] - tick, nearby[1, at]
                inside, count = inside & inside - 1, count + 1
            first += 64
        counts[rank] = count


@inlined
def _bucket(key: Any, buckets: Counts) -> Any:
    return np.uint64((key >> 32 & 0xFFFFFFFF) * (len(buckets) - 1) >> 32)


@inlined
def _filter(key: Any) -> Any:
    return 1 << (key & 31) | 1 << (key >> 5 & 31)


@inlined
def _check(key: Any, position_bits: int) -> Any:
    return (key & 0xFFFFFFFF) >> position_bits


@kernel
def _invert(
    peaks: Peaks, codes: Integers, nearby: Floats, buckets: Counts, entries: Counts, position_bits: int
) -> None:
    """A counting sort. The keys are made twice, since they would take more memory than the index."""
    keys, positions = np.zeros(_BATCH, np.int64), np.zeros(_BATCH, np.int64)
    slots = np.zeros(_BATCH, np.uint32)
    partners, counts = np.zeros((ANCHORS, 3, 2), np.int64), np.zeros(ANCHORS, np.int64)
    for placing in (False, True):
        for first in range(0, len(peaks) - 1, _BATCH // ANCHORS):
            count = 0
            for second in range(first, min(first + _BATCH // ANCHORS, len(peaks) - 1)):
                _find_partners(peaks, second, nearby, partners, counts)
                for rank in range(ANCHORS):
                    key = codes[_ANCHOR_CODES, pitch_of(peaks[second, rank]) // _PITCH_STEP]
                    for each in range(3):
                        lag, pitch = np.uint32(partners[rank, each, 0]), np.uint32(partners[rank, each, 1])
                        key += codes[lag // np.uint32(_TICK_STEP), pitch // np.uint32(_PITCH_STEP)]
                    keys[count], positions[count] = key, second * ANCHORS + rank
                    count += counts[rank] == 3
            # In loops as short as these, the processor waits for many places in memory at once.
            if placing:
                for at in range(count):
                    bucket = _bucket(keys[at], buckets)
                    slots[at] = buckets[bucket, 0] = buckets[bucket, 0] - 1
                for at in range(count):
                    entries[slots[at]] = _check(keys[at], position_bits) << position_bits | positions[at]
            else:
                for at in range(count):
                    bucket = _bucket(keys[at], buckets)
                    buckets[bucket, 0] += 1
                    buckets[bucket, 1] |= _filter(keys[at])
        if not placing:
            for bucket in range(1, len(buckets)):
                buckets[bucket, 0] += buckets[bucket - 1, 0]


@kernel
def _look_up(
    buckets: Counts,
    entries: Counts,
    position_bits: int,
    query: Peaks,
    seconds: Integers,
    codes: Integers,
    nearby: Floats,
    lag_steps: NDArray[np.uint8],
    pitch_steps: NDArray[np.uint8],
    anchors: int,
    most_partners: int,
    most_hits: int,
) -> Counts:
    found, hits = np.empty((_BATCH, 4), np.uint32), 0
    partners, own = np.zeros((anchors, most_partners, 2), np.int64), np.zeros(most_partners, np.int64)
    counts = np.zeros(anchors, np.int64)
    keys = np.empty(anchors * len(lag_steps) * most_partners**3 // 6 + 1, np.int64)
    origins, slots, ahead = np.empty_like(keys), np.empty_like(keys), np.empty_like(keys)
    for second in seconds:
        _find_partners(query, second, nearby, partners, counts)
        count = 0
        for rank in range(anchors):
            for guess in range(len(lag_steps)):
                anchor = codes[_ANCHOR_CODES, pitch_steps[guess, pitch_of(query[second, rank])]]
                for a in range(counts[rank]):
                    lag, pitch = partners[rank, a, 0], partners[rank, a, 1]
                    own[a] = codes[lag_steps[guess, lag], pitch_steps[guess, pitch]]
                    for b in range(a):
                        for c in range(b):
                            keys[count], origins[count] = anchor + own[a] + own[b] + own[c], rank << 8 | guess
                            count += 1
        for at in range(count):
            ahead[at] = buckets[_bucket(keys[at], buckets), 1]
        passed = 0
        for at in range(count):
            key = keys[at]
            keys[passed], origins[passed] = key, origins[at]
            passed += ahead[at] & _filter(key) == _filter(key)
        for at in range(passed):  # The first entry to try is read ahead, for the same reason as in `_invert`.
            bucket = np.int64(_bucket(keys[at], buckets))
            size = np.uint32(buckets[bucket + 1, 0] - buckets[bucket, 0])
            slots[at] = buckets[bucket, 0] + np.uint32(second * 7919 + at * 613) % size
            ahead[at] = entries[slots[at]]
        while hits + passed * most_hits > len(found):
            found = np.concatenate((found, found))
        for at in range(passed):
            bucket = np.int64(_bucket(keys[at], buckets))
            first, last = np.int64(buckets[bucket, 0]), np.int64(buckets[bucket + 1, 0])
            slot, entry, full = slots[at], ahead[at], hits + most_hits
            for _ in range(min(int(last - first), 4 * most_hits + 4)):
                found[hits, 0], found[hits, 1] = entry & (1 << position_bits) - 1, second
                found[hits, 2], found[hits, 3] = origins[at] >> 8, origins[at] & 255
                hits += entry >> position_bits == _check(keys[at], position_bits)
                if hits == full:
                    break
                slot = slot + 1 if slot + 1 < last else first
                entry = entries[slot]
    return found[:hits]
