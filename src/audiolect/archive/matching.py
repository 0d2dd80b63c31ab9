"""The half of a search by example that finds the same audio."""

from collections import defaultdict
from collections.abc import Iterator

from audiolect.archive.fingerprints.finding import EXAMPLES, sounding
from audiolect.archive.fingerprints.matches import Match, Span, overlap
from audiolect.archive.fingerprints.peaks import query_peaks
from audiolect.archive.reader import Archive
from audiolect.core.timeline import to_frame, to_seconds
from audiolect.features import Clip

_UNSURE_EDGE = to_frame(3)
"""Noise hides the quiet ends of an example, so a match that stops this near an end is taken to reach it."""


def same_audio(archive: Archive, example: Clip) -> Iterator[tuple[int, Span, float, str]]:
    """Give each place and its frames where the example is heard, with the share of it that is, the best first.

    A stretch comes twice if the example holds it twice. Each then has a remark that says where.
    """
    kept: dict[int, list[tuple[Match, Span]]] = defaultdict(list)
    found, twice = [], set()
    for match in sorted(_matches(archive, example), key=lambda match: -match.score):
        whole = _with_edges(match, example.n_frames, int(archive.frames[match.place]))
        rivals = [rival for rival, span in kept[match.place] if overlap(whole, span)]
        if all(overlap(match.there, each.there) and not overlap(match.here, each.here) for each in rivals):
            kept[match.place].append((match, whole))
            found.append((match, whole))
            twice |= {match, *rivals} if rivals else set()
    for match, whole in found:
        if match in twice:
            yield (
                match.place,
                match.there,
                match.score,
                f"at {to_seconds(match.here[0]):.1f} s of the example",
            )
        else:
            yield match.place, whole, match.score, ""


def _with_edges(match: Match, example_frames: int, frames: int) -> Span:
    start, end = match.here
    start, end = (
        0 if start < _UNSURE_EDGE else start,
        example_frames if example_frames - end < _UNSURE_EDGE else end,
    )
    return max(match.at(start), 0), min(match.at(end), frames)


def _matches(archive: Archive, example: Clip) -> Iterator[Match]:
    stored = archive.fingerprints
    if stored.has_words.any():
        yield from stored.words.find(example.energies)
    if not stored.has_words.all():
        peaks = query_peaks(example)
        whole = max(sounding(peaks), 1)
        for match in stored.peaks.find(peaks, EXAMPLES):
            yield match._replace(score=match.score * min(match.heard / match.speed / whole, 1))
