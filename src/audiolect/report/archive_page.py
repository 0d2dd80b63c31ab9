"""An archive as an HTML report."""

from base64 import b64encode
from collections.abc import Callable

import numpy as np

from audiolect.archive import Archive
from audiolect.archive.playback import as_mp3, spectrogram, stretch
from audiolect.archive.summary import Card, Excerpt, cards, grouping_columns, map_positions, spread
from audiolect.core.errors import FileError, require
from audiolect.report.colours import domain_colours, value_colours
from audiolect.report.page import (
    PALETTE,
    Html,
    bar_row,
    document,
    headline,
    section,
    swatch,
    tag,
)

_MOST_POINTS, _MOST_CARDS, _MOST_COLUMNS, _EXCERPTS = 8000, 32, 3, 2
_MAP_SIZE = np.array([800, 440])


def archive_page(
    archive: Archive, *, title: str | None, by: str | None, audio: bool, on_error: Callable[[FileError], None]
) -> str:
    require(len(archive), "the archive has no recordings to report on")
    domains, colours = cards(archive, "domains"), domain_colours(archive)
    compared = [by] if by else grouping_columns(archive)[:_MOST_COLUMNS]
    figures = [
        (f"{len(archive):,}", "recordings"),
        (_duration(archive.seconds), "of audio"),
        (str(len(domains)), "acoustic domains"),
        (f"{np.count_nonzero(archive.own_column('label').passing('!=', '')):,}", "with a label"),
    ]
    coloured_by = by or archive.own_column("domain").name
    shown = [_card(archive, card, colours[card.id], audio, on_error) for card in domains[:_MOST_CARDS]]
    return document(
        "Archive report",
        title or archive.name,
        headline(figures),
        section(
            "Map",
            f"Each dot is a recording, coloured by its {coloured_by}. Those that sound alike lie together.",
            _map(archive, coloured_by),
        ),
        *(_comparison(archive, name, colours) for name in compared),
        section(
            "Domains",
            "Kinds of sound that were learned without labels, the commonest first.",
            tag("div", *shown, class_="cards"),
        ),
    )


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"


def _map(archive: Archive, by: str) -> Html:
    column, shades, points = archive.column(by), value_colours(archive, by), map_positions(archive)
    extent = np.ptp(points, axis=0)
    points = ((points - points.min(axis=0) - extent / 2) / np.maximum(extent, 1e-9) * 0.94 + 0.5) * _MAP_SIZE
    places = range(0, len(archive), len(archive) // _MOST_POINTS + 1)
    radius = f"{np.clip(90 / len(places) ** 0.5, 1.6, 7):.1f}"
    dots = (
        tag("circle", tag("title", archive.titles[i]), cx=f"{points[i, 0]:.1f}", cy=f"{points[i, 1]:.1f}", r=radius,
            fill=shades[column.codes[i]])
        for i in places
    )  # fmt: skip
    counts = np.bincount(column.codes)
    legend = (
        tag(
            "li",
            swatch(shades[code]),
            tag("span", column.values[code] or "(none)"),
            tag("small", f"{counts[code]:,}"),
        )
        for code in np.argsort(-counts, kind="stable")[: len(PALETTE)]
    )
    picture = tag(
        "svg", *dots, viewBox="0 0 {} {}".format(*_MAP_SIZE), role="img", aria_label="Map of the archive"
    )
    return tag("div", picture, tag("ul", *legend), class_="panel map")


def _comparison(archive: Archive, by: str, colours: dict[int, str]) -> Html:
    found = spread(archive, by)
    shades, titles = (
        [colours[term] for term in found.terms],
        [archive.notes.terms[term].title for term in found.terms],
    )
    rows = (
        bar_row(value or "(none)", zip(shares, shades, titles, strict=True), _duration(seconds))
        for value, shares, seconds in zip(found.values, found.shares, found.seconds, strict=True)
    )
    note = (
        "The share of the time that each domain takes."
        + f" {found.left_out} smaller ones are left out." * bool(found.left_out)
    )
    key = tag(
        "ul",
        *(tag("li", swatch(shade), name) for shade, name in zip(shades, titles, strict=True)),
        class_="key",
    )
    return section(f"Domains by {by}", note, key, tag("div", *rows, class_="panel bars"))


def _card(
    archive: Archive, card: Card, shade: str, audio: bool, on_error: Callable[[FileError], None]
) -> Html:
    excerpts = []
    for each in card.excerpts[:_EXCERPTS]:
        try:
            excerpts.append(_excerpt(archive, each, audio))
        except FileError as error:
            on_error(error)
    heading = tag("h3", swatch(shade), card.name or card.term)
    note = tag("p", f"{card.share:.1%} of the time, {card.reach:.0%} of recordings", class_="muted")
    mostly = "{1:.0%} of it is {0}".format(*card.mostly) if card.mostly else ""
    return tag("article", heading, note, tag("p", mostly, class_="muted"), *excerpts, class_="panel")


def _excerpt(archive: Archive, excerpt: Excerpt, audio: bool) -> Html:
    samples = stretch(archive.recording(archive.place_of(excerpt.id)), excerpt.start, excerpt.end)
    parts = [tag("img", src=_inline("image/jpeg", spectrogram(samples, 240)), alt="Spectrogram")]
    if audio:
        parts.append(
            tag("audio", src=_inline("audio/mpeg", as_mp3(samples)), controls="", preload="metadata")
        )
    return tag(
        "figure", *parts, tag("figcaption", f"{excerpt.title}, at {excerpt.start:.1f}\u00a0s", class_="muted")
    )


def _inline(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
