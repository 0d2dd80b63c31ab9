"""Turns a table's rows into recordings."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from audiolect.core.errors import AudiolectError, FileError
from audiolect.io.paths import locate
from audiolect.io.recording import CHANNEL_COLUMN, Recording
from audiolect.io.tables.numbers import parse_seconds
from audiolect.io.tables.sheets import Row, header_among, no_path_column, path_header

Entry = tuple[Recording, str]
"""A recording and where it is listed, for messages."""


def recipe_folders(manifest: Path) -> list[Path]:
    """Kaldi's and Lhotse's paths start where the recipe ran, which is usually a few folders up."""
    return [manifest.parent, *manifest.absolute().parents[1:4], Path()]


def table_entries(path: Path, rows: list[Row], folders: Sequence[Path] = ()) -> list[Entry]:
    """One recording a row. Relative paths start from the first of `folders` that has them."""
    if not rows:
        raise FileError(path, "lists no recordings")
    find = functools.cache(functools.partial(locate, folders=folders or [path.parent]))
    blank_row = {header: "" for _, cells in rows for header in cells}
    path_column = path_header(blank_row)
    if path_column is None:
        raise no_path_column(path, blank_row)
    starts, ends = (_seconds(path, rows, column) for column in ("start", "end"))
    tracks = _ordinals(path, rows, "track")
    channels = _ordinals(path, rows, header_among(blank_row, [CHANNEL_COLUMN]) or CHANNEL_COLUMN)
    entries, place = [], f"{path} row "
    for (number, cells), start, end, track, channel in zip(rows, starts, ends, tracks, channels, strict=True):
        if not (name := cells.get(path_column)):
            raise FileError(path, f"row {number} has nothing in its {path_column!r} column")
        if end is not None and end <= (start or 0):
            raise FileError(path, f"row {number} ends at {end:g} s, which is not after its start")
        subtitles = find(cells["subtitles"]) if cells.get("subtitles") else None
        columns = blank_row | cells
        if channel:
            columns[CHANNEL_COLUMN] = str(channel)
        recording = Recording(find(name), name, start or 0.0, end, track, subtitles, columns, channel)
        entries.append((recording, f"{place}{number}"))
    return entries


def _seconds(path: Path, rows: list[Row], column: str) -> list[float | None]:
    return _numbers(path, rows, column, "seconds, such as 83.5 or 1:23.5", lambda value: value >= 0)


def _ordinals(path: Path, rows: list[Row], column: str) -> list[int | None]:
    values = _numbers(
        path, rows, column, "a number counted 1, 2, 3...", lambda value: value >= 1 and not value % 1
    )
    return [None if value is None else int(value) for value in values]


def _numbers(
    path: Path, rows: list[Row], column: str, meaning: str, is_valid: Callable[[float], bool]
) -> list[float | None]:
    typed = [cells.get(column, "") for _, cells in rows]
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
