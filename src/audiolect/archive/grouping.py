"""Sorting an archive's recordings into groups by a column, for the map and for comparisons."""

import re
from typing import NamedTuple

import numpy as np

from audiolect.archive.columns import Column
from audiolect.archive.reader import Archive
from audiolect.core.arrays import Flags, Integers

_FEW_GROUPS = 80
_MOST_STEPS, _RANGES = 40, 12
_NESTED = 1.1
"""A column lies within another if its values meet no more of the other's than this on average."""
_LONG_DECIMAL = re.compile(r"-?\d+\.\d{5,}")


class Groups(NamedTuple):
    """Recording i is in the group `codes[i]`. That of the blank cells is named ''."""

    names: list[str]
    conditions: list[list[str]]
    """These pick out each group's recordings."""
    codes: Integers
    ordered: bool
    """Whether the groups are numbers or dates, from first to last."""


def groups_of(archive: Archive, by: str, allowed: Flags | None = None) -> Groups:
    """Make a group of each value. Many numbers or dates are gathered in ranges of equal counts."""
    column = archive.column(by)
    values = column.values
    if column.order is None:
        return Groups(values, [[f"{column.name}={value}"] for value in values], column.codes, False)
    counts = np.bincount(column.codes if allowed is None else column.codes[allowed], minlength=len(values))
    order = np.array([code for code in column.order if counts[code]], np.int64)
    steps = np.arange(len(order))
    if len(order) > _MOST_STEPS:
        before = counts[order].cumsum() - counts[order]
        steps = np.unique(before * _RANGES // counts[order].sum(), return_inverse=True)[1]
    names, conditions = [], []
    for step in np.unique(steps):
        low, high = (values[code] for code in order[steps == step][[0, -1]])
        names.append(rounded(low) if low == high else f"{rounded(low)} to {rounded(high)}")
        bounds = [f"={low}"] if low == high else [f">={low}", f"<={high}"]
        conditions.append([column.name + bound for bound in bounds])
    codes = np.full(len(values), len(names))
    codes[order] = steps
    if blanks := [values[code] for code in np.flatnonzero((codes == len(names)) & (counts > 0))]:
        names.append("")
        conditions.append([f"{column.name}={value}" for value in blanks])
    return Groups(names, conditions, codes[column.codes], True)


def rounded(cell: str) -> str:
    """Give a cell as it is shown: a number loses the long tail of decimals that a program left on it."""
    if not _LONG_DECIMAL.fullmatch(cell):
        return cell
    number = float(cell)
    return f"{round(number, 4):.10g}" if abs(number) >= 1 else f"{number:.4g}"


def grouping_columns(archive: Archive) -> list[str]:
    """List the columns that sort recordings into a few groups, and so are worth comparing, the best first."""
    most = min(_FEW_GROUPS, len(archive) / 2)
    names = dict.fromkeys([*archive.metadata_names, "label"])
    few = [name for name in names if 1 < len(archive.column(name).values) <= most]
    return sorted(few, key=lambda name: _is_one_a_recording(archive.column(name)))


def _is_one_a_recording(column: Column) -> bool:
    """Such a column, as the times of a few recordings are, has few values only because most cells are blank."""
    return all(
        count == 1 for value, count in zip(column.values, np.bincount(column.codes), strict=True) if value
    )


def next_level(archive: Archive, by: str, allowed: Flags) -> str:
    """Choose the column that divides the groups of `by`, as shows divide a genre. The last resort is the path."""
    groups, sizes = groups_of(archive, by, allowed), {}
    outer = groups.codes[allowed]
    for name in dict.fromkeys([by, *archive.metadata_names, "label"]):
        inner = archive.column(name).codes[allowed]
        count, pairs = len(np.unique(inner)), len(np.unique(inner * len(groups.names) + outer))
        is_date = name != by and archive.column(name).order is not None and not archive.column(name).numbers
        if len(np.unique(outer)) < count <= 0.6 * len(inner) and pairs <= _NESTED * count and not is_date:
            sizes[name] = count
    return min(sizes, key=sizes.__getitem__, default=archive.own_column("path").name)
