"""Reads the start and the end of each row of a table, and says when they are not what they seem."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from audiolect.core import progress
from audiolect.core.errors import AudiolectError, FileError
from audiolect.io.audio.headers import file_seconds
from audiolect.io.audio.media import MAX_HOURS
from audiolect.io.recording import Recording
from audiolect.io.tables.numbers import is_blank, parse_seconds
from audiolect.io.tables.sheets import Row
from audiolect.io.tables.timecodes import TIMECODE, timecodes_in_seconds
from audiolect.io.tables.times import VAGUE_HEADERS, TimeColumn, looks_like_a_time, time_columns
from audiolect.io.text.decoding import file_size

Times = list[float | None]
_ROWS_TRIED = 5
_FILES_MEASURED, _FILES_CHECKED = 10_000, 50
_SLACK_SECONDS = 0.15


def read_stretches(
    path: Path, rows: list[Row], headers: Sequence[str], files: list[Path]
) -> tuple[Times, Times]:
    """Each row's start and end in its file, in seconds. None is the file's own."""
    columns = time_columns(headers)
    if not all(_holds_positions(rows, each.header) for each in columns.values()):
        columns = time_columns({"start", "end"}.intersection(headers))
    times = _read_times(path, rows, columns, files)
    starts, ends = (times.get(role) or [None] * len(rows) for role in ("start", "end"))
    if "duration" in times:
        pairs = zip(starts, times["duration"], strict=True)
        ends = [None if length is None else round((start or 0) + length, 8) for start, length in pairs]
    _report_unused(path, rows, headers, columns, files)
    if len(columns) == 2 and _are_of_other_recordings(rows, columns["start"].header, starts, ends, files):
        first, second = (each.header for each in columns.values())
        progress.say(f"{path}: {first!r} and {second!r} are not times in these files, which are read whole")
        for _, cells in rows:
            cells.update({f"source_{name}": cells.pop(name) for name in ("start", "end") if name in cells})
        return [None] * len(rows), [None] * len(rows)
    return starts, ends


def _read_times(
    path: Path, rows: list[Row], columns: dict[str, TimeColumn], files: list[Path]
) -> dict[str, Times]:
    typed = {role: [cells.get(each.header, "") for _, cells in rows] for role, each in columns.items()}
    if any(TIMECODE.fullmatch(next(filter(None, cells), "")) for cells in typed.values()):
        typed = timecodes_in_seconds(path, rows, typed, files)
    times = {}
    for role, (header, unit) in columns.items():
        values = read_seconds(path, rows, header, typed[role])
        if unit != 1:  # A cell such as 1:30 has its own units.
            units = (1 if ":" in cells.get(header, "") else unit for _, cells in rows)
            values = [each and round(each * own, 8) for each, own in zip(values, units, strict=True)]
        times[role] = values
    return times


def read_seconds(path: Path, rows: list[Row], column: str, typed: list[str] | None = None) -> Times:
    typed = typed or [cells.get(column, "") for _, cells in rows]
    return read_numbers(
        path, rows, column, typed, "seconds, such as 83.5 or 1:23.5", lambda value: value >= 0
    )


def read_numbers(
    path: Path,
    rows: list[Row],
    column: str,
    typed: list[str],
    meaning: str,
    is_valid: Callable[[float], bool],
) -> Times:
    if not any(typed):
        return [None] * len(typed)
    try:
        values = parse_seconds(typed)
    except AudiolectError as error:
        raise FileError(path, f"column {column!r}: {error}") from None
    for (number, _), cell, value in zip(rows, typed, values, strict=True):
        if value is not None and not is_valid(value):
            raise FileError(path, f"row {number} has {cell!r} in column {column!r}, which is for {meaning}")
    return values


def _first_cells(rows: list[Row], header: str) -> list[str]:
    return list(
        islice((cell for _, cells in rows if not is_blank(cell := cells.get(header, ""))), _ROWS_TRIED)
    )


def _holds_positions(rows: list[Row], header: str) -> bool:
    """Under any name but `start` and `end`, a column may be of dates, names or seconds since 1970."""
    if header in ("start", "end") or not (cells := _first_cells(rows, header)):
        return True
    if header in VAGUE_HEADERS and not any(":" in cell for cell in cells):
        return False
    with suppress(AudiolectError):
        return any(TIMECODE.fullmatch(cell) for cell in cells) or any(
            each is not None and each < MAX_HOURS * 3_600_000 for each in parse_seconds(cells)
        )
    return True


def _report_unused(
    path: Path, rows: list[Row], headers: Sequence[str], used: dict[str, TimeColumn], files: list[Path]
) -> None:
    for header in filter(looks_like_a_time, headers):
        cells = _first_cells(rows, header)
        if any(header == each.header for each in used.values()) or not cells or not cells[0][0].isdigit():
            continue
        if "duration" in header and (len(used) == 2 or _is_whole_length(cells[0], header, files[0])):
            continue
        progress.say(
            f"{path}: the column {header!r} does not cut the recordings. "
            "To cut them, give seconds in columns named 'start' and 'end'"
        )


def _is_whole_length(cell: str, header: str, file: Path) -> bool:
    """A list of whole files often gives their lengths."""
    with suppress(AudiolectError):
        typed, stated = parse_seconds([cell])[0] or 0.0, file_seconds(file)
        return not stated or math.isclose(typed / (1000 if "ms" in header else 1), stated, abs_tol=1)
    return False


def _are_of_other_recordings(
    rows: list[Row], header: str, starts: Times, ends: Times, files: list[Path]
) -> bool:
    """Whether the files were already cut at these times, as UrbanSound8K's are, or were broadcast at them."""
    if "fsid" in rows[0][1] and "slice_file_name" in rows[0][1]:
        return True
    if not all(ends) or len(set(files)) < len(files):
        return False
    tried = [
        (rows[index][1].get(header, ""), starts[index] or 0.0, ends[index] or 0.0)
        for index in range(min(len(rows), _ROWS_TRIED))
    ]
    for (cell, start, end), file in zip(tried, files, strict=False):
        length = file_seconds(file)
        is_time_of_day = header != "start" and re.fullmatch(r"\d\d?:\d\d(:\d\d)?", cell)
        # A programme from 19:30 to 20:00 is 60 times as long as minutes and seconds would make it.
        was_broadcast = is_time_of_day and (
            start > length or math.isclose(60 * (end - start), length, rel_tol=0.1)
        )
        if not length or not (was_broadcast or abs(end - start - length) < _SLACK_SECONDS):
            return False
    return any(start and start > 2 * _SLACK_SECONDS for start in starts)


def report_late_ends(recordings: Sequence[Recording], places: Sequence[str]) -> None:
    """Only the files whose ends are latest for their sizes are opened, so that a long table stays quick."""
    latest: dict[Path, tuple[float, str]] = defaultdict(lambda: (0.0, ""))
    for each, place in zip(recordings, places, strict=True):
        if each.end and each.end > latest[each.path][0]:
            latest[each.path] = each.end, place

    def seconds_a_byte(file: Path) -> float:
        with suppress(FileError):
            return latest[file][0] / (file_size(file) + 1)
        return 0.0

    longest = heapq.nlargest(_FILES_MEASURED, latest, latest.__getitem__)
    lengths = {file: file_seconds(file) for file in heapq.nlargest(_FILES_CHECKED, longest, seconds_a_byte)}
    late = [
        file for file, length in lengths.items() if length and latest[file][0] > length + max(1, length / 50)
    ]
    if late:
        (end, place), others = (
            latest[late[0]],
            f", and so do rows of {len(late) - 1} other files" * (len(late) > 1),
        )
        progress.say(
            f"{place} ends at {end:g} s, far past the end of {late[0]} at {lengths[late[0]]:.2f} s{others}. "
            "Times are seconds, or minutes:seconds"
        )
