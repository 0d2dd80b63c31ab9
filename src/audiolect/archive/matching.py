"""Finds the same audio: a word's key gives places to try, and a match grows from there while the words agree."""

from typing import Any, NamedTuple

import numpy as np

from audiolect.archive.fingerprint import (
    BLANK,
    KEY_BITS,
    WORD_FRAMES,
    Words,
    changes,
    doubtful_bits,
    to_words,
)
from audiolect.core.arrays import Floats, Integers
from audiolect.core.errors import require
from audiolect.kernels.simd import inlined, kernel

# Two words earn _BEST_GAIN less the bits in which they differ. Unrelated ones differ in about 16.
_BEST_GAIN, _WORST_GAIN = 10, -3
_LEAST_EVIDENCE = 140
_LEAST_MEAN_GAIN = 2.5
_GIVE_UP = 150
"""A match ends when it has lost this much since its best point: about two seconds of other sound."""
_KEYED_EVERY = 2
_MOST_TRIED = 256
"""Of the places that share a key. Each word of the query tries other ones."""
_STEPS_A_WORD = 20_000
"""Bounds the time that audio which repeats without end can take."""
_DOUBTFUL_BITS, _SHORT_QUERY_FRAMES = 3, 1500


class Match(NamedTuple):
    """Frames `start` to `end` of the query are those `shift` later in the recording at `place`."""

    place: int
    start: int
    end: int
    shift: int
    evidence: int


class FingerprintIndex:
    """The words of all recordings end to end, where recording i has `words[bounds[i]:bounds[i + 1]]`."""

    def __init__(self, words: Words, bounds: Integers) -> None:
        require(len(words) < 2**32, "an archive of over 47,000 hours cannot be searched by example")
        self.words, self.bounds = words, bounds
        bits = min(len(words).bit_length() + 1, KEY_BITS)
        self._firsts = np.zeros((1 << bits) + 2, np.uint32)
        self._positions = _invert(words, self._firsts)

    def find(self, energies: Floats) -> list[tuple[Match, float]]:
        """Where a query is heard, the best first, with the share of the most evidence that it could give."""
        values = changes(energies, 1)
        # A long query has words enough without guessing at their errors.
        doubtful = doubtful_bits(values, _DOUBTFUL_BITS if len(values) <= _SHORT_QUERY_FRAMES else 0)
        words = to_words(values)
        most = _BEST_GAIN * max(np.count_nonzero(words) / WORD_FRAMES, 1)
        matches = self._matches(words, doubtful, WORD_FRAMES, None)
        return [(match, min(match.evidence / most, 1.0)) for match in matches]

    def find_later(self, place: int, words: Words) -> list[Match]:
        """Where the `words` of a recording come again, further on in it or in a later one."""
        return self._matches(words, np.zeros((len(words), 0), np.uint32), 1, int(self.bounds[place]))

    def _matches(self, query: Words, doubtful: Words, stride: int, own: int | None) -> list[Match]:
        found = _search(
            self.words, self.bounds, self._firsts, self._positions, query, doubtful, stride,
            -1 if own is None else own,
        )  # fmt: skip
        kept: dict[int, list[Match]] = {}
        for match in sorted(map(Match._make, found), key=lambda match: -match.evidence):
            rivals = kept.setdefault(match.place, [])
            heard = match.start + match.shift, match.end + match.shift
            if not any(overlap(heard, (each.start + each.shift, each.end + each.shift)) for each in rivals):
                rivals.append(match)
        return sorted((match for each in kept.values() for match in each), key=lambda match: -match.evidence)


