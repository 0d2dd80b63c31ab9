"""Recognised and aligned words as tables of text, as timelines, and as subtitles."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from audiolect.core.files import PathName
from audiolect.core.timeline import Segment
from audiolect.io import Cue, Identifiers, Recording, SegmentTable
from audiolect.io.annotations.writing import TIMELINE_ENDINGS, AnnotationFiles, output_files
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table
from audiolect.io.text.subtitles import write_subtitles
from audiolect.speech.spelling import Word, ends_sentence, running_text

SUBTITLE_ENDINGS = (".srt", ".vtt")
CUE_CHARACTERS = 42
CUE_PAUSE = 0.7
"""A pause of this many seconds starts a new subtitle."""


class Transcription(NamedTuple):
    """The words of one recording, or of its stretch from `start` to `end`."""

    path: str
    text: str
    start: float = 0.0
    end: float | None = None
    words: Sequence[Segment] = ()
    """Their times, if these were asked for. Aligned words have their confidence as a `score`."""


class Transcribed(NamedTuple):
    """A recording with its result, and with the user's own subtitles if these were retimed."""

    recording: Recording
    row: Transcription
    cues: Sequence[Cue] = ()

    @classmethod
    def of(
        cls, recording: Recording, text: str, words: Sequence[Segment] = (), cues: Sequence[Cue] = ()
    ) -> "Transcribed":
        return cls(
            recording, Transcription(recording.name, text, recording.start, recording.end, words), cues
        )


def as_segments(recording: Recording, words: Iterable[Word]) -> list[Segment]:
    return [
        Segment.of_frames(recording.name, recording.start, start, stop, text) for text, start, stop in words
    ]


def as_cues(words: Iterable[Segment]) -> list[Cue]:
    """Return subtitles of one line, which end at a pause and at the end of a sentence."""
    cues: list[Cue] = []
    for _, start, end, text in words:
        last = cues[-1] if cues else None
        longer = running_text([last.text, text]) if last else text
        if (
            last
            and start - last.end < CUE_PAUSE
            and len(longer) <= CUE_CHARACTERS
            and not ends_sentence(last.text)
        ):
            cues[-1] = Cue(last.start, end, longer)
        else:
            cues.append(Cue(start, end, text))
    return cues


class TranscriptWriter:
    """It checks `output` now, before the work starts. `{name}` in it gives each recording its own file."""

    def __init__(
        self, output: PathName | None, recordings: Sequence[Recording], *, timed: bool, scored: bool = False
    ) -> None:
        self._ending = (
            ".csv" if output is None else output_ending(output, (*TIMELINE_ENDINGS, *SUBTITLE_ENDINGS))
        )
        self.timed = timed or self._ending not in TABLE_ENDINGS
        self._words, self._identifiers = SegmentTable(recordings, scored=scored), Identifiers(recordings)
        self._files: dict[str, Path] = {}
        self._annotations = None
        if output is not None:
            is_subtitles = self._ending in SUBTITLE_ENDINGS
            self._files = output_files(output, recordings, one_each=is_subtitles)
            if self.timed and not is_subtitles:
                self._annotations = AnnotationFiles(output, recordings, scored=scored)
        self.paths = list(dict.fromkeys(self._files.values()))

    def table(self, results: Sequence[Transcribed]) -> tuple[Sequence[str], list[Sequence[Any]]]:
        """Return a row for each word if `timed`, else for each recording, with `start` and `end` if some are cuts."""
        if self.timed:
            return self._words.columns, [
                cells for recording, row, _ in results for cells in self._words.rows(recording, row.words)
            ]
        width = 4 if any(row.start or row.end is not None for _, row, _ in results) else 2
        return [*Transcription._fields[:width], *self._identifiers.columns], [
            [*row[:width], *self._identifiers.cells(recording)] for recording, row, _ in results
        ]

    def write(self, results: Sequence[Transcribed], tier: str) -> None:
        if self._annotations:
            self._annotations.write(((recording, row.words) for recording, row, _ in results), tier)
            return
        by_file = defaultdict(list)
        for each in results if self._files else ():
            by_file[self._files[each.recording.name]].append(each)
        for path, own in by_file.items():
            if self._ending in SUBTITLE_ENDINGS:
                cues = (cue for _, row, retimed in own for cue in retimed or as_cues(row.words))
                write_subtitles(sorted(cues, key=lambda cue: cue.start), path)
            else:
                write_table(*self.table(own), path)
