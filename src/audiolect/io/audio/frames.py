"""Decodes a track into frames, from its start or from shortly before a cut."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from audiolect.io.audio.container import Link, choose_track, open_container, origin
from audiolect.io.recording import Recording
from audiolect.io.text.decoding import file_version
from audiolect.runtime.locks import Lock

if TYPE_CHECKING:
    from av import AudioCodecContext, AudioFrame, AudioStream
    from av.container import InputContainer

# These have no timestamps. FFmpeg makes some up, which go wrong when the sample rate changes.
BARE_FORMATS = {"aac", "ac3", "eac3", "loas", "mp3"}
# These are sought by the byte rate in their header, which is often wrong for ADPCM.
BLOCK_FORMATS = {"w64", "wav"}
_BLOCK_CODECS = ("pcm_", "adpcm_ima_wav", "adpcm_ms", "gsm")
# These forget their past slowly or never, so they are decoded from the start.
_UNSEEKABLE_CODECS = {"adpcm_ct", "adpcm_ima_oki", "adpcm_ima_qt", "adpcm_yamaha"}
# Timestamps are rounded, and Vorbis's wander by part of a packet: less than this is not a gap.
JITTER = 0.05
_STAMP_ERROR = 0.002
# Decoders need a run-up. The longer one is for files whose seeks land late.
_RUN_UPS = (0.5, 10.0)
_RESAMPLER_RUN_UP = 0.1
_VOTES = 6
# In the last page of an Ogg file, timestamps are counted back from a trimmed end.
_LAST_PAGE_SECONDS = 2.0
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
    is_stamped: bool = True
    """Whether the frames' timestamps are to be believed."""


@contextlib.contextmanager
def decoding(recording: Recording, link: Link | None = None) -> Iterator[Decoding]:
    """The recording's track, decoded from its start or shortly before."""
    if recording.start > _SEEK_BEYOND:
        key = file_version(recording.path), recording.track, link
        with contextlib.ExitStack() as closer:
            container = closer.enter_context(_take_kept(key) or open_container(recording, link))
            stream = choose_track(container, recording)
            if found := _seek(container, stream, recording.start):
                yield _on_the_grid(found, recording, link)
                if stream.codec_context.codec.canonical_name in _KEPT_CODECS:
                    closer.pop_all()
                    _keep(key, container)
                return
    with open_container(recording, link) as container:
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

    if stream.name in _UNSEEKABLE_CODECS:
        return None
    if container.format.name in BLOCK_FORMATS and str(stream.name).startswith(_BLOCK_CODECS):
        with contextlib.suppress(av.FFmpegError, OverflowError, ZeroDivisionError):
            return _seek_block(container, stream, start)
        return None
    if container.duration and start > container.duration / 1e6 + _SEEK_BEYOND:
        return None  # Only timestamps that restart, as in a spliced broadcast, can reach there.
    zero, rate = origin(container), stream.codec_context.sample_rate
    latest = start
    if container.format.name == "ogg" and container.duration:
        latest = container.duration / 1e6 - _LAST_PAGE_SECONDS
    for run_up in _RUN_UPS:
        try:
            container.seek(int((zero + max(min(start - run_up, latest), 0)) * 1e6))
        except (av.FFmpegError, OverflowError):
            return None
        frames = _decode(container, stream, _decoder_after_seek(stream))
        first = next(frames, None)
        if first is not None and first.sample_rate != rate and container.format.name in BARE_FORMATS:
            return None
        if first is None or first.time is None or first.time - zero > start:
            continue
        if container.format.name in ("ac3", "eac3") and first.pts and first.duration:
            # Their made-up timestamps add a rounded duration for each frame.
            begin = round(first.pts / first.duration) * first.samples / rate
            if begin > start:
                continue
            return Decoding(container, stream, itertools.chain([first], frames), begin, is_stamped=False)
        ahead, begin = _settled(first, frames, zero + start - _RESAMPLER_RUN_UP)
        return Decoding(container, stream, itertools.chain(ahead, frames), begin - zero)
    return None


def _settled(first: AudioFrame, frames: Iterator[AudioFrame], until: float) -> tuple[list[AudioFrame], float]:
    """The frames that were read from the last before `until` on, and the time of the first of them.

    After a seek, an MPEG stream's first frames may bear their neighbours' timestamps, and Vorbis's are out wherever
    the length of frame changes. So each of the last few frames says what the time is, and most are right.
    """
    ahead, times = [first], [first.time or 0.0]
    for frame in frames:
        if frame.time is None or not times[-1] - JITTER < frame.time <= until:
            ahead.append(frame)
            break
        step = ahead[0].samples / ahead[0].sample_rate
        agreeing = [each + step for each in times[-_VOTES:] if abs(each + step - frame.time) < JITTER]
        ahead, times = [frame], [*agreeing, frame.time]
    return ahead, statistics.median_low(times)


def _on_the_grid(found: Decoding, recording: Recording, link: Link | None) -> Decoding:
    """Matroska and others round times to milliseconds. Frames of one length can start only at certain samples."""
    rate, tick = found.stream.codec_context.sample_rate, found.stream.time_base
    if not found.is_stamped or not tick or tick * rate <= 1:
        return found
    edge, step = _frame_grid(recording.path, recording.track, link, file_version(recording.path))
    nearest = step and (edge + round((found.begin * rate - edge) / step) * step) / rate
    return found._replace(begin=nearest) if abs(nearest - found.begin) < _STAMP_ERROR else found


@functools.lru_cache(maxsize=256)
def _frame_grid(path: Path, track: int | None, link: Link | None, version: object) -> tuple[int, int]:
    """The sample at which the second frame starts, and its length if the third's is the same, or else zero."""
    with decoding(Recording(path, track=track), link) as whole:
        frames = list(itertools.islice(whole.frames, 3))
        if len(frames) < 3 or frames[1].samples != frames[2].samples:
            return 0, 0
        late = (frames[0].time or 0.0) - origin(whole.container)
        return frames[0].samples + round(late * frames[0].sample_rate) * (late > JITTER), frames[1].samples


def _seek_block(container: InputContainer, stream: AudioStream, start: float) -> Decoding | None:
    """Every block has as many bytes and samples as the first, so a packet's place tells its time."""
    first, rate = next(container.demux(stream)), stream.codec_context.sample_rate
    if first.pos is None or not first.duration:
        return None
    wanted = asked = max(start - _RUN_UPS[0], 0)
    for _ in range(2):  # The first try shows how wrong the header is.
        container.seek(int(asked * 1e6))
        if (packet := next(container.demux(stream))).pos is None or not packet.size:
            asked /= 64  # It led past the end.
            container.seek(int(asked * 1e6))
            packet = next(container.demux(stream))
        begin = round(((packet.pos or 0) - first.pos) * first.duration / first.size) / rate
        if packet.size and wanted - _SEEK_BEYOND < begin <= start:
            frames = itertools.chain(
                stream.codec_context.decode(packet), _decode(container, stream, stream.codec_context)
            )
            return Decoding(container, stream, frames, begin, is_stamped=False)
        asked = wanted * float((packet.pts or 0) * packet.time_base) / begin
    return None
