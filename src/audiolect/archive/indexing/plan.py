"""Compares a corpus with the catalogue: which recordings are as they were, moved, changed, new or gone."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

from audiolect.archive.catalogue import Catalogue, Cut, stored_recording
from audiolect.core.errors import FileError
from audiolect.io import DECODER_VERSION, Corpus, Recording, decodes_otherwise, subtitle_file
from audiolect.io.recording import CHANNEL_COLUMN
from audiolect.io.text.decoding import file_size
from audiolect.runtime import parallel

_NOT_METADATA = {"subtitles", "start", "end", "track"}
DECODER = f"version {DECODER_VERSION}"


class Row(NamedTuple):
    """What the catalogue knows of a recording."""

    id: int
    path: bytes
    start: float
    stop: float | None
    track: int | None
    state: str
    size: int
    modified: int
    digest: bytes
    columns: str
    subtitles: bytes | None
    words_stamp: bytes | None
    frames: int | None
    made_by: str
    listed_in: bytes | None
    transcript: bytes | None

    @property
    def cut(self) -> Cut:
        return self.start, self.stop, self.track

    @property
    def channel(self) -> str:
        """The catalogue keeps the channel with the metadata."""
        return str(json.loads(self.columns).get(CHANNEL_COLUMN, "")) if CHANNEL_COLUMN in self.columns else ""


@dataclass
class Listed:
    """A recording of the corpus, as it is now."""

    recording: Recording
    path: bytes
    subtitles: bytes | None
    words_stamp: bytes | None
    listed_in: bytes | None = None
    is_named: bool = True
    """This run's corpus has it. Otherwise it stays from an earlier run."""
    size: int = 0
    modified: int = 0
    digest: bytes | None = None
    error: FileError | None = None
    row: Row | None = None
    was_misread: bool = False
    """An older decoder, which analysed it, took other audio from its file."""

    @property
    def cut(self) -> Cut:
        return self.recording.start, self.recording.end, self.recording.track

    @property
    def columns(self) -> str:
        """Give the metadata as JSON."""
        cells, name = self.recording.columns.items(), self.recording.name
        kept = {key: cell for key, cell in cells if cell not in ("", name) and key not in _NOT_METADATA}
        return json.dumps(
            kept | ({CHANNEL_COLUMN: str(channel)} if (channel := self.recording.channel) else {})
        )

    @property
    def channel(self) -> str:
        return str(self.recording.channel or "")

    @property
    def is_analysed(self) -> bool:
        row = None if self.was_misread else self.row
        return row is not None and row.frames is not None and row.digest == self.digest

    @property
    def is_new(self) -> bool:
        return self.row is None or self.row.state == "removed"

    @property
    def has_changed(self) -> bool:
        """Tell whether its audio or the source of its words differs from what the catalogue has."""
        return not (self.row and self.is_analysed and self.row.words_stamp == self.words_stamp)

    @property
    def made_by(self) -> dict[str, str]:
        """Give the model or the version that made each part of its analysis."""
        return dict(json.loads(self.row.made_by)) if self.row and self.is_analysed else {}


class Plan(NamedTuple):
    listed: list[Listed]
    away: list[Row]
    """These are not listed, and their folder is missing or empty, as that of a drive is when it is not mounted."""
    removed: list[Row]
    """These have left their folder or their table, or are to be pruned."""


class Digests:
    """The SHA-256 of files. One that is cut into many recordings is read once."""

    def __init__(self) -> None:
        self._known: dict[Path, bytes] = {}

    def of(self, path: Path, name: str | None = None) -> bytes:
        if path not in self._known:
            file_size(path, name)  # Refuses a pipe.
            try:
                with path.open("rb") as file:
                    self._known[path] = hashlib.file_digest(file, "sha256").digest()
            except OSError as error:
                raise FileError(name or path, f"cannot be read ({error.strerror})") from None
        return self._known[path]