def overlap(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether two stretches share over a third of the shorter one."""
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return shared > min(first[1] - first[0], second[1] - second[0]) / 3


@inlined
def _bucket(word: Any, firsts: Words) -> Any:
    mixed = (np.int64(word) & ((1 << KEY_BITS) - 1)) * 0x9E3779B1 & 0xFFFFFFFF
    return mixed * (len(firsts) - 2) >> 32


@inlined
def _gain(first: Any, second: Any) -> Any:
    if first == BLANK or second == BLANK:
        return 0 if first == second else -1
    bits = np.int64(first ^ second)
    bits -= bits >> 1 & 0x55555555
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333)
    errors = ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24 & 0xFF
    return max(_BEST_GAIN - errors, _WORST_GAIN)


@kernel
def _invert(words: Words, firsts: Words) -> Words:
    """A counting sort, which leaves the positions of bucket b from `firsts[b]` to `firsts[b + 1]`."""
    for position in range(0, len(words), _KEYED_EVERY):
        if words[position] != BLANK:
            firsts[_bucket(words[position], firsts) + 2] += 1
    for bucket in range(1, len(firsts)):
        firsts[bucket] += firsts[bucket - 1]
    positions = np.empty(firsts[-1], np.uint32)
    for position in range(0, len(words), _KEYED_EVERY):
        if words[position] != BLANK:
            slot = _bucket(words[position], firsts) + 1
            positions[firsts[slot]] = position
            firsts[slot] += 1
    return positions


@inlined
def _is_promising(words: Words, position: int, query: Words, at: int, stride: int) -> bool:
    """Whether the words a quarter and a half second to one side agree too."""
    for side in (-1, 1):
        near, far = 5 * side, 10 * side
        if 0 <= position + far < len(words) and 0 <= at + far * stride < len(query):
            gain = _gain(words[position + near], query[at + near * stride])
            if gain + _gain(words[position + far], query[at + far * stride]) > 4:
                return True
    return False


@kernel
def _grow(words: Words, position: int, query: Words, at: int, stride: int, side: int, room: int) -> Any:
    """The best total gain on one side of a seed, and the words that it takes."""
    total = best = reach = 0
    for step in range(1, room + 1):
        total += _gain(words[position + side * step], query[at + side * step * stride])
        if total > best:
            best, reach = total, step
        elif total < best - _GIVE_UP:
            break
    return best, reach


@kernel
def _search(
    words: Words,
    bounds: Integers,
    firsts: Words,
    positions: Words,
    query: Words,
    doubtful: Words,
    stride: int,
    own: int,
) -> Any:
    """The fields of each `Match`. The query has `stride` words for each stored one, and may be stored at `own`."""
    found: Any = [(0, 0, 0, 0, 0)]
    grown_to = {0: -1}  # For each alignment, the last word of the query that a match has covered.
    frames, steps_left = WORD_FRAMES // stride, _STEPS_A_WORD * len(query)
    for at in range(len(query)):
        if query[at] == BLANK or steps_left < 0:
            continue
        for turned in range(1 << doubtful.shape[1]):
            key = np.int64(query[at])
            for bit in range(doubtful.shape[1]):
                key ^= doubtful[at, bit] * (turned >> bit & 1)
            bucket = _bucket(key, firsts)
            first, last = np.int64(firsts[bucket]), np.int64(firsts[bucket + 1])
            skip = (last - first) // _MOST_TRIED + 1
            for slot in range(first + at % skip, last, skip):
                position: Any = np.int64(positions[slot])
                if (own >= 0 and position <= own + at) or not _is_promising(
                    words, position, query, at, stride
                ):
                    continue
                alignment = position * stride - at
                if alignment in grown_to and grown_to[alignment] >= at:
                    continue
                place = np.searchsorted(bounds, position, side="right") - 1
                room = min(position - bounds[place], at // stride)
                before, back = _grow(words, position, query, at, stride, -1, room)
                room = min(bounds[place + 1] - 1 - position, (len(query) - 1 - at) // stride)
                after, on = _grow(words, position, query, at, stride, 1, room)
                grown_to[alignment] = at + on * stride
                steps_left -= back + on
                evidence = before + after + _gain(words[position], query[at])
                if evidence >= max(_LEAST_EVIDENCE, _LEAST_MEAN_GAIN * (back + on)):
                    start, end = (at - back * stride) * frames, (at + on * stride) * frames + WORD_FRAMES
                    shift = (position - bounds[place]) * WORD_FRAMES - at * frames
                    found.append((place, start, end, shift, evidence))
    return found[1:]
