"""A corpus: the recordings that files, folders, tables and manifests name."""

import gc
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from audiolect.core.errors import AudiolectError, FileError, UsageError
from audiolect.io.folders import scan_folder
from audiolect.io.manifests.kaldi import read_kaldi
from audiolect.io.manifests.lhotse import is_lhotse, lhotse_manifests, read_lhotse
from audiolect.io.recording import Recording, column_key
from audiolect.io.tables.delimited import read_delimited
from audiolect.io.tables.objects import JSON_ENDINGS, object_cells, read_objects
from audiolect.io.tables.recordings import Entry, table_entries
from audiolect.io.tables.workbooks import read_workbook
from audiolect.io.text.decoding import ending


@dataclass(frozen=True)
class Corpus:
    """Recordings in the order in which they were listed."""

    recordings: tuple[Recording, ...]
    files: tuple[Path, ...] = ()
    """The tables and manifests that were read."""
    places: tuple[str, ...] = ()
    """Where each recording is listed, such as "clips.csv row 7", for messages."""

    @property
    def column_names(self) -> list[str]:
        return list({name: None for recording in self.recordings for name in recording.columns})

    def column(self, name: str) -> list[str]:
        """Each recording's cell, as typed. Case and spaces in `name` do not matter."""
        key = column_key(name)
        if not any(key in recording.columns for recording in self.recordings):
            names = ", ".join(self.column_names)
            others = f"the columns are: {names}" if names else "only a table or a folder has columns"
            raise AudiolectError(f"there is no column {name!r}; {others}")
        return [recording.columns.get(key, "") for recording in self.recordings]

    def labels(self, name: str = "label") -> list[str]:
        """A column as classes, each in its commonest spelling. '' means unlabelled."""
        cells = [unicodedata.normalize("NFC", cell.strip()) for cell in self.column(name)]
        spellings: dict[str, str] = {}
        for cell, _ in Counter(cells).most_common():
            spellings.setdefault(column_key(cell), cell)
        labels = [spellings[column_key(cell)] for cell in cells]
        self._check_conflicts(labels, name)
        return labels

    def _check_conflicts(self, labels: list[str], name: str) -> None:
        places = self.places or [f"recording {number + 1}" for number in range(len(labels))]
        here = Path.cwd()
        first_seen: dict[object, int] = {}
        conflicts = []
        for index, (recording, label) in enumerate(zip(self.recordings, labels, strict=True)):
            file = os.path.normpath(os.path.join(here, recording.path))  # noqa: PTH118 - a Path a row is slow
            stretch = file, recording.start, recording.end, recording.track, recording.channel
            if label and labels[first := first_seen.setdefault(stretch, index)] != label:
                conflicts.append(
                    f"{recording.name} is listed with conflicting values of {name!r}: "
                    f"{labels[first]!r} ({places[first]}) and {label!r} ({places[index]})"
                )
        if conflicts:
            more = [f"and {len(conflicts) - 10} more"] if len(conflicts) > 10 else []
            raise AudiolectError("\n".join(conflicts[:10] + more))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows make no cycles, and searching a long table for them again and again takes as long as reading it."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@_collector_paused()
def read_corpus(*sources: str | PathLike[str], track: int | None = None) -> Corpus:
    """Read media files, folders, tables, Kaldi data folders and Lhotse manifests as one corpus.

    No audio is opened: a bad media file is reported by `stream_audio`. `track` is the audio track,
    counted from 1, of every recording whose table does not give one.
    """
    if track is not None and track < 1:
        raise UsageError(f"there is no track {track}; audio tracks are counted from 1")
    entries: list[Entry] = []
    files: list[Path] = []
    for source in (os.fspath(each) for each in sources):
        if not source:
            raise UsageError("an input's name is empty")
        if Path(source) not in files:  # the second of a pair of manifests came with the first
            new_entries, new_files = _read_source(source)
            entries += new_entries
            files += new_files
    recordings = (replace(each, track=track) if track and not each.track else each for each, _ in entries)
    return Corpus(tuple(recordings), tuple(dict.fromkeys(files)), tuple(place for _, place in entries))


def _read_source(source: str) -> tuple[list[Entry], list[Path]]:
    path = Path(source)
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        return _read_folder(source)
    if path.name == "wav.scp":
        return read_kaldi(path.parent)
    match ending(path):
        case ".csv" | ".tsv" | ".tab" | ".txt":
            rows = read_delimited(path)
        case ".xlsx" | ".xlsm":
            rows = read_workbook(path)
        case found if found in JSON_ENDINGS:
            objects = read_objects(path)
            if is_lhotse(objects):
                return read_lhotse(path, objects)
            rows = [(number, object_cells(values)) for number, values in objects]
        case ".xls" | ".ods" | ".numbers" | ".parquet":
            raise FileError(source, "this kind of table is not read; save it as xlsx or CSV")
        case _:
            return [(Recording(path, source), source)], []
    return table_entries(path, rows), [path]


def _read_folder(source: str) -> tuple[list[Entry], list[Path]]:
    if os.path.lexists(Path(source, "wav.scp")):
        return read_kaldi(Path(source))
    if recordings := scan_folder(source):
        return [(recording, f"folder {source}") for recording in recordings], []
    if manifests := lhotse_manifests(Path(source)):
        corpus = read_corpus(*manifests)
        return list(zip(corpus.recordings, corpus.places, strict=True)), list(corpus.files)
    raise FileError(source, "the folder holds no audio or video files")
