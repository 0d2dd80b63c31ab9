"""Reads SRT, WebVTT, ASS, TTML and EBU STL files as plain timed text, and writes the first two."""

import html
import itertools
import math
import os
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from audiolect.core.errors import FileError
from audiolect.core.files import PathName, replacing
from audiolect.io.tables.writing import encode
from audiolect.io.text.decoding import MEGABYTE, decode, read_bytes

SUBTITLE_ENDINGS = (".srt", ".vtt", ".ass", ".ssa", ".ttml", ".dfxp", ".itt", ".stl")
MAX_SUBTITLE_BYTES = 50 * MEGABYTE

_STAMP = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[.,:](\d{1,9}))?"
_TIMING = re.compile(rf"^[ \t]*{_STAMP}[ \t]*-{{1,2}} ?>[ \t]*{_STAMP}.*", re.MULTILINE)
_TAG = re.compile(r"<rt>[^<]*</rt>|</?[a-zA-Z][^<>\n]*>|<\d[\d:.]+>|\{(?:\\|/?[ibu]\}|[yY]:)(?:[^{}\n]*\})?")
_EBU_STL = re.compile(rb"...STL\d\d\.\d\d")
_WEBVTT_BLOCK = re.compile(r"\n[ \t]*\n(?:NOTE|STYLE|REGION|WEBVTT)\b.*(?:\n.*\S.*)*")
_MARKUP = re.compile(r"[<{&\\](?=\S)|-(?=>)")
_ASS_DRAWING = re.compile(r"\\p[1-9][^{}]*\}[^{]*")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202b\u202c\u2060\x00\x1a"))
_TOUCHING = 0.1
_ROLLING_SHARE = 0.1


class Cue(NamedTuple):
    """Words shown from `start` to `end`, in seconds."""

    start: float
    end: float
    text: str


def read_subtitles(path: PathName, encoding: str | None = None) -> list[Cue]:
    """A file's cues in order of time, each as one line without markup. The content decides the format."""
    content = read_bytes(path, MAX_SUBTITLE_BYTES)
    text = "" if _EBU_STL.match(content) else decode(path, content, encoding)
    try:
        if _EBU_STL.match(content):
            from audiolect.io.text.broadcast import stl_words

            cues = list(itertools.starmap(Cue, stl_words(content)))
        elif text.lstrip().startswith("<") and re.search(r"<(\w+:)?tt[\s>]", text):
            from audiolect.io.text.broadcast import ttml_words

            cues = list(itertools.starmap(Cue, ttml_words(text)))
        elif re.search(r"^\[(Script Info|Events)\]", text, re.MULTILINE | re.IGNORECASE):
            cues = _ass_cues(text)
        else:
            cues = list(_arrow_cues(text))
    except Exception as error:  # ttconv and pysubs2 let through whatever a bad field raises.
        raise FileError(path, f"the subtitles are damaged: {error}") from None
    if not (cues := tidy_cues(cues)):
        raise FileError(path, "has no cue, or is not subtitles in SRT, WebVTT, ASS, TTML or EBU STL format")
    return cues


def write_subtitles(cues: Iterable[Cue], path: PathName) -> None:
    """SRT, or WebVTT if the name ends in `.vtt`. No word is taken for markup."""
    is_webvtt = os.fspath(path).lower().endswith(".vtt")
    with replacing(path) as file:
        file.write(b"WEBVTT\n\n" * is_webvtt)
        for number, cue in enumerate(cues, 1):
            start, end = (_stamp(each, "." if is_webvtt else ",") for each in cue[:2])
            text = " ".join(cue.text.split())
            # SRT has no escapes, and players show an entity as it is. A word joiner keeps a tag from being one.
            text = _as_entities(text) if is_webvtt else _MARKUP.sub("\\g<0>\u2060", text)
            file.write(encode(f"{number}\n{start} --> {end}\n{text}\n\n"))


