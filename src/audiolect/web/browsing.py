"""Routes that describe the archive and its recordings."""

from typing import Any

import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from audiolect.archive import Archive
from audiolect.archive.cues import cues_of
from audiolect.archive.summary import cards, excerpt, grouping_columns, map_positions, spread
from audiolect.core.errors import require
from audiolect.core.tiers import TIERS
from audiolect.core.timeline import to_seconds
from audiolect.report.archive_page import archive_page
from audiolect.report.colours import domain_colours, value_colours
from audiolect.report.page import colour
from audiolect.web.exchange import download, recording_of, reply, session_of


def overview(request: Request) -> Response:
    session = session_of(request)
    session.refresh()
    archive = session.archive
    colours = domain_colours(archive)
    terms = {
        each: {**term._asdict(), "colour": colours.get(each) or colour(number)}
        for number, (each, term) in enumerate(archive.notes.terms.items())
    }
    return reply(
        {
            "name": archive.name,
            "folder": str(archive.catalogue.folder),
            "recordings": len(archive),
            "seconds": archive.seconds,
            "columns": archive.column_names,
            "groupings": grouping_columns(archive),
            "tiers": [tier for tier in TIERS if tier in archive.roles],
            "terms": terms,
        }
    )


def points(request: Request) -> Response:
    archive, by = session_of(request).archive, request.query_params.get("by", "domain")
    column, (x, y) = archive.column(by), map_positions(archive).T
    colours = value_colours(archive, by) if len(archive) else []
    return reply(
        {
            "ids": archive.ids,
            "x": x,
            "y": y,
            "codes": column.codes,
            "values": column.values,
            "colours": colours,
        }
    )


def tier_cards(request: Request) -> Response:
    tier = request.path_params["tier"]
    require(tier in TIERS, f"there are cards of {', '.join(TIERS)}")
    found = cards(session_of(request).archive, tier)
    return reply([card._asdict() | {"excerpts": [e._asdict() for e in card.excerpts]} for card in found])


def comparison(request: Request) -> Response:
    archive, query = session_of(request).archive, request.query_params
    return reply(spread(archive, query.get("by", "label"), archive.passing(query.getlist("where")))._asdict())


def recording(request: Request) -> Response:
    return reply(describe(*recording_of(request)))


def describe(archive: Archive, place: int) -> dict[str, Any]:
    whole, described = excerpt(archive, place), archive.recording(place)
    return whole._asdict() | {
        "path": str(described.path),
        "columns": {name: cell for name, cell in described.columns.items() if name != "label"},
        "label": archive.notes.labels.get(whole.id) or described.columns.get("label", ""),
        "guess": archive.notes.guesses.get(whole.id),
    }


def timelines(request: Request) -> Response:
    archive, place = recording_of(request)
    tiers = {
        tier: {
            "ends": np.round(archive.cuts[place][0] + (steps.starts + steps.lengths) * to_seconds(1), 3),
            "terms": steps.terms,
        }
        for tier, steps in archive.timelines(place).items()
    }
    with archive.catalogue.reading() as connection:
        cues = cues_of(connection, int(archive.ids[place]))
    return reply({"tiers": tiers, "cues": [cue._asdict() for cue in cues]})


def report(request: Request) -> Response:
    page = archive_page(session_of(request).archive, title=None, by=None, audio=True, on_error=lambda _: None)
    return download(page.encode(errors="replace"), "report.html", "text/html")
