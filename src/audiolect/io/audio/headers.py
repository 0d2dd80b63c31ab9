"""What a media file says of itself, without decoding it."""

import contextlib
import functools
import math
from pathlib import Path
from typing import Any, NamedTuple

from audiolect.core.errors import FileError
from audiolect.io.audio.chains import OGG_ENDINGS, link_bytes
from audiolect.io.audio.container import Link, choose_track, is_commentary, open_container
from audiolect.io.audio.frames import BLOCK_FORMATS
from audiolect.io.audio.riff import wave_chunks
from audiolect.io.recording import Recording
from audiolect.io.text.decoding import file_size, file_version

DECODER_VERSION = 2
"""It rises when some file comes to give other audio. What is stored of a recording depends on it."""
_SPLIT_INTO_TRACKS = (".mxf", ".mov")


def stated_seconds(recording: Recording) -> float:
    """The length of a recording's stretch by its file's header, which may be wrong. Zero if it has none."""
    if links := chain_links(recording):
        whole = sum(seconds for _, seconds in links)
    elif (wave := wave_chunks(recording.path)).plain_rate and wave.audio:
        whole = len(wave.audio) / 2 / wave.plain_rate
    elif not (whole := wave.longer_seconds):
        with open_container(recording) as container:
            whole = (container.duration or 0) / 1e6
    return max(min(whole, recording.end or math.inf) - recording.start, 0.0)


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
        seconds = samples and samples / (
            choose_track(container, Recording(path)).codec_context.sample_rate or 1
        )
        return StatedTimecode(rate if rate and 1 <= rate <= 100 else None, tags.get("timecode", ""), seconds)
    return StatedTimecode()


def own_rate(recording: Recording) -> int:
    """The sample rate of a recording's track, by its file's header."""
    with open_container(recording) as container:
        return choose_track(container, recording).codec_context.sample_rate


def chain_links(recording: Recording) -> list[tuple[Link, float]]:
    """Each link of a chained Ogg file that holds audio, with its seconds. Any other file has none."""
    if not recording.path.name.lower().endswith(OGG_ENDINGS):
        return []
    file_size(recording.path, recording.name)
    return _chain_links(recording.path, file_version(recording.path))


@functools.lru_cache(maxsize=256)
def _chain_links(path: Path, version: object) -> list[tuple[Link, float]]:
    spans, links = link_bytes(path), []
    for link in spans if len(spans) > 1 else ():
        with contextlib.suppress(FileError), open_container(Recording(path), link) as container:
            if container.streams.audio and (container.duration or 0) > 0:
                links.append((link, (container.duration or 0) / 1e6))
    return links


def channel_tracks(recording: Recording) -> list[int]:
    """The numbers of the mono tracks that are a broadcast master's channels, unless a track was chosen."""
    if recording.track is not None or not recording.path.name.lower().endswith(_SPLIT_INTO_TRACKS):
        return []
    with open_container(recording) as container:
        main = choose_track(container, recording)
        alike = [
            number
            for number, each in enumerate(container.streams.audio, 1)
            if _is_pcm(each) and each.codec_context.channels == main.codec_context.channels == 1
            if each.language == main.language and not is_commentary(each)
        ]
        return alike if len(alike) > 1 and _is_pcm(main) else []


def _is_pcm(track: Any) -> bool:
    return bool(track.codec_context and track.name.startswith("pcm_"))


def decodes_otherwise(recording: Recording) -> bool:
    """Whether a recording may give other audio now than under `DECODER_VERSION` 1. Raises `FileError`."""
    if chain_links(recording) or channel_tracks(recording) or wave_chunks(recording.path).longer_seconds:
        return True
    with open_container(recording) as container:
        track = choose_track(container, recording)
        if container.format.name in BLOCK_FORMATS:
            return recording.start > 0 and not _is_pcm(track)
        return recording.track is None and any(map(is_commentary, container.streams.audio))
