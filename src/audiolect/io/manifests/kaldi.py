"""Reads Kaldi data folders. No command in them is ever run."""

import functools
import re
from dataclasses import replace
from pathlib import Path

from audiolect.core.errors import FileError
from audiolect.io.corpus import Corpus
from audiolect.io.options import ReadOptions
from audiolect.io.recording import CHANNEL_COLUMN, column_key
from audiolect.io.tables.documents import Document
from audiolect.io.tables.recordings import recipe_folders, table_corpus
from audiolect.io.tables.sheets import Row, read_table_text
from audiolect.io.text.decoding import numbered_lines

_Lines = dict[str, tuple[int, str]]
"""By its first field, each line's number and the rest of it."""
_SIDES = {"A": "1", "B": "2", "1": "1", "2": "2"}
_TO_THE_END = re.compile(r"-1(\.0*)?")


def read_kaldi(folder: Path, options: ReadOptions) -> Corpus:
    """The utterances of a data folder."""
    lines_of = functools.partial(_keyed_lines, encoding=options.encoding)
    scp, segments, sides = (folder / name for name in ("wav.scp", "segments", "reco2file_and_channel"))
    audio = _audio_rows(scp, lines_of(scp), lines_of(sides) if sides.is_file() else {})
    listing, rows = (
        (segments, _segment_rows(segments, lines_of(segments), audio))
        if segments.is_file()
        else (scp, list(audio.values()))
    )
    maps = [*folder.glob("text"), *sorted(folder.glob("utt2*")), *sorted(folder.glob("spk2*"))]
    maps = [path for path in maps if path.is_file() and not path.suffix and path.name != "spk2utt"]
    for path in maps:
        column = "speaker" if path.name == "utt2spk" else column_key(path.name.split("2", 1)[-1])
        key_column = "speaker" if path.name.startswith("spk2") else "id"
        values = lines_of(path)
        for _, cells in rows:
            cells.setdefault(column, values.get(cells.get(key_column, ""), (0, ""))[1])
    corpus = table_corpus(Document(listing, options), rows, path_column="path", folders=recipe_folders(scp))
    return replace(corpus, files=tuple(dict.fromkeys([scp, listing, *maps, *filter(Path.is_file, [sides])])))


def _audio_rows(scp: Path, lines: _Lines, sides: _Lines) -> dict[str, Row]:
    rows = {}
    for key, (number, source) in lines.items():
        if source.endswith("|") or re.search(r"\.ark:\d+$", source):
            kind = "a command, and commands are never run" if source.endswith("|") else "inside an archive"
            raise FileError(scp, f"line {number} is {kind}; give the audio file's own path, in any format")
        cells = {"id": key, "path": source}
        match sides.get(key, (0, ""))[1].upper().split():
            case [_, side] if side in _SIDES:
                cells[CHANNEL_COLUMN] = _SIDES[side]
        rows[key] = number, cells
    return rows


def _segment_rows(segments: Path, lines: _Lines, audio: dict[str, Row]) -> list[Row]:
    rows = []
    for key, (number, rest) in lines.items():
        if len(fields := rest.split()) not in (3, 4):
            raise FileError(segments, f"line {number} is not 'utterance recording start end'")
        recording, start, end, *channel = fields
        if recording not in audio:
            raise FileError(segments, f"line {number} names {recording!r}, which is not in wav.scp")
        cells = audio[recording][1] | {
            "id": key,
            "start": start,
            "end": "" if _TO_THE_END.fullmatch(end) else end,
        }
        if channel:
            if not re.fullmatch("[0-9]{1,4}", channel[0]):
                raise FileError(
                    segments, f"line {number} has the channel {channel[0]!r}; Kaldi counts them from 0"
                )
            cells[CHANNEL_COLUMN] = str(int(channel[0]) + 1)
        rows.append((number, cells))
    return rows


def _keyed_lines(path: Path, encoding: str | None) -> _Lines:
    lines: _Lines = {}
    for number, line in numbered_lines(read_table_text(path, encoding)):
        key, *rest = line.split(maxsplit=1)
        if key in lines:
            raise FileError(path, f"lines {lines[key][0]} and {number} both describe {key!r}")
        lines[key] = number, "".join(rest)
    return lines
