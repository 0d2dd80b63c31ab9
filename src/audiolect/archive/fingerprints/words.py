"""The fingerprint of format 1, by which a recording is found until `index` has given it peaks.

Every fourth frame has a 32-bit word for how the spectrum changes in the half second around it. Each bit is the
sign of one cosine in frequency times one in time. A word's key gives places to try, and a match grows from there
while the words agree. Nothing writes such words any more.
"""

from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audiolect.archive.fingerprints.matches import Hearing, Match, Span, length, overlap, shared
from audiolect.core.arrays import Floats, Integers
from audiolect.features import DEFAULT_FRONT_END
from audiolect.kernels.simd import inlined, kernel

Words = NDArray[np.uint32]

WORD_FRAMES = 4
_KEY_BITS = 24
_BLANK = 0
"""The word for silence, or for a sound that does not change at all."""
_BANDS = slice(2, 30)  # About 130 Hz to 4 kHz, which a telephone keeps.
_SPAN, _SHAPES, _CHANGES = 48, 8, 4
_COMPRESSION = 0.3  # A logarithm would give the quiet parts, where noise rules, as much say as the loud ones.
_LEAST_CHANGE = 1e-3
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
_WHOLE = 0.9
_DOUBTFUL_BITS, _SHORT_QUERY_FRAMES = 3, 1500


