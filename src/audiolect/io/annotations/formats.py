"""The annotation formats, each with its reader and its writer. `FORMATS`, at the end, lists them.

A reader gives the rows of a table. Its `path` cells are names by which to find the recordings, and with none the
rows are of the recording that the file is named after.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import quote

from audiolect.core.errors import FileError
from audiolect.core.timeline import Segment
from audiolect.io.audio.container import own_rate, stated_seconds
from audiolect.io.recording import CHANNEL_COLUMN, Recording
from audiolect.io.results import SegmentTable
from audiolect.io.tables.writing import encode, write_csv


class Results(NamedTuple):
    """What goes into one file."""

    found: Iterable[tuple[Recording, Sequence[Segment]]]
    tier: str
    table: SegmentTable
    names: Mapping[str, str]
    """Each recording's short name, by its `name`."""

    def labelled(self) -> Iterator[tuple[Recording, Segment]]:
        return ((recording, each) for recording, segments in self.found for each in segments if each.label)


def _escape(text: str, pattern: str = "[\t\r\n]") -> str:
    """These formats have no quoting, so what would end a field is percent-encoded."""
    return re.sub(pattern, lambda match: quote(match[0]), text)


def _file_seconds(recording: Recording) -> float:
    with suppress(FileError):
        return stated_seconds(replace(recording, start=0.0, end=None))
    return 0.0


# Audacity


def _write_audacity(results: Results, file: BinaryIO) -> None:
    for _, each in results.labelled():
        file.write(encode(f"{each.start:.6f}\t{each.end:.6f}\t{_escape(each.label)}\n"))


# NIST's CTM and RTTM


def _nist_fields(results: Results) -> Iterator[tuple[str, str, str | None]]:
    """The fields up to the duration, the label, and the score if there is one."""
    for recording, each in results.labelled():
        name, label = _escape(results.names[recording.name], r"\s"), _escape(each.label, r"\s")
        score = f"{each.score:.3f}" if hasattr(each, "score") else None
        yield f"{name} {recording.channel or 1} {each.start:.3f} {each.end - each.start:.3f}", label, score


def _write_ctm(results: Results, file: BinaryIO) -> None:
    for fields in _nist_fields(results):
        file.write(encode(" ".join(filter(None, fields)) + "\n"))


def _write_rttm(results: Results, file: BinaryIO) -> None:
    for place, label, score in _nist_fields(results):
        file.write(encode(f"SPEAKER {place} <NA> <NA> {label} {score or '<NA>'} <NA>\n"))


# Praat

_Interval = tuple[float, float, str]
_UNHEARD_SECONDS = 0.05
"""The last frame ends a little before its recording does."""


def _write_text_grid(results: Results, file: BinaryIO) -> None:
    """The long text format. A tier has no gaps or overlaps, so stretches that overlap go on further tiers."""
    by_channel: dict[int | None, list[_Interval]] = defaultdict(list)
    end = 0.0
    for recording, segments in results.found:
        by_channel[recording.channel] += [each[1:] for each in segments if each.label]
        end = max([end, *(each.end for each in segments)])
    stated = _file_seconds(recording)
    end = stated if stated > end + _UNHEARD_SECONDS else end or _UNHEARD_SECONDS
    tiers = [
        (f"{results.tier}{number if number > 1 else ''}" + f" channel {channel}" * bool(channel), intervals)
        for channel, stretches in by_channel.items()
        for number, intervals in enumerate(_without_overlaps(stretches, end), 1)
    ]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {end}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, intervals) in enumerate(tiers, 1):
        lines.append(f"    item [{number}]:")
        fields = ['class = "IntervalTier"', f'name = "{name}"', "xmin = 0", f"xmax = {end}"]
        fields.append(f"intervals: size = {len(intervals)}")
        for place, (start, stop, label) in enumerate(intervals, 1):
            quoted = label.replace('"', '""')
            fields += [f"intervals [{place}]:", f"    xmin = {start}", f"    xmax = {stop}"]
            fields.append(f'    text = "{quoted}"')
        lines += [f"        {field}" for field in fields]
    file.write(encode("\n".join(lines) + "\n"))


def _without_overlaps(stretches: list[_Interval], end: float) -> list[list[_Interval]]:
    """At least one tier, each filled from zero to `end`."""
    tiers: list[list[_Interval]] = [[(0.0, 0.0, "")]]
    for start, stop, label in sorted(stretches):
        intervals = next((each for each in tiers if each[-1][1] <= start), None)
        if intervals is None:
            tiers.append(intervals := [(0.0, 0.0, "")])
        intervals += [(intervals[-1][1], start, ""), (start, stop, label)]
    return [[each for each in [*tier, (tier[-1][1], end, "")] if each[0] < each[1]] for tier in tiers]


# Raven

_RAVEN_HEADERS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin File", "Begin Path", "File Offset (s)", "Annotation"),
)


def _write_raven(results: Results, file: BinaryIO) -> None:
    """Raven counts time across the files in turn. `File Offset (s)` is the time within one."""
    further = [name for name in results.table.columns[4:] if name != CHANNEL_COLUMN]
    places = [results.table.columns.index(name) for name in further]
    write_csv([*_RAVEN_HEADERS, *(name.replace("_", " ").title() for name in further)], [], file, "\t")
    begins: dict[Path, float] = {}
    elapsed, count = 0.0, 0
    for recording, segments in results.found:
        if recording.path not in begins:
            begins[recording.path], elapsed = elapsed, elapsed + _file_seconds(recording)
        rows, zero = results.table.rows(recording, segments), begins[recording.path]
        band = [0.0, own_rate(recording) / 2] if rows else []
        where = [recording.path.name, os.path.abspath(recording.path)]  # noqa: PTH100 - links stay
        selections = []
        for number, row in enumerate(rows, count + 1):
            times = (round(zero + each, 6) for each in row[1:3])
            cells = [row[1], _escape(row[3]), *(row[place] for place in places)]
            selections.append(
                [number, "Spectrogram 1", recording.channel or 1, *times, *band, *where, *cells]
            )
        write_csv(None, selections, file, "\t")
        count += len(rows)


class Format(NamedTuple):
    """A file is of the first format whose `ending` its name has."""

    ending: str
    write: Callable[[Results, BinaryIO], None]
    holds_one_recording: bool = False


FORMATS = (
    Format(".selections.txt", _write_raven),
    Format(".txt", _write_audacity, holds_one_recording=True),
    Format(".TextGrid", _write_text_grid, holds_one_recording=True),
    Format(".ctm", _write_ctm),
    Format(".rttm", _write_rttm),
)


def format_of(name: str) -> Format | None:
    """`selections.txt` alone counts too."""
    return next((each for each in FORMATS if f".{name}".lower().endswith(each.ending.lower())), None)
