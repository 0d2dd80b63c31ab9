"""From the rows of a corpus to whole recordings, each with its events."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from audiolect.core import progress
from audiolect.core.errors import AudiolectError, FileError
from audiolect.core.timeline import to_seconds
from audiolect.detect.examples import names_event
from audiolect.features import Clip, FrontEnd, choose_front_end
from audiolect.features.front_end import Band
from audiolect.io import Corpus, Recording
from audiolect.io.tables.labels import split_labels
from audiolect.io.tables.numbers import parse_seconds
from audiolect.pipeline.inputs import OnError, all_readable, readable_clips

REVIEWED_COLUMNS = "reviewed_start", "reviewed_end"
"""The part of a file that the rows speak for. Without them, they speak for all of it."""
UNNAMED = "event"


class Annotated(NamedTuple):
    """A recording, its annotation as `EventDetector.fit` takes it, and the places of its rows in the corpus."""

    recording: Recording
    annotation: list[Any]
    rows: list[int]

    @property
    def labelled_parts(self) -> list[tuple[Recording, str]]:
        """Each event as a cut, or the whole of a labelled clip, with its label."""
        return [
            (replace(self.recording, start=each[0], end=None if math.isinf(each[1]) else each[1]), each[2])
            if isinstance(each, tuple)
            else (self.recording, each)
            for each in self.annotation
        ]


def annotated_recordings(corpus: Corpus, column: str, known: Sequence[str] = ()) -> list[Annotated]:
    """Rows with times are events, and the others label a clip or name a background. Labels are spelled as `known`."""
    is_timed = [bool(each.start or each.end is not None) for each in corpus.recordings]
    has_column = column != "label" or column in corpus.column_names
    cells = replace(corpus, lists_events=True).labels(column) if has_column else [""] * len(is_timed)
    if not any(cells):
        cells = [UNNAMED * each for each in is_timed]
    if not any(map(names_event, cells)):
        raise AudiolectError(
            "there is no event to learn from or to score. Give a table with path, start, end and label, recordings "
            "with annotation files beside them, or a sub-folder of clips for each class"
        )
    if unnamed := sum(timed and not cell for timed, cell in zip(is_timed, cells, strict=True)):
        progress.say(f"{unnamed:,} stretches have no {column!r}, and count as background")
    found: dict[object, Annotated] = {}
    described = zip(
        corpus.recordings,
        split_labels(cells, known),
        *(_seconds(corpus, name) for name in REVIEWED_COLUMNS),
        strict=True,
    )
    for place, (row, labels, start, end) in enumerate(described):
        key = (
            os.path.realpath(row.path) if row.path.is_file() else row.name,
            row.track,
            row.channel,
            start or 0.0,
            end,
        )
        whole = found.get(key) or found.setdefault(
            key, Annotated(replace(row, start=start or 0.0, end=end), [], [])
        )
        times = row.start, math.inf if row.end is None else row.end
        whole.annotation.extend(
            (*times, label) if is_timed[place] else label for label in labels if names_event(label)
        )
        whole.rows.append(place)
    return [each._replace(annotation=list(dict.fromkeys(each.annotation))) for each in found.values()]


def _seconds(corpus: Corpus, column: str) -> list[float | None]:
    cells = [each.columns.get(column, "") for each in corpus.recordings]
    times = parse_seconds(cells)
    for cell, time in zip(cells, times, strict=True):
        if time is not None and not time >= 0:
            raise AudiolectError(f"{cell!r} in column {column!r} is not a time")
    return times


def front_end_for(annotated: Sequence[Annotated], band: Band | None, jobs: int | None) -> FrontEnd:
    """The one whose band holds the events."""
    parts = [part for each in annotated for part in each.labelled_parts]
    return choose_front_end([part for part, _ in parts], band, jobs, labels=[label for _, label in parts])


def read_audio(
    annotated: Sequence[Annotated], front_end: FrontEnd, jobs: int | None, on_error: OnError
) -> tuple[list[Annotated], list[Clip]]:
    """The readable recordings and their clips. Events past the end of one mean that its rows are not its own."""
    recordings, usable = [each.recording for each in annotated], []
    for place, clip in readable_clips(recordings, front_end=front_end, jobs=jobs, on_error=on_error):
        end = clip.recording.start + to_seconds(clip.n_frames)
        latest = max((each[0] for each in annotated[place].annotation if isinstance(each, tuple)), default=0)
        if latest > end + 1 and clip.recording.end is None:
            on_error(FileError(clip.recording.name, f"ends at {end:g} s, but has an event at {latest:g} s"))
        else:
            usable.append((place, clip))
    places, clips = all_readable(usable)
    return [annotated[place] for place in places], clips
