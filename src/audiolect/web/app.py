"""The explorer's routes."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from audiolect.core.errors import AudiolectError, UsageError
from audiolect.report.page import shared_style
from audiolect.web import browsing, finding, labelling, media
from audiolect.web.exchange import reply
from audiolect.web.guard import Guard
from audiolect.web.session import Session


def make_app(session: Session, key: str) -> Starlette:
    """Recordings are asked for by id, so no request can name a file."""
    # Windows may call it plain text, which a browser will not run.
    mimetypes.add_type("text/javascript", ".js")
    routes = [
        Route("/api/archive", browsing.overview),
        Route("/api/map", browsing.points),
        Route("/api/cards/{tier}", browsing.tier_cards),
        Route("/api/compare", browsing.comparison),
        Route("/api/recordings/{id:int}", browsing.recording),
        Route("/api/recordings/{id:int}/timelines", browsing.timelines),
        Route("/api/report", browsing.report),
        Route("/api/search", finding.search_archive),
        Route("/api/search", finding.search_by_upload, methods=["POST"]),
        Route("/api/repeats", finding.repeat_groups),
        Route("/api/recordings/{id:int}/label", labelling.put_label, methods=["PUT"]),
        Route("/api/terms/{id:int}/name", labelling.put_name, methods=["PUT"]),
        Route("/api/queue", labelling.queue),
        Route("/api/train", labelling.train, methods=["POST"]),
        Route("/api/table", labelling.table),
        Route("/api/model", labelling.model, methods=["POST"]),
        Route("/media/{id:int}.wav", media.audio),
        Route("/media/{id:int}.jpg", media.picture),
        Route("/shared.css", lambda _: Response(shared_style(), media_type="text/css")),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    app = Starlette(
        routes=routes,
        lifespan=_lifespan,
        middleware=[Middleware(Guard, key)],
        exception_handlers={AudiolectError: _refusal},
    )
    app.state.session = session
    return app


def _refusal(_: Request, error: Exception) -> Response:
    return reply({"error": str(error)}, 400 if isinstance(error, UsageError) else 409)


@asynccontextmanager
async def _lifespan(app: Starlette) -> AsyncIterator[None]:
    """After a SIGTERM the server ends the process itself, so the session is closed before that."""
    with app.state.session:
        yield
