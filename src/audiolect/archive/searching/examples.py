"""Searches by example: the same audio, and then what sounds alike."""

import os
from collections.abc import Iterator
from itertools import islice

import numpy as np

from audiolect.archive.fingerprints.matches import overlap
from audiolect.archive.matching import same_audio
from audiolect.archive.reader import Archive
from audiolect.archive.searching.hits import Hit, Hits, hit
from audiolect.archive.space import nearest_in_runs, quantised, unit_length, with_neighbours
from audiolect.core.arrays import Flags, Floats
from audiolect.core.timeline import to_seconds
from audiolect.features import Clip
from audiolect.features.texture import WINDOW_FRAMES, window_starts
from audiolect.io import Recording

_RERANKED = 200


def by_example(archive: Archive, query: Clip, allowed: Flags, top: int, *, elsewhere: bool = False) -> Hits:
    """Give the same audio, which scores from 1 to 2, and then what sounds alike, by its cosine.

    `elsewhere` leaves out the query's own stretch of its own file.
    """
    energies = query.energies
    own = query.recording.start, query.recording.start + to_seconds(len(energies))
    taken: dict[int, list[tuple[float, float]]] = {}

    def own_spans(place: int) -> list[tuple[float, float]]:
        return [own] if elsewhere and _is_file_of(archive, place, query.recording) else []

    def fresh() -> Iterator[Hit]:
        for place, frames, share, remark in same_audio(archive, query):
            span = archive.span(place, *frames)
            if allowed[place] and not any(overlap(span, other) for other in own_spans(place)):
                taken.setdefault(place, own_spans(place)).append(span)
                yield hit(archive, place, span, 1 + max(share, 1e-4), "same", remark)
        for place, span, cosine in _alike(archive, energies, allowed):
            if not any(overlap(span, other) for other in taken.setdefault(place, own_spans(place))):
                taken[place].append(span)
                yield hit(archive, place, span, cosine, "alike")

    return Hits(islice(fresh(), top))


def _alike(
    archive: Archive, energies: Floats, allowed: Flags
) -> Iterator[tuple[int, tuple[float, float], float]]:
    query = quantised(archive.space.vectors(energies).mean(axis=0))
    places, runs = (each.compress(allowed[archive.runs[0]], axis=0) for each in archive.runs)
    rows, cosines = nearest_in_runs(archive.vectors, query, runs)
    if archive.space.by_length is not None and len(rows):
        best = list(islice(_best_first(cosines), _RERANKED))
        reranked = with_neighbours(archive.vectors[rows[best]]) @ unit_length(query)
        cosines = np.minimum(cosines, reranked.min() - 1e-4).clip(-1)
        cosines[best] = reranked.clip(-1, 1)
    for run in _best_first(cosines):
        place = int(places[run])
        start = window_starts(int(archive.frames[place]))[rows[run] - archive.window_bounds[place]]
        yield place, archive.span(place, start, start + WINDOW_FRAMES), cosines[run]


def _best_first(scores: np.ndarray, head: int = 500) -> Iterator[int]:
    """Few hits are wanted as a rule, so the rest are sorted only if they are reached."""
    leading = scores >= (np.partition(scores, -head)[-head] if len(scores) > head else -np.inf)
    for part in (leading, ~leading):
        rows = np.flatnonzero(part)
        yield from rows[np.argsort(-scores[rows], kind="stable")].tolist()


def _is_file_of(archive: Archive, place: int, query: Recording) -> bool:
    return os.path.realpath(archive.path_of(place)) == os.path.realpath(query.path)
