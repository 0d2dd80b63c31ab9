"""Finds the words that go with a recording."""

import contextlib
import functools
import math
import os
import re
from pathlib import Path
from typing import Any

from audiolect.core.errors import FileError
from audiolect.io.audio.container import keep_only, open_container, origin
from audiolect.io.folders import MEDIA_ENDINGS, name_key, names_in
from audiolect.io.recording import Recording
from audiolect.io.text.decoding import file_version
from audiolect.io.text.subtitles import (
    SUBTITLE_ENDINGS,
    Cue,
    read_subtitles,
    strip_ass,
    strip_tags,
    tidy_cues,
)

_MAY_HOLD_SUBTITLES = {".3gp", ".m4a", ".m4b", ".m4v", ".mka", ".mkv", ".mov", ".mp4", ".webm"}
_TEXT_CODECS = {"ass", "mov_text", "srt", "ssa", "subrip", "text", "webvtt"}
_LANGUAGE_TAG = re.compile(r"\.[a-z]{2,12}([-_][a-z0-9]{2,8}){0,2}$")


def recording_text(recording: Recording) -> str | None:
    """The words of a recording's stretch, or None if it has none.

    They come from the first of: its `text` cell, its `subtitles` file, a subtitle file beside it,
    and a text subtitle track inside it.
    """
    if text := recording.columns.get("text", "").strip():
        return text
    return " ".join(cue.text for cue in recording_cues(recording)) or None


def subtitle_file(recording: Recording) -> Path | None:
    """The subtitle file that a recording's table names, or else the one beside it."""
    return recording.subtitles or _beside(recording.path)


def recording_cues(recording: Recording) -> list[Cue]:
    """The subtitles of a recording's stretch, from its `subtitle_file` or else from a track inside it."""
    if path := subtitle_file(recording):
        cues = _file_cues(path, recording.encoding, file_version(path))
    elif recording.path.suffix.lower() in _MAY_HOLD_SUBTITLES:
        cues = _track_cues(recording.path, file_version(recording.path))
    else:
        return []
    start, end = recording.start, math.inf if recording.end is None else recording.end
    middle = (start + end) / 2
    # A cue across a cut belongs to the side that has most of it, and to any cut that lies inside it.
    return [cue for cue in cues if start <= (cue.start + cue.end) / 2 < end or cue.start <= middle < cue.end]


def _beside(path: Path) -> Path | None:
    folder = os.path.dirname(path) or "."  # noqa: PTH120 - a Path for each of many recordings is slow
    if not (by_stem := _subtitles_in(folder, file_version(folder))):
        return None
    name = by_stem.get(name_key(path.name)) or by_stem.get(name_key(path.stem))
    return path.with_name(name) if name else None


# The `version` arguments below only make a changed file or folder miss the cache.
@functools.lru_cache(maxsize=4096)
def _subtitles_in(folder: str, version: object) -> dict[str, str]:
    """A folder's subtitle files by the stem they serve: "talk.srt" first, then "talk.en.srt"."""
    names = names_in(folder)
    names = names if any(name.lower().endswith(SUBTITLE_ENDINGS) for name in names) else []
    split = [(*os.path.splitext(name_key(name)), name) for name in names]  # noqa: PTH122
    media_stems = {stem for stem, end, _ in split if end in MEDIA_ENDINGS}
    ranked = []
    for stem, end, name in split:
        if end in SUBTITLE_ENDINGS:
            preference = "forced" in stem, SUBTITLE_ENDINGS.index(end), name
            ranked.append((0, preference, stem))
            for tags in (1, 2):  # as in "talk.en.sdh.srt"
                if stem not in media_stems:
                    stem = _LANGUAGE_TAG.sub("", stem)
                    ranked.append((tags, preference, stem))
    return {stem: preference[-1] for _, preference, stem in sorted(ranked, reverse=True)}


@functools.lru_cache(maxsize=32)
def _file_cues(path: Path, encoding: str | None, version: object) -> list[Cue]:
    return read_subtitles(path, encoding)


@functools.lru_cache(maxsize=32)
def _track_cues(path: Path, version: object) -> list[Cue]:
    """The cues of the default text track. Faults in the media file are left for `stream_audio` to report."""
    import av
    from av.stream import Disposition

    cues = []
    with contextlib.suppress(FileError, av.FFmpegError), open_container(Recording(path)) as container:
        tracks = [t for t in container.streams.subtitles if _codec(t) in _TEXT_CODECS]
        if not tracks:
            return []
        # A forced track holds only the lines in a foreign language.
        track = min(
            tracks,
            key=lambda t: (Disposition.forced in t.disposition, Disposition.default not in t.disposition),
        )
        keep_only(container, track)
        zero = origin(container)
        for packet in container.demux(track):
            if packet.pts is not None and packet.time_base:
                start = float(packet.pts * packet.time_base) - zero
                end = start + float((packet.duration or 0) * packet.time_base)
                cues.append(Cue(start, end, _packet_text(bytes(packet), _codec(track))))
    return tidy_cues(cues)


def _codec(track: Any) -> str:
    if track.codec_context:
        return str(track.name)
    # FFmpeg does not know the name under which mkvmerge stores WebVTT.
    return "webvtt" if "matroska" in track.container.format.name else ""


def _packet_text(data: bytes, codec: str) -> str:
    if codec == "mov_text":  # a length, the text, then styles
        data = data[2 : 2 + int.from_bytes(data[:2])]
    text = data.decode(errors="replace")
    return strip_ass(text.split(",", 8)[-1]) if codec in ("ass", "ssa") else strip_tags(text)
