"""Reads a column of dates and times of day in their usual spellings."""

import datetime as dt
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from audiolect.core.errors import AudiolectError
from audiolect.io.tables.numbers import is_blank

_LONGEST = 80
# A column with a larger share of dates is one with typing mistakes, not one of names.
_MOSTLY = 0.8
# dateutil reads only dates with a month's name. On the forms below it takes 3 to 5 times as long for one reading,
# which the explorer would wait for, and it needs two to show which parts of a date were given.
_TIME = re.compile(
    r"(?:^|(?<=\d)t|[\s,_]+(?:at |- )?)(?P<hour>\d{1,2})"
    r"(?:(?P<mark>[:h.])(?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt|uhr|h|[a-z]{1,3}[sde]t)? ?(?:[+-]\d\d(?::?\d\d)?)?$"
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[t_ -](\d\d)(\d\d)(\d\d)?z?)?")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_YEAR_FIRST = re.compile(_WEEKDAY + r"(\d{4})[-/.:年] ?(\d\d?)[-/.:月] ?(\d\d?)[.日]?")
_YEAR_LAST = re.compile(_WEEKDAY + r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)")
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")


class DateAndTime(NamedTuple):
    """A date, a time of day, or both, as on the local clock: a time zone is not applied."""

    date: dt.date | None
    time: dt.time | None


_Readings = tuple[DateAndTime | None, DateAndTime | None]
"""A cell read month first and day first, so that `day_first` indexes it."""


def parse_dates(
    cells: Sequence[str], *, column: str, day_first: bool | None = None
) -> list[DateAndTime | None] | None:
    """A column's dates and times, with None for an empty cell, or None if it is not such a column.

    Unless `day_first` is given, the whole column decides how 01/02/2024 is read; see `date_order`.
    """
    if (readings := _read_column(cells, column)) is None:
        return None
    if day_first is None:
        day_first = bool(_decide(readings, column))
    for cell, reading in readings.items():
        if reading[day_first] is None:
            order = "day" if day_first else "month"
            raise AudiolectError(f"column {column!r}: {cell!r} is not a date with the {order} first")
    return [readings[cell][day_first] if cell in readings else None for cell in cells]


def date_order(cells: Sequence[str], *, column: str) -> bool | None:
    """The `day_first` that a column's dates imply, or None if the order does not matter to them."""
    return _decide(_read_column(cells, column) or {}, column)


def _decide(readings: dict[str, _Readings], column: str) -> bool | None:
    day_first = next((cell for cell, (by_month, _) in readings.items() if not by_month), None)
    month_first = next((cell for cell, (_, by_day) in readings.items() if not by_day), None)
    if day_first and month_first:
        raise AudiolectError(
            f"column {column!r} has the day first in {day_first!r} but the month first in {month_first!r}; "
            "write its dates in one order"
        )
    if day_first or month_first:
        return bool(day_first)
    if either := next((cell for cell, (by_month, by_day) in readings.items() if by_month != by_day), None):
        raise AudiolectError(
            f"column {column!r}: day and month are ambiguous in {either!r}; "
            "pass --dates day-first or --dates month-first"
        )
    return None


def _read_column(cells: Sequence[str], column: str) -> dict[str, _Readings] | None:
    filled = [cell for cell in cells if not is_blank(cell)]
    readings = {cell: _read_cell(cell) for cell in dict.fromkeys(filled)}
    unread = [cell for cell in filled if not any(readings[cell])]
    if len(filled) - len(unread) <= _MOSTLY * len(filled):
        return None
    if unread:
        raise AudiolectError(f"column {column!r} holds dates or times, but {unread[0]!r} is neither")
    return readings


@lru_cache(1 << 17)  # Training reads a column several times.
def _read_cell(cell: str) -> _Readings:
    text = " ".join(cell.casefold().split())
    if len(text) > _LONGEST:
        return None, None
    if compact := _COMPACT.fullmatch(text):
        text = "{}-{}-{}".format(*compact.groups())
        text += " {3}:{4}:{5}".format(*compact.groups("00")) if compact[4] else ""
    time = None
    clock = _TIME.search(text)
    # Alone, "7" and "7.30" are numbers and "07.05.16" is a date.
    if clock and (clock["half"] or clock["mark"] in (":", "h") or (clock["mark"] and clock.start())):
        if (time := _time(clock)) is None:
            return None, None
        text = text[: clock.start()]
    if not text:
        return DateAndTime(None, time), DateAndTime(None, time)
    by_month, by_day = (DateAndTime(date, time) if date else None for date in _dates(text))
    return by_month, by_day


def _time(clock: re.Match[str]) -> dt.time | None:
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    if (hour, minute, second) == (24, 0, 0):  # the end of that day
        return dt.time(23, 59, 59)
    return dt.time(hour, minute, second) if hour < 24 and minute < 60 and second < 60 else None


def _dates(text: str) -> tuple[dt.date | None, dt.date | None]:
    if parts := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, parts.groups())
        if len(parts[3]) == 2:
            year += 2000 if year < 69 else 1900
        return _date(year, first, second), _date(year, second, first)
    parts = _YEAR_FIRST.fullmatch(text)
    date = _date(*map(int, parts.groups())) if parts else _named_date(text)
    return date, date


def _date(year: int, month: int, day: int) -> dt.date | None:
    try:
        return dt.date(year, month, day)
    except ValueError:
        return None


def _named_date(text: str) -> dt.date | None:
    """A date with an English month name. Two defaults show whether the text itself gives every part."""
    if not _MONTH_NAME.search(text):
        return None
    from dateutil import parser

    try:
        defaults = dt.datetime(2000, 1, 1), dt.datetime(2004, 3, 20)
        dates: set[dt.date] = {parser.parse(text, default=each, ignoretz=True).date() for each in defaults}
    except (ValueError, ArithmeticError):
        return None
    return dates.pop() if len(dates) == 1 else None
