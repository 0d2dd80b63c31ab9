"""Routes that play and draw a recording."""

import re
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from audiolect.archive.playback import VirtualWav, spectrogram, usual_slowing
from audiolect.core.errors import require
from audiolect.io import own_rate, stated_seconds
from audiolect.web.exchange import number, recording_of, reply, stretch_of

LONGEST_PICTURE_SECONDS = 301
_SLOWEST = 20
_RANGE = re.compile(r"bytes=(\d{1,18})-(\d{0,18})|bytes=-(\d{1,18})")
_MOST_BYTES = 1 << 20
"""This is about ten seconds. A browser asks for more as it plays, so a seek never waits for a long reply."""


def audio(request: Request) -> Response:
    """Send the recording, or the stretch from `start` to `end`, as WAV that is `slower` times as long."""
    archive, place = recording_of(request)
    start, end = stretch_of(request, archive, place)
    recording = replace(archive.recording(place), start=start)
    slower = int(number(request, "slower", 0)) or usual_slowing(replace(recording, end=end))
    require(1 <= slower <= _SLOWEST, f"a recording plays from 1 to {_SLOWEST} times slower")
    wav, headers = VirtualWav(recording, end - start, slower), {"Accept-Ranges": "bytes"}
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


def band(request: Request) -> Response:
    """Give the highest frequency that a recording's file can hold, and how much slower it is best played."""
    archive, place = recording_of(request)
    recording = archive.recording(place)
    return reply({"top": own_rate(recording) / 2, "slower": usual_slowing(recording)})


def picture(request: Request) -> Response:
    archive, place = recording_of(request)
    start, end = stretch_of(request, archive, place)
    require(
        end - start <= LONGEST_PICTURE_SECONDS, f"a spectrogram shows at most {LONGEST_PICTURE_SECONDS} s"
    )
    columns, top = max(int(number(request, "width", 1800)), 1), number(request, "top", 0) or None
    require(top is None or 100 <= top <= 1e6, "a spectrogram's top is from 100 Hz to 1 MHz")
    cut = replace(archive.recording(place), start=start, end=end)
    return Response(spectrogram(cut, columns, top), media_type="image/jpeg")
