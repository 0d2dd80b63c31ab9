"""What every kind of table shares: its limits, finding its header, and its cells as text."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from audiolect.core.errors import FileError
from audiolect.io.recording import column_key
from audiolect.io.tables.times import time_columns
from audiolect.io.text.decoding import MEGABYTE, read_text

MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_TABLE_BYTES = 500 * MEGABYTE
PATH_HEADERS = (
    *("path", "filepath", "audiopath", "audiofilepath", "wavpath", "filename", "file", "audiofile"),
    *("audiofilename", "wavfilename", "fname", "audio", "wav", "recording", "clip", "video", "media"),
    *("slicefilename", "wavfile", "soundfile", "soundfiles", "infile", "beginpath", "beginfile"),
)
TITLE_ROWS = 50
_TOTAL = re.compile("(grand )?totals?:?", re.IGNORECASE)

Row = tuple[int, dict[str, str]]
"""A row's number in its file, and its cells under `column_key` of their headers."""
Line = tuple[int, list[str]]
_Item = TypeVar("_Item")


class NoHeaderError(FileError):
    """No row of a file names the columns that a table needs."""


def path_header(headers: Iterable[str], chosen: str | None = None) -> str | None:
    """The header that names the recordings, if any."""
    return header_among(headers, PATH_HEADERS if chosen is None else [chosen])


def header_among(headers: Iterable[str], names: Iterable[str]) -> str | None:
    """The header that spells the earliest of `names`, however it parts its words."""
    by_letters = {_letters(header): header for header in headers}
    return next((by_letters[name] for name in map(_letters, names) if name in by_letters), None)


def _letters(header: str) -> str:
    return re.sub(r"[\s_-]", "", header.casefold()).lstrip("#")


def no_path_column(path: Path, headers: Iterable[str], chosen: str | None) -> FileError:
    found = ", ".join(header[:40] for header in itertools.islice(filter(None, headers), 50))
    cause = f"has no {chosen or 'path'!r} column; its columns are: {found}. --path COLUMN says which names the files"
    return NoHeaderError(path, cause if found else "the table is empty")


def limited(rows: Iterable[_Item], path: Path) -> Iterator[_Item]:
    for count, row in enumerate(rows):
        _check_rows(path, count)
        yield row


def _check_rows(path: Path, count: int) -> None:
    if count > MAX_ROWS:
        raise FileError(path, f"has more than the limit of {MAX_ROWS:,} rows")


def read_table_text(path: Path, encoding: str | None) -> str:
    text = read_text(path, MAX_TABLE_BYTES, encoding)
    _check_rows(path, text.count("\n") - 1)
    return text


def cell_text(value: object) -> str:
    """A spreadsheet's or JSON's value as it would be typed."""
    match value:
        case str():
            return value.strip()
        case None:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case timedelta():
            return cell_text(value.total_seconds())
        case bool() | list() | dict():
            return json.dumps(value, ensure_ascii=False)
    return str(value)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def widest(lines: Iterable[list[str]]) -> list[str]:
    return max(lines, key=_filled, default=[])


def find_header(lines: list[list[str]], chosen: str | None) -> tuple[int, int] | None:
    """How poor a header is, and its index.

    The best names the recordings, and the next has times alone. A lone "Audio" above either is a title.
    """
    places = []
    for index, cells in enumerate(lines):
        if path_header(cells, chosen):
            places.append((2 * (_filled(cells) == 1), index))
        elif len(time_columns(map(column_key, cells))) == 2:
            places.append((1, index))
    return min(places, default=None)


def under_header(path: Path, lines: Iterator[Line]) -> list[Row]:
    headers = [column_key(cell) for cell in next(lines)[1]]
    named = [(index, header) for index, header in enumerate(headers) if header]
    if len(named) > MAX_COLUMNS:
        raise FileError(path, f"has more than the limit of {MAX_COLUMNS:,} columns")
    if repeated := next((header for index, header in named if header in headers[:index]), None):
        raise FileError(path, f"has two columns named {repeated!r}")
    rows, width = [], len(headers)
    for number, cells in lines:
        if len(cells) > width and _filled(cells[width:]):
            cause = f"row {number} has more cells than the header; put quotes round a cell with a separator"
            raise FileError(path, cause)
        row = dict(zip(headers, map(str.strip, cells), strict=False))
        row.pop("", None)
        # Tables that were joined end to end repeat their header.
        if any(row.values()) and any(column_key(cell) != header for header, cell in row.items()):
            rows.append((number, row))
    if (
        len(rows) > 1
        and _TOTAL.fullmatch(rows[-1][1].get(headers[0], ""))
        and headers[0] == path_header(headers)
    ):
        rows.pop()
    if rows:  # a column that no row reaches still exists
        rows[0] = rows[0][0], {header: "" for _, header in named} | rows[0][1]
    return rows
