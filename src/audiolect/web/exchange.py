"""What every route shares: reading a request and writing a reply."""

import json
import math
from contextlib import suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from audiolect.archive import Archive
from audiolect.core.errors import UsageError
from audiolect.web.session import Session


def session_of(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


def recording_of(request: Request) -> tuple[Archive, int]:
    """The archive, and the place of the recording whose id is in the address."""
    archive = session_of(request).archive
    return archive, archive.place_of(request.path_params["id"])


def number(request: Request, name: str, default: float) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(request.query_params.get(name) or default)):
            return value
    raise UsageError(f"{name} must be a number")


def stretch_of(request: Request, archive: Archive, place: int) -> tuple[float, float]:
    """The `start` and `end` of a request, kept within the recording."""
    first, last = archive.span(place)
    start, end = max(number(request, "start", first), first), min(number(request, "end", last), last)
    if start >= end:
        raise UsageError("that stretch is not in the recording")
    return start, end


def reply(content: Any, status: int = 200) -> Response:
    # ASCII escapes also carry file names that are not valid text.
    text = json.dumps(content, separators=(",", ":"), default=lambda array: array.tolist())
    return Response(text, status, media_type="application/json")


def download(content: bytes, name: str, kind: str) -> Response:
    return Response(
        content, media_type=kind, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )
