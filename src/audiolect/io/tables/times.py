"""Which columns of a table give a stretch of a recording, by their headers."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_ROLES = {
    **dict.fromkeys(("start", "begin", "beginning", "onset", "tmin", "xmin", "in", "from"), "start"),
    **dict.fromkeys(("end", "stop", "finish", "tmax", "xmax", "out", "to"), "end"),
    **dict.fromkeys(("duration", "dur", "length"), "duration"),
    "offset": "offset",
}
_UNITS = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds", "hhmmss", "hmmss", "mmss"), 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 0.001),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
}
_HEADER = re.compile(
    rf"(?:t|tc|time|timecode|seg|segment|clip|event)?(?P<role>{'|'.join(_ROLES)})"
    rf"(?:tc|time|timecode|point)?(?:in)?(?P<unit>{'|'.join(_UNITS)})"
)
_TIME_WORD = re.compile(
    r"(?<![a-z])(start|begin|beg|onset|offset|end|stop|time|times|timestamp|timecode|tc|duration|seconds?|secs?)"
    r"(?:time|sample)?(?![a-z])|^(in|out|from|to)$"
)
_OF_OTHER_RECORDINGS = re.compile(r"(reference|source|clock)[ _]|.*(date|year|day)")
VAGUE_HEADERS = ("in", "out", "from", "to", "ins", "outs", "tin", "tout")
"""These are times only if their cells look like a clock's."""


class TimeColumn(NamedTuple):
    header: str
    unit: float
    """In seconds."""


def time_columns(headers: Iterable[str]) -> dict[str, TimeColumn]:
    """The columns for 'start', 'end' and 'duration'. Only those named `start` and `end` count without a partner."""
    found: dict[str, TimeColumn] = {}
    for header in sorted(
        headers, key=lambda header: (header not in ("start", "end"), header in VAGUE_HEADERS)
    ):
        if parts := _HEADER.fullmatch(re.sub(r"[\W_]", "", header)):
            found.setdefault(_ROLES[parts["role"]], TimeColumn(header, _UNITS[parts["unit"]]))
    if offset := found.pop("offset", None):  # It is DCASE's end, after an onset, and NeMo's start.
        if "start" not in found:
            found["start"] = offset
        elif "onset" in found["start"].header:
            found.setdefault("end", offset)
    if "start" not in found or "end" in found:
        found.pop("duration", None)
    return found if len(found) == 2 else {role: each for role, each in found.items() if each.header == role}


def looks_like_a_time(header: str) -> bool:
    return bool(_TIME_WORD.search(header)) and not _OF_OTHER_RECORDINGS.match(header)
