"""Routes of the labelling loop."""

import io
import tempfile
from pathlib import Path
from urllib.parse import quote

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from audiolect.archive.labelling import export
from audiolect.archive.notes import LONGEST_TEXT
from audiolect.archive.review import learn_labels, next_to_label
from audiolect.core.errors import FileError, require
from audiolect.io.tables.writing import write_csv
from audiolect.web.browsing import describe
from audiolect.web.exchange import download, recording_of, reply, session_of

_QUEUE_LENGTH = 12


async def put_label(request: Request) -> Response:
    archive, place = recording_of(request)
    await run_in_threadpool(archive.notes.set_label, int(archive.ids[place]), await _typed(request))
    return reply(describe(archive, place))


async def put_name(request: Request) -> Response:
    notes, term = session_of(request).archive.notes, request.path_params["id"]
    await run_in_threadpool(notes.set_name, term, await _typed(request))
    return reply(notes.terms[term]._asdict())


def queue(request: Request) -> Response:
    session = session_of(request)
    archive = session.archive
    labels = archive.own_column("label")
    reason, places = next_to_label(archive, _QUEUE_LENGTH, session.seed)
    counts = zip(labels.values, np.bincount(labels.codes).tolist(), strict=True)
    classes = [{"label": label, "count": count} for label, count in counts if label]
    return reply(
        {"reason": reason, "classes": classes, "recordings": [describe(archive, each) for each in places]}
    )


def train(request: Request) -> Response:
    return reply(learn_labels(session_of(request).archive)._asdict())


def table(request: Request) -> Response:
    file = io.BytesIO()
    write_csv(*export(session_of(request).archive), file)
    return download(file.getvalue(), "labels.csv", "text/csv")


def model(request: Request) -> Response:
    session = session_of(request)
    passed_over: list[FileError] = []
    with tempfile.TemporaryDirectory(prefix="audiolect-") as folder:
        path = Path(folder, "labels.model")
        export(session.archive, model=path, seed=session.seed, jobs=session.jobs, on_error=passed_over.append)
        response = download(path.read_bytes(), path.name, "application/octet-stream")
    if passed_over:
        warning = f"{len(passed_over)} files were passed over, such as {passed_over[0]}"
        response.headers["Audiolect-Warning"] = quote(warning[:1000], errors="replace")
    return response


async def _typed(request: Request) -> str:
    """The body of a request, as text."""
    body = b""
    async for piece in request.stream():
        body += piece
        require(len(body) <= 4 * LONGEST_TEXT, f"a label or a name has at most {LONGEST_TEXT} characters")
    return body.decode(errors="replace")
