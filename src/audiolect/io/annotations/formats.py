"""The annotation formats, each with its reader and its writer. `FORMATS`, at the end, lists them.

A reader gives the rows of a table. Its `path` cells are names by which to find the recordings, and with none the
rows are of the recording that the file is named after.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, repeat
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import quote, unquote

from audiolect.core.errors import FileError
from audiolect.core.timeline import Detection, Segment
from audiolect.io.audio.headers import file_seconds, own_rate
from audiolect.io.recording import CHANNEL_COLUMN, Recording, column_key
from audiolect.io.results import SegmentTable
from audiolect.io.tables.documents import Document
from audiolect.io.tables.layouts import LABEL_HEADERS
from audiolect.io.tables.sheets import Row, header_among, path_header
from audiolect.io.tables.stretches import read_seconds
from audiolect.io.tables.times import looks_like_a_time
from audiolect.io.tables.workbooks import WORKBOOK_ENDINGS
from audiolect.io.tables.writing import encode, write_csv
from audiolect.io.text.decoding import numbered_lines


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


def _unescape(text: str) -> str:
    """Only white space is decoded, since other tools' labels may hold a percent sign."""
    one_character = "%[0-7][0-9A-F]|%C2%[0-9A-F]{2}|%E[1-3](%[0-9A-F]{2}){2}"
    return re.sub(
        one_character, lambda match: own if (own := unquote(match[0])).isspace() else match[0], text
    )


def _with_channels(rows: list[Row]) -> list[Row]:
    """Tools say channel 1 of any audio, so channels count only in a file that also has another."""
    if not any(cells.get(CHANNEL_COLUMN, "") not in ("", "1") for _, cells in rows):
        for _, cells in rows:
            cells.pop(CHANNEL_COLUMN, None)
    return rows


# Audacity, and the like without a header: DCASE's .ann and chord .lab files

_SECONDS = r"\"?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?\"?"
# A spreadsheet may have saved it again, with other separators. Words that start with two years are not times.
_LABEL_LINES = {
    "\t": re.compile(rf"{_SECONDS} *\t *{_SECONDS}(\s|$)"),
    ";": re.compile(rf"{_SECONDS}; *{_SECONDS}(;[^;]*)?$"),
    ",": re.compile(r'"?[\d.]+"?, *"?[\d.]+"?,([^,]*|".*")$'),
    " ": re.compile(r"[\d.]+ +\d+\.\d+( |$)"),
}


def _read_audacity(document: Document) -> list[Row] | None:
    """A line that starts with a backslash gives the frequencies of the label above it."""
    lines = numbered_lines(document.text)
    mark = next((mark for mark, pattern in _LABEL_LINES.items() if pattern.match(lines[0][1])), None)
    if mark is None:
        return None
    rows: list[Row] = []
    for number, line in lines:
        cells = line.split(None, 2) if mark == " " else line.split(mark, 2 if mark == "," else -1)
        start, end, label, *_ = (_unquoted(each.strip()) for each in (*cells, "", ""))
        if start == "\\":
            rows[-1][1].update({"low freq (hz)": end, "high freq (hz)": label})
        elif start and end:
            times = {"start": start.replace(",", "."), "end": end.replace(",", ".")}
            rows.append((number, times | {"label": _unescape(label)}))
        elif start or end or label:
            raise FileError(document.path, f"line {number} is not a start, an end and a label")
    return rows


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell


def _write_audacity(results: Results, file: BinaryIO) -> None:
    for _, each in results.labelled():
        file.write(encode(f"{each.start:.6f}\t{each.end:.6f}\t{_escape(each.label)}\n"))


# NIST's CTM and RTTM

_SIDES = {"A": "1", "B": "2", "0": "", "NA": "", "<NA>": ""}


def _nist_lines(document: Document) -> list[tuple[int, list[str]]]:
    return [(number, line.split()) for number, line in numbered_lines(document.text) if line[0] not in ";#"]


def _nist_row(document: Document, number: int, fields: list[str], column: str) -> Row:
    """From the recording, channel, start, duration and label, which is also the `column`."""
    if len(fields) < 5:
        raise FileError(document.path, f"line {number} has too few fields")
    name, channel, start, duration, label = fields[:5]
    cells = {"path": unquote(name, errors="surrogateescape"), "start": start, "duration": duration}
    cells[CHANNEL_COLUMN] = _SIDES.get(channel.upper(), channel)
    return number, cells | dict.fromkeys(("label", column), "" if label == "<NA>" else _unescape(label))


