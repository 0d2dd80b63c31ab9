"""An archive as an HTML report."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from audiolect.archive import Archive
from audiolect.archive.grouping import grouping_columns
from audiolect.archive.playback import excerpt_as_mp3, spectrogram, usual_slowing
from audiolect.archive.summary import Card, TypicalStretch, cards, compare, map_positions
from audiolect.core.errors import FileError, require
from audiolect.report.activity import archive_activity
from audiolect.report.colours import UNSET, legend_of, term_colours
from audiolect.report.page import (
    PAUSE_OTHERS,
    Html,
    bar_row,
    clock,
    counted,
    document,
    duration,
    headline,
    section,
    swatch,
    tag,
)

_MOST_POINTS, _MOST_VALUES, _MOST_CARDS, _MOST_COLUMNS, _EXCERPTS = 8000, 200, 32, 3, 2
_MAP_SIZE = np.array([800, 440])


def archive_page(
    archive: Archive, *, title: str | None, by: str | None, audio: bool, on_error: Callable[[FileError], None]
) -> str:
    require(len(archive), "the archive has no recordings to report on")
    domains, colours = cards(archive, "domains"), term_colours(archive)
    compared = [by] if by else grouping_columns(archive)[:_MOST_COLUMNS]
    figures = [
        (f"{len(archive):,}", "recordings"),
        (duration(archive.seconds), "of audio"),
        (str(len(domains)), "acoustic domains"),
        (f"{np.count_nonzero(archive.own_column('label').passing('!=', '')):,}", "with a label"),
    ]
    return document(
        "Archive report",
        title or archive.name,
        headline(figures),
        _map(archive, by or archive.own_column("domain").name),
        *(_comparison(archive, name, colours) for name in compared),
        *archive_activity(archive),
        _domains(archive, domains, colours, audio, on_error),
    )


def _map(archive: Archive, by: str) -> Html:
    """Choosing a value in the legend fades the others' dots, with no script."""
    (values, shades, counts, codes), points = legend_of(archive, by), map_positions(archive)
    extent = np.ptp(points, axis=0)
    points = ((points - points.min(axis=0) - extent / 2) / np.maximum(extent, 1e-9) * 0.94 + 0.5) * _MAP_SIZE
    places = np.arange(0, len(archive), len(archive) // _MOST_POINTS + 1)
    radius = f"{np.clip(90 / len(places) ** 0.5, 1.6, 7):.1f}"
    if len(values) > _MOST_VALUES + 1:
        values = [*values[:_MOST_VALUES], f"{len(values) - _MOST_VALUES:,} others"]
        shades, codes = [*shades[:_MOST_VALUES], UNSET], np.minimum(codes, _MOST_VALUES)
        counts = np.bincount(codes)

    def entry(name: str, *content: object, **state: str) -> Html:
        return tag("li", tag("label", tag("input", type="radio", name="lit", id=name, **state), *content))

    dots, legend, rules = [], [entry("all", tag("span", "All"), checked="")], []
    for code, (value, shade) in enumerate(zip(values, shades, strict=True)):
        circles = (
            tag("circle", cx=f"{x:.1f}", cy=f"{y:.1f}", r=radius)
            for x, y in points[places[codes[places] == code]]
        )
        dots.append(tag("g", *circles, fill=shade, class_=f"v{code}"))
        legend.append(
            entry(
                f"v{code}", swatch(shade), tag("span", value or "(none)"), tag("small", f"{counts[code]:,}")
            )
        )
        rules.append(f".map:has(#v{code}:checked) g:not(.v{code})")
    picture = tag(
        "svg", *dots, viewBox="0 0 {} {}".format(*_MAP_SIZE), role="img", aria_label="Map of the archive"
    )
    note = f"Each dot is a recording, coloured by its {by}. Those that sound alike lie together. "
    note += "Choose a value to see where it lies." + f" {len(places):,} of them are drawn." * (
        len(places) < len(archive)
    )
    fading = tag("style", Html(f"{','.join(rules)}{{opacity:.07}}"))
    return section("Map", note, fading, tag("div", picture, tag("ul", *legend), class_="panel map"))


def _comparison(archive: Archive, by: str, colours: dict[int, str]) -> Html:
    found = compare(archive, by, _MOST_VALUES)
    shades, titles = (
        [colours[term] for term in found.terms],
        [archive.notes.terms[term].title for term in found.terms],
    )

    def row(value: str, shares: np.ndarray, seconds: float) -> Html:
        listed = (
            tag("li", swatch(shades[k]), f"{titles[k]} {shares[k]:.0%}")
            for k in np.argsort(-shares)
            if shares[k] >= 0.005
        )
        bar = bar_row(value or "(none)", zip(shares, shades, strict=True), duration(seconds), "summary")
        return tag("details", bar, tag("ul", *listed, class_="key"))

    note = "The share of the time that each domain takes. Open a row for its figures."
    note += f" {found.left_out:,} more, with less audio, are left out." * bool(found.left_out)
    key = tag(
        "ul",
        *(tag("li", swatch(shade), name) for shade, name in zip(shades, titles, strict=True)),
        class_="key",
    )
    rows = map(row, found.values, found.shares, found.seconds)
    return section(f"Domains by {by}", note, key, tag("div", *rows, class_="panel bars"))


def _domains(
    archive: Archive,
    domains: list[Card],
    colours: dict[int, str],
    audio: bool,
    on_error: Callable[[FileError], None],
) -> Html:
    articles, wanted, missing = [], 0, 0
    for card in domains[:_MOST_CARDS]:
        excerpts: list[Html] = []
        for each in card.excerpts:
            try:
                if len(excerpts) < _EXCERPTS:
                    excerpts.append(_excerpt(archive, each, audio))
            except FileError as error:
                on_error(error)
        lacking = min(len(card.excerpts), _EXCERPTS) - len(excerpts)
        wanted, missing = wanted + lacking + len(excerpts), missing + lacking
        notes = [
            card.description,
            f"{card.share:.1%} of the time, {card.reach:.0%} of recordings",
            card.mostly and "{1:.0%} of it is {0}".format(*card.mostly),
            lacking and f"{counted(lacking, 'excerpt')} could not be read",
        ]
        heading = tag(
            "h3", swatch(colours[card.id]), f"{card.name} ({card.term})" if card.name else card.term
        )
        articles.append(
            tag(
                "article",
                heading,
                *(tag("p", note, class_="muted") for note in notes if note),
                *excerpts,
                class_="panel",
            )
        )
    note = "Kinds of sound that were learned without labels, the commonest first."
    note += f" The first {_MOST_CARDS} of {len(domains)} are shown." * (len(domains) > _MOST_CARDS)
    warning = f"{missing} of the {wanted} excerpts are left out, since their files could not be read."
    return section(
        "Domains",
        note,
        *[tag("p", warning, class_="warning")] * bool(missing),
        tag("div", *articles, class_="cards"),
    )


def _excerpt(archive: Archive, excerpt: TypicalStretch, audio: bool) -> Html:
    cut = replace(archive.recording(archive.place_of(excerpt.id)), start=excerpt.start, end=excerpt.end)
    parts = [tag("img", src=_inline("image/jpeg", spectrogram(cut, 240)), alt="Spectrogram")]
    caption = f"{excerpt.title}, at {clock(excerpt.start)}"
    if audio:
        slower = usual_slowing(cut)
        sound = _inline(
            "audio/mpeg", excerpt_as_mp3(replace(cut, end=min(excerpt.end, cut.start + 10 / slower)), slower)
        )
        parts.append(tag("audio", src=sound, controls="", preload="metadata", onplay=PAUSE_OTHERS))
        caption += f", played {slower} times slower" * (slower > 1)
    return tag("figure", *parts, tag("figcaption", caption, class_="muted"))


def _inline(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
