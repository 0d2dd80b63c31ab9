"""Reads a column of numbers, or of positions in a recording, as people type them."""

import math
import re
from collections.abc import Sequence

from audiolect.core.errors import AudiolectError

_NO_VALUE = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "nat", "none", "null"}
_PLAIN = re.compile(r"([0-9]{1,20}(\.[0-9]*)?)?")
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,5}):([0-5]?\d(?:[.,]\d+)?)")
_SPELLED = re.compile(r"(?:(\d{1,4}) ?h ?)?(\d{1,5}) ?m(?:in)? ?(?:(\d\d?(?:[.,]\d+)?) ?s(?:ec)?)?")
_UNIT = re.compile(r"s(ec(ond)?s?)?$")


def is_blank(cell: str) -> bool:
    """Whether a cell of a numeric or date column says that there is no value."""
    return cell.strip().casefold() in _NO_VALUE


def _number_pattern(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?")


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def _read(cells: Sequence[str], point: str) -> list[float | None] | None:
    plain = str.maketrans(dict.fromkeys(".,'\u2019 ") | {point: "."})
    values: list[float | None] = []
    for cell in cells:
        typed = " ".join(cell.replace("−", "-").split())
        if is_blank(typed):
            values.append(None)
        elif _PATTERNS[point].fullmatch(typed) and math.isfinite(value := float(typed.translate(plain))):
            values.append(value)
        else:
            return None
    return values


def parse_numbers(cells: Sequence[str]) -> list[float | None] | None:
    """A column's numbers, with None for an empty cell, or None if it is not a column of numbers.

    The decimal mark is decided over the whole column. If every comma could be either mark, as in
    "1,234", it is an error.
    """
    if all(map(is_blank, cells)):
        return None
    with_point = _read(cells, ".")
    example = next((cell for cell in cells if "," in cell), None)
    with_comma = _read(cells, ",") if example or with_point is None else None
    if with_point and with_comma:
        raise AudiolectError(
            f"the comma in {example!r} could mark decimals or thousands; "
            "write the column with a decimal point and no thousands marks"
        )
    return with_comma or with_point


def has_decimal_commas(cells: Sequence[str]) -> bool:
    """Whether plain numbers, from a table that marks decimals with commas, could be taken for thousands."""
    return any(re.fullmatch(r"-?\d+,\d{3}", cell) for cell in cells) and all(
        is_blank(cell) or re.fullmatch(r"-?\d+([.,]\d+)?", cell) for cell in cells
    )


def parse_seconds(cells: Sequence[str]) -> list[float | None]:
    """Seconds from "83.5", "83,5 s" or "1:23.5". None is an empty cell, and NaN one that is not a time."""
    if all(map(_PLAIN.fullmatch, cells)):  # As programs write them, which is how long tables come.
        return [float(cell) if cell else None for cell in cells]
    clocks = [_CLOCK.fullmatch(cell) or _SPELLED.fullmatch(cell) for cell in cells]
    plain = ["" if clock else _UNIT.sub("", cell) for cell, clock in zip(cells, clocks, strict=True)]
    numbers = parse_numbers(plain) or [
        (_read([cell], ".") or _read([cell], ",") or [math.nan])[0] for cell in plain
    ]
    return [
        int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float((clock[3] or "0").replace(",", "."))
        if clock
        else number
        for clock, number in zip(clocks, numbers, strict=True)
    ]
