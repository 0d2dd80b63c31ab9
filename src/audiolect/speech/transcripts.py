"""Recognised words as tables of text, as timelines, and as subtitles."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pysubs2

from audiolect.core.errors import require
from audiolect.core.files import PathName, replacing
from audiolect.core.timeline import Segment
from audiolect.io.annotations.writing import (
    NAME,
    TIMELINE_ENDINGS,
    recording_names,
    timeline_files,
    write_segments,
)
from audiolect.io.tables.writing import TABLE_ENDINGS, encode, output_ending, write_table

SUBTITLE_ENDINGS = (".srt", ".vtt")
TRANSCRIPT_ENDINGS = (*TIMELINE_ENDINGS, *SUBTITLE_ENDINGS)
CUE_CHARACTERS = 42
CUE_PAUSE = 0.7
"""A pause of this many seconds starts a new subtitle."""


class Transcription(NamedTuple):
    path: str
    text: str
    start: float = 0.0
    end: float | None = None
    words: Sequence[Segment] = ()
    """Their times, if these were asked for."""


def transcription_table(
    rows: Sequence[Transcription], *, timed: bool
) -> tuple[Sequence[str], list[Sequence[Any]]]:
    """A row for each word if `timed`, else for each recording, with `start` and `end` if some are cuts."""
    if timed:
        return Segment._fields, [word for row in rows for word in row.words]
    width = 4 if any(row.start or row.end is not None for row in rows) else 2
    return Transcription._fields[:width], [row[:width] for row in rows]


class TranscriptFiles:
    """Where and how transcriptions are written. `{name}` in `output` gives each recording its own file."""

    def __init__(self, output: PathName, paths: Iterable[str], *, timed: bool) -> None:
        self._ending = output_ending(output, TRANSCRIPT_ENDINGS)
        self.timed = timed or self._ending not in TABLE_ENDINGS
        if self._ending not in SUBTITLE_ENDINGS:
            self.files = timeline_files(output, paths)
            return
        pattern, names = os.fspath(output), recording_names(paths)
        require(
            NAME in pattern or len(names) <= 1,
            f"subtitles belong to one recording, and there are {len(names)}; "
            f"write a file for each with -o 'subtitles/{NAME}{self._ending}'",
        )
        self.files = {path: Path(pattern.replace(NAME, name)) for path, name in names.items()}

    def write(self, rows: Sequence[Transcription], tier: str) -> None:
        by_file: dict[Path, list[Transcription]] = {}
        for row in rows:
            by_file.setdefault(self.files[row.path], []).append(row)
        for path, own in by_file.items():
            words = [word for row in own for word in row.words]
            if self._ending in TABLE_ENDINGS:
                write_table(*transcription_table(own, timed=self.timed), path)
            elif words and self._ending not in SUBTITLE_ENDINGS:
                write_segments(words, self.files, tier)
            else:  # A recording without words still replaces an earlier result.
                with replacing(path) as file:
                    file.write(
                        encode(_subtitles(words, self._ending) if self._ending in SUBTITLE_ENDINGS else "")
                    )


def _subtitles(words: Sequence[Segment], ending: str) -> str:
    cues = pysubs2.SSAFile()
    for _, start, end, text in sorted(words):
        begins, ends = round(1000 * start), round(1000 * end)
        if cues and begins - cues[-1].end < 1000 * CUE_PAUSE and len(cues[-1].text + text) < CUE_CHARACTERS:
            cues[-1].text, cues[-1].end = f"{cues[-1].text} {text}", ends
        else:
            cues.append(pysubs2.SSAEvent(begins, ends, text=text))
    return cues.to_string(ending[1:])
