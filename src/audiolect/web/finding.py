"""Routes that search."""

from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from audiolect.archive import Archive, Hit
from audiolect.archive.columns import value_key
from audiolect.archive.grouping import rounded
from audiolect.archive.identifying import archived_plays
from audiolect.archive.repeats import Repeat
from audiolect.archive.searching import class_names, search
from audiolect.core.errors import require
from audiolect.io import Recording
from audiolect.web.exchange import number, recording_of, reply, session_of, stretch_of

LARGEST_UPLOAD_BYTES = 500_000_000
_CONTEXT_CELLS = 3
_SUGGESTIONS = 100


def search_archive(request: Request) -> Response:
    """Give the `top` hits but for the first `skip`, and how many there are in all."""
    archive, query = session_of(request).archive, request.query_params
    example = _example(request, archive)
    text, label, where = query.get("text") or None, query.get("class") or None, query.getlist("where")
    if not (example or text or label or where):
        where = [f"{archive.own_column('path').name}~"]  # Every path contains nothing.
    top, skip = int(number(request, "top", 30)), int(number(request, "skip", 0))
    hits = search(
        archive, example, text=text, label=label, where=where, top=top, elsewhere=example is not None
    )
    return reply({"hits": [_titled(archive, hit) for hit in hits[skip:]], "total": hits.total})


async def upload_example(request: Request) -> Response:
    """Keep a file to search by, and give the name under which searches ask for it."""
    path = session_of(request).new_example()
    with path.open("wb") as file:
        async for piece in request.stream():
            file.write(piece)
            require(file.tell() <= LARGEST_UPLOAD_BYTES, "an example may be 500 MB at most")
    return reply(path.name)


def column_values(request: Request) -> Response:
    """Suggest the commonest values of a `column` that contain a `text`."""
    query = request.query_params
    column, text = (
        session_of(request).archive.column(query.get("column", "")),
        value_key(query.get("text", "")),
    )
    commonest = np.argsort(-np.bincount(column.codes), kind="stable").tolist()
    fitting = [code for code in commonest if column.keys[code] and text in column.keys[code]]
    return reply([column.values[code] for code in sorted(fitting[:_SUGGESTIONS])])


def classes(request: Request) -> Response:
    return reply(class_names(session_of(request).archive))


def repeat_groups(request: Request) -> Response:
    archive, found = session_of(request).repeats()
    return reply(
        [[_titled(archive, each) for each in group] for _, group in groupby(found, lambda each: each.group)]
    )


def plays(request: Request) -> Response:
    """Give where other recordings of the archive are heard in this one."""
    archive, place = recording_of(request)
    found = archived_plays(archive, place)
    return reply([each._asdict() | {"title": archive.titles[archive.place_of(each.id)]} for each in found])


def _example(request: Request, archive: Archive) -> Recording | None:
    """It is an uploaded `example`, or a stretch of the recording whose id is `like`."""
    query, uploads = request.query_params, session_of(request).examples
    if name := query.get("example"):
        require(name in uploads, "the explorer no longer has this file; choose it again")
        return Recording(uploads[name], query.get("file") or "The example")
    if not query.get("like"):
        return None
    place = archive.place_of(int(number(request, "like", 0)))
    start, end = stretch_of(request, archive, place)
    return replace(archive.recording(place), start=start, end=end)


def _titled(archive: Archive, found: Hit | Repeat) -> dict[str, Any]:
    """Add a name and a few cells to know it by."""
    place = archive.place_of(found.id)
    cells = archive.metadata[place] | {"label": archive.own_column("label")[place]}
    context = [
        f"{name}: {rounded(cells[name])}"
        for name in dict.fromkeys(["label", *cells])
        if cells[name] and name != "text"
    ]
    return found._asdict() | {"title": archive.titles[place], "context": context[:_CONTEXT_CELLS]}
