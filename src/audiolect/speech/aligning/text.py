"""A recording's transcript as the user wrote it, and its subtitles under new times."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from audiolect.core.errors import FileError
from audiolect.core.files import is_own_output
from audiolect.io import Cue, Recording, read_text, recording_cues, subtitle_file
from audiolect.io.text.subtitles import MAX_SUBTITLE_BYTES
from audiolect.pipeline.loop import RecordingInMemory
from audiolect.speech.spelling import NON_WORD, UNSPACED, ends_sentence, plain_words

_NO_WORDS = re.compile(r"\s*([\d.,]+\t[\d.,]+|Selection\t|\Z)")
_BEFORE_UNSPACED = re.compile(f"(?<=.)(?={UNSPACED.pattern})")


class TypedText(NamedTuple):
    """Words in their own spelling, with the punctuation around them."""

    words: list[str]
    lines: list[int]
    """The place of each word's line or subtitle."""
    cues: Sequence[Cue] = ()
    """The subtitles, if the words are theirs."""

    @classmethod
    def of(cls, lines: Iterable[str], cues: Sequence[Cue] = ()) -> "TypedText":
        """Marks such as `[music]` are left out. Punctuation that stands alone joins the word before it."""
        text = cls([], [], cues)
        for number, line in enumerate(lines):
            opening = ""
            for token in NON_WORD.sub(" ", line).split():
                if plain_words(token):
                    text.words.append(opening + token)
                    text.lines.append(number)
                    opening = ""
                elif text.lines[-1:] == [number]:
                    text.words[-1] += f" {token}"
                else:
                    opening += f"{token} "
        return text

    @property
    def breaks(self) -> list[bool]:
        """Whether a sentence or a line ends after each word."""
        return [
            line != following or ends_sentence(word)
            for word, line, following in zip(self.words, self.lines, [*self.lines[1:], -1], strict=False)
        ]

    def by_characters(self) -> "TypedText":
        """Return the text with each character of an unspaced script as a word."""
        parts = [_BEFORE_UNSPACED.split(word) for word in self.words]
        lines = [line for line, own in zip(self.lines, parts, strict=True) for _ in own]
        return TypedText([part for own in parts for part in own], lines, self.cues)


def transcript_file(recording: Recording) -> Path | None:
    """Return the `.txt` file of plain words beside a recording, if there is one. Labels with times are not that."""
    path = recording.path
    for name in (f"{stem}{ending}" for stem in (path.stem, path.name) for ending in (".txt", ".TXT")):
        if os.path.isfile(beside := path.parent / name):  # noqa: PTH113 - Path.is_file raises on a long name
            with suppress(FileError):  # Reading it as the transcript reports the cause.
                if _NO_WORDS.match(_read(beside, recording)):
                    continue
            return beside
    return None


def users_subtitles(recording: Recording) -> Path | None:
    """Return a recording's subtitle file, unless it is a result of an earlier run."""
    return path if (path := subtitle_file(recording)) and not is_own_output(path) else None


def read_transcript(recording: Recording) -> TypedText:
    """Return the first of a recording's `text` cell, its subtitles, and the plain words in a `.txt` beside it.

    Subtitles that audiolect wrote yield to the `.txt`.
    """
    text = (
        recording.clip.text if isinstance(recording, RecordingInMemory) else recording.columns.get("text", "")
    )
    if text.strip():
        return TypedText.of(text.splitlines())
    path = transcript_file(recording)
    if (not path or users_subtitles(recording) or not subtitle_file(recording)) and (
        cues := recording_cues(recording)
    ):
        return TypedText.of((cue.text for cue in cues), cues)
    return TypedText.of(_read(path, recording).splitlines() if path else [])


def retimed(text: TypedText, times: dict[int, tuple[float, float]]) -> list[Cue]:
    """Return every subtitle, at the `times` of its words, which are given by their places.

    One with no word that was found keeps its length, and moves as its neighbours do.
    """
    spans: dict[int, tuple[float, float]] = {}
    for place, (start, end) in sorted(times.items()):
        spans[text.lines[place]] = spans.get(text.lines[place], (start, end))[0], end
    old = [cue.start for cue in text.cues]
    shifts = np.interp(old, [old[line] for line in spans], [spans[line][0] - old[line] for line in spans])
    cues = []
    for line, (cue, shift) in enumerate(zip(text.cues, shifts.tolist(), strict=True)):
        start = max(cue.start + shift, 0.0)
        cues.append(Cue(*spans.get(line, (round(start, 3), round(start + cue.end - cue.start, 3))), cue.text))
    return cues


def _read(path: Path, recording: Recording) -> str:
    return read_text(path, MAX_SUBTITLE_BYTES, recording.encoding)