def make_plan(catalogue: Catalogue, corpus: Corpus, jobs: int | None, *, prune: bool) -> Plan:
    """Pair each recording with its row. With `prune`, the archive is to hold the corpus alone."""
    with catalogue.reading() as connection:
        query = f"SELECT {', '.join(Row._fields)} FROM recordings ORDER BY state != 'present', id"
        rows = {row[0]: Row(*row) for row in connection.execute(query)}
    digests, tables = Digests(), {str(each): catalogue.stored_path(each) for each in corpus.files}
    unique: dict[Hashable, Listed] = {}
    for recording, place in zip(corpus.recordings, corpus.places or repeat(""), strict=False):
        each = _look_at(catalogue, recording, digests)
        each.listed_in = next((table for name, table in tables.items() if place.startswith(name)), None)
        unique.setdefault((each.path, each.cut, each.channel), each)
    listed, known = list(unique.values()), {row.path for row in rows.values()}
    # An input that is missing and was never indexed may be a slip in the name of what is not to be pruned.
    strangers = (each.recording.path for each in listed if each.error and each.path not in known)
    if not prune or not all(map(os.path.lexists, strangers)):
        unnamed = (row for row in rows.values() if (row.path, row.cut, row.channel) not in unique)
        listed += _staying(catalogue, unnamed, set(tables.values()), digests)

    untouched = {(row.path, row.size, row.modified): row.digest for row in rows.values()}
    sizes = {row.size for row in rows.values()}

    def identify(each: Listed) -> None:
        with suppress(FileError):  # Its analysis reports it.
            each.digest = digests.of(each.recording.path)

    for each in listed:
        each.digest = untouched.get((each.path, each.size, each.modified))
    # Only a file as large as a known one can be that one, so most new files need not be read yet.
    doubtful = [each for each in listed if not each.digest and not each.error and each.size in sizes]
    list(parallel.map_in_order(identify, doubtful, jobs, "Comparing files"))

    _pair([each for each in listed if each.error], rows, lambda each: each.path)
    # Content counts before the name, so that labels follow files that are renamed or swapped.
    _pair(listed, rows, lambda each: (each.path, each.digest))
    _pair(listed, rows, lambda each: each.digest)
    _pair(listed, rows, lambda each: each.path)
    for each in listed:
        if each.is_analysed and each.made_by.get("decoder") != DECODER:
            with suppress(FileError):  # Its analysis reports it.
                each.was_misread = decodes_otherwise(each.recording)
    gone = [row for row in rows.values() if row.state != "removed"]
    folders = {row.id: (catalogue.folder / os.fsdecode(row.path)).parent for row in gone}
    in_use = {folder: _holds_files(folder) for folder in set(folders.values())}
    is_away = {row.id: not prune and not in_use[folders[row.id]] for row in gone}
    return Plan(
        listed, [row for row in gone if is_away[row.id]], [row for row in gone if not is_away[row.id]]
    )


def _staying(
    catalogue: Catalogue, rows: Iterable[Row], tables: set[bytes], digests: Digests
) -> Iterator[Listed]:
    """Give the recordings of earlier runs whose files are there, unless their table has now left them out."""

    def file(stored: bytes) -> Path:
        return Path(os.path.normpath(catalogue.folder / os.fsdecode(stored)))

    for row in rows:
        if row.state != "removed" and row.listed_in not in tables and os.path.exists(file(row.path)):  # noqa: PTH110
            subtitles = file(row.subtitles) if row.subtitles else None
            recording = stored_recording(file(row.path), row.cut, subtitles, row.columns)
            # Its words were read with options that this run may lack, so they are taken to be the same.
            seen = _look_at(catalogue, recording, digests)
            yield replace(seen, words_stamp=row.words_stamp, listed_in=row.listed_in, is_named=False)


def _look_at(catalogue: Catalogue, recording: Recording, digests: Digests) -> Listed:
    subtitles, version = subtitle_file(recording), None
    with suppress(FileError):  # Reading its words reports it.
        version = subtitles and digests.of(subtitles)
    source = ascii((recording.columns.get("text"), bool(subtitles), version)) + (recording.encoding or "")
    stamp = hashlib.sha256(source.encode()).digest()
    listed = Listed(recording, os.fsencode(recording.path), None, stamp[:8])
    try:
        with suppress(ValueError):  # A name with a NUL in it, which `file_size` reports.
            listed.path = catalogue.stored_path(recording.path)
            listed.subtitles = catalogue.stored_path(subtitles) if subtitles else None
        listed.size = file_size(recording.path, recording.name)
        listed.modified = recording.path.stat().st_mtime_ns
    except FileError as error:
        listed.error = error
    return listed


def _pair(listed: list[Listed], rows: dict[int, Row], key: Callable[[Listed | Row], Hashable]) -> None:
    """Give each recording that has no row one with its cut and its key, and take that from `rows`."""
    if not (listed := [each for each in listed if each.row is None]):
        return
    free = defaultdict(list)
    for row in reversed(rows.values()):
        free[key(row), row.cut, row.channel].append(row.id)
    for each in listed:
        if ids := free.get((key(each), each.cut, each.channel)):
            each.row = rows.pop(ids.pop())


def _holds_files(folder: Path) -> bool:
    with suppress(OSError):
        return any(not each.name.startswith(".") for each in folder.iterdir())
    return False
