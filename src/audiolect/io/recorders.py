"""When a recording began, from its file's name or its tags."""

import functools
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from audiolect.io.audio.riff import wave_chunks
from audiolect.io.recording import RECORDED_COLUMN, Recording

_DATE = r"(?P<year>(?:19|20)\d\d)[-_.:/ ]?(?P<month>\d\d)[-_.:/ ]?(?P<day>\d\d)"
_TIME = r"(?P<hour>\d\d)[-_.:h]?(?P<minute>\d\d)[-_.:m]?(?P<second>\d\d)"
_STAMP = re.compile(rf"(?<!\d){_DATE}(?:[-_T $]| at |_T)?{_TIME}(?:\d{{3}})?(?!\d)")
_IN_GUANO = re.compile(rf"^\s*Timestamp:\s*{_DATE}[T ]{_TIME}", re.MULTILINE)
_IN_AUDIOMOTH_COMMENT = re.compile(rf"Recorded at {_TIME} (?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{{4}})")
_BROADCAST_DATE_AND_TIME = slice(320, 338)
_PARTS = ("year", "month", "day", "hour", "minute", "second")


def add_recorded(recordings: Sequence[Recording]) -> tuple[Recording, ...]:
    """Give the column `recorded` to those whose file tells it, unless their table has one of its own."""
    began = functools.cache(_began)
    for each in recordings:
        if RECORDED_COLUMN not in each.columns and (found := began(each.path)):
            assert isinstance(each.columns, dict)  # Our readers have just made it.
            each.columns[RECORDED_COLUMN] = found
    return tuple(recordings)


def _began(path: Path) -> str | None:
    if named := _iso(_STAMP, path.name):
        return named
    tags = {name: content.decode("latin-1") for name, content in wave_chunks(path).tags.items()}
    if not tags:
        return None
    return (
        _iso(_IN_GUANO, tags.get(b"guan", ""))
        or _iso(_STAMP, tags.get(b"bext", "")[_BROADCAST_DATE_AND_TIME])
        or _iso(_IN_AUDIOMOTH_COMMENT, tags.get(b"LIST", ""))
    )


def _iso(pattern: re.Pattern[str], text: str) -> str | None:
    for match in pattern.finditer(text):
        with suppress(ValueError):
            year, month, day, hour, minute, second = (int(match[part]) for part in _PARTS)
            return datetime(year, month, day, hour, minute, second).isoformat()
    return None
