"""Routes that describe the archive and its recordings."""

from typing import Any

import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from audiolect.archive import Archive
from audiolect.archive.cues import cues_of
from audiolect.archive.grouping import grouping_columns, next_level, rounded
from audiolect.archive.summary import cards, compare, excerpt, map_positions
from audiolect.core.errors import FileError, require
from audiolect.core.tiers import TIERS
from audiolect.core.timeline import to_seconds
from audiolect.report.archive_page import archive_page
from audiolect.report.colours import legend_of, term_colours
from audiolect.web.exchange import download, number, recording_of, reply, session_of


def overview(request: Request) -> Response:
    """A page asks this once, as it loads."""
    session = session_of(request)
    stamp, generation = session.state()
    session.refresh()
    archive = session.archive
    return reply(
        {
            "name": archive.name,
            "folder": str(archive.catalogue.folder),
            "stamp": stamp,
            "generation": generation,
            "recordings": len(archive),
            "seconds": archive.seconds,
            "columns": archive.column_names,
            "paths": archive.own_column("path").name,
            "groupings": grouping_columns(archive),
            "tiers": {name: TIERS[name]._asdict() for name in archive.tier_names},
            "terms": described_terms(archive),
        }
    )


def state(request: Request) -> Response:
    """Give what may have changed while a page was open."""
    session = session_of(request)
    return reply({"generation": session.state()[1], "terms": described_terms(session.archive)})


def described_terms(archive: Archive) -> dict[int, dict[str, str]]:
    colours = term_colours(archive)
    return {each: term._asdict() | {"colour": colours[each]} for each, term in archive.notes.terms.items()}


def points(request: Request) -> Response:
    archive = session_of(request).archive
    x, y = map_positions(archive).T
    legend = legend_of(archive, request.query_params.get("by", "domain"))
    return reply({"ids": archive.ids, "x": x, "y": y} | legend._asdict())


def tier_cards(request: Request) -> Response:
    archive, tier = session_of(request).archive, request.path_params["tier"]
    require(tier in TIERS, f"there are cards of {', '.join(TIERS)}")
    return reply(
        [card._asdict() | {"excerpts": [e._asdict() for e in card.excerpts]} for card in cards(archive, tier)]
    )


def comparison(request: Request) -> Response:
    archive, query = session_of(request).archive, request.query_params
    by, allowed = query.get("by", "label"), archive.passing(query.getlist("where"))
    found = compare(archive, by, max(int(number(request, "top", 80)), 1), allowed)
    return reply(found._asdict() | {"next": next_level(archive, by, allowed)})


def recording(request: Request) -> Response:
    return reply(describe(*recording_of(request)))


def describe(archive: Archive, place: int) -> dict[str, Any]:
    whole, described = excerpt(archive, place), archive.recording(place)
    typed = archive.notes.labels.get(whole.id, "")
    return whole._asdict() | {
        "path": str(described.path),
        "columns": {name: rounded(cell) for name, cell in described.columns.items() if name != "label"},
        "typed": typed,
        "label": typed or described.columns.get("label", ""),
        "guess": archive.notes.guesses.get(whole.id),
    }


def timelines(request: Request) -> Response:
    """Give all that lies on a recording's time axis."""
    archive, place = recording_of(request)

    def seconds(frames: np.ndarray) -> np.ndarray:
        return np.asarray(archive.cuts[place][0] + frames * to_seconds(1)).round(3)

    tiers = {
        tier: {"starts": seconds(starts), "ends": seconds(starts + lengths), "terms": terms, "scores": scores}
        for tier, (starts, lengths, terms, scores) in archive.timelines(place).items()
    }
    with archive.catalogue.reading() as connection:
        cues = [cue._asdict() for cue in cues_of(connection, int(archive.ids[place]))]
    return reply({"tiers": tiers, "cues": cues, "machine_made": bool(archive.transcriber(place))})


def report(request: Request) -> Response:
    unread: list[FileError] = []
    page = archive_page(session_of(request).archive, title=None, by=None, audio=True, on_error=unread.append)
    return download(page.encode(errors="replace"), "report.html", "text/html", unread)