def _read_ctm(document: Document) -> list[Row]:
    return _with_channels([_nist_row(document, *line, "text") for line in _nist_lines(document)])


def _read_rttm(document: Document) -> list[Row]:
    lines = _nist_lines(document)
    turns = [
        (number, fields[1:5] + fields[7:8]) for number, fields in lines if fields[0].upper() == "SPEAKER"
    ]
    if lines and not turns:
        raise FileError(document.path, "has no line that starts with SPEAKER")
    return _with_channels([_nist_row(document, *turn, "speaker") for turn in turns])


def _nist_fields(results: Results) -> Iterator[tuple[str, str, str | None]]:
    """The fields up to the duration, the label, and the score if there is one."""
    for recording, each in results.labelled():
        name, label = _escape(results.names[recording.name], r"\s"), _escape(each.label, r"\s")
        score = f"{each.score:.3f}" if isinstance(each, Detection) else None
        yield f"{name} {recording.channel or 1} {each.start:.3f} {each.end - each.start:.3f}", label, score


def _write_ctm(results: Results, file: BinaryIO) -> None:
    for fields in _nist_fields(results):
        file.write(encode(" ".join(filter(None, fields)) + "\n"))


def _write_rttm(results: Results, file: BinaryIO) -> None:
    for place, label, score in _nist_fields(results):
        file.write(encode(f"SPEAKER {place} <NA> <NA> {label} {score or '<NA>'} <NA>\n"))


# Praat

_Interval = tuple[float, float, str]
_RESERVED = ("", "path", "track", "subtitles", "id")
_UNHEARD_SECONDS = 0.05
"""The last frame ends a little before its recording does."""


# In both text formats, Praat reads only strings and free-standing numbers.
_PRAAT_VALUE = re.compile(r'"((?:[^"]|"")*)"|![^\n]*|(?<![^\s=])(-?[\d.]+(?:e[-+]?\d+)?)(?!\S)')


def _read_text_grid(document: Document) -> list[Row]:
    """With several tiers, each is also a column, so that `--label` can choose one."""
    found = (each for each in _PRAAT_VALUE.finditer(document.text) if each.lastindex)
    values = iter([each[each.lastindex or 0].replace('""', '"').strip() for each in found])
    rows: list[Row] = []
    try:
        _, kind, _, _ = (next(values) for _ in range(4))
        if kind != "TextGrid":
            raise ValueError(kind)
        tiers = int(next(values, "0"))
        for _ in range(tiers):
            kind, tier, _, _, count = (next(values) for _ in range(5))
            for _ in range(int(count)):
                start = next(values)
                end, label = next(values) if kind == "IntervalTier" else start, next(values)
                own = {column_key(tier): label} if tiers > 1 and column_key(tier) not in _RESERVED else {}
                if label:
                    rows.append(
                        (len(rows) + 1, own | {"start": start, "end": end, "label": label, "tier": tier})
                    )
    except (StopIteration, RuntimeError, ValueError):
        raise FileError(document.path, "is not a TextGrid in a text format, or is damaged") from None
    return rows


def _write_text_grid(results: Results, file: BinaryIO) -> None:
    """The long text format. A tier has no gaps or overlaps, so stretches that overlap go on further tiers."""
    by_channel: dict[int | None, list[_Interval]] = defaultdict(list)
    end = 0.0
    for recording, segments in results.found:
        by_channel[recording.channel] += [each[1:] for each in segments if each.label]
        end = max([end, *(each.end for each in segments)])
    stated = file_seconds(recording.path)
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


_RAVEN_MEASURE = re.compile(
    r"selection|view|channel|.*\(.*\)|(begin|end) .*|score|confidence|rank|id|clock time"
)


