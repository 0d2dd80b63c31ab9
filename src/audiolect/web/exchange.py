"""What every route shares: the open archive, reading a request, and writing a reply."""

import json
import math
import threading
from contextlib import suppress
from typing import Any

import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from audiolect.archive import Archive
from audiolect.archive.repeats import Repeat, find_repeats
from audiolect.archive.searching import search
from audiolect.core.errors import AudiolectError, UsageError
from audiolect.features import SAMPLE_RATE, Clip


class Desk:
    """The archive that the page works on."""

    def __init__(self, archive: Archive, seed: int, jobs: int | None) -> None:
        self.seed, self.jobs = seed, jobs
        self._repeats: tuple[Archive, list[Repeat]] | None = None
        self._comparing = threading.Lock()
        self._open(archive)

    def refresh(self) -> None:
        """Take in what has been indexed or noted by other processes."""
        if self.archive.is_current():
            self.archive.notes.refresh()
        else:
            self._open(Archive(self.archive.catalogue.folder))

    def repeats(self) -> tuple[Archive, list[Repeat]]:
        """Found once, however often the page asks while it waits."""
        with self._comparing:
            if self._repeats is None or self._repeats[0] is not self.archive:
                archive = self.archive
                self._repeats = archive, find_repeats(archive)
            return self._repeats

    def _open(self, archive: Archive) -> None:
        self.archive = archive
        threading.Thread(target=_warm_up, args=[archive], daemon=True).start()


def _warm_up(archive: Archive) -> None:
    """Load what a search needs before the first one."""
    with suppress(AudiolectError):  # The search that needs it will say so.
        search(archive, Clip.from_samples(np.zeros(SAMPLE_RATE, np.float32)))
        for name in archive.column_names:
            archive.column(name)


def desk_of(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


def recording_of(request: Request) -> tuple[Archive, int]:
    """The archive, and the place of the recording whose id is in the address."""
    archive = desk_of(request).archive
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
