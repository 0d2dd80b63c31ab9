"""Reads the rows of an xlsx workbook as they are shown."""

import contextlib
import itertools
import re
import warnings
import zipfile
from datetime import datetime, time
from pathlib import Path
from typing import Any

from audiolect.core.errors import FileError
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
from audiolect.io.text.decoding import check_size, file_size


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
                top = list(itertools.islice(lines, TITLE_ROWS))
                if place := find_header(top):
                    width = len(top[place[1]])  # Notes beside the table are not stray cells.
                    numbered = enumerate((line[:width] for line in itertools.chain(top, lines)), 1)
                    return under_header(path, itertools.islice(numbered, place[1], None))
                seen += top
    except FileError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise FileError(path, f"is not an xlsx workbook, or is damaged ({error})") from None
    raise no_path_column(path, widest(seen))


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