def _read_raven(document: Document) -> list[Row] | None:
    """A selection is listed once for each view and channel."""
    rows = document.rows
    if not rows or not {"begin time (s)", "end time (s)"} <= (headers := rows[0][1]).keys():
        return None
    path_column = header_among(headers, ("begin path", "begin file")) or path_header(headers) or "path"
    filled = [each for each in headers if each != path_column and any(cells.get(each) for _, cells in rows)]
    notes = (each for each in filled if not _RAVEN_MEASURE.fullmatch(each))
    label = header_among(filled, LABEL_HEADERS) or next(notes, "label")
    begins, ends, offsets = (
        read_seconds(document.path, rows, each)
        for each in ("begin time (s)", "end time (s)", "file offset (s)")
    )
    selections: dict[object, Row] = {}
    for (number, cells), begin, end, offset in zip(rows, begins, ends, offsets, strict=True):
        if begin is None or end is None:
            raise FileError(document.path, f"row {number} lacks its Begin Time or its End Time")
        start, name = begin if offset is None else offset, cells.get(path_column, "")
        row = {
            header: cell
            for header, cell in cells.items()
            if header != "view" and not looks_like_a_time(header)
        }
        row |= {"path": name, "start": f"{start:.8f}", "end": f"{start + end - begin:.8f}"}
        row |= {"label": _unescape(cells.get(label, "")), CHANNEL_COLUMN: row.pop("channel", "")}
        _, first = selections.setdefault((cells.get("selection", number), name, begin, end), (number, row))
        first["label"] = first["label"] or row["label"]
        if first[CHANNEL_COLUMN] != row[CHANNEL_COLUMN]:
            first[CHANNEL_COLUMN] = ""
    rows = _with_channels(list(selections.values()))
    if offsets[0] is None:
        _count_within_files(document, rows)
    return rows


def _count_within_files(document: Document, rows: list[Row]) -> None:
    """Without `File Offset (s)`, the files' lengths place the selections of a sequence."""
    by_file: dict[str, list[dict[str, str]]] = defaultdict(list)
    for _, cells in sorted(rows, key=lambda row: float(row[1]["start"])):
        by_file[cells["path"]].append(cells)
    if len(by_file) == 1:
        return
    lengths = [file_seconds(file) if (file := document.find(name)) else 0.0 for name in by_file]
    for zeros in (
        accumulate(lengths, initial=0.0),
        repeat(0.0),
    ):  # Tables that were joined each start at zero.
        files = zip(by_file.values(), zeros, lengths, strict=False)
        placed = [(cells, zero, length) for own, zero, length in files for cells in own]
        if all(-_UNHEARD_SECONDS <= float(cells["start"]) - zero < length for cells, zero, length in placed):
            for cells, zero, _ in placed:
                cells.update({name: f"{max(float(cells[name]) - zero, 0):.8f}" for name in ("start", "end")})
            return
    cause = (
        "counts time across files of which some are not found; give --audio FOLDER, or add File Offset (s)"
    )
    raise FileError(document.path, cause)


def _write_raven(results: Results, file: BinaryIO) -> None:
    """Raven counts time across the files in turn. `File Offset (s)` is the time within one."""
    further = [name for name in results.table.columns[4:] if name != CHANNEL_COLUMN]
    places = [results.table.columns.index(name) for name in further]
    write_csv([*_RAVEN_HEADERS, *(name.replace("_", " ").title() for name in further)], [], file, "\t")
    begins: dict[Path, float] = {}
    elapsed, count = 0.0, 0
    for recording, segments in results.found:
        if recording.path not in begins:
            begins[recording.path], elapsed = elapsed, elapsed + file_seconds(recording.path)
        rows, zero = results.table.rows(recording, segments), begins[recording.path]
        band = [0.0, own_rate(recording) / 2] if rows else []
        where = [recording.path.name, str(recording.path.absolute())]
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
    """An output is of the format with the longest `ending` that its name has.

    An input is of the first that is `read_from` its ending and whose reader does not answer None.
    """

    ending: str
    write: Callable[[Results, BinaryIO], None]
    read: Callable[[Document], list[Row] | None]
    read_from: tuple[str, ...]
    holds_one_recording: bool = False


FORMATS = (
    Format(
        ".txt",
        _write_audacity,
        _read_audacity,
        (".txt", ".ann", ".lab", ".csv", ".tsv"),
        holds_one_recording=True,
    ),
    Format(".selections.txt", _write_raven, _read_raven, (".txt", ".tsv", ".csv", *WORKBOOK_ENDINGS)),
    Format(".TextGrid", _write_text_grid, _read_text_grid, (".textgrid",), holds_one_recording=True),
    Format(".ctm", _write_ctm, _read_ctm, (".ctm",)),
    Format(".rttm", _write_rttm, _read_rttm, (".rttm",)),
)


def format_of(name: str) -> Format | None:
    fitting = (each for each in FORMATS if f".{name}".lower().endswith(each.ending.lower()))
    return max(fitting, key=lambda each: len(each.ending), default=None)
