"""Comparing a column of dates and times with what a user types: a day, a time, a month or a year."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from audiolect.core.errors import AudiolectError, UsageError
from audiolect.io import DateAndTime, date_order, parse_dates

Parts = tuple[float, ...]
"""The year, the month, the day and the second of the day. A part that is not stated is `_UNSTATED`."""

_UNSTATED = -1
_PROBED = 30
_MONTHS = ("%Y-%m", "%Y/%m", "%Y.%m", "%m/%Y", "%m.%Y", "%m-%Y", "%b %Y", "%B %Y")
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d{2,4}")


class Calendar(NamedTuple):
    """A column of dates or times. A blank value has no rank."""

    column: str
    ranks: list[Parts | None]
    day_first: bool | None
    """This is None if no value shows it."""

    def compared_with(self, typed: str) -> tuple[list[Parts | None], Parts]:
        """Give the values and the typed date, both cut down to the parts that were typed."""
        bound = _period(typed, ("%Y", *_MONTHS)) or self._read(typed)
        stated = [place for place, part in enumerate(bound) if part != _UNSTATED]
        ranks = [
            tuple(rank[place] for place in stated) if rank and rank[stated[0]] != _UNSTATED else None
            for rank in self.ranks
        ]
        return ranks, tuple(bound[place] for place in stated)

    def _read(self, typed: str) -> Parts:
        try:
            day_first = date_order([typed], column=self.column)
        except AudiolectError:
            # Nobody writes the month first with dots.
            day_first = True if _DOTTED.match(typed) else self.day_first
            if day_first is None:
                raise UsageError(
                    f"{typed!r} could have the day or the month first; write it as in 2016-05-27"
                ) from None
        [found] = parse_dates([typed], column=self.column, day_first=day_first) or [None]
        if found is None:
            raise UsageError(
                f"column {self.column!r} holds dates or times, such as 2016-05-27, 2016-05, 2016 or 19:30, "
                f"not {typed!r}"
            )
        return _parts(found)


def read_calendar(column: str, values: Sequence[str]) -> Calendar | None:
    """Read a column's values as dates, times or months, if all are."""
    if any(values) and all(_period(value, _MONTHS) for value in values if value):
        return Calendar(column, [_period(value, _MONTHS) for value in values], None)
    if not _has_dates(column, [value for value in values if value]):
        return None
    try:
        day_first = date_order(values, column=column)
    except AudiolectError as error:
        cause = str(error).partition(";")[0]
        raise UsageError(f"{cause}; write the column's dates as 2016-05-27") from None
    found = parse_dates(values, column=column, day_first=day_first)
    return None if found is None else Calendar(column, [each and _parts(each) for each in found], day_first)


def _has_dates(column: str, values: Sequence[str]) -> bool:
    """Look at a few values alone, since a long column of names is slow to read as dates."""
    for value in values[:: len(values) // _PROBED + 1]:
        try:
            if parse_dates([value], column=column):
                return True
        except AudiolectError:  # It is a date, in an order that only the whole column can tell.
            return True
    return False


def _period(typed: str, spellings: Sequence[str]) -> Parts | None:
    for spelling in spellings:
        with suppress(ValueError):
            first = dt.datetime.strptime(typed, spelling)
            return first.year, _UNSTATED if spelling == "%Y" else first.month, _UNSTATED, _UNSTATED
    return None


def _parts(found: DateAndTime) -> Parts:
    date, time = found
    second = _UNSTATED if time is None else 3600 * time.hour + 60 * time.minute + time.second
    return *(date.timetuple()[:3] if date else [_UNSTATED] * 3), second
