"""Routes that label recordings and stretches, name terms, train and export."""

import io
import json
import re
from collections import Counter
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from audiolect.archive.labelling import Labels, export
from audiolect.archive.marks import Mark, reviewed_cuts
from audiolect.archive.notes import ConflictError
from audiolect.archive.review import class_counts, next_to_label
from audiolect.core.errors import FileError, UsageError, require
from audiolect.io.tables.writing import write_csv
from audiolect.pipeline.segmentation import segment
from audiolect.web.browsing import describe, described_terms
from audiolect.web.exchange import download, number, recording_of, reply, session_of, unread_files
from audiolect.web.training import TrainingRun

_QUEUE_LENGTH = 12


def put_label(request: Request) -> Response:
    """The body is the label, and `was` is the typed label that the page last saw."""
    archive, place = recording_of(request)
    try:
        archive.notes.set_label(
            int(archive.ids[place]),
            _text(request),
            was=request.query_params.get("was"),
            classes=list(class_counts(archive)),
        )
    except ConflictError:
        archive.notes.refresh()
        raise
    return reply(describe(archive, place) | {"classes": list(class_counts(archive).items())})


def put_name(request: Request) -> Response:
    archive = session_of(request).archive
    try:
        archive.notes.set_name(request.path_params["id"], _text(request), was=request.query_params.get("was"))
    except ConflictError:
        archive.notes.refresh()
        raise
    return reply(described_terms(archive))


def marks(request: Request) -> Response:
    archive, place = recording_of(request)
    found, seen = archive.notes.marks_of(int(archive.ids[place]))
    return reply(
        {"marks": [mark._asdict() for mark in found], "seen": seen, "classes": archive.notes.event_classes()}
    )


def change_marks(request: Request) -> Response:
    """The body has lists of marks to `add` and to `remove`, and `seen` is from the page's last reading."""
    archive, place = recording_of(request)
    try:
        change = json.loads(_text(request))
        add, remove = ([_mark(**each) for each in change[name]] for name in ("add", "remove"))
    except (ValueError, TypeError, LookupError):
        raise UsageError("a change has lists of marks to add and to remove") from None
    first, last = archive.span(place)
    require(
        all(first <= mark.start and mark.end <= last for mark in add), "that stretch is not in the recording"
    )
    archive.notes.change_marks(int(archive.ids[place]), add, remove, seen=int(number(request, "seen", 0)))
    return marks(request)


def detections(request: Request) -> Response:
    """Give what the detector that was last trained here finds in a recording, or null if there is none."""
    session, (archive, place) = session_of(request), recording_of(request)
    trained, recording = session.trainings.get("stretches"), int(archive.ids[place])
    if trained is None or trained.report is None:
        return reply(None)
    if recording not in trained.detections:
        found: list[Any] = segment(
            trained.model, [archive.recording(place)], tier="events", jobs=session.jobs, on_error=_refuse
        )
        trained.detections[recording] = [
            each._asdict() | {"end": min(each.end, archive.span(place)[1]), "score": each.score}
            for each in found
        ]
    return reply(trained.detections[recording])


def queue(request: Request) -> Response:
    """The body lists the ids of the recordings that were skipped."""
    session = session_of(request)
    archive, skipped = session.archive, list(map(int, re.findall(r"\d{1,15}", _text(request))))
    chosen = next_to_label(archive, _QUEUE_LENGTH, skipped, session.seed)
    recordings = [describe(archive, place) | {"reason": reason} for place, reason in chosen]
    return reply({"classes": list(class_counts(archive).items()), "recordings": recordings})


def stretches(request: Request) -> Response:
    """Sum up the labelled stretches, by class and by recording."""
    archive = session_of(request).archive
    counts, recordings = Counter(dict.fromkeys(archive.notes.event_classes(), 0)), []
    for each, found in list(archive.notes.marks.items()):
        if (cuts := reviewed_cuts(found)) and each in archive.places:
            labels = [mark.label for cut in cuts for mark in cut.events]
            counts.update(labels)
            title, seconds = archive.titles[archive.places[each]], sum(cut.end - cut.start for cut in cuts)
            recordings.append({"id": each, "title": title, "events": len(labels), "seconds": seconds})
    return reply({"classes": list(counts.items()), "recordings": recordings})


def start_training(request: Request) -> Response:
    """Nothing is done while a run goes on, or if the last one is of the same labels and read every file."""
    session, kind = session_of(request), _labels(request)
    last = session.trainings.get(kind)
    if last is None or (last.doing is None and (last.passed_over or not last.is_current(session.archive))):
        path = session.scratch / f"{kind}.model"
        session.trainings[kind] = TrainingRun(session.archive, kind, path, session.seed, session.jobs)
    return training(request)


def training(request: Request) -> Response:
    session = session_of(request)
    if (last := session.trainings.get(_labels(request))) is None:
        return reply({})
    if doing := last.doing:
        return reply({"doing": doing})
    warning, is_current = unread_files(last.passed_over), last.is_current(session.archive)
    return reply({"report": last.report, "error": last.error, "warning": warning, "current": is_current})


def table(request: Request) -> Response:
    file, kind = io.BytesIO(), _labels(request)
    write_csv(*export(session_of(request).archive, labels=kind), file)
    return download(file.getvalue(), f"{kind}.csv", "text/csv")


def model(request: Request) -> Response:
    """Send the very model whose report the page shows."""
    last = session_of(request).trainings.get(_labels(request))
    if last is None or last.report is None:
        raise UsageError("train a model first")
    return download(last.model.read_bytes(), last.model.name, "application/octet-stream", last.passed_over)


def _labels(request: Request) -> Labels:
    kind: Labels = request.path_params["labels"]
    require(kind in ("recordings", "stretches"), "there are labels of recordings and of stretches")
    return kind


def _text(request: Request) -> str:
    return str(request.state.body.decode(errors="replace"))


def _mark(kind: str, start: float, end: float, label: str) -> Mark:
    return Mark(str(kind), round(float(start), 3), round(float(end), 3), str(label))


def _refuse(error: FileError) -> None:
    raise error
