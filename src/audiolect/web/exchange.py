"""What every route shares: reading a request and writing a reply."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from audiolect.archive import Archive
from audiolect.core import progress
from audiolect.core.errors import AudiolectError, FileError, UsageError, require
from audiolect.web.session import Session

_LARGEST_BODY_BYTES = 100_000


class OutOfDateError(AudiolectError):
    """The page was loaded from another archive, or before this one's models changed."""


def route(path: str, handler: Callable[[Request], Response], method: str = "GET") -> Route:
    """Run a handler in a thread, once the request's body is read and its page is known to be up to date."""

    def respond(request: Request) -> Response:
        stamp = request.headers.get("audiolect-stamp")
        if stamp is not None and stamp != session_of(request).state()[0]:
            raise OutOfDateError("the archive has been replaced, or has other models now")
        with progress.showing(None):
            return handler(request)

    async def endpoint(request: Request) -> Response:
        request.state.body = b""
        async for piece in request.stream():
            request.state.body += piece
            require(len(request.state.body) <= _LARGEST_BODY_BYTES, "the request is too long")
        return await run_in_threadpool(respond, request)

    return Route(path, endpoint, methods=[method])


def session_of(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


def recording_of(request: Request) -> tuple[Archive, int]:
    """Give the archive, and the place of the recording whose id is in the address."""
    archive = session_of(request).archive
    return archive, archive.place_of(request.path_params["id"])


def number(request: Request, name: str, default: float) -> float:
    with suppress(ValueError):
        if abs(value := float(request.query_params.get(name) or default)) < 1e15:
            return value
    raise UsageError(f"{name} must be a number")


def stretch_of(request: Request, archive: Archive, place: int) -> tuple[float, float]:
    """Give the `start` and `end` of a request, kept within the recording."""
    first, last = archive.span(place)
    start, end = max(number(request, "start", first), first), min(number(request, "end", last), last)
    if start >= end:
        raise UsageError("that stretch is not in the recording")
    return start, end


def reply(content: Any, status: int = 200) -> Response:
    # ASCII escapes also carry file names that are not valid text.
    text = json.dumps(content, separators=(",", ":"), default=lambda array: array.tolist())
    return Response(text, status, media_type="application/json")


def download(content: bytes, name: str, kind: str, passed_over: Sequence[FileError] = ()) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    if passed_over:
        headers["Audiolect-Warning"] = quote(unread_files(passed_over)[:1000], errors="replace")
    return Response(content, media_type=kind, headers=headers)


def unread_files(errors: Sequence[FileError]) -> str:
    count = len({error.path for error in errors})
    return f"{count:,} of the files could not be read, and were left out. {errors[0]}" if errors else ""
