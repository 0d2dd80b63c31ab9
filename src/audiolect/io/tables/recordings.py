"""Turns a table's rows into recordings."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath

from audiolect.core import progress
from audiolect.core.errors import FileError
from audiolect.io.corpus import Corpus
from audiolect.io.finding import MediaIndex
from audiolect.io.paths import locate
from audiolect.io.recording import CHANNEL_COLUMN, Recording
from audiolect.io.tables.documents import Document
from audiolect.io.tables.layouts import add_usual_columns
from audiolect.io.tables.sheets import Row, header_among, no_path_column, path_header
from audiolect.io.tables.stretches import read_numbers, read_stretches

POINT_SECONDS = 0.1
"""The length of the event that a label at a point stands for."""
_NAMES_TRIED = 20


def recipe_folders(manifest: Path) -> list[Path]:
    """Kaldi's and Lhotse's paths start where the recipe ran, which is usually a few folders up."""
    return [manifest.parent, *manifest.absolute().parents[1:4], Path()]


def headers_of(rows: list[Row]) -> list[str]:
    return list({header: None for _, cells in rows for header in cells})


def table_corpus(
    document: Document,
    rows: list[Row],
    *,
    path_column: str | None = None,
    folders: Sequence[Path] = (),
    are_found: bool = False,
) -> Corpus:
    """One recording a row.

    Relative paths start from the first of `folders` that has them, or from the table's, unless they `are_found`.
    """
    path, headers = document.path, headers_of(rows)
    if not rows:
        raise FileError(path, "lists no recordings")
    if (path_column := path_column or path_header(headers, document.options.path)) is None:
        raise no_path_column(path, headers, document.options.path)
    if blank := next((number for number, cells in rows if not cells.get(path_column)), None):
        raise FileError(path, f"row {blank} has nothing in its {path_column!r} column")
    names = [cells[path_column] for _, cells in rows]
    beside = functools.cache(functools.partial(locate, folders=folders or [path.parent]))
    files = list(map(functools.cache(Path) if are_found else _finder(document, names, beside), names))
    starts, ends = read_stretches(path, rows, headers, files)
    add_usual_columns(rows, headers)
    tracks = _ordinals(path, rows, "track")
    channels = _ordinals(path, rows, header_among(headers, [CHANNEL_COLUMN]) or CHANNEL_COLUMN)
    blank_row = dict.fromkeys(headers_of(rows), "")
    recordings, places, points = [], [], []
    for (number, cells), name, file, start, end, track, channel in zip(
        rows, names, files, starts, ends, tracks, channels, strict=True
    ):
        if end is not None and end <= (start or 0):
            if end < (start or 0) or start is None:
                raise FileError(path, f"row {number} ends at {end:g} s, which is not after its start")
            points.append(number)
            if not document.options.annotations:
                continue
            end += POINT_SECONDS
        subtitles = beside(cells["subtitles"]) if cells.get("subtitles") else None
        columns = blank_row | cells
        if channel:
            columns[CHANNEL_COLUMN] = str(channel)
        recordings.append(Recording(file, name, start or 0.0, end, track, subtitles, columns, channel))
        places.append(f"{path} row {number}")
    if points:
        fate = f"taken to last {POINT_SECONDS:g} s" if document.options.annotations else "left out"
        progress.say(f"{path}: labels at a point are {fate} ({len(points)}, the first in row {points[0]})")
    lists_events = "label" not in headers and "label" in blank_row and any(ends)
    return Corpus(tuple(recordings), (path,), tuple(places), lists_events)


def _finder(document: Document, names: list[str], beside: Callable[[str], Path]) -> Callable[[str], Path]:
    """Recordings are looked for by name with `--audio`, or if the table's paths lead nowhere."""
    tried, audio = list(dict.fromkeys(names[:: -(-len(names) // _NAMES_TRIED)])), document.options.audio
    if audio is not None:
        beside = functools.partial(locate, folders=[Path(audio)])
    elif any(os.path.isfile(beside(name)) for name in tried):  # noqa: PTH113 - it never raises
        return beside

    def find(index: MediaIndex, name: str) -> Path | None:
        """A missing folder may be on a drive that is away, so unasked we take no file from another."""
        found, folders = index.find(name, document.path), PureWindowsPath(name).parent.parts
        if found is None or audio is not None or not folders:
            return found
        return found if found.parent.parts[-len(folders) :] == folders or found == document.namesake else None

    indexes = document.indexes(is_of_annotations=False)
    index = next((each for each in indexes if any(find(each, name) for name in tried)), None)
    return functools.cache(lambda name: (index and find(index, name)) or beside(name))


def _ordinals(path: Path, rows: list[Row], column: str) -> list[int | None]:
    typed = [cells.get(column, "") for _, cells in rows]
    values = read_numbers(
        path, rows, column, typed, "a number counted 1, 2, 3...", lambda n: n >= 1 and not n % 1
    )
    return [None if value is None else int(value) for value in values]
