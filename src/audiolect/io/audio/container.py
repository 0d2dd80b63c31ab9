"""Opens media files with PyAV, never anything but the local file named, and yields decoded frames."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from audiolect.core.errors import FileError
from audiolect.io.recording import Recording
from audiolect.io.text.decoding import file_size, file_version
from audiolect.runtime.locks import Lock

if TYPE_CHECKING:
    from av import AudioCodecContext, AudioFrame, AudioStream
    from av.container import InputContainer
    from av.stream import Stream

# These read other files or addresses that the file names, or take any text for video.
_REFUSED_FORMATS = {"concat", "dash", "hls", "image2", "imf", "rtp", "rtsp", "sap", "sdp", "tty", "vobsub"}
# These have no timestamps. FFmpeg makes some up, which go wrong when the sample rate changes.
BARE_FORMATS = {"aac", "ac3", "eac3", "loas", "mp3"}
# Decoders need a run-up. The longer one is for files whose seeks land late.
_RUN_UPS = (0.5, 10.0)
_SEEK_BEYOND = 1.0
# Files in these codecs have no index, or a large one, so the first seek costs time in proportion to
# their length. A few stay open between cuts.
_KEPT_CODECS = {"aac", "ac3", "eac3", "mp2", "mp3"}
_MOST_KEPT = 8
_kept: list[tuple[object, InputContainer]] = []
_kept_lock = Lock()
if hasattr(os, "register_at_fork"):  # A child would share the parent's positions in those files.
    os.register_at_fork(after_in_child=_kept.clear)


class Decoding(NamedTuple):
    container: InputContainer
    stream: AudioStream
    frames: Iterator[AudioFrame]
    begin: float
    """The time of the first frame after a seek, and otherwise zero."""


@functools.cache
def _options() -> dict[str, str]:
    import av

    return {
        "protocol_whitelist": "file",
        "format_whitelist": ",".join(sorted(av.formats_available - _REFUSED_FORMATS)),
    }


def open_container(recording: Recording) -> InputContainer:
    import av

    if (size := file_size(recording.path, recording.name)) == 0:
        raise FileError(recording.name, "the file is empty")
    options = _options()
    if recording.path.suffix.lower() == ".wav":
        # Each packet costs some Python, and FFmpeg searches the whole first one for a hidden codec.
        # The square root balances the two.
        wanted = size if recording.end is None else min(size, (recording.end - recording.start) * 100_000)
        packet_bytes = min(max(int(math.sqrt(1000 * max(wanted, 0))), 4096), 1 << 18)
        options = options | {"max_size": str(packet_bytes), "max_probe_packets": "0", "probesize": "32"}
    # Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
    try:
        # The prefix keeps a name such as "http:x" or "concat:x" a file name.
        container = av.open(f"file:{recording.path.absolute()}", "r", container_options=options, **lenient)
    except PermissionError:
        raise FileError(recording.name, "cannot be read (permission denied)") from None
    except (av.FFmpegError, ValueError):
        raise FileError(recording.name, "is not an audio or video file, or is damaged") from None
    return cast("InputContainer", container)


def stated_seconds(recording: Recording) -> float:
    """The length of a recording's stretch by its file's header, which may be wrong. Zero if it has none."""
    with open_container(recording) as container:
        return max(min((container.duration or 0) / 1e6, recording.end or math.inf) - recording.start, 0.0)


def file_seconds(path: Path) -> float:
    """The length of a whole file by its header. It is zero if the file cannot be read."""
    with contextlib.suppress(FileError):
        return stated_seconds(Recording(path))
    return 0.0


class StatedTimecode(NamedTuple):
    rate: float | None = None
    """The picture's frames a second."""
    first: str = ""
    """The timecode of the first frame."""
    seconds: float = 0.0
    """The same for a Broadcast WAV file, which counts samples from midnight."""


def stated_timecode(path: Path) -> StatedTimecode:
    with contextlib.suppress(FileError, ValueError), open_container(Recording(path)) as container:
        tags = {name: tag for each in (*container.streams, container) for name, tag in each.metadata.items()}
        rate = next((float(each.average_rate) for each in container.streams.video if each.average_rate), None)
        samples = int(tags.get("time_reference", 0))
        seconds = samples and samples / (choose_track(container, Recording(path)).sample_rate or 1)
        return StatedTimecode(rate if rate and 1 <= rate <= 100 else None, tags.get("timecode", ""), seconds)
    return StatedTimecode()


