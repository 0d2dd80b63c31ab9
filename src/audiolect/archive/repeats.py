"""The `repeats` command: duplicates and recurring stretches, found by searching the archive for itself."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from audiolect.archive.fingerprints.finding import PeakIndex
from audiolect.archive.fingerprints.matches import Hearing, Match, Span, length, overlap, shared
from audiolect.archive.opening import Table, as_archive, guard_archive
from audiolect.archive.reader import Archive
from audiolect.core import progress
from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.core.timeline import FRAMES_PER_SECOND, to_frame
from audiolect.io.tables.writing import write_table
from audiolect.runtime import parallel

_WHOLE, _CLEAR = 0.9, 0.5
"""Duplicates share the first of the sound of each, and the second with no other sound over it."""
_MOST = 0.8
"""A stretch is heard wherever this share of it is."""
_LEAST_PERIOD = to_frame(0.1)
_BATCH_FRAMES = to_frame(1200)


class Repeat(NamedTuple):
    """One hearing of some audio. The others have the same `group`."""

    group: int
    kind: str
    """"duplicate" for whole recordings, or "recurring"."""
    path: str
    start: float
    end: float
    id: int


def repeats(
    archive: PathName | Archive,
    output: PathName | None = None,
    *,
    shortest: float = 2.0,
    jobs: int | None = None,
) -> list[Repeat]:
    """List an archive's duplicate recordings, and the stretches that are heard more than once.

    Parameters
    ----------
    archive : path or Archive
        Its media need not be there.
    output : path, default None
        A table to write the hearings to.
    shortest : float, default 2.0
        The seconds that a recurring stretch must last.
    jobs : int, default None
        Threads. None is all cores.

    Returns
    -------
    list of Repeat
        The duplicates and then the stretches, those heard most often first.

    Examples
    --------
    >>> import shutil
    >>> _ = shutil.copy("night.wav", "again.wav"), audiolect.index(["night.wav", "again.wav"], "twice", units=4)
    >>> [(each.kind, each.path) for each in audiolect.repeats("twice")]
    [('duplicate', 'night.wav'), ('duplicate', 'again.wav')]
    """
    require(0 <= shortest < 1e9, "the shortest stretch must be a number of seconds")
    opened = as_archive(archive)
    guard_archive(opened, output)
    found = find_repeats(opened, shortest, jobs)
    if output is not None:
        write_table(*repeat_table(found), output)
    return found


def repeat_table(found: Sequence[Repeat]) -> Table:
    return Repeat._fields[:-1], [each[:-1] for each in found]


def find_repeats(archive: Archive, shortest: float = 2.0, jobs: int | None = None) -> list[Repeat]:
    """Do the work of `repeats`."""
    copies: dict[object, list[int]] = defaultdict(list)
    for place, identity in enumerate(zip(archive.digests, archive.cuts, strict=True)):
        copies[identity].append(place)
    twins, stored = {places[0]: places for places in copies.values()}, archive.fingerprints
    groups = stored.words.recurring(twins, to_frame(shortest)) if stored.has_words.any() else []
    if not stored.has_words.all():
        groups += _recurring(stored.peaks, archive.frames.tolist(), twins, to_frame(shortest), jobs)

    duplicates = [
        [Hearing(place, (0, int(archive.frames[place]))) for place in each] for each in twins.values()
    ]
    # A stretch of a duplicated recording is heard in each of its copies.
    recurring = [[Hearing(copy, span) for at, span in each for copy in twins.get(at, [])] for each in groups]
    ranked = [
        (kind, group)
        for kind, found in (("duplicate", duplicates), ("recurring", recurring))
        for group in sorted(found, key=len, reverse=True)
        if len(group) > 1
    ]
    return [
        Repeat(number, kind, archive.shown_path(place), *archive.span(place, *span), int(archive.ids[place]))
        for number, (kind, group) in enumerate(ranked, 1)
        for place, span in sorted(group)
    ]


def _recurring(
    index: PeakIndex, frames: list[int], twins: dict[int, list[int]], shortest: int, jobs: int | None
) -> list[list[Hearing]]:
    """Give the groups of recurring stretches, and move each duplicate into its first copy's `twins`."""
    groups, first_copy = _Groups(), {copy: place for place, copies in twins.items() for copy in copies}

    def search(place: int) -> list[Match]:
        # Audio that is in a group already is not looked for again, or n hearings would make n² pairs.
        # A recording that has little else may still have duplicates.
        known = groups.spans(place)
        is_known = 10 * reduce(or_, map(_tenths, known), 0).bit_count() >= _MOST * frames[place]
        return index.find_again(place, [] if is_known else known, jobs) if place in twins else []

    # The groups change only between batches, so the number of threads does not change the result.
    batches = parallel.batches(frames, _BATCH_FRAMES)
    for batch in progress.track(batches, len(batches), "Looking for repeats"):
        places = range(len(frames))[batch]
        for place, matches in zip(places, list(parallel.map_in_order(search, places, jobs)), strict=True):
            if place not in twins:
                continue
            for match in matches:
                # Among many copies, a search may miss some, which later find one that is taken already.
                first, later = sorted((first_copy[place], first_copy[match.place]))
                if first != later and _is_whole(index, place, match):
                    first_copy |= dict.fromkeys(twins[later], first)
                    twins[first] += twins.pop(later)
            if place in twins:
                groups.gather(place, [match for match in matches if match.place in twins], shortest)
    return [each for each in groups.worth_listing(shortest) if sum(at in twins for at, _ in each) > 1]


