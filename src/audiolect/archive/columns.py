"""Metadata columns, and conditions on them such as `genre=news` or `year>=1990`."""

import operator
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from audiolect.core.arrays import Flags
from audiolect.core.errors import AudiolectError, UsageError
from audiolect.io import Moment, column_key, date_order, parse_moments, parse_numbers
from audiolect.io.tables.labels import split_labels

_CONDITION = re.compile(r"(.+?)(!=|<=|>=|=|<|>|~)(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def value_key(cell: str) -> str:
    """The form in which cells are compared."""
    return column_key(unicodedata.normalize("NFC", cell))


class Column:
    """Recording i has `values[codes[i]]`. Cells that differ only in case or spaces are one value."""

    def __init__(self, name: str, cells: Iterable[str]) -> None:
        self.name = name
        spellings: dict[str, int] = {}
        typed = np.array([spellings.setdefault(cell, len(spellings)) for cell in cells], np.int64)
        keys = [value_key(cell) for cell in spellings]
        first = dict(reversed(list(zip(keys, spellings, strict=True))))
        self.keys = sorted(first)
        self.values = [first[key] for key in self.keys]
        code_of = {key: code for code, key in enumerate(self.keys)}
        self.codes = np.array([code_of[key] for key in keys], np.int64)[typed]

    def __getitem__(self, place: int) -> str:
        return str(self.values[self.codes[place]])

    @cached_property
    def numbers(self) -> list[float | None] | None:
        """Each value as a number, if all are."""
        try:
            return parse_numbers(self.values)
        except AudiolectError:
            return None

    def holding(self, label: str) -> Flags:
        """Whether each cell is the label, or lists it among several."""
        key = value_key(label)
        holds = [
            key in (whole, *parts) for whole, parts in zip(self.keys, split_labels(self.keys), strict=True)
        ]
        return np.array(holds, bool)[self.codes]

    def passing(self, sign: str, wanted: str) -> Flags:
        if sign == "~":
            key = value_key(wanted)
            passes = [key in each for each in self.keys]
        elif sign in _ORDERS:
            ranks, bound = self._ranks(wanted)
            passes = [rank is not None and _ORDERS[sign](rank, bound) for rank in ranks]
        else:
            return np.asarray((self.holding(wanted) | self._at(wanted)) == (sign == "="))
        return np.array(passes, bool)[self.codes]

    def _at(self, wanted: str) -> Flags:
        """Whether each cell is of that date or time, however it is spelled and whatever else it tells."""
        with suppress(AudiolectError):  # Equality can always fall back on the text.
            if any(map(str.isdigit, wanted)) and self.numbers is None and self._calendar is not None:
                ranks, moment = self._ranks(wanted)
                return np.array([rank == moment for rank in ranks], bool)[self.codes]
        return np.zeros(len(self.codes), bool)

    def _ranks(self, bound: str) -> tuple[list[Any], Any]:
        """The values and a bound in a form that sorts: as numbers, as dates and times, or as text."""
        if self.numbers is not None:
            if (number := parse_numbers([bound])) is None:
                raise UsageError(f"column {self.name!r} holds numbers, and {bound!r} is not one")
            return self.numbers, number[0]
        if self._calendar is None:
            return [key or None for key in self.keys], value_key(bound)
        moments, day_first = self._calendar
        [limit] = parse_moments([bound], column=self.name, day_first=day_first) or [None]
        if limit is None:
            raise UsageError(
                f"column {self.name!r} holds dates or times, such as 2016-05-27 or 19:30, not {bound!r}"
            )
        # A bound that is only a date, or only a time of day, is compared with that part alone.
        parts = [part for part in range(2) if limit[part] is not None]
        ranks = [[each[part] for part in parts] if each else [None] for each in moments]
        return [None if None in rank else rank for rank in ranks], [limit[part] for part in parts]

    @cached_property
    def _calendar(self) -> tuple[list[Moment | None], bool] | None:
        """Each value as a date or a time, if all are, and whether their days come first."""
        try:
            day_first = bool(date_order(self.values, column=self.name))
        except AudiolectError as error:
            cause = str(error).partition(";")[0]
            raise UsageError(f"{cause}; write the column's dates as 2016-05-27") from None
        moments = parse_moments(self.values, column=self.name, day_first=day_first)
        return None if moments is None else (moments, day_first)


def parse_condition(typed: str) -> tuple[str, str, str]:
    """The column, the sign and the value."""
    if not (parts := _CONDITION.fullmatch(typed)):
        raise UsageError(
            f"{typed!r} is not a condition. Write COLUMN=VALUE, or use != < <= > >= or ~ (contains)"
        )
    return column_key(parts[1]), parts[2], parts[3].strip()
