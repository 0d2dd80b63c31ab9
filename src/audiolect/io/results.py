"""The columns by which a row of results says what it is of."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

from audiolect.core import progress
from audiolect.core.errors import AudiolectError
from audiolect.core.timeline import Segment
from audiolect.io.recording import CHANNEL_COLUMN, RECORDED_COLUMN, Recording
from audiolect.io.tables.dates import parse_dates
from audiolect.io.tables.writing import encode

CLOCK_COLUMN = "clock_time"


class Identifiers:
    """The columns that end each row: those of `track`, `audio_channel` and `id` that the inputs have."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        wanted = {
            "track": len({each.track for each in recordings}) > 1,
            CHANNEL_COLUMN: any(each.channel for each in recordings),
            "id": any(each.columns.get("id") for each in recordings),
        }
        self.columns = [name for name, is_wanted in wanted.items() if is_wanted]

    def cells(self, recording: Recording) -> list[Any]:
        known = {
            "track": recording.track,
            CHANNEL_COLUMN: recording.channel,
            "id": recording.columns.get("id"),
        }
        return [known[name] for name in self.columns]


class SegmentTable:
    """The rows of segments. Detections, which are `scored`, also get a score and the time on the clock."""

    def __init__(self, recordings: Sequence[Recording], *, scored: bool = False) -> None:
        self.scored, self._identifiers = scored, Identifiers(recordings)
        self._clocks = _clocks(recordings, RECORDED_COLUMN) if scored else {}
        self.columns = [*Segment._fields, *["score"] * scored, *self._identifiers.columns]
        self.columns += [CLOCK_COLUMN] * bool(self._clocks)

    def rows(self, recording: Recording, segments: Iterable[Segment]) -> list[Sequence[Any]]:
        """A segment with no label has no row."""
        labelled: list[Any] = [each for each in segments if each.label]
        if len(self.columns) == len(Segment._fields):
            return labelled
        cells = self._identifiers.cells(recording)
        clock = self._clocks.get(recording.columns.get(RECORDED_COLUMN, ""))
        rows: list[Any] = [
            [*each, each.score, *cells] if self.scored else [*each, *cells] for each in labelled
        ]
        for row in rows if self._clocks else ():
            row.append(clock and (clock + timedelta(seconds=row[1])).isoformat(timespec="milliseconds"))
        return rows


def recorded_times(recordings: Sequence[Recording], column: str = RECORDED_COLUMN) -> list[datetime | None]:
    """Each recording's cell of a column, if that gives a date and a time. By default it is when its file began."""
    clocks = _clocks(recordings, column)
    return [clocks.get(each.columns.get(column, "")) for each in recordings]


def _clocks(recordings: Sequence[Recording], column: str) -> dict[str, datetime]:
    cells = list(dict.fromkeys(each.columns.get(column, "") for each in recordings))
    try:
        found = parse_dates(cells, column=column) or [None] * len(cells)
    except AudiolectError as error:
        progress.say_once(f"No clock times are given, since {error}")
        return {}
    return {
        cell: datetime.combine(each.date, each.time)
        for cell, each in zip(cells, found, strict=True)
        if each and each.date and each.time is not None
    }


def recording_names(paths: Iterable[str]) -> dict[str, str]:
    """A distinct short name for each path: its stem if that is enough, else the whole path."""
    stems = {path: Path(path).stem for path in paths}
    if len(set(stems.values())) == len(stems):
        return stems
    return {path: quote(encode(path), safe=" ") for path in stems}
