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
    kept: dict[int, list[Match]] = defaultdict(list)
    for match in sorted(_matches(archive, example), key=lambda match: -match.score):
        rivals = kept[match.place]
        if not any(overlap(match.there, each.there) and overlap(match.here, each.here) for each in rivals):
            rivals.append(match)
    for match in sorted((match for each in kept.values() for match in each), key=lambda match: -match.score):
        (start, end), frames = match.here, example.n_frames
        if sum(overlap(match.there, each.there) for each in kept[match.place]) > 1:
            yield match.place, match.there, match.score, f"at {to_seconds(start):.1f} s of the example"
        else:
            whole = match.over(
                start * (start >= _UNSURE_EDGE), frames if frames - end < _UNSURE_EDGE else end
            )
            yield match.place, whole.there, match.score, ""


def _matches(archive: Archive, example: Clip) -> Iterator[Match]:
    stored = archive.fingerprints
    if stored.has_words.any():
        yield from stored.words.find(example.energies)
    if not stored.has_words.all():
        peaks = query_peaks(example)
        whole = max(sounding(peaks), 1)
        for match in stored.peaks.find(peaks, EXAMPLES, jobs=None):
            yield match._replace(score=match.score * min(match.heard / match.speed / whole, 1))
