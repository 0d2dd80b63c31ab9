"""Reads TTML (DFXP, EBU-TT, IMSC) and EBU STL through ttconv, in seconds from the start of the programme."""

import io
import logging
import math
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from ttconv import model
from ttconv.imsc import attributes
from ttconv.imsc import reader as ttml_reader
from ttconv.stl import reader as stl_reader
from ttconv.stl.datafile import DataFile
from ttconv.time_code import SmpteTimeCode

Words = tuple[float, float, str]
"""The end is infinite if none is given."""

_TTML = "{http://www.w3.org/ns/ttml}"
_DRAFT_NAMESPACE = re.compile(r"http://www\.w3\.org/2006/\d\d/ttaf1")
_STL_HEADER, _STL_BLOCK, _STL_START, _STL_COMMENT_FLAG = 1024, 128, slice(256, 264), 15
_USUAL_START = 10 * 3600.0
"""European broadcasters start a programme at 10:00:00:00, and many files do not say so."""
_LONGEST_WORD = 1.0
_ENDLESS = 10_000_000

logging.getLogger("ttconv").addHandler(logging.NullHandler())  # It logs every style that it does not know.


def ttml_words(text: str) -> list[Words]:
    if "<!ENTITY" in text:
        raise ValueError("it declares XML entities")
    root = ElementTree.fromstring(_DRAFT_NAMESPACE.sub(_TTML[1:-1], text.lstrip()))
    clock = attributes.TemporalAttributeParsingContext(
        attributes.FrameRateAttribute.extract(root),
        attributes.TickRateAttribute.extract(root),
        attributes.TimeBaseAttribute.extract(root),
        attributes.DropModeAttribute.extract(root),
    )
    _make_standard(root, clock, in_sequence=False)
    stated = (root.findtext(".//{*}documentStartOfProgramme") or "0s").strip()
    zero = attributes.parse_time_expression(clock, stated.replace(";", ":"), False)
    return _from_start(ttml_reader.to_model(ElementTree.ElementTree(root)), float(zero))


def _make_standard(element: ElementTree.Element, clock: Any, *, in_sequence: bool) -> None:
    """Players take forms that ttconv does not, and it would put a time that it cannot read at zero."""
    element.tag = element.tag if element.tag.startswith("{") else _TTML + element.tag
    for name in {"begin", "end", "dur"} & element.attrib.keys():
        typed = element.attrib[name].strip().replace(",", ".").replace(";", ":")
        parts = re.sub(r"(:\d+:\d+:\d+)\.\d+$", r"\1", typed).split(":")  # without subframes
        if len(parts) > 1:
            element.set(
                name, ":".join(re.sub(r"^\d(?!\d)", r"0\g<0>", p) for p in ["0"] * (3 - len(parts)) + parts)
            )
        else:
            element.set(name, typed + "s" * typed[-1:].isdigit())
        try:
            attributes.parse_time_expression(clock, element.attrib[name], False)
        except ValueError:
            raise ValueError(f"{typed!r} is not a time") from None
    # ttconv measures the end of a container that has none from the wrong start, and may drop all that it holds.
    if not in_sequence and element.attrib.keys() & {"begin", "end", "dur"} == {"begin"}:
        element.set("end", f"{_ENDLESS}s")
    for child in element:
        _make_standard(child, clock, in_sequence=element.get("timeContainer") == "seq")


def stl_words(content: bytes) -> list[Words]:
    header = content[:_STL_HEADER]
    places = range(_STL_HEADER, len(content) - _STL_BLOCK + 1, _STL_BLOCK)
    blocks = [
        content[place : place + _STL_BLOCK] for place in places if not content[place + _STL_COMMENT_FLAG]
    ]
    zero = 0.0
    if (start := header[_STL_START]).isdigit():
        parts = (int(start[place : place + 2]) for place in range(0, 8, 2))
        zero = float(SmpteTimeCode(*parts, DataFile(header).get_fps()).to_temporal_offset())
    return _from_start(stl_reader.to_model(io.BytesIO(header + b"".join(blocks))), zero)


def _from_start(document: Any, stated_start: float) -> list[Words]:
    """What comes before the programme, such as its title and its number, is left out."""
    body = document and document.get_body()
    found = [] if body is None else _joined(_pieces(body, 0.0, math.inf))
    middle = sorted(each[0] for each in found)[len(found) // 2] if found else 0.0
    zero = next(each for each in (stated_start or _USUAL_START, 0.0) if each <= middle)
    return [
        (round(max(start - zero, 0), 6), round(end - zero, 6) if end < _ENDLESS else math.inf, text)
        for start, end, text in found
        if end > zero
    ]


def _pieces(element: Any, start: float, end: float) -> Iterator[Words | None]:
    """Runs of text with their times, and None between paragraphs."""
    if isinstance(element, model.Text):
        keeps_lines = element.parent().get_space() is model.WhiteSpaceHandling.PRESERVE
        yield start, end, element.get_text() if keeps_lines else element.get_text().replace("\n", " ")
    elif isinstance(element, model.Br):
        yield start, end, "\n"
    elif not isinstance(element, model.Rt | model.Rtc | model.Rp):  # These spell out other words.
        if element.get_end() is not None:
            end = min(end, start + float(element.get_end()))
        start += float(element.get_begin() or 0)
        for child in element:
            yield from _pieces(child, start, end)
        if isinstance(element, model.P):
            yield None


def _joined(pieces: Iterator[Words | None]) -> list[Words]:
    """A span with a time of its own starts a cue, unless the paragraph is timed word by word."""
    cues: list[Words] = []
    latest = None
    for piece in pieces:
        if piece is None:
            latest = None
            continue
        start, end, text = piece
        if latest is not None and not text.strip():
            cues[-1] = *cues[-1][:2], cues[-1][2] + text
        elif latest is not None and 0 <= start - latest < _LONGEST_WORD:
            cues[-1], latest = (cues[-1][0], max(cues[-1][1], end), cues[-1][2] + text), start
        elif text.strip():
            cues.append(piece)
            latest = start
    return cues