def own_rate(recording: Recording) -> int:
    """The sample rate of a recording's track, by its file's header."""
    with open_container(recording) as container:
        return choose_track(container, recording).sample_rate


def origin(container: InputContainer) -> float:
    """The timestamp, in seconds, that a player shows as zero: that of the first sound or picture."""
    streams = (*container.streams.audio, *container.streams.video)
    starts = (float(s.start_time * s.time_base) for s in streams if s.start_time is not None and s.time_base)
    return min(starts, default=0.0)


def choose_track(container: InputContainer, recording: Recording) -> AudioStream:
    from av.stream import Disposition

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
    keep_only(container, chosen)
    return chosen


def keep_only(container: InputContainer, wanted: Stream) -> None:
    """Let the demuxer skip the other streams' bytes."""
    from av.stream import Discard

    for stream in container.streams:
        if stream.index != wanted.index:
            stream.discard = Discard.all


@contextlib.contextmanager
def decoding(recording: Recording) -> Iterator[Decoding]:
    """The recording's track, decoded from its start or shortly before."""
    if recording.start > _SEEK_BEYOND:
        key = file_version(recording.path), recording.track
        with contextlib.ExitStack() as closer:
            container = closer.enter_context(_take_kept(key) or open_container(recording))
            stream = choose_track(container, recording)
            if found := _seek(container, stream, recording.start):
                yield found
                if stream.codec_context.codec.canonical_name in _KEPT_CODECS:
                    closer.pop_all()
                    _keep(key, container)
                return
    with open_container(recording) as container:
        stream = choose_track(container, recording)
        yield Decoding(container, stream, _decode(container, stream, stream.codec_context), 0.0)


def _take_kept(key: object) -> InputContainer | None:
    with _kept_lock:
        return next((_kept.pop(index)[1] for index, kept in enumerate(_kept) if kept[0] == key), None)


def _keep(key: object, container: InputContainer) -> None:
    with _kept_lock:
        _kept.append((key, container))
        if len(_kept) > _MOST_KEPT:
            _kept.pop(0)[1].close()


def _decoder_after_seek(stream: AudioStream) -> AudioCodecContext:
    """A new decoder for a file that stays open: a used one's noise generator remembers earlier cuts."""
    import av

    own = stream.codec_context
    if own.codec.canonical_name not in _KEPT_CODECS:
        return own
    fresh = cast("AudioCodecContext", av.CodecContext.create(own.codec))
    fresh.extradata = own.extradata
    return fresh


def _decode(
    container: InputContainer, stream: AudioStream, decoder: AudioCodecContext
) -> Iterator[AudioFrame]:
    """Frames from the present position on. A damaged packet is left out."""
    import av

    failures = 0
    while failures < 100:
        try:
            for packet in container.demux(stream):
                failures = 0
                try:
                    yield from decoder.decode(packet)
                except av.FFmpegError:
                    continue
            return
        except (av.FFmpegError, IndexError):  # PyAV raises the latter when a stream appears late
            failures += 1


def _seek(container: InputContainer, stream: AudioStream, start: float) -> Decoding | None:
    import av

    if container.duration and start > container.duration / 1e6 + _SEEK_BEYOND:
        return None  # Only timestamps that restart, as in a spliced broadcast, can reach there.
    zero, rate = origin(container), stream.sample_rate
    for run_up in _RUN_UPS:
        try:
            container.seek(int((zero + max(start - run_up, 0)) * 1e6))
        except (av.FFmpegError, OverflowError):
            return None
        frames = _decode(container, stream, _decoder_after_seek(stream))
        first = next(frames, None)
        if first is not None and first.sample_rate != rate and container.format.name in BARE_FORMATS:
            return None
        if first is not None and first.time is not None and (begin := first.time - zero) <= start:
            return Decoding(container, stream, itertools.chain([first], frames), begin)
    return None
