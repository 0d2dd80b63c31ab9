"""The parts of an HTML report. Text is escaped unless it is `Html`."""

import html
from collections.abc import Iterable
from importlib import resources

from audiolect import __version__

PALETTE = (
    "#3b6fb6", "#e8853a", "#3f9b6e", "#d1495b", "#8a67b8", "#2ba6b5", "#d9ab24", "#d977b0", "#8c6247", "#8fae3b",
    "#264870", "#f2b48c", "#97cfb1", "#8e2a43", "#c0abe0", "#16676c", "#9dbfe8", "#87721a", "#f0a3a8", "#5d6470",
)  # fmt: skip
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:"


class Html(str):
    """Markup that is safe as it is."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. `class_` is the attribute `class`, and `aria_label` is `aria-label`."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    inside = "".join(child if isinstance(child, Html) else html.escape(str(child)) for child in children)
    return Html(f"<{name}{pairs}>" if name in ("img", "meta") else f"<{name}{pairs}>{inside}</{name}>")


def colour(rank: int) -> str:
    return PALETTE[rank % len(PALETTE)]


def shared_style() -> str:
    """The look that reports and the explorer have in common."""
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
    """A row of large numbers, each with its meaning."""
    cells = (tag("div", tag("strong", figure), tag("span", meaning)) for figure, meaning in figures)
    return tag("div", *cells, class_="headline panel")


def swatch(shade: str) -> Html:
    return tag("span", class_="swatch", style=f"background:{shade}")


def bar_row(name: str, parts: Iterable[tuple[float, str, str]], note: str) -> Html:
    """A named bar of (share, colour, title) parts."""
    pieces = (
        tag("span", style=f"width:{share:.2%};background:{shade}", title=f"{title}: {share:.0%}")
        for share, shade, title in parts
        if share > 0.001
    )
    bar = tag("div", *pieces, class_="bar")
    return tag("div", tag("span", name, title=name), bar, tag("span", note, class_="muted"), class_="bar-row")


def _style(name: str) -> str:
    return resources.files("audiolect.report").joinpath(name).read_text("utf-8")
