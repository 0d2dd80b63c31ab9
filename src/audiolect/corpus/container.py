"""Opens media files with PyAV, never anything but the local file named, and yields decoded frames."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from audiolect.corpus.recording import Recording
from audiolect.corpus.text import file_size
from audiolect.errors import FileError

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

# These read other files or addresses that the file names, or take any text for video.
_REFUSED_FORMATS = {"concat", "dash", "hls", "image2", "imf", "rtp", "rtsp", "sap", "sdp", "tty", "vobsub"}
# Decoders need a run-up. The longer one is for files whose seeks land late.
_RUN_UPS = (0.5, 10.0)


@functools.cache
def _options() -> dict[str, str]:
    import av

    return {
        "protocol_whitelist": "file",
        "format_whitelist": ",".join(sorted(av.formats_available - _REFUSED_FORMATS)),
    }


def open_container(recording: Recording) -> InputContainer:
    import av

    if file_size(recording.path, recording.name) == 0:
        raise FileError(recording.name, "the file is empty")
    options = _options()
    if recording.path.suffix.lower() == ".wav":
        options = options | {"max_size": str(1 << 18), "max_probe_packets": "0", "probesize": "32"}
    try:
        # The prefix keeps a name such as "http:x" or "concat:x" a file name.
        return av.open(
            f"file:{recording.path.absolute()}", container_options=options, metadata_errors="replace"
        )
    except PermissionError:
        raise FileError(recording.name, "cannot be read (permission denied)") from None
    except (av.FFmpegError, ValueError):
        raise FileError(recording.name, "is not an audio or video file, or is damaged") from None


def origin(container: InputContainer) -> float:
    """The timestamp, in seconds, that a player shows as zero."""
    return (container.start_time or 0) / 1e6


def choose_track(container: InputContainer, recording: Recording) -> AudioStream:
    from av.stream import Discard, Disposition

    tracks = container.streams.audio
    if not tracks:
        raise FileError(recording.name, "has no audio track")
    if recording.track is None:
        chosen = next((track for track in tracks if track.disposition & Disposition.default), tracks[0])
    elif 1 <= recording.track <= len(tracks):
        chosen = tracks[recording.track - 1]
    else:
        raise FileError(recording.name, f"has no audio track {recording.track}; it has {len(tracks)}")
    if chosen.codec_context is None:
        raise FileError(recording.name, "its audio is in a format that cannot be decoded")
    for stream in container.streams:
        if stream is not chosen:
            stream.discard = Discard.all
    return chosen


def decode(container: InputContainer, stream: AudioStream) -> Iterator[AudioFrame]:
    """Frames from the present position on. A damaged packet is left out."""
    import av

    decode_packet = stream.codec_context.decode
    failures = 0
    while failures < 100:
        try:
            for packet in container.demux(stream):
                failures = 0
                try:
                    yield from decode_packet(packet)
                except av.FFmpegError:
                    continue
            return
        except (av.FFmpegError, IndexError):  # PyAV raises the latter when a stream appears late
            failures += 1


def decode_from(container: InputContainer, stream: AudioStream, start: float) -> Iterator[AudioFrame] | None:
    """Frames from shortly before `start`, or None if seeking does not get there."""
    import av

    target = origin(container) + start
    for run_up in _RUN_UPS:
        try:
            container.seek(int((target - min(run_up, start)) * 1e6))
        except (av.FFmpegError, OverflowError):
            return None
        frames = decode(container, stream)
        first = next(frames, None)
        if first is not None and first.time is not None and first.time <= target:
            return itertools.chain([first], frames)
    return None
