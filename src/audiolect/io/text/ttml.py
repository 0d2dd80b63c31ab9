"""Reads the timed paragraphs of a TTML (DFXP, EBU-TT, IMSC) document."""

import math
import re
from collections.abc import Iterator
from xml.etree import ElementTree

_OFFSET = re.compile(r"(\d+(?:\.\d+)?)(h|ms|m|s|f|t|)")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)(?::(\d+)(?:\.\d+)?)?")
_TIMED = {"body", "div", "p"}


def ttml_paragraphs(text: str) -> list[tuple[float, float, str]]:
    """Each paragraph's start, end and text. The end is infinite if none is given. Raises `ValueError`."""
    if "<!ENTITY" in text:
        raise ValueError("it declares XML entities")
    try:
        root = ElementTree.fromstring(text.lstrip())
        settings = {_local(name): value for name, value in root.attrib.items()}
        numerator, denominator = map(float, settings.get("frameRateMultiplier", "1 1").split())
        frame = denominator / numerator / float(settings.get("frameRate", 30))
        tick = frame if "frameRate" in settings else 1.0
        if "tickRate" in settings:
            tick = 1 / float(settings["tickRate"])
        units = {"h": 3600.0, "m": 60.0, "s": 1.0, "": 1.0, "ms": 0.001, "f": frame, "t": tick}
        return list(_paragraphs(root, 0.0, math.inf, units))
    except (ElementTree.ParseError, RecursionError, ZeroDivisionError) as error:
        raise ValueError(error) from None


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _seconds(expression: str, units: dict[str, float]) -> float:
    if offset := _OFFSET.fullmatch(expression.strip()):
        return float(offset[1]) * units[offset[2]]
    if clock := _CLOCK.fullmatch(expression.strip()):
        return sum(float(part) * units[unit] for part, unit in zip(clock.groups("0"), "hmsf", strict=True))
    raise ValueError(f"{expression!r} is not a time")


def _paragraphs(
    parent: ElementTree.Element, start: float, end: float, units: dict[str, float]
) -> Iterator[tuple[float, float, str]]:
    for child in parent:
        if _local(child.tag) not in _TIMED:
            continue
        begin, finish = start + _seconds(child.get("begin", "0"), units), end
        if "end" in child.attrib:
            finish = min(finish, start + _seconds(child.attrib["end"], units))
        if "dur" in child.attrib:
            finish = min(finish, begin + _seconds(child.attrib["dur"], units))
        if _local(child.tag) == "p":
            yield begin, finish, _words(child)
        else:
            yield from _paragraphs(child, begin, finish, units)
        if parent.get("timeContainer") == "seq" and finish < math.inf:
            start = finish


def _words(element: ElementTree.Element) -> str:
    """The text, in which only <br/> breaks a line."""
    parts = [(element.text or "").replace("\n", " ")]
    for child in element:
        if _local(child.tag) == "br":
            parts.append("\n")
        elif _local(child.tag) == "span":
            parts.append(_words(child))
        parts.append((child.tail or "").replace("\n", " "))
    return "".join(parts)
