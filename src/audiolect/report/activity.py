"""Events counted by day and hour, for a report of a table of detections or of an archive."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from audiolect.archive import Archive
from audiolect.archive.notes import distinct
from audiolect.archive.searching.classes import members_of
from audiolect.core.timeline import to_seconds
from audiolect.io import Recording, recorded_times
from audiolect.io.results import CLOCK_COLUMN
from audiolect.report.page import (
    Html,
    bars,
    counted,
    document,
    duration,
    grid,
    headline,
    section,
    shaded_cell,
    tag,
)

_MOST_ROWS, _MOST_CLASSES = 62, 24
_PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: f"from {day - timedelta(day.weekday())}",
    "month": lambda day: day.isoformat()[:7],
}


class TimedEvent(NamedTuple):
    label: str
    seconds: float
    began: datetime | None


def activity_page(rows: Sequence[Recording], title: str) -> str:
    """The `rows` are stretches with a label. Their clock time is in its own column, or follows from `recorded`."""
    events = []
    for row, clock, recorded in zip(
        rows, recorded_times(rows, CLOCK_COLUMN), recorded_times(rows), strict=True
    ):
        began = clock or (recorded and recorded + timedelta(seconds=row.start))
        events.append(TimedEvent(row.columns["label"], (row.end or row.start) - row.start, began))
    figures = [
        (f"{len(events):,}", "events"),
        (f"{len({each.label for each in events}):,}", "classes"),
        (f"{len({each.path for each in rows}):,}", "recordings with an event"),
    ]
    return document("Activity report", title, headline(figures), *_sections(events, None))


def archive_activity(archive: Archive) -> list[Html]:
    """Count the detections that the user has not rejected or moved, and the stretches that the user labelled."""
    detected = [term.title for term in archive.notes.terms.values() if term.tier == "events"]
    marked = [
        mark.label
        for each in archive.places
        for mark in archive.notes.marks.get(each, [])
        if mark.kind == "event"
    ]
    if not (labels := distinct([*detected, *marked])):
        return []
    recordings = [archive.recording(place) for place in range(len(archive))]
    starts = [
        at and at + timedelta(seconds=each.start)
        for each, at in zip(recordings, recorded_times(recordings), strict=True)
    ]
    events = []
    for label in labels:
        found = members_of(archive, label)
        for place, first, last in zip(*(each[found.timed].tolist() for each in found[:3]), strict=True):
            began = (start := starts[place]) and start + timedelta(seconds=to_seconds(first))
            events.append(TimedEvent(label, to_seconds(last - first), began))
    recorded = [
        start + timedelta(seconds=min(second, length - 0.01))
        for start, length in zip(starts, map(to_seconds, archive.frames.tolist()), strict=True)
        for second in range(0, int(length) + 3600, 3600)
        if start
    ]
    return _sections(events, recorded) if events else []


def _sections(events: Sequence[TimedEvent], recorded: Collection[datetime] | None) -> list[Html]:
    """`recorded` has a time in each hour in which something was recorded, if that is known."""
    classes: dict[str, list[TimedEvent]] = defaultdict(list)
    for each in events:
        classes[each.label].append(each)
    ranked = sorted(classes.items(), key=lambda pair: -len(pair[1]))
    totals = (
        (
            label,
            len(own) / len(ranked[0][1]),
            f"{len(own):,}, in {duration(sum(each.seconds for each in own))}",
        )
        for label, own in ranked
    )
    times = [each.began for each in events if each.began]
    untimed = len(events) - len(times)
    note = "How many there are of each class, and how long they last in all."
    note += f" For {counted(untimed, 'event')} the time of day is not known." * bool(untimed)
    parts = [section("Events", note, bars(totals))]
    if not times:
        return parts
    days = {each.date() for each in (*times, *(recorded or ()))}
    name = next(
        (name for name, row_of in _PERIODS.items() if len(set(map(row_of, days))) <= _MOST_ROWS), "month"
    )
    note = f"Events by {name} and by the hour at which they begin, on the recorder's clock. "
    note += (
        "The table does not say which hours were recorded."
        if recorded is None
        else "Hatched hours were not recorded."
    )
    note += f" The {_MOST_CLASSES} commonest classes are shown." * (len(ranked) > _MOST_CLASSES)
    maps = (
        part
        for label, own in ranked[:_MOST_CLASSES]
        for part in (
            tag("h3", label),
            _heat_map([each.began for each in own if each.began], days, recorded, _PERIODS[name]),
        )
    )
    return [*parts, section("Activity", note, *maps)]


def _heat_map(
    times: Iterable[datetime],
    days: set[date],
    recorded: Collection[datetime] | None,
    row_of: Callable[[date], str],
) -> Html:
    counts = Counter((row_of(each.date()), each.hour) for each in times)
    covered = {(row_of(each.date()), each.hour) for each in recorded or ()}
    most, names = max(counts.values(), default=1), sorted(set(map(row_of, days)))

    def cell(name: str, hour: int) -> Html:
        if recorded is not None and (name, hour) not in covered:
            return tag("td", class_="unrecorded")
        return shaded_cell(counts[name, hour], counts[name, hour] / most)

    def total(rows: Iterable[str], hours: Collection[int]) -> Html:
        return tag("td", f"{sum(counts[name, hour] for name in rows for hour in hours):,}")

    day = range(24)
    rows = [(name, [*(cell(name, hour) for hour in day), total([name], day)]) for name in names]
    rows.append(("All", [*(total(names, [hour]) for hour in day), total(names, day)]))
    return grid([*day, "All"], rows)
