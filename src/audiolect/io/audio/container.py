"""Opens media files with PyAV, never anything but the local file named, and chooses a track."""

from __future__ import annotations

import functools
import math
import re
from typing import TYPE_CHECKING, Any, cast

from audiolect.core.errors import FileError
from audiolect.io.audio.riff import WAVE_ENDINGS, wave_chunks
from audiolect.io.recording import Recording
from audiolect.io.text.decoding import file_size

if TYPE_CHECKING:
    from av import AudioStream
    from av.container import InputContainer
    from av.stream import Stream

# These read other files or addresses that the file names, or take any text for video.
_REFUSED_FORMATS = {"concat", "dash", "hls", "image2", "imf", "rtp", "rtsp", "sap", "sdp", "tty", "vobsub"}
# The codes and titles by which broadcasters mark an audio description.
_DESCRIBED = re.compile(r"^(qad|nar) |audio.?descri|descriptive|described|commentary|hörfilm", re.IGNORECASE)
Link = tuple[int, int]
"""The first byte of a part of a file that is a file in itself, and the byte after it."""


@functools.cache
def _options() -> dict[str, str]:
    import av

    return {
        "protocol_whitelist": "file",
        "format_whitelist": ",".join(sorted(av.formats_available - _REFUSED_FORMATS)),
    }


def open_container(recording: Recording, link: Link | None = None) -> InputContainer:
    import av

    if (size := file_size(recording.path, recording.name)) == 0:
        raise FileError(recording.name, "the file is empty")
    # The prefix keeps a name such as "http:x" or "concat:x" a file name.
    address, options = f"file:{recording.path.absolute()}", _options()
    if link:
        address = f"subfile,,start,{link[0]},end,{link[1]},,:{address}"
        options = options | {"protocol_whitelist": "file,subfile"}
    if recording.path.name.lower().endswith(WAVE_ENDINGS):
        # Each packet costs some Python, and FFmpeg searches the whole first one for a hidden codec.
        # The square root balances the two.
        wanted = size if recording.end is None else min(size, (recording.end - recording.start) * 100_000)
        packet_bytes = min(max(int(math.sqrt(1000 * max(wanted, 0))), 4096), 1 << 18)
        options = options | {"max_size": str(packet_bytes), "max_probe_packets": "0", "probesize": "32"}
        if wave_chunks(recording.path).longer_seconds:
            options["ignore_length"] = "1"
    # Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
    try:
        container = av.open(address, "r", container_options=options, **lenient)
    except PermissionError:
        raise FileError(recording.name, "cannot be read (permission denied)") from None
    except (av.FFmpegError, ValueError):
        raise FileError(recording.name, "is not an audio or video file, or is damaged") from None
    return cast("InputContainer", container)


def origin(container: InputContainer) -> float:
    """The timestamp, in seconds, that a player shows as zero: that of the first sound or picture."""
    streams = (*container.streams.audio, *container.streams.video)
    starts = (float(s.start_time * s.time_base) for s in streams if s.start_time is not None and s.time_base)
    return min(starts, default=0.0)


def is_commentary(track: AudioStream) -> bool:
    """Whether a track describes the programme, or comments on it."""
    from av.stream import Disposition

    flags = Disposition.visual_impaired | Disposition.descriptions | Disposition.comment
    tags = " ".join(track.metadata.get(name, "") for name in ("language", "title", "name", "handler_name"))
    return bool(track.disposition & flags or _DESCRIBED.search(tags))


def choose_track(container: InputContainer, recording: Recording) -> AudioStream:
    from av.stream import Disposition

    tracks = container.streams.audio
    if not tracks:
        raise FileError(recording.name, "has no audio track")
    if recording.track is None:
        chosen = min(
            tracks, key=lambda each: (is_commentary(each), Disposition.default not in each.disposition)
        )
    elif 1 <= recording.track <= len(tracks):
        chosen = tracks[recording.track - 1]
    else:
        raise FileError(recording.name, f"has no audio track {recording.track}; it has {len(tracks)}")
    if chosen.codec_context is None:
        raise FileError(recording.name, "its audio is in a format that cannot be decoded")
    keep_only(container, chosen)
    return chosen


def keep_only(container: InputContainer, wanted: Stream) -> None:
    """Let the demuxer skip the other streams' bytes."""
    from av.stream import Discard

    for stream in container.streams:
        if stream.index != wanted.index:
            stream.discard = Discard.all
