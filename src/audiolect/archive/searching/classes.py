"""Searches by class: a label, a predicted label, a mark, or a term of a tier by its number, name or description."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from audiolect.archive.columns import value_key
from audiolect.archive.marks import Mark
from audiolect.archive.reader import Archive
from audiolect.archive.searching.hits import Hits, hit
from audiolect.archive.stretches import Occurrences
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.errors import require
from audiolect.core.tiers import TIERS
from audiolect.core.timeline import to_frame
from audiolect.io.tables.labels import split_labels


class Members(NamedTuple):
    """The stretches that are in a class, in frames. One that stops at 0 is the whole recording."""

    places: Integers
    starts: Integers
    stops: Integers
    scores: Doubles
    reasons: np.ndarray
    timed: Flags
    """Whether each is a detection or a mark. Any other stands for its recording, which has one such at most."""

    @classmethod
    def of_times(
        cls, places: Integers, starts: Integers, stops: Integers, scores: Doubles, reason: str
    ) -> "Members":
        return cls(
            places, starts, stops, scores, np.full(len(places), reason, object), np.ones(len(places), bool)
        )

    def hits(self, archive: Archive, allowed: Flags, top: int) -> Hits:
        rows = np.flatnonzero(allowed[self.places])
        best = rows[np.lexsort((self.starts[rows], self.places[rows], -self.scores[rows]))[:top]]
        found = (
            hit(archive, place, archive.span(place, start, stop), score, reason)
            for place, start, stop, score, reason in zip(
                *(each[best].tolist() for each in self[:5]), strict=True
            )
        )
        return Hits(found, len(rows))


def class_names(archive: Archive) -> list[str]:
    """List all that `--class` takes."""
    return sorted((_own_names(archive) | {name for name, _ in _built_in_names(archive)}) - {""})


def members_of(archive: Archive, name: str) -> Members:
    """Find a class. One of the user's own hides a built-in one of the same name, such as "music"."""
    key, names = value_key(name), class_names(archive)
    listed = ", ".join(repr(each) if "," in each else each for each in names[:50])
    require(key in map(value_key, names), f"there is no class {name!r}; there are: {listed}")
    named = _term_names(archive) if key in map(value_key, _own_names(archive)) else _built_in_names(archive)
    terms = [term for each, term in named if value_key(each) == key]
    marks = [(place, mark) for place, mark in _marks(archive) if value_key(mark.label) == key]
    tiers = [tier for tier in TIERS if any(archive.notes.terms[term].tier == tier for term in terms)]
    timed = [_detections(archive, tier, terms, marks) for tier in tiers]
    timed += [_marked(archive, place, mark) for place, mark in marks if mark.kind in ("event", "speaker")]
    whole = _whole_recordings(archive, name, tiers, terms, timed)
    return Members(*map(np.concatenate, zip(whole, *timed, strict=True)))


def _detections(archive: Archive, tier: str, terms: list[int], marks: list[tuple[int, Mark]]) -> Members:
    """Give the scored stretches of some terms, but for those on which the user has passed a verdict."""
    every = archive.all_stretches(tier)
    rows = np.isin(every.terms, terms) & ~np.isnan(every.scores)
    places, starts, lengths, scores = (
        every.places[rows],
        every.starts[rows],
        every.lengths[rows],
        every.scores[rows],
    )
    stops, stands = starts + lengths, np.ones(len(places), bool)
    for place, mark in marks:
        own = slice(*np.searchsorted(places, [place, place + 1]))
        stands[own] &= 2 * _shared(archive, place, mark, starts[own], stops[own]) <= lengths[own]
    return Members.of_times(
        places[stands], starts[stands], stops[stands], scores[stands], tier.removesuffix("s")
    )


