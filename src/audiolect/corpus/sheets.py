"""Reads the rows of a CSV, TSV, xlsx or JSON Lines file as text."""

import contextlib
import csv
import io
import itertools
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any, TypeVar

from audiolect.corpus.numbers import has_decimal_commas
from audiolect.corpus.recording import column_key
from audiolect.corpus.text import MEGABYTE, check_size, file_size, numbered_lines, read_text
from audiolect.errors import FileError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_TABLE_BYTES = 500 * MEGABYTE
PATH_HEADERS = (
    *("path", "filepath", "audiopath", "audiofilepath", "wavpath", "filename", "file", "audiofile"),
    *("audiofilename", "wavfilename", "fname", "audio", "wav", "recording", "clip", "video", "media"),
)
FORMULA = re.compile(r"'*(?:[=@\t\r]|[-+](?![\d.]*$))")
"""The start of a cell that a spreadsheet would run. CSV files protect it with an apostrophe."""
_TITLE_ROWS = 50

Row = tuple[int, dict[str, str]]
"""A row's number in its file, and its cells under `column_key` of their headers."""
_Line = tuple[int, list[str]]
_Item = TypeVar("_Item")


def path_header(headers: Iterable[str]) -> str | None:
    """The header that names the recordings, if any."""
    by_letters = {re.sub(r"[\s_-]", "", header.casefold()).lstrip("#"): header for header in headers}
    return next((by_letters[name] for name in PATH_HEADERS if name in by_letters), None)


def no_path_column(path: Path, headers: Iterable[str]) -> FileError:
    found = ", ".join(header[:40] for header in itertools.islice(filter(None, headers), 50))
    cause = f"has no 'path' column (or 'file', 'filename'); its columns are: {found}"
    return FileError(path, cause if found else "the table is empty")


def limited(rows: Iterable[_Item], path: Path) -> Iterator[_Item]:
    for count, row in enumerate(rows):
        _check_rows(path, count)
        yield row


def _check_rows(path: Path, count: int) -> None:
    if count > MAX_ROWS:
        raise FileError(path, f"has more than the limit of {MAX_ROWS:,} rows")


def read_table_text(path: Path) -> str:
    text = read_text(path, MAX_TABLE_BYTES)
    _check_rows(path, text.count("\n") - 1)
    return text


def cell_text(value: object) -> str:
    """A spreadsheet's or JSON's value as it would be typed."""
    match value:
        case None:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case timedelta():
            return cell_text(value.total_seconds())
        case bool() | list() | dict():
            return json.dumps(value, ensure_ascii=False)
    return str(value).strip()


def read_delimited(path: Path) -> list[Row]:
    text = read_table_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TABLE_BYTES))  # a cell may hold a long transcript
    top = text[:MEGABYTE].split("\n")[:_TITLE_ROWS]
    # The delimiter is the one that reveals a header. Tab comes first to leave a single column whole.
    tops = {mark: [_split_line(line, mark) for line in top] for mark in "\t;,|"}
    found = [(*place, mark) for mark, lines in tops.items() if (place := _find_header(lines))]
    if not found:
        raise no_path_column(path, _widest(itertools.chain(*tops.values())))
    _, index, delimiter = min(found, key=lambda candidate: candidate[:2])
    body = text.split("\n", index)[-1]
    try:
        lines = _split(path, body, index, delimiter, csv.QUOTE_MINIMAL)
    except FileError:
        if delimiter == "\t":  # many programs write tabs and leave quotes as they are
            lines = _split(path, body, index, delimiter, csv.QUOTE_NONE)
        else:
            unpadded = re.sub(rf'" +(?=[{delimiter}\n]|\Z)', '"', body)
            lines = _split(path, unpadded, index, delimiter, csv.QUOTE_MINIMAL)
    rows = _under_header(path, iter(lines))
    if delimiter == ";" and rows:
        _settle_decimal_commas(rows)
    return rows


def _settle_decimal_commas(rows: list[Row]) -> None:
    """Semicolons show that "1,250" is not a thousand, which a reader of the column alone cannot know."""
    for header in rows[0][1]:
        if has_decimal_commas([cells.get(header, "") for _, cells in rows]):
            for _, cells in rows:
                cells[header] = cells.get(header, "").replace(",", ".")


