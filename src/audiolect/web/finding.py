"""Routes that search."""

import tempfile
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from audiolect.archive import Archive, Hit
from audiolect.archive.repeats import Repeat
from audiolect.archive.searching import search
from audiolect.core.errors import require
from audiolect.io import Recording
from audiolect.web.exchange import number, reply, session_of, stretch_of

MOST_HITS = 500
_CONTEXT_CELLS = 3
LARGEST_UPLOAD_BYTES = 500_000_000


def search_archive(request: Request) -> Response:
    """By words, class and conditions, or by the stretch of the recording whose id is `like`."""
    archive, example = session_of(request).archive, None
    if request.query_params.get("like"):
        place = archive.place_of(int(number(request, "like", 0)))
        start, end = stretch_of(request, archive, place)
        example = replace(archive.recording(place), start=start, end=end)
    return _hits(request, archive, example)


async def search_by_upload(request: Request) -> Response:
    with tempfile.TemporaryDirectory(prefix="audiolect-") as folder:
        path = Path(folder, "example")
        with path.open("wb") as file:
            async for piece in request.stream():
                file.write(piece)
                require(file.tell() <= LARGEST_UPLOAD_BYTES, "an example may be 500 MB at most")
        return await run_in_threadpool(
            _hits, request, session_of(request).archive, Recording(path, "The example")
        )


def repeat_groups(request: Request) -> Response:
    archive, found = session_of(request).repeats()
    return reply(
        [[_titled(archive, each) for each in group] for _, group in groupby(found, lambda each: each.group)]
    )


def _hits(request: Request, archive: Archive, example: Recording | None) -> Response:
    query = request.query_params
    text, label, where = query.get("text") or None, query.get("class") or None, query.getlist("where")
    if not (example or text or label or where):
        where = [f"{archive.own_column('path').name}~"]  # Every path contains nothing.
    top = int(min(number(request, "top", 30), MOST_HITS))
    hits = search(
        archive, example, text=text, label=label, where=where, top=top, elsewhere=example is not None
    )
    return reply([_titled(archive, hit) for hit in hits])


def _titled(archive: Archive, found: Hit | Repeat) -> dict[str, Any]:
    """With a name and a few cells to know it by."""
    place = archive.place_of(found.id)
    cells = archive.metadata[place] | {"label": archive.own_column("label")[place]}
    context = [
        f"{name}: {cells[name]}"
        for name in dict.fromkeys(["label", *cells])
        if cells[name] and name != "text"
    ]
    return found._asdict() | {"title": archive.titles[place], "context": context[:_CONTEXT_CELLS]}