def _marked(archive: Archive, place: int, mark: Mark) -> Members:
    """Give a marked event, or every turn of the voice that a mark names."""
    starts, stops = (np.array([frame]) for frame in _frames(archive, place, mark))
    if mark.kind == "speaker" and (turns := archive.timelines(place).get("speakers")):
        shared = _shared(archive, place, mark, turns.starts, turns.starts + turns.lengths)
        shared *= [bool(archive.notes.terms[each].term) for each in turns.terms.tolist()]
        if shared.any():
            own = turns.terms == np.bincount(turns.terms, shared).argmax()
            starts, stops = turns.starts[own], (turns.starts + turns.lengths)[own]
    return Members.of_times(np.full(len(starts), place), starts, stops, np.ones(len(starts)), "mark")


def _frames(archive: Archive, place: int, mark: Mark) -> list[int]:
    """Give a mark's ends, which are seconds of the file, as frames of the recording."""
    return [to_frame(at - archive.cuts[place][0]) for at in (mark.start, mark.end)]


def _shared(archive: Archive, place: int, mark: Mark, starts: Integers, stops: Integers) -> Integers:
    """Count the frames that each stretch of a recording has in common with a mark."""
    first, last = _frames(archive, place, mark)
    return np.asarray(np.maximum(np.minimum(stops, last) - np.maximum(starts, first), 0))


def _whole_recordings(
    archive: Archive, name: str, tiers: list[str], terms: list[int], timed: list[Members]
) -> Members:
    """Score each recording by its label, or else its predicted label, or else the share that the terms take."""
    scores, reasons = np.zeros(len(archive)), np.full(len(archive), "", object)
    starts, stops = np.zeros((2, len(archive)), np.int64)
    for tier in tiers:
        every = archive.all_stretches(tier)
        rows = np.isin(every.terms, terms) & np.isnan(every.scores)
        places, firsts, lengths = (each[rows] for each in every[:3])
        # Several domains may have one name: their time adds up, and the longest stretch stands for them.
        places, _, frames, firsts, lengths = Occurrences.of(
            places, np.zeros_like(places), lengths, firsts, lengths
        )
        scores[places], reasons[places] = frames / archive.frames[places], tier.removesuffix("s")
        starts[places], stops[places] = firsts, firsts + lengths
    labels, predicted = archive.own_column("label"), archive.own_column("predicted")
    guessed, labelled = predicted.holding(name) & labels.holding(""), labels.holding(name)
    for each in timed:
        guessed[each.places] = False  # Its detections say more.
    scores[guessed] = [archive.notes.guesses[each][1] for each in archive.ids[guessed].tolist()]
    reasons[guessed] = "predicted"
    scores[labelled], reasons[labelled] = 1, "label"
    places = np.flatnonzero(scores)
    return Members(
        places, starts[places], stops[places], scores[places], reasons[places], np.zeros(len(places), bool)
    )


def _marks(archive: Archive) -> Iterator[tuple[int, Mark]]:
    for recording, marks in archive.notes.marks.items():
        if recording in archive.places:
            yield from ((archive.places[recording], mark) for mark in marks)


def _own_names(archive: Archive) -> set[str]:
    cells = [*archive.own_column("label").values, *archive.own_column("predicted").values]
    parts = (label for several in split_labels(cells) for label in several)
    marked = (mark.label for _, mark in _marks(archive) if mark.kind in ("event", "speaker"))
    return {*cells, *parts, *marked, *(name for name, _ in _term_names(archive))}


def _term_names(archive: Archive) -> Iterator[tuple[str, int]]:
    """Give the names that the archive's models and its user have for each term."""
    for each, term in archive.notes.terms.items():
        if not (tier := TIERS[term.tier]).dense:
            yield from ((name, each) for name in (term.name, term.term * tier.needs_model) if name)


def _built_in_names(archive: Archive) -> Iterator[tuple[str, int]]:
    """Give the terms of the built-in tiers, and the descriptions that are not also such a term."""
    terms = archive.notes.terms
    tiers = [name for name, tier in TIERS.items() if not (tier.needs_model or tier.per_recording)]
    built_in = {term.term: each for each, term in terms.items() if term.tier in tiers}
    yield from built_in.items()
    yield from (
        (term.description, each) for each, term in terms.items() if term.description not in ("", *built_in)
    )