def _split_line(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _split(path: Path, body: str, skipped: int, delimiter: str, quoting: Any) -> list[_Line]:
    reader = csv.reader(
        io.StringIO(body), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
    )
    lines: list[_Line] = []
    try:
        for number, cells in enumerate(reader, skipped + 1):
            lines.append((number, [c[1:] if c[:1] == "'" and FORMULA.match(c) else c for c in cells]))
    except csv.Error:
        raise FileError(path, f"row {skipped + len(lines) + 1} has a quotation mark out of place") from None
    return lines


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _widest(lines: Iterable[list[str]]) -> list[str]:
    return max(lines, key=_filled, default=[])


def _find_header(lines: list[list[str]]) -> tuple[bool, int] | None:
    """Whether the header is a lone cell, and its index. A lone "Audio" above a wider header is a title."""
    places = [(_filled(cells) == 1, index) for index, cells in enumerate(lines) if path_header(cells)]
    return min(places, default=None)


def _under_header(path: Path, lines: Iterator[_Line]) -> list[Row]:
    headers = [column_key(cell) for cell in next(lines)[1]]
    named = [(index, header) for index, header in enumerate(headers) if header]
    if len(named) > MAX_COLUMNS:
        raise FileError(path, f"has more than the limit of {MAX_COLUMNS:,} columns")
    if repeated := next((header for index, header in named if header in headers[:index]), None):
        raise FileError(path, f"has two columns named {repeated!r}")
    rows = []
    for number, cells in lines:
        if _filled(cells[len(headers) :]):
            cause = f"row {number} has more cells than the header; put quotes round a cell with a separator"
            raise FileError(path, cause)
        row = {header: cells[index].strip() for index, header in named if index < len(cells)}
        # Tables that were joined end to end repeat their header.
        if any(row.values()) and any(column_key(cell) != header for header, cell in row.items()):
            rows.append((number, row))
    if rows:  # a column that no row reaches still exists
        rows[0] = rows[0][0], {header: "" for _, header in named} | rows[0][1]
    return rows


def read_workbook(path: Path) -> list[Row]:
    """The first worksheet that has a path column."""
    import openpyxl

    file_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()), MAX_TABLE_BYTES)
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            seen: list[list[str]] = []
            for sheet in sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
                sheet.reset_dimensions()  # some programs record a wrong size
                lines = ([_shown(cell) for cell in row] for row in limited(sheet.iter_rows(), path))
                top = list(itertools.islice(lines, _TITLE_ROWS))
                if place := _find_header(top):
                    top[place[1]] += [""] * MAX_COLUMNS  # notes beside the table are not stray cells
                    numbered = enumerate(itertools.chain(top, lines), 1)
                    return _under_header(path, itertools.islice(numbered, place[1], None))
                seen += top
    except FileError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise FileError(path, f"is not an xlsx workbook, or is damaged ({error})") from None
    raise no_path_column(path, _widest(seen))


def _shown(cell: Any) -> str:
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    if (
        isinstance(cell.value, datetime)
        and cell.value.time() == time()
        and "h" not in cell.number_format.lower()
    ):
        return cell.value.date().isoformat()
    return cell_text(cell.value)


def read_objects(path: Path) -> list[tuple[int, dict[str, Any]]]:
    """The numbered objects of a JSON Lines file, or of a JSON list."""
    text = read_table_text(path)
    if text.lstrip().startswith("["):
        values = list(enumerate(limited(_parse_json(path, text, 1), path), 1))
    else:
        values = [(number, _parse_json(path, line, number)) for number, line in numbered_lines(text)]
    for number, value in values:
        if not isinstance(value, dict):
            raise FileError(path, f"row {number} is not a JSON object")
    return values


def _parse_json(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise FileError(path, f"line {line} is not valid JSON ({getattr(error, 'msg', error)})") from None


def object_cells(values: dict[str, Any]) -> dict[str, str]:
    return {column_key(key): cell_text(value) for key, value in values.items()}
