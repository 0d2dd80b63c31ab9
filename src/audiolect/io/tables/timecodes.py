"""Timecodes, which count hours, minutes, seconds and frames from wherever their recording's own begins."""

import math
import re
from collections import defaultdict
from pathlib import Path

from audiolect.core import progress
from audiolect.io.audio.headers import stated_timecode
from audiolect.io.tables.sheets import Row, header_among

TIMECODE = re.compile(r"(\d\d?)[:;](\d\d)[:;](\d\d)([:;])(\d\d)")
_USUAL_RATES = (25, 30, 50, 60, 100)


def timecode_seconds(timecode: str, rate: float) -> float:
    """At 29.97 frames a second, 30 are counted to each. Drop-frame code, with a `;`, skips numbers to keep up."""
    parts = TIMECODE.fullmatch(timecode)
    if parts is None:
        raise ValueError(f"{timecode!r} is not a timecode")
    minutes, counted = 60 * int(parts[1]) + int(parts[2]), round(rate)
    frames = (60 * minutes + int(parts[3])) * counted + int(parts[5])
    if parts[4] == ";" and counted % 30 == 0:
        return (frames - counted // 15 * (minutes - minutes // 10)) * 1.001 / counted
    return frames / rate


def timecodes_in_seconds(
    path: Path, rows: list[Row], typed: dict[str, list[str]], files: list[Path]
) -> dict[str, list[str]]:
    """The same cells, with seconds from the start of each row's file in place of timecodes."""
    coded: dict[Path, list[tuple[str, int]]] = defaultdict(list)
    for role, cells in typed.items():
        for index, cell in enumerate(cells):
            if TIMECODE.fullmatch(cell):
                coded[files[index]].append((role, index))
    codes = [typed[role][index] for places in coded.values() for role, index in places]
    least = max(max(int(code[-2:]) + 1, 30 * (";" in code)) for code in codes)
    usual = next(rate for rate in _USUAL_RATES if rate >= least)
    rate_column = header_among(rows[0][1], ("fps", "frame rate")) or "fps"
    converted = {role: list(cells) for role, cells in typed.items()}
    for file, places in coded.items():
        stated = stated_timecode(file)
        if not (rate := _typed_rate(rows[places[0][1]][1].get(rate_column, "")) or stated.rate):
            rate = usual
            progress.say_once(
                f"{path}: timecodes are read at {usual} frames a second; a column 'fps' changes that"
            )
        seconds = {place: timecode_seconds(typed[place[0]][place[1]], rate) for place in places}
        zero = timecode_seconds(stated.first, rate) if TIMECODE.fullmatch(stated.first) else stated.seconds
        if zero > min((value for (role, _), value in seconds.items() if role != "duration"), default=0) + 1:
            zero = 0.0  # This table counts from the start of the file.
        for (role, index), value in seconds.items():
            converted[role][index] = f"{max(value - zero * (role != 'duration'), 0):.6f}"
    return converted


def _typed_rate(cell: str) -> float | None:
    if not (number := re.match(r"[1-9]\d{0,2}([.,]\d+)?", cell)):
        return None
    rate = float(number[0].replace(",", "."))
    return math.ceil(rate) / 1.001 if 0 < math.ceil(rate) - rate < 0.1 else rate
