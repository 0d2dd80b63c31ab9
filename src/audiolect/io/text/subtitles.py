"""Reads SRT, WebVTT, ASS and TTML files as plain timed text."""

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
from audiolect.io.text.decoding import MEGABYTE, read_text
from audiolect.io.text.ttml import ttml_paragraphs

SUBTITLE_ENDINGS = (".srt", ".vtt", ".ass", ".ssa", ".ttml", ".dfxp")
MAX_SUBTITLE_BYTES = 50 * MEGABYTE

_STAMP = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[.,:](\d{1,9}))?"
_TIMING = re.compile(rf"^[ \t]*{_STAMP}[ \t]*-{{1,2}} ?>[ \t]*{_STAMP}.*", re.MULTILINE)
_TAG = re.compile(r"<rt>[^<]*</rt>|</?[a-zA-Z][^<>\n]*>|<\d[\d:.]+>|\{(?:\\|/?[ibu]\}|[yY]:)(?:[^{}\n]*\})?")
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
    text = read_text(path, MAX_SUBTITLE_BYTES, encoding)
    try:
        if text.lstrip().startswith("<") and re.search(r"<(\w+:)?tt[\s>]", text):
            return tidy_cues(itertools.starmap(Cue, ttml_paragraphs(text)))
        if re.search(r"^\[(Script Info|Events)\]", text, re.MULTILINE | re.IGNORECASE):
            return tidy_cues(_ass_cues(text))
    except ValueError as error:
        raise FileError(path, f"the subtitles are damaged: {error}") from None
    is_webvtt = text.lstrip().startswith("WEBVTT")
    cues = list(_arrow_cues(text, is_webvtt))
    if not cues and text.strip() and not is_webvtt:
        raise FileError(path, "is not subtitles in SRT, WebVTT, ASS or TTML format")
    return tidy_cues(cues)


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


def _arrow_cues(text: str, is_webvtt: bool) -> Iterator[Cue]:
    """SRT and WebVTT cues. (pysubs2 takes WebVTT's notes and cue names for words.)"""
    for timing, following in itertools.pairwise([*_TIMING.finditer(text), None]):
        assert timing is not None
        body = text[timing.end() : following.start() if following else None]
        if is_webvtt:
            body = body.split("\n\n")[0]
        elif following:
            words, _, last_line = body.rstrip().rpartition("\n")
            body = words if last_line.translate(_INVISIBLE).strip().isdigit() else body
        stamps = timing.groups("0")
        yield Cue(_seconds(*stamps[:4]), _seconds(*stamps[4:]), strip_tags(body))


def _ass_cues(text: str) -> list[Cue]:
    import pysubs2

    try:
        with warnings.catch_warnings(action="ignore"):
            events = pysubs2.SSAFile.from_string(text, "ssa" if "[V4 Styles]" in text else "ass")
        return [Cue(e.start / 1000, e.end / 1000, strip_ass(e.text)) for e in events if not e.is_comment]
    except Exception as error:  # pysubs2 lets through whatever a bad field raises
        raise ValueError(error) from None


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
