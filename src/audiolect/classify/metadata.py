"""A table's other columns as numbers that a classifier can use."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from audiolect.core.arrays import Doubles
from audiolect.core.errors import AudiolectError, require
from audiolect.core.migrations import Migration, Parts
from audiolect.core.store import stored
from audiolect.features import Audio, as_clip, as_list
from audiolect.io import DateAndTime, column_key, date_order, parse_dates, parse_numbers
from audiolect.models.estimator import Model
from audiolect.models.protocol import TransformerMixin, check_is_fitted

MAX_CATEGORIES = 1000
KNOTS = 12
HOURS = np.arange(24)
ASPECTS = ("value", "size", "time", "weekday", "date")


def _with_kind_date(parts: Parts) -> Parts:
    return parts | {"kind": "date" if parts["kind"] == "moment" else parts["kind"]}


@stored("column-code", Migration(2, convert=_with_kind_date))
@dataclass(frozen=True, eq=False)
class ColumnCode:
    """Turns the cells of one column into shares of some bins. An empty or unseen cell has no shares.

    `kind` is "date", "number" or "category". Numbers and dates are shared between the two nearest `knots`.
    """

    name: str
    kind: str
    categories: list[str]
    knots: Doubles
    day_first: bool | None

    @classmethod
    def learn(cls, name: str, cells: list[str], day_first: bool | None) -> "ColumnCode":
        if day_first is None:
            day_first = date_order(cells, column=name)
        kind, values = "category", []
        if (dates := parse_dates(cells, column=name, day_first=day_first)) is not None:
            kind, values = "date", _days(dates)
        elif (numbers := _numbers(cells, name)) is not None:
            kind, values = "number", numbers
        known = [value for value in values if value is not None]
        knots = (
            np.unique(np.quantile(known, np.linspace(0, 1, KNOTS), method="nearest"))
            if known
            else np.empty(0)
        )
        # A number that recurs may be a name, such as that of a channel.
        counts = Counter(column_key(cell) for cell in cells if kind != "date" and cell.strip())
        categories = [
            key for key, count in counts.most_common(MAX_CATEGORIES) if count > 1 or kind == "category"
        ]
        return cls(name, kind, categories, knots.astype(np.float64), day_first)

    def parse(self, cells: list[str]) -> dict[str, Any]:
        """The number or the date in each distinct cell, or None. Together they settle what one alone cannot."""
        if self.kind == "category":
            return {}
        read = self._dates if self.kind == "date" else partial(_numbers, name=self.name)
        distinct = list(dict.fromkeys(cells))
        return dict(
            zip(distinct, read(distinct) or [(read([cell]) or [None])[0] for cell in distinct], strict=True)
        )

    def encode(self, cells: list[str], parsed: Mapping[str, Any]) -> dict[str, Doubles]:
        """(cells, bins) for each aspect of the column that has any bins."""
        places = {key: place for place, key in enumerate(self.categories)}
        parts = (
            {"value": _one_hot([places.get(column_key(cell)) for cell in cells], len(places))}
            if places
            else {}
        )
        if self.kind == "number":
            parts["size"] = self._between_knots([parsed[cell] for cell in cells])
        elif self.kind == "date":
            dates = [parsed[cell] for cell in cells]
            hours = np.array(
                [np.nan if not m or m.time is None else m.time.hour + m.time.minute / 60 for m in dates]
            )
            near = np.nan_to_num(np.maximum(0, 1 - abs((hours[:, None] - HOURS + 12) % 24 - 12) / 1.5))
            weekdays = [m.date.weekday() if m and m.date else None for m in dates]
            parts |= {
                "time": near,
                "weekday": _one_hot(weekdays, 7),
                "date": self._between_knots(_days(dates)),
            }
        return {self.name_of(aspect): bins for aspect, bins in parts.items() if bins.size}

    def name_of(self, aspect: str) -> str:
        return f"{self.name} {aspect}"

    def _dates(self, cells: list[str]) -> list[DateAndTime | None] | None:
        try:  # A table that settles its own order of day and month needs no hint from training.
            return parse_dates(cells, column=self.name)
        except AudiolectError:
            if self.day_first is None:
                raise
            return parse_dates(cells, column=self.name, day_first=self.day_first)

    def _between_knots(self, values: Sequence[float | None]) -> Doubles:
        points = np.array(values, np.float64)
        shares = [
            np.interp(points, self.knots, peak) * np.isfinite(points) for peak in np.eye(len(self.knots))
        ]
        return np.nan_to_num(np.reshape(shares, (len(self.knots), len(points))).T)


@stored("metadata")
class Metadata(TransformerMixin, Model):
    """Categories, numbers, and dates with their time of day and day of the week.

    Parameters
    ----------
    columns : sequence of str, default=()
        Their names in the recordings' table.
    day_first : bool, optional
        How to read 01/02/2024 when the column does not settle it.
    random_state, n_jobs : optional
        Not used. Every part of a model takes them.

    Examples
    --------
    >>> rows = [audiolect.Recording("a.wav", columns={"site": site}) for site in ("marsh", "wood")]
    >>> audiolect.Metadata(["site"]).fit_transform(rows).tolist()
    [[0.5, -0.5], [-0.5, 0.5]]
    """

    def __init__(
        self,
        columns: Sequence[str] = (),
        *,
        day_first: bool | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.columns = columns
        self.day_first = day_first
        self.random_state = random_state
        self.n_jobs = n_jobs

    def has_input(self, audio: Audio) -> bool:
        return any(_cells([audio], name)[0].strip() for name in self.columns)

    def fit(self, X: Iterable[Audio], y: Any = None) -> Self:
        require(self.columns and not isinstance(self.columns, str), "name the metadata columns in a list")
        clips = as_list(X)
        self.codes_ = [ColumnCode.learn(name, _cells(clips, name), self.day_first) for name in self.columns]
        self.means_ = {
            name: bins[bins.any(axis=1)].mean(axis=0)
            for name, bins in self._encode(clips).items()
            if bins.any()
        }
        return self

    def aspects(self, X: Iterable[Audio]) -> dict[str, Doubles]:
        """Centred (recordings, bins) for each aspect, such as "broadcast time". An empty or unseen cell is zeros."""
        check_is_fitted(self)
        encoded = self._encode(as_list(X))
        return {
            name: (encoded[name] - mean) * encoded[name].any(axis=1, keepdims=True)
            for name, mean in self.means_.items()
        }

    def origins(self) -> dict[str, str]:
        """The column that each aspect is of."""
        columns = {code.name_of(aspect): code.name for code in self.codes_ for aspect in ASPECTS}
        return {name: columns[name] for name in self.means_}

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `transform`: each aspect's name and the number of its bin."""
        check_is_fitted(self)
        return np.array(
            [f"{name} {i}" for name, mean in self.means_.items() for i in range(len(mean))], object
        )

    def transform(self, X: Iterable[Audio]) -> Any:
        """(recordings, bins): the `aspects` side by side."""
        return self._output(np.hstack(list(self.aspects(X).values())), X)

    def settle(self, recordings: Sequence[Audio]) -> None:
        """Read the dates and numbers of a whole table now, for recordings of it that will come a few at a time."""
        self._parsed = {code.name: code.parse(_cells(recordings, code.name)) for code in self._codes()}

    def _codes(self) -> list[ColumnCode]:
        return [
            each if self.day_first is None else replace(each, day_first=self.day_first)
            for each in self.codes_
        ]

    def _encode(self, clips: list[Any]) -> dict[str, Doubles]:
        bins: dict[str, Doubles] = {}
        settled = getattr(self, "_parsed", {})
        for code in self._codes():
            cells = _cells(clips, code.name)
            bins |= code.encode(cells, settled.get(code.name) or code.parse(cells))
        return bins


def _cells(recordings: Sequence[Any], name: str) -> list[str]:
    key = column_key(name)
    return [as_clip(each).recording.columns.get(key, "") for each in recordings]


def _numbers(cells: list[str], name: str) -> list[float | None] | None:
    try:
        return parse_numbers(cells)
    except AudiolectError as error:
        raise AudiolectError(f"column {name!r}: {error}") from None


def _days(dates: Sequence[DateAndTime | None]) -> list[float | None]:
    return [each.date.toordinal() if each and each.date else None for each in dates]


def _one_hot(places: Sequence[int | None], size: int) -> Doubles:
    return np.asarray(np.array(places, np.float64)[:, None] == np.arange(size), np.float64)