def _is_whole(index: PeakIndex, place: int, match: Match) -> bool:
    whole = max(index.sounding(match.place), index.sounding(place))
    return match.is_unchanged and match.heard >= _WHOLE * whole and match.clear >= _CLEAR * match.heard


class _Groups:
    """Groups of hearings, each of one stretch of sound. A jingle, and the jingle with its advert, are two."""

    def __init__(self) -> None:
        self._groups: list[list[Hearing]] = []
        self._spans: dict[int, list[Span]] = defaultdict(list)
        self._starting: dict[tuple[int, int], list[tuple[Span, int]]] = defaultdict(list)

    def spans(self, place: int) -> list[Span]:
        return self._spans.get(place, [])

    def gather(self, place: int, matches: list[Match], shortest: int) -> None:
        """Make a group of each stretch of a recording that its matches mark out, or add to the one it is in."""
        matches = sorted(_without_beats(place, matches, shortest), key=lambda match: match.here[0])
        starts, ends = np.reshape([match.here for match in matches], (-1, 2)).T
        waiting = ends - starts >= shortest
        while waiting.any():
            span = matches[waiting.argmax()].here
            common = np.minimum(ends, span[1]) - np.maximum(starts, span[0])
            holding = common >= _MOST * length(span)
            same = holding & (common >= _MOST * (ends - starts))
            waiting &= ~same
            hearings = [Hearing(place, span)]
            for number in sorted(holding.nonzero()[0], key=lambda number: -matches[number].evidence):
                match = matches[number]
                if not same[number]:
                    match = match.over(max(span[0], match.here[0]), min(span[1], match.here[1]))
                hearings.append(Hearing(match.place, match.there))
            self._add(hearings)

    def worth_listing(self, shortest: int) -> list[list[Hearing]]:
        """Give the groups, but for those that others with more hearings cover, as two bars do four."""
        listed: list[list[Hearing]] = []
        covered: dict[int, int] = defaultdict(int)
        for group in sorted(self._groups, key=lambda group: (-len(group), length(group[0].span))):
            bits = [(place, _tenths(span)) for place, span in group]
            new = 10 * max((own & ~covered[place]).bit_count() for place, own in bits)
            if len(group) > 1 and new >= min(max(shortest, FRAMES_PER_SECOND), length(group[0].span) / 2):
                listed.append(group)
                for place, own in bits:
                    covered[place] |= own
        return listed

    def _add(self, hearings: list[Hearing]) -> None:
        number = next((each for each in map(self._group_of, hearings) if each is not None), len(self._groups))
        if number == len(self._groups):
            self._groups.append([])
        taken: dict[int, list[Span]] = defaultdict(list)
        for place, span in self._groups[number]:
            taken[place].append(span)
        for hearing in hearings:
            place, span = hearing
            if not any(overlap(span, other) for other in taken[place]):
                taken[place].append(span)
                self._groups[number].append(hearing)
                self._spans[place].append(span)
                self._starting[place, span[0] // FRAMES_PER_SECOND].append((span, number))

    def _group_of(self, hearing: Hearing) -> int | None:
        place, span = hearing
        for second in range(span[0] // FRAMES_PER_SECOND - 2, span[0] // FRAMES_PER_SECOND + 3):
            for other, number in self._starting.get((place, second), ()):
                if shared(span, other) >= _MOST * max(length(span), length(other)):
                    return number
        return None


def _without_beats(place: int, matches: list[Match], shortest: int) -> Iterator[Match]:
    """A sound that is played again at once overlaps its own echo. Keep one period of it, unless it is a mere beat."""

    def period(match: Match) -> int:
        return abs(match.there[0] - match.here[0])

    own = [match for match in matches if match.place == place]
    beats = 0
    for match in own:
        if _LEAST_PERIOD < period(match) < min(shortest, length(match.here) / 2):
            beats |= _tenths(match.here)
    yield from (match for match in matches if match.place != place)
    for match in own:
        start, end = match.here
        is_beat = 10 * (beats & _tenths(match.here)).bit_count() > (end - start) / 2
        if period(match) >= max(shortest, _LEAST_PERIOD) and not is_beat:
            yield match.over(start, min(end, start + period(match)))


def _tenths(span: Span) -> int:
    """Give a stretch as a set, with a bit for each tenth of a second."""
    return (1 << span[1] // 10) - (1 << max(span[0], 0) // 10)