def _as_entities(text: str) -> str:
    return html.escape(text, quote=False).replace("{", "&#123;").replace("\\", "&#92;")


def _stamp(seconds: float, point: str) -> str:
    whole, thousandths = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{thousandths:03}"


def strip_tags(text: str) -> str:
    """SRT or WebVTT text without its markup."""
    return html.unescape(_TAG.sub("", re.sub(r"<br ?/?>|\\N", "\n", text)))


def strip_ass(text: str) -> str:
    """ASS text without its override blocks and drawings."""
    plain = re.sub(r"\{[^{}]*\}", "", _ASS_DRAWING.sub("}", text))
    return re.sub(r"\\[Nn]", "\n", plain).replace(r"\h", " ")


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return float(f"{int(hours) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction}")


def _arrow_cues(text: str) -> Iterator[Cue]:
    """SRT and WebVTT cues. (pysubs2 takes WebVTT's notes and cue names for words.)"""
    is_webvtt, timings = text.lstrip().startswith("WEBVTT"), list(_TIMING.finditer(text))
    is_numbered = bool(timings) and _is_number(text[: timings[0].start()].rstrip().rpartition("\n")[2])
    for timing, following in itertools.zip_longest(timings, timings[1:]):
        body = text[timing.end() : following.start() if following else None]
        words, _, last_line = body.rstrip().rpartition("\n")
        # The next cue's name follows a blank line and touches its timing. A number may lack one of the signs.
        signs = ("\n" in words[len(words.rstrip()) :]) + (body[len(body.rstrip()) :].count("\n") == 1)
        if following and (signs + is_numbered >= 2 if _is_number(last_line) else signs == 2 and is_webvtt):
            body = words
        stamps = timing.groups("0")
        plain = strip_tags(_WEBVTT_BLOCK.sub("", body) if is_webvtt else body)
        yield Cue(_seconds(*stamps[:4]), _seconds(*stamps[4:]), plain)


def _is_number(line: str) -> bool:
    return line.translate(_INVISIBLE).strip().isdigit()


def _ass_cues(text: str) -> list[Cue]:
    import pysubs2

    with warnings.catch_warnings(action="ignore"):
        events = pysubs2.SSAFile.from_string(text, "ssa" if "[V4 Styles]" in text else "ass")
    return [Cue(e.start / 1000, e.end / 1000, strip_ass(e.text)) for e in events if not e.is_comment]


def tidy_cues(cues: Iterable[Cue]) -> list[Cue]:
    """Sorted one-line cues, without empty ones, copies, or the lines that rolling captions repeat."""
    ordered = sorted(dict.fromkeys(cues), key=lambda cue: cue.start)
    shown = [(cue, lines) for cue in ordered if (lines := _lines(cue.text))]
    repeats = [0] + [
        _repeated(before, lines) if cue.start <= previous.end + _TOUCHING else 0
        for (previous, before), (cue, lines) in itertools.pairwise(shown)
    ]
    # People do say a line twice. Only captions that scroll keep old lines above new ones, and do so often.
    scrolls = sum(0 < count < len(lines) for count, (_, lines) in zip(repeats, shown, strict=False))
    rolling = scrolls > _ROLLING_SHARE * len(shown)
    return [
        Cue(cue.start, cue.end if cue.start < cue.end < math.inf else cue.start, " ".join(new_lines))
        for count, (cue, lines) in zip(repeats, shown, strict=False)
        if (new_lines := lines[count if rolling else 0 :])
    ]


def _lines(text: str) -> list[str]:
    visible = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return [line for raw in visible.split("\n") if (line := " ".join(raw.split()))]


def _repeated(before: list[str], lines: list[str]) -> int:
    """How many of the first lines were the last ones before. Captions roll through four rows at most."""
    return next((count for count in range(min(4, len(lines)), 0, -1) if before[-count:] == lines[:count]), 0)
