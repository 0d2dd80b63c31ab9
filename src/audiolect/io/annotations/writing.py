"""Segments as tables, Audacity labels, Praat TextGrids, CTM and RTTM."""

import os
import re
from collections.abc import Callable, Iterable
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from audiolect.core.errors import require
from audiolect.core.files import PathName, replacing_at_end
from audiolect.core.timeline import Segment
from audiolect.io.tables.writing import TABLE_ENDINGS, encode, output_ending, write_table

TIMELINE_ENDINGS = (*TABLE_ENDINGS, ".txt", ".TextGrid", ".ctm", ".rttm")
_ONE_RECORDING = (".txt", ".textgrid")
NAME = "{name}"
_LINE_BREAKERS = "[\t\r\n]"


def recording_names(paths: Iterable[str]) -> dict[str, str]:
    """A distinct short name for each path: its stem if that is enough, else the whole path."""
    stems = {path: Path(path).stem for path in paths}
    if len(set(stems.values())) == len(stems):
        return stems
    return {path: quote(encode(path), safe=" ") for path in stems}


def timeline_files(output: PathName, paths: Iterable[str]) -> dict[str, Path]:
    """The file that each recording's segments go to. `{name}` in `output` gives each its own."""
    pattern, names = os.fspath(output), recording_names(paths)
    ending = output_ending(output, TIMELINE_ENDINGS)
    require(
        ending not in _ONE_RECORDING or NAME in pattern or len(names) <= 1,
        f"a {Path(pattern).suffix} file holds one recording, and there are {len(names)}; "
        f"write one each with -o 'labels/{NAME}{Path(pattern).suffix}'",
    )
    return {path: Path(pattern.replace(NAME, name)) for path, name in names.items()}


def write_segments(segments: Iterable[Segment], files: dict[str, Path], tier: str) -> None:
    """`files` comes from `timeline_files`. A segment with no label has no row, but its file is still written.

    A list may be in any order. Other segments are written as they come, so each file's must come together.
    """
    names = {path: _word(name) for path, name in recording_names(files).items()}
    formats: dict[str, Callable[[Segment], str]] = {
        ".txt": lambda s: f"{s.start:.6f}\t{s.end:.6f}\t{_escape(s.label, _LINE_BREAKERS)}\n",
        ".ctm": lambda s: f"{names[s.path]} 1 {s.start:.3f} {s.end - s.start:.3f} {_word(s.label)}\n",
        ".rttm": lambda s: (
            f"SPEAKER {names[s.path]} 1 {s.start:.3f} {s.end - s.start:.3f} <NA> <NA> {_word(s.label)} <NA> <NA>\n"
        ),
    }
    if isinstance(segments, list):
        segments = sorted(segments, key=lambda each: str(files[each.path]))
    for path, stretches in groupby(segments, lambda each: files[each.path]):
        rows = (each for each in stretches if each.label)
        ending = output_ending(path, TIMELINE_ENDINGS)
        if ending in TABLE_ENDINGS:
            write_table(Segment._fields, rows, path)
            continue
        with replacing_at_end(path) as file:
            if ending == ".textgrid":
                file.write(encode(_text_grid(list(stretches), tier)))  # noqa: B031
            else:
                for row in rows:
                    file.write(encode(formats[ending](row)))


def _escape(text: str, pattern: str) -> str:
    """These formats have no quoting, so what would end a field is percent-encoded."""
    return re.sub(pattern, lambda match: quote(match[0]), text)


def _word(text: str) -> str:
    return _escape(text, r"\s")


def _text_grid(segments: list[Segment], tier: str) -> str:
    """Praat's long text format. A tier has no gaps or overlaps, so overlapping cuts go on further tiers."""
    end = max(segment.end for segment in segments)
    tiers: list[list[tuple[float, float, str]]] = []
    for _, start, stop, label in sorted(segments):
        intervals = next((each for each in tiers if each[-1][1] <= start), None)
        if intervals is None:
            tiers.append(intervals := [(0.0, 0.0, "")])
        intervals += [(intervals[-1][1], start, ""), (start, stop, label)]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {end}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, intervals in enumerate(tiers, 1):
        filled = [each for each in [*intervals, (intervals[-1][1], end, "")] if each[0] < each[1]]
        lines += [f"    item [{number}]:", '        class = "IntervalTier"']
        lines += [
            f'        name = "{tier}{number if number > 1 else ""}"',
            "        xmin = 0",
            f"        xmax = {end}",
        ]
        lines.append(f"        intervals: size = {len(filled)}")
        for place, (start, stop, label) in enumerate(filled, 1):
            quoted = label.replace('"', '""')
            lines.append(f"        intervals [{place}]:")
            lines += [
                f"            {field}"
                for field in (f"xmin = {start}", f"xmax = {stop}", f'text = "{quoted}"')
            ]
    return "\n".join(lines) + "\n"
