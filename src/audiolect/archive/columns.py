"""Metadata columns, and conditions on them such as `genre=news` or `year>=1990`."""

import operator
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from audiolect.archive.dates import Calendar, read_calendar
from audiolect.core.arrays import Flags
from audiolect.core.errors import AudiolectError, UsageError
from audiolect.io import column_key, parse_numbers
from audiolect.io.tables.labels import split_labels
from audiolect.runtime.locks import cached_property

_CONDITION = re.compile(r"(.+?)(!=|<=|>=|=|<|>|~)(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def value_key(cell: str) -> str:
    """Give the form in which cells are compared."""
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

    @cached_property
    def order(self) -> list[int] | None:
        """The codes of the numbers or dates from first to last, if the column holds those. Blanks are left out."""
        with suppress(AudiolectError):
            ranks: list[Any] | None = self.numbers or (self.calendar and self.calendar.ranks)
            if ranks:
                return sorted(
                    (code for code, rank in enumerate(ranks) if rank is not None), key=ranks.__getitem__
                )
        return None

    @cached_property
    def calendar(self) -> Calendar | None:
        """Each value as a date or a time, if all are."""
        return read_calendar(self.name, self.values)

    def passing(self, sign: str, wanted: str) -> Flags:
        """Whether each recording's cell meets a condition."""
        if sign == "~":
            key = value_key(wanted)
            passes = [key in each for each in self.keys]
        elif sign in _ORDERS:
            ranks, bound = self._ranks(wanted)
            passes = [rank is not None and _ORDERS[sign](rank, bound) for rank in ranks]
        else:
            return np.asarray(self._equal(wanted) == (sign == "="))
        return np.array(passes, bool)[self.codes]

    def _equal(self, wanted: str) -> Flags:
        """A date, a time, a month or a year equals the cells that lie in it, however they are spelled."""
        spelled = self.holding(wanted)
        if any(map(str.isdigit, wanted)):
            try:
                if self.calendar is not None:
                    ranks, bound = self.calendar.compared_with(wanted)
                    return np.asarray(spelled | np.array([rank == bound for rank in ranks], bool)[self.codes])
            except AudiolectError:
                is_dates = self.order is not None and self.numbers is None
                if is_dates and not spelled.any() and not wanted[0].isalpha():
                    raise
            # Where a cell is spelled as typed, the column may be of names, such as the episodes 1.1 and 1.10.
            if not spelled.any() and self.numbers and (number := parse_numbers([wanted])):
                return np.array([each == number[0] for each in self.numbers], bool)[self.codes]
        return spelled

    def _ranks(self, bound: str) -> tuple[list[Any], Any]:
        """The values and a bound in a form that sorts: as dates and times, as numbers, or as text."""
        try:
            if self.calendar is not None:
                return self.calendar.compared_with(bound)
        except AudiolectError:
            if self.numbers is None:
                raise
        if self.numbers is None:
            return [key or None for key in self.keys], value_key(bound)
        if (number := parse_numbers([bound])) is None:
            raise UsageError(f"column {self.name!r} holds numbers, and {bound!r} is not one")
        return self.numbers, number[0]


def parse_condition(typed: str) -> tuple[str, str, str]:
    """Split a condition into its column, its sign and its value."""
    if not (parts := _CONDITION.fullmatch(typed)):
        raise UsageError(
            f"{typed!r} is not a condition. Write COLUMN=VALUE, or use != < <= > >= or ~ (contains)"
        )
    return column_key(parts[1]), parts[2], parts[3].strip()
