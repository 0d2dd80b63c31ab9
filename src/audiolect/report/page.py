"""The parts of an HTML report. Text is escaped unless it is `Html`."""

import colorsys
import hashlib
import html
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources

from audiolect import __version__

PALETTE = (
    "#3b6fb6", "#e8853a", "#3f9b6e", "#d1495b", "#8a67b8", "#2ba6b5", "#d9ab24", "#d977b0", "#8c6247", "#8fae3b",
    "#264870", "#f2b48c", "#97cfb1", "#8e2a43", "#c0abe0", "#16676c", "#9dbfe8", "#87721a", "#f0a3a8", "#5d6470",
)  # fmt: skip
PAUSE_OTHERS = "for (const other of document.querySelectorAll('audio')) if (other !== this) other.pause()"
"""This is the only code that a report's policy lets run."""
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:; "
    f"script-src 'unsafe-hashes' 'sha256-{b64encode(hashlib.sha256(PAUSE_OTHERS.encode()).digest()).decode()}'"
)


class Html(str):
    """Markup that is safe as it is."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """Make an element. `class_` is the attribute `class`, and `aria_label` is `aria-label`."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    inside = "".join(child if isinstance(child, Html) else html.escape(str(child)) for child in children)
    return Html(
        f"<{name}{pairs}>" if name in ("img", "input", "meta") else f"<{name}{pairs}>{inside}</{name}>"
    )


def colour(rank: int) -> str:
    """Beyond the palette, hues turn by the golden angle, so that no colour comes twice."""
    if rank < len(PALETTE):
        return PALETTE[rank]
    channels = colorsys.hls_to_rgb(rank * 0.381966 % 1, (0.38, 0.52, 0.68)[rank % 3], (0.8, 0.5)[rank % 2])
    return "#" + bytes(round(255 * each) for each in channels).hex()


def clock(seconds: float) -> str:
    """Write a time in a recording as 4:07 or 1:04:07."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def duration(seconds: float) -> str:
    """Write a length in its two largest units."""
    minutes, second = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}\u00a0min {second}\u00a0s" if minutes else f"{second}\u00a0s"
    hours, minute = divmod(round(seconds / 60), 60)
    return f"{hours:,}\u00a0h {minute}\u00a0min"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shared_style() -> str:
    """Give the look that reports and the explorer have in common."""
    return _style("shared.css")


def document(kind: str, title: str, *body: Html) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", title),
        tag("style", Html(shared_style() + _style("report.css"))),
    )
    header = tag("header", tag("p", kind, class_="eyebrow"), tag("h1", title))
    footer = tag("footer", f"Made with audiolect {__version__}", class_="muted")
    return "<!doctype html>" + tag("html", head, tag("body", header, *body, footer), lang="en")


def section(heading: str, note: str, *content: Html) -> Html:
    return tag("section", tag("h2", heading), tag("p", note, class_="muted"), *content)


def headline(figures: Iterable[tuple[str, str]]) -> Html:
    """Make a row of large numbers, each with its meaning."""
    cells = (tag("div", tag("strong", figure), tag("span", meaning)) for figure, meaning in figures)
    return tag("div", *cells, class_="headline panel")


def swatch(shade: str) -> Html:
    return tag("span", class_="swatch", style=f"background:{shade}")


def facts(pairs: Mapping[str, object]) -> Html:
    return tag(
        "dl",
        *(each for name, value in pairs.items() for each in (tag("dt", name), tag("dd", value))),
        class_="facts",
    )


def bar_row(name: str, parts: Iterable[tuple[float, str]], note: str, element: str = "div") -> Html:
    """Make a named bar of parts, each a share and a colour."""
    pieces = (
        tag("span", style=f"width:{share:.2%};background:{shade}") for share, shade in parts if share > 0.001
    )
    bar = tag("span", *pieces, class_="bar")
    return tag(element, tag("span", name), bar, tag("span", note, class_="muted"), class_="bar-row")


def bars(rows: Iterable[tuple[str, float, str]], shade: str = PALETTE[0]) -> Html:
    """Make a chart of rows, each a name, a share and a note."""
    return tag(
        "div", *(bar_row(name, [(share, shade)], note) for name, share, note in rows), class_="panel bars"
    )


def grid(columns: Sequence[object], rows: Iterable[tuple[str, Iterable[Html]]], kind: str = "") -> Html:
    """Make a table with named columns and rows, which scrolls if it is too wide."""
    header = tag("tr", tag("td"), *(tag("th", tag("span", name), scope="col") for name in columns))
    body = (tag("tr", tag("th", name, scope="row"), *cells) for name, cells in rows)
    return tag("div", tag("table", header, *body), class_=f"panel grid {kind}")


def shaded_cell(count: int, share: float) -> Html:
    ink = "white" if share > 0.6 else "inherit"
    return tag(
        "td", f"{count:,}" if count else "", style=f"background:rgb(59 111 182/{share**0.6:.2f});color:{ink}"
    )


def _style(name: str) -> str:
    return resources.files("audiolect.report").joinpath(name).read_text("utf-8")
