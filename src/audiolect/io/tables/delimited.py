"""Reads the rows of a CSV or TSV file."""

import csv
import io
import itertools
import re
from pathlib import Path
from typing import Any

from audiolect.core.errors import FileError
from audiolect.io.tables.layouts import dcase_headers
from audiolect.io.tables.numbers import has_decimal_commas
from audiolect.io.tables.sheets import (
    MAX_TABLE_BYTES,
    TITLE_ROWS,
    Line,
    Row,
    find_header,
    no_path_column,
    under_header,
    widest,
)
from audiolect.io.text.decoding import MEGABYTE

FORMULA = re.compile(r"'*(?:[=@\t\r]|[-+](?![\d.]*$))")
"""The start of a cell that a spreadsheet would run. CSV files protect it with an apostrophe."""


def delimited_rows(path: Path, text: str, path_column: str | None) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TABLE_BYTES))  # a cell may hold a long transcript
    top = text[:MEGABYTE].split("\n")[:TITLE_ROWS]
    # The delimiter is the one that reveals a header. Tab comes first to leave a single column whole.
    tops = {mark: [_split_line(line, mark) for line in top] for mark in "\t;,|"}
    found = [(*place, mark) for mark, lines in tops.items() if (place := find_header(lines, path_column))]
    if not found and path_column is None and (headers := dcase_headers(tops["\t"])):
        return under_header(path, iter([(0, headers), *_split(path, text, 0, "\t", csv.QUOTE_NONE)]))
    if not found:
        raise no_path_column(path, widest(itertools.chain(*tops.values())), path_column)
    _, index, delimiter = min(found, key=lambda candidate: candidate[:2])
    body = text.split("\n", index)[-1]
    try:
        lines = _split(path, body, index, delimiter, csv.QUOTE_MINIMAL)
        is_unquoted = delimiter == "\t" and '"' in body and _swallows_rows(lines)
    except FileError:
        if not (is_unquoted := delimiter == "\t"):
            unpadded = re.sub(rf'" +(?=[{delimiter}\n]|\Z)', '"', body)
            lines = _split(path, unpadded, index, delimiter, csv.QUOTE_MINIMAL)
    if is_unquoted:  # Many programs write tabs and leave quotation marks as they are.
        lines = _split(path, body, index, delimiter, csv.QUOTE_NONE)
    rows = under_header(path, iter(lines))
    if delimiter == ";" and rows:
        _settle_decimal_commas(rows)
    return rows


def _swallows_rows(lines: list[Line]) -> bool:
    """Whether a quoted cell runs over lines that hold as many tabs as rows do."""
    tabs = max(len(lines[0][1]) - 1, 1)
    return any("\n" in cell and cell.count("\t") >= tabs for _, cells in lines for cell in cells)


def _settle_decimal_commas(rows: list[Row]) -> None:
    """Semicolons show that "1,250" is not a thousand, which a reader of the column alone cannot know."""
    for header in rows[0][1]:
        if has_decimal_commas([cells.get(header, "") for _, cells in rows]):
            for _, cells in rows:
                cells[header] = cells.get(header, "").replace(",", ".")


def _split_line(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _split(path: Path, body: str, skipped: int, delimiter: str, quoting: Any) -> list[Line]:
    reader = csv.reader(
        io.StringIO(body), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
    )
    lines: list[Line] = []
    try:
        for number, cells in enumerate(reader, skipped + 1):
            lines.append((number, [c[1:] if c[:1] == "'" and FORMULA.match(c) else c for c in cells]))
    except csv.Error:
        raise FileError(path, f"row {skipped + len(lines) + 1} has a quotation mark out of place") from None
    return lines
