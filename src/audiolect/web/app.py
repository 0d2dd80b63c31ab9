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

from audiolect.archive.notes import ConflictError
from audiolect.core.errors import AudiolectError, UsageError
from audiolect.report.page import shared_style
from audiolect.web import browsing, finding, labelling, media
from audiolect.web.exchange import OutOfDateError, reply, route
from audiolect.web.guard import Guard
from audiolect.web.session import Session


def make_app(session: Session, key: str) -> Starlette:
    """Recordings are asked for by id, so no request can name a file."""
    # Windows may call it plain text, which a browser will not run.
    mimetypes.add_type("text/javascript", ".js")
    routes = [
        route("/api/archive", browsing.overview),
        route("/api/state", browsing.state),
        route("/api/map", browsing.points),
        route("/api/cards/{tier}", browsing.tier_cards),
        route("/api/compare", browsing.comparison),
        route("/api/recordings/{id:int}", browsing.recording),
        route("/api/recordings/{id:int}/timelines", browsing.timelines),
        route("/api/recordings/{id:int}/band", media.band),
        route("/api/recordings/{id:int}/plays", finding.plays),
        route("/api/report", browsing.report),
        route("/api/search", finding.search_archive),
        route("/api/values", finding.column_values),
        route("/api/classes", finding.classes),
        route("/api/repeats", finding.repeat_groups),
        Route("/api/examples", finding.upload_example, methods=["POST"]),
        route("/api/recordings/{id:int}/label", labelling.put_label, "PUT"),
        route("/api/recordings/{id:int}/marks", labelling.marks),
        route("/api/recordings/{id:int}/marks", labelling.change_marks, "PUT"),
        route("/api/recordings/{id:int}/detections", labelling.detections),
        route("/api/terms/{id:int}/name", labelling.put_name, "PUT"),
        route("/api/queue", labelling.queue, "POST"),
        route("/api/stretches", labelling.stretches),
        route("/api/{labels}/training", labelling.training),
        route("/api/{labels}/training", labelling.start_training, "POST"),
        route("/api/{labels}/table", labelling.table),
        route("/api/{labels}/model", labelling.model),
        route("/media/{id:int}.wav", media.audio),
        route("/media/{id:int}.jpg", media.picture),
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
    statuses: dict[type, int] = {UsageError: 400, ConflictError: 409, OutOfDateError: 412}
    return reply({"error": str(error)}, statuses.get(type(error), 422))


@asynccontextmanager
async def _lifespan(app: Starlette) -> AsyncIterator[None]:
    """After a SIGTERM the server ends the process itself, so the session is closed before that."""
    with app.state.session:
        yield
