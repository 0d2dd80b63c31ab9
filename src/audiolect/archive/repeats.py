"""Duplicate recordings and recurring stretches, found by searching the archive for itself."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from audiolect.archive.fingerprint import BLANK, WORD_FRAMES
from audiolect.archive.matching import Match, overlap
from audiolect.archive.reader import Archive
from audiolect.core import progress
from audiolect.core.errors import require
from audiolect.core.timeline import to_frame

_WHOLE = 0.9
"""Recordings are duplicates when this share of the sound of each is in the other."""
_Stretch = tuple[int, int, int]


class Repeat(NamedTuple):
    """One hearing of some audio. The others have the same `group`."""

    group: int
    kind: str
    """"duplicate" for whole recordings, or "recurring"."""
    path: str
    start: float
    end: float
    id: int


def find_repeats(archive: Archive, shortest: float = 2.0) -> list[Repeat]:
    """The duplicates, and then the stretches of at least `shortest` seconds; those heard most often first."""
    require(0 <= shortest < 1e9, "the shortest stretch must be a number of seconds")
    copies: dict[object, list[int]] = defaultdict(list)
    for place, identity in enumerate(zip(archive.digests, archive.cuts, strict=True)):
        copies[identity].append(place)
    twins = {places[0]: places for places in copies.values()}
    index, recurring = archive.fingerprints, []
    # Audio that is in a group already is not looked for again, or n hearings would make n² pairs.
    grouped: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for place in progress.track(range(len(archive)), len(archive), "Looking for repeats"):
        if place not in twins:
            continue
        words = index.words[index.bounds[place] : index.bounds[place + 1]].copy()
        for start, end in grouped.pop(place, []):
            words[start // WORD_FRAMES : end // WORD_FRAMES] = BLANK
        matches = [match for match in index.find_later(place, words) if match.place in twins]
        for match in matches:
            if match.place != place and match.place in twins and _is_whole(archive, place, match):
                twins[place] += twins.pop(match.place)
        long = [
            each for each in matches if each.place in twins and each.end - each.start >= to_frame(shortest)
        ]
        for group in _groups(place, long):
            recurring.append(group)
            for other, start, end in group:
                grouped[other].append((start, end))

    duplicates = [[(i, 0, int(archive.frames[i])) for i in each] for each in twins.values() if len(each) > 1]
    # A stretch of a duplicated recording is heard in each of its copies.
    recurring = [
        [(i, start, end) for at, start, end in each for i in twins.get(at, [])] for each in recurring
    ]
    ranked = [
        (kind, group)
        for kind, groups in (("duplicate", duplicates), ("recurring", recurring))
        for group in sorted(groups, key=len, reverse=True)
        if len(group) > 1
    ]
    return [
        Repeat(number, kind, archive.shown_path(i), *archive.span(i, *at), int(archive.ids[i]))
        for number, (kind, group) in enumerate(ranked, 1)
        for i, *at in sorted(group)
    ]


def _is_whole(archive: Archive, place: int, match: Match) -> bool:
    words, bounds = archive.fingerprints.words, archive.fingerprints.bounds
    for each, shift in ((place, 0), (match.place, match.shift)):
        sounding = words[bounds[each] : bounds[each + 1]] != BLANK
        inside = sounding[(match.start + shift) // WORD_FRAMES : (match.end + shift) // WORD_FRAMES]
        if np.count_nonzero(inside) < _WHOLE * np.count_nonzero(sounding):
            return False
    return True


def _groups(place: int, matches: list[Match]) -> list[list[_Stretch]]:
    """A recording's matches, gathered by the stretch of it that they repeat."""
    groups: list[list[_Stretch]] = []
    for match in sorted(matches, key=lambda match: match.start):
        source = place, match.start, match.end
        echo = match.place, match.start + match.shift, match.end + match.shift
        if match.place == place and overlap(source[1:], echo[1:]):
            continue  # A steady beat is no repeat.
        group = next((group for group in groups if any(_coincide(source, each) for each in group)), None)
        if group is None:
            groups.append([source, echo])
        elif not any(_coincide(echo, each) for each in group):
            group.append(echo)
    return groups


def _coincide(first: _Stretch, second: _Stretch) -> bool:
    """Whether two stretches share over half of all that they cover."""
    shared = min(first[2], second[2]) - max(first[1], second[1])
    return first[0] == second[0] and 2 * shared > max(first[2], second[2]) - min(first[1], second[1])
