"""Reads the rows of an xlsx, xls or ods workbook as they are shown."""

import contextlib
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from audiolect.core.errors import FileError
from audiolect.io.recording import column_key
from audiolect.io.tables.sheets import (
    MAX_TABLE_BYTES,
    TITLE_ROWS,
    Row,
    cell_text,
    find_header,
    limited,
    no_path_column,
    under_header,
    widest,
)
from audiolect.io.tables.times import time_columns
from audiolect.io.text.decoding import check_size, file_size

WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_Values = list[list[Any]]
_Corner = tuple[int, int]


def read_workbook(path: Path, path_column: str | None) -> list[Row]:
    """The first sheet that has a path column, or else times. A merged cell's value goes to every row of it."""
    from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

    check_size(path, file_size(path), MAX_TABLE_BYTES)
    try:
        members = _members(path)
        is_ods = "content.xml" in members
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            found: list[tuple[bool, int, int, Any]] = []
            seen: list[list[str]] = []
            for each in sorted(sheets, key=lambda each: each.visible != SheetVisibleEnum.Visible):
                sheet = book.get_sheet_by_name(each.name, load_merged_cells=not is_ods)
                seen += (top := [list(map(cell_text, row)) for row in sheet.to_python(False, TITLE_ROWS)])
                if place := find_header(top, path_column):
                    found.append((place[0] == 1, len(found), place[1], sheet))
                    if place[0] != 1:
                        break
            if not found:
                raise no_path_column(path, widest(seen), path_column)
            *_, index, sheet = min(found)
            values: _Values = [
                [each.value if type(each) is CellError else each for each in row]
                for row in limited(sheet.to_python(False, preserve_errors=True), path)
            ]
            # Calamine gives values without their formats, so it cannot tell 1:30 from 1:30:00, or 7 from 007.
            merged = list(_show_as_in_ods(path, sheet.name, values)) if is_ods else sheet.merged_cell_ranges
            if "xl/styles.xml" in members:
                _show_as_in_xlsx(path, sheet.name, values)
    except FileError:
        raise
    except Exception as error:  # The libraries let through whatever their zip and XML readers raise.
        raise FileError(path, f"is not an {path.suffix[1:]} workbook, or is damaged ({error})") from None
    _fill_merged(values, merged, index)
    _refuse_bare_minutes(path, values[index:])
    # Notes beside the table are not stray cells.
    width = max(place for place, cell in enumerate(values[index], 1) if cell != "")
    return under_header(
        path, enumerate(([cell_text(v) for v in row[:width]] for row in values[index:]), index + 1)
    )


def _members(path: Path) -> list[str]:
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()), MAX_TABLE_BYTES)
        return archive.namelist()


def _fill_merged(values: _Values, merged: list[tuple[_Corner, _Corner]], header: int) -> None:
    for (top, left), (bottom, _) in merged:
        if header < top < len(values) and left < len(values[top]):
            for row in values[top + 1 : bottom + 1]:
                row[left] = values[top][left]


def _refuse_bare_minutes(path: Path, values: _Values) -> None:
    """A spreadsheet takes 1:30 for an hour and a half. Any time with seconds shows that they were typed."""
    headers = [column_key(cell_text(each)) for each in values[0]]
    places = [headers.index(each.header) for each in time_columns(headers).values()]
    times = [row[place] for row in values[1:] for place in places if isinstance(row[place], time)]
    if any(each != time() for each in times) and not any(each.second or each.microsecond for each in times):
        raise FileError(
            path,
            f"the time {max(times):%H:%M} is ambiguous, since this kind of workbook does not show whether it is "
            "hours and minutes or minutes and seconds; save it as xlsx or CSV, or type seconds",
        )


def _show_as_in_xlsx(path: Path, name: str, values: _Values) -> None:
    with zipfile.ZipFile(path) as archive:
        pads = re.search(rb'formatCode="00+"', archive.read("xl/styles.xml"))
    if not pads and not any(type(value) in (date, time, timedelta) for row in values for value in row):
        return
    import openpyxl

    with (
        path.open("rb") as file,
        warnings.catch_warnings(action="ignore"),
        contextlib.closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        book[name].reset_dimensions()  # Some programs record a wrong size.
        for row, cells in zip(values, book[name].iter_rows(), strict=False):
            row[: len(cells)] = [
                _shown(value, cell.number_format or "") for value, cell in zip(row, cells, strict=False)
            ]


def _shown(value: Any, number_format: str) -> Any:
    parts = re.sub(r'\[[^hms][^]]*\]|"[^"]*"', "", number_format.lower())
    if type(value) is float and value.is_integer() and re.fullmatch("00+", parts):
        return str(int(value)).zfill(len(parts))
    if type(value) is date and "h" in parts:
        return datetime.combine(value, time())
    if type(value) is time:
        return (
            str(value)
            if value.second or value.microsecond or re.search("s|[ap]/?m", parts)
            else f"{value:%H:%M}"
        )
    if type(value) is timedelta and "s" not in parts and not value.total_seconds() % 60:
        return "{}:{:02}".format(*divmod(int(value.total_seconds()) // 60, 60))
    return value


def _show_as_in_ods(path: Path, name: str, values: _Values) -> Iterator[tuple[_Corner, _Corner]]:
    """Put the shown text in place of times and of numbers with leading zeros, and yield the merged cells."""
    with zipfile.ZipFile(path) as archive:
        root = ElementTree.fromstring(archive.read("content.xml"))
    sheet = next(each for each in root.iter(f"{_ODS_TABLE}table") if each.get(f"{_ODS_TABLE}name") == name)
    top = 0
    for row in sheet.iter(f"{_ODS_TABLE}table-row"):
        left, bottom = 0, top + int(row.get(f"{_ODS_TABLE}number-rows-repeated", 1))
        for cell in row:
            right, text = (
                left + int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1)),
                "".join(cell.itertext()),
            )
            if re.fullmatch(r"0\d+|\d+(:\d\d){1,2}", text):
                for own in values[top:bottom]:
                    own[left:right] = [value if _hides_seconds(value) else text for value in own[left:right]]
            if spanned := cell.get(f"{_ODS_TABLE}number-rows-spanned"):
                yield (top, left), (top + int(spanned) - 1, left)
            left = right
        top = bottom


def _hides_seconds(value: Any) -> bool:
    return isinstance(value, datetime) or (
        isinstance(value, time) and bool(value.second or value.microsecond)
    )
