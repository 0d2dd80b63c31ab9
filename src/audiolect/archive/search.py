"""Searches an archive by example, by words and by class."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from audiolect.archive.columns import value_key
from audiolect.archive.cues import find_words
from audiolect.archive.matching import overlap
from audiolect.archive.reader import Archive
from audiolect.archive.space import nearest_in_runs, quantised
from audiolect.archive.texture import WINDOW_FRAMES, window_starts
from audiolect.core.arrays import Flags, Floats
from audiolect.core.errors import require
from audiolect.core.timeline import to_frame, to_seconds
from audiolect.features import Clip
from audiolect.io import Recording
from audiolect.io.tables.labels import split_labels

_UNSURE_EDGE = to_frame(3)
"""Noise hides the quiet ends of a query, so a match that stops this near an end is taken to reach it."""


class Hit(NamedTuple):
    """A stretch of a file, in seconds."""

    path: str
    start: float
    end: float
    score: float
    match: str
    """Why it was found: "same", "alike", "words", "label", "predicted", "event", "domain" or "filter"."""
    text: str
    id: int
    """The recording's id in the archive."""


def hit(
    archive: Archive, place: int, span: tuple[float, float], score: float, match: str, text: str = ""
) -> Hit:
    return Hit(archive.shown_path(place), *span, round(float(score), 4), match, text, int(archive.ids[place]))


def by_example(
    archive: Archive, query: Clip, allowed: Flags, top: int, *, elsewhere: bool = False
) -> list[Hit]:
    """The same audio, which scores from 1 to 2, and then what sounds alike, by its cosine.

    `elsewhere` leaves out the query's own stretch of its own file.
    """
    energies = query.energies
    own = query.recording.start, query.recording.start + to_seconds(len(energies))
    taken: dict[int, list[tuple[float, float]]] = {}

    def fresh() -> Iterator[Hit]:
        for place, span, score, match in chain(
            _same(archive, energies, allowed), _alike(archive, energies, allowed)
        ):
            if place not in taken:
                taken[place] = [own] if elsewhere and _is_file_of(archive, place, query.recording) else []
            if not any(overlap(span, other) for other in taken[place]):
                taken[place].append(span)
                yield hit(archive, place, span, score, match)

    return list(islice(fresh(), top))


def by_words(archive: Archive, words: str, allowed: Flags, top: int) -> list[Hit]:
    with archive.catalogue.reading() as connection:
        found = find_words(connection, words, archive.ids[allowed], top)
    return [
        hit(archive, archive.places[each], (round(cue.start, 3), round(cue.end, 3)), score, "words", cue.text)
        for each, cue, score in found
    ]


class Membership(NamedTuple):
    """For each recording: how surely it is in a class (0 is not at all), why, and the frames that are."""

    scores: np.ndarray
    reasons: np.ndarray
    frames: np.ndarray


def membership(archive: Archive, name: str) -> Membership:
    """A class is a label, a predicted label, an event, or a domain by its number or its name."""
    found = Membership(
        np.zeros(len(archive)), np.full(len(archive), "", object), np.zeros((len(archive), 2), int)
    )
    key, labels, predicted = value_key(name), archive.own_column("label"), archive.own_column("predicted")
    cells = [*labels.values, *predicted.values]
    known = {*cells, *(label for several in split_labels(cells) for label in several)}
    for tier_name, reason in (("domains", "domain"), ("events", "event")):
        terms = {each: term for each, term in archive.notes.terms.items() if term.tier == tier_name}
        known |= {title for term in terms.values() for title in (term.term, term.name)}
        if wanted := [each for each, term in terms.items() if key in map(value_key, (term.term, term.title))]:
            tier = archive.tier(tier_name)
            # Several domains may have one name: their time adds up, and the longest stretch stands for them.
            rows = np.flatnonzero(np.isin(tier.terms, wanted))
            rows = rows[np.argsort(-tier.lengths[rows], kind="stable")]
            places, firsts, owners = np.unique(tier.places[rows], return_index=True, return_inverse=True)
            found.scores[places] = np.bincount(owners, tier.frames[rows]) / archive.frames[places]
            found.reasons[places] = reason
            found.frames[places] = np.column_stack([tier.starts, tier.starts + tier.lengths])[rows[firsts]]
    names = sorted(known - {""})
    require(key in map(value_key, names), f"there is no class {name!r}; there are: {', '.join(names[:50])}")
    guessed = np.flatnonzero(predicted.holding(name) & labels.holding(""))
    found.scores[guessed] = [archive.notes.guesses[each][1] for each in archive.ids[guessed].tolist()]
    found.reasons[guessed] = "predicted"
    labelled = labels.holding(name)
    found.scores[labelled], found.reasons[labelled] = 1, "label"
    return found


def by_class(archive: Archive, members: Membership, allowed: Flags, top: int) -> list[Hit]:
    places = np.flatnonzero(allowed)
    return [
        hit(archive, i, archive.span(i, *members.frames[i]), members.scores[i], members.reasons[i])
        for i in places[np.argsort(-members.scores[places], kind="stable")[:top]]
    ]


def by_filter(archive: Archive, allowed: Flags, top: int) -> list[Hit]:
    return [hit(archive, place, archive.span(place), 1, "filter") for place in np.flatnonzero(allowed)[:top]]


_Candidates = Iterator[tuple[int, tuple[float, float], float, str]]


def _same(archive: Archive, energies: Floats, allowed: Flags) -> _Candidates:
    for (place, start, end, shift, _), share in archive.fingerprints.find(energies):
        if allowed[place]:
            start = 0 if start < _UNSURE_EDGE else start
            end = len(energies) if len(energies) - end < _UNSURE_EDGE else end
            yield place, archive.span(place, start + shift, end + shift), 1 + max(share, 1e-4), "same"


def _alike(archive: Archive, energies: Floats, allowed: Flags) -> _Candidates:
    query = quantised(archive.space.vectors(energies).mean(axis=0))
    places, runs = (each.compress(allowed[archive.runs[0]], axis=0) for each in archive.runs)
    rows, cosines = nearest_in_runs(archive.vectors, query, runs)
    for run in _best_first(cosines):
        place = int(places[run])
        start = window_starts(int(archive.frames[place]))[rows[run] - archive.window_bounds[place]]
        yield place, archive.span(place, start, start + WINDOW_FRAMES), cosines[run], "alike"


def _best_first(scores: np.ndarray, head: int = 500) -> Iterator[int]:
    """Few hits are wanted as a rule, so the rest are sorted only if they are reached."""
    leading = scores >= (np.partition(scores, -head)[-head] if len(scores) > head else -np.inf)
    for part in (leading, ~leading):
        rows = np.flatnonzero(part)
        yield from rows[np.argsort(-scores[rows], kind="stable")].tolist()


def _is_file_of(archive: Archive, place: int, query: Recording) -> bool:
    return os.path.realpath(archive.file(archive.paths[place])) == os.path.realpath(query.path)
