"""Turns a table's rows into recordings."""

import math
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from audiolect.corpus.numbers import parse_seconds
from audiolect.corpus.recording import Recording
from audiolect.corpus.sheets import Row, no_path_column, path_header
from audiolect.errors import AudiolectError, FileError

Entry = tuple[Recording, str]
"""A recording and where it is listed, for messages."""


def locate(typed: str, folders: Sequence[Path]) -> Path:
    """The file that a table means, though it was typed on another system. It may not exist."""
    portable = typed.replace("\\", "/")
    if portable.startswith("~/"):
        portable = os.path.expanduser(portable)  # noqa: PTH111 - Path's raises when there is no home
    spellings = dict.fromkeys(
        [typed, portable, unicodedata.normalize("NFC", portable), unicodedata.normalize("NFD", portable)]
    )
    candidates = [folder / spelling for folder in folders for spelling in spellings]
    if len(candidates) == 1:
        return candidates[0]
    return next(filter(os.path.exists, candidates), folders[0] / portable)


def table_entries(path: Path, rows: list[Row], folders: Sequence[Path] = ()) -> list[Entry]:
    """One recording a row. Relative paths start from the first of `folders` that has them."""
    if not rows:
        raise FileError(path, "lists no recordings")
    folders = folders or [path.parent]
    blank_row = {header: "" for _, cells in rows for header in cells}
    path_column = path_header(blank_row)
    if path_column is None:
        raise no_path_column(path, blank_row)
    starts, ends, tracks = (_numbers(path, rows, column) for column in ("start", "end", "track"))
    entries = []
    for (number, cells), start, end, track in zip(rows, starts, ends, tracks, strict=True):
        if not (name := cells.get(path_column)):
            raise FileError(path, f"row {number} has nothing in its {path_column!r} column")
        if end is not None and end <= (start or 0):
            raise FileError(path, f"row {number} ends at {end:g} s, which is not after its start")
        if track is not None and (track < 1 or track % 1):
            raise FileError(path, f"row {number} has track {track:g}; audio tracks are counted 1, 2, 3...")
        recording = Recording(
            locate(name, folders),
            name,
            start or 0.0,
            end,
            int(track) if track else None,
            locate(cells["subtitles"], folders) if cells.get("subtitles") else None,
            blank_row | cells,
        )
        entries.append((recording, f"{path} row {number}"))
    return entries


def _numbers(path: Path, rows: list[Row], column: str) -> list[float | None]:
    typed = [cells.get(column, "") for _, cells in rows]
    if not any(typed):
        return [None] * len(typed)
    try:
        values = parse_seconds(typed)
    except AudiolectError as error:
        raise FileError(path, f"column {column!r}: {error}") from None
    for (number, _), cell, value in zip(rows, typed, values, strict=True):
        if value is not None and (math.isnan(value) or value < 0):
            wanted = "an audio track's number" if column == "track" else "seconds, such as 83.5 or 1:23.5"
            raise FileError(path, f"row {number} has {cell!r} in column {column!r}, which is for {wanted}")
    return values
