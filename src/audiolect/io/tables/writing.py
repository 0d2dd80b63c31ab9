"""Rows as CSV, TSV, JSON, JSON Lines or xlsx."""

import csv
import json
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

from audiolect.core.errors import FileError, UsageError
from audiolect.core.files import PathName, replacing_at_end
from audiolect.io.tables.delimited import FORMULA

TABLE_ENDINGS = (".csv", ".tsv", ".json", ".jsonl", ".xlsx")
MAX_SHEET_ROWS = 1_048_575
Rows = Iterable[Sequence[Any]]


def output_ending(path: PathName, allowed: Sequence[str]) -> str:
    """The format that a file name asks for, in lower case. A name with no ending gets the first."""
    ending = Path(path).suffix.lower() or allowed[0]
    if ending not in map(str.lower, allowed):
        raise UsageError(f"{path}: this output can be {', '.join(allowed)}, but not {ending}")
    return ending


def write_table(columns: Sequence[str], rows: Rows, path: PathName) -> None:
    ending = output_ending(path, TABLE_ENDINGS)
    with replacing_at_end(path) as file:
        if ending == ".xlsx":
            _write_workbook(columns, list(islice(rows, MAX_SHEET_ROWS + 1)), file, path)
        elif ending in (".csv", ".tsv"):
            write_csv(columns, rows, file, "," if ending == ".csv" else "\t")
        else:
            lines = (json.dumps(dict(zip(columns, row, strict=True))).encode() for row in rows)
            if ending == ".jsonl":
                for line in lines:
                    file.write(line + b"\n")
            else:
                file.write(b"[\n" + next(lines, b""))
                for line in lines:
                    file.write(b",\n" + line)
                file.write(b"\n]\n")


def write_csv(columns: Sequence[str] | None, rows: Rows, file: BinaryIO, separator: str = ",") -> None:
    """UTF-8. Text that a spreadsheet would run as a formula gets an apostrophe, which our readers remove."""
    lines: list[str] = []
    # The writer's own line end makes it quote both kinds of line break.
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=separator)
    remaining = chain([columns] if columns else [], rows)
    while some := list(islice(remaining, 4096)):
        risky = {
            cell
            for cell in {cell for row in some for cell in row if isinstance(cell, str)}
            if FORMULA.match(cell)
        }
        writer.writerows(
            [[f"'{cell}" if cell in risky else cell for cell in row] for row in some] if risky else some
        )
        file.write(_valid("".join([line[:-2] + "\n" for line in lines])).encode())
        lines.clear()


def encode(text: str) -> bytes:
    """UTF-8, where a file name that is not valid text keeps its own bytes."""
    return text.encode(errors="surrogateescape")


def _valid(text: str) -> str:
    r"""A byte of a file name that is not UTF-8 becomes `\xe9`, which our readers find the file by."""
    return encode(text).decode(errors="backslashreplace")


def _write_workbook(
    columns: Sequence[str], rows: list[Sequence[Any]], file: BinaryIO, path: PathName
) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(rows) > MAX_SHEET_ROWS:
        raise FileError(path, f"a sheet holds {MAX_SHEET_ROWS:,} rows, and there are more; write CSV instead")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", _valid(value)))
        cell.data_type = "s"  # Never a formula.
        return cell

    for row in (columns, *rows):
        sheet.append([as_cell(value) for value in row])
    book.save(file)
