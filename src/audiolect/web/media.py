"""Routes that play and draw a recording."""

import re
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from audiolect.archive.playback import VirtualWav, spectrogram, stretch
from audiolect.core.errors import require
from audiolect.io import stated_seconds
from audiolect.web.exchange import number, recording_of, stretch_of

LONGEST_PICTURE_SECONDS = 130
_RANGE = re.compile(r"bytes=(\d{1,18})-(\d{0,18})|bytes=-(\d{1,18})")
_MOST_BYTES = 1 << 20
"""About ten seconds. A browser asks for more as it plays, so a seek never waits for a long reply."""


def audio(request: Request) -> Response:
    """The recording, or the stretch from `start` to `end`, as WAV."""
    archive, place = recording_of(request)
    start, end = stretch_of(request, archive, place)
    recording = replace(archive.recording(place), start=start)
    wav, headers = VirtualWav(recording, end - start), {"Accept-Ranges": "bytes"}
    if not (asked := _RANGE.fullmatch(request.headers.get("range", ""))):
        stated_seconds(recording)  # A missing file is refused before the reply has begun.
        headers["Content-Length"] = str(wav.size)
        return StreamingResponse(wav.read(0, wav.size), headers=headers, media_type="audio/wav")
    first = int(asked[1]) if asked[1] else max(wav.size - int(asked[3]), 0)
    stop = min(int(asked[2]) + 1 if asked[2] else wav.size, wav.size, first + _MOST_BYTES)
    if first >= stop:
        return Response(status_code=416, headers={"Content-Range": f"bytes */{wav.size}"})
    headers["Content-Range"] = f"bytes {first}-{stop - 1}/{wav.size}"
    return Response(b"".join(wav.read(first, stop)), 206, headers, "audio/wav")


def picture(request: Request) -> Response:
    archive, place = recording_of(request)
    start, end = stretch_of(request, archive, place)
    require(
        end - start <= LONGEST_PICTURE_SECONDS, f"a spectrogram shows at most {LONGEST_PICTURE_SECONDS} s"
    )
    columns = max(int(number(request, "width", 1800)), 1)
    return Response(
        spectrogram(stretch(archive.recording(place), start, end), columns), media_type="image/jpeg"
    )