class WordIndex:
    """The words of all recordings end to end, where recording i has `words[bounds[i]:bounds[i + 1]]`."""

    def __init__(self, words: Words, bounds: Integers) -> None:
        self._words, self._bounds = words, bounds
        self._firsts = np.zeros((1 << min(len(words).bit_length() + 1, _KEY_BITS)) + 2, np.uint32)
        self._positions = _invert(words, self._firsts)

    def find(self, energies: Floats) -> list[Match]:
        """Where a query is heard. A score is the share of the most evidence that it could give."""
        values = _changes(energies)
        # A long query has words enough without guessing at the bits that noise has turned.
        count = _DOUBTFUL_BITS if len(values) <= _SHORT_QUERY_FRAMES else 0
        doubtful = 1 << np.argsort(abs(values[:, :_KEY_BITS]), axis=1, kind="stable")[:, :count]
        words = np.packbits(values > 0, axis=1, bitorder="little").view("<u4").ravel()
        return self._matches(words, doubtful.astype(np.uint32), WORD_FRAMES, -1)

    def recurring(self, twins: dict[int, list[int]], shortest: int) -> list[list[Hearing]]:
        """Give the groups of recurring stretches, and move each duplicate into its first copy's `twins`."""
        found: list[list[Hearing]] = []
        grouped: dict[int, list[Span]] = defaultdict(list)
        for place in np.flatnonzero(np.diff(self._bounds)).tolist():
            if place not in twins:
                continue
            words = self._of(place).copy()
            for start, end in grouped.pop(place, []):
                words[start // WORD_FRAMES : end // WORD_FRAMES] = _BLANK
            matches = self._matches(words, np.zeros((len(words), 0), np.uint32), 1, int(self._bounds[place]))
            for match in matches:
                is_whole = self._is_whole(place, match.here) and self._is_whole(match.place, match.there)
                if match.place != place and match.place in twins and is_whole:
                    twins[place] += twins.pop(match.place)
            long = [each for each in matches if each.place in twins and length(each.here) >= shortest]
            for group in _groups(place, long):
                found.append(group)
                for other, span in group:
                    grouped[other].append(span)
        return found

    def _is_whole(self, place: int, span: Span) -> bool:
        words = self._of(place)
        inside = words[span[0] // WORD_FRAMES : span[1] // WORD_FRAMES]
        return bool(np.count_nonzero(inside) >= _WHOLE * np.count_nonzero(words))

    def _of(self, place: int) -> Words:
        return self._words[self._bounds[place] : self._bounds[place + 1]]

    def _matches(self, query: Words, doubtful: Words, stride: int, own: int) -> list[Match]:
        found = _search(
            self._words, self._bounds, self._firsts, self._positions, query, doubtful, stride, own
        )
        most = _BEST_GAIN * max(np.count_nonzero(query) / stride, 1)
        kept: dict[int, list[Match]] = {}
        for place, start, end, shift, evidence in sorted(found, key=lambda each: -each[4]):
            rivals, there = kept.setdefault(place, []), (start + shift, end + shift)
            if not any(overlap(there, each.there) for each in rivals):
                rivals.append(Match(place, (start, end), there, evidence, min(evidence / most, 1)))
        return sorted((match for each in kept.values() for match in each), key=lambda match: -match.evidence)


def _groups(place: int, matches: list[Match]) -> list[list[Hearing]]:
    """Gather a recording's matches by the stretch of it that they repeat."""

    def coincide(first: Hearing, second: Hearing) -> bool:
        covered = max(first.span[1], second.span[1]) - min(first.span[0], second.span[0])
        return first.place == second.place and 2 * shared(first.span, second.span) > covered

    groups: list[list[Hearing]] = []
    for match in sorted(matches, key=lambda match: match.here[0]):
        source, echo = Hearing(place, match.here), Hearing(match.place, match.there)
        if match.place == place and overlap(match.here, match.there):
            continue  # A steady beat is no repeat.
        group = next((group for group in groups if any(coincide(source, each) for each in group)), None)
        if group is None:
            groups.append([source, echo])
        elif not any(coincide(echo, each) for each in group):
            group.append(echo)
    return groups


def _changes(energies: Floats) -> Floats:
    """The 32 numbers whose signs are a word, at every frame."""
    tilt, in_frequency, in_time = _tables()
    loudness = np.exp(np.float32(_COMPRESSION) * (energies[:, _BANDS] - tilt))
    out = np.zeros((len(energies), _SHAPES * _CHANGES), np.float32)
    _project(loudness, in_frequency, in_time, out)
    return out


@cache
def _tables() -> tuple[Floats, Floats, Floats]:
    hertz = DEFAULT_FRONT_END.band_centres()[_BANDS]
    emphasis, rate = DEFAULT_FRONT_END.pre_emphasis, DEFAULT_FRONT_END.sample_rate
    tilt = np.log(1 + emphasis**2 - 2 * emphasis * np.cos(2 * np.pi * hertz / rate))
    in_frequency = np.cos(
        np.pi / len(hertz) * np.outer(np.arange(len(hertz)) + 0.5, 2 * np.arange(_SHAPES) + 1)
    )
    angle = np.pi * (np.arange(_SPAN)[:, None] + 0.5) / _SPAN
    taper = np.sin(angle)
    basis, triangle = np.linalg.qr(taper * np.cos(angle * np.arange(_CHANGES + 1)))
    in_time = (basis * np.sign(triangle.diagonal()))[:, 1:]  # LAPACK is free to choose the signs.
    in_time -= taper * in_time.sum(axis=0) / taper.sum()
    return tilt.astype(np.float32), in_frequency.astype(np.float32), in_time.astype(np.float32)


@kernel
def _project(loudness: Floats, in_frequency: Floats, in_time: Floats, out: Floats) -> None:
    frames, bands = loudness.shape
    shapes = np.zeros((frames, _SHAPES), np.float32)
    for t in range(frames):
        for band in range(bands):
            for shape in range(_SHAPES):
                shapes[t, shape] += loudness[t, band] * in_frequency[band, shape]
    for word in range(len(out)):
        for tap in range(_SPAN):
            t = min(max(word + tap - _SPAN // 2, 0), frames - 1)
            for change in range(_CHANGES):
                for shape in range(_SHAPES):
                    out[word, change * _SHAPES + shape] += shapes[t, shape] * in_time[tap, change]
        if (out[word] ** 2).sum() < (_LEAST_CHANGE * loudness[word].sum()) ** 2:
            out[word] = 0


@inlined
def _bucket(word: Any, firsts: Words) -> Any:
    mixed = (np.int64(word) & ((1 << _KEY_BITS) - 1)) * 0x9E3779B1 & 0xFFFFFFFF
    return mixed * (len(firsts) - 2) >> 32


@inlined
def _gain(first: Any, second: Any) -> Any:
    if first == _BLANK or second == _BLANK:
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
        if words[position] != _BLANK:
            firsts[_bucket(words[position], firsts) + 2] += 1
    for bucket in range(1, len(firsts)):
        firsts[bucket] += firsts[bucket - 1]
    positions = np.empty(firsts[-1], np.uint32)
    for position in range(0, len(words), _KEYED_EVERY):
        if words[position] != _BLANK:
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
    """Each match's place, start, end, shift and evidence.

    The query has `stride` words for each stored one, and may be stored at `own`.
    """
    found: Any = [(0, 0, 0, 0, 0)]
    grown_to = {0: -1}  # For each alignment, the last word of the query that a match has covered.
    frames, steps_left = WORD_FRAMES // stride, _STEPS_A_WORD * len(query)
    for at in range(len(query)):
        if query[at] == _BLANK or steps_left < 0:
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
