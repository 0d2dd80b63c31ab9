"""The archive's folder and its SQLite file: creating, checking, locking, and one transaction at a time."""

import json
import os
import sqlite3
import stat
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from audiolect.archive.migrations import FORMAT_VERSION, format_of, migrate
from audiolect.core import progress
from audiolect.core.errors import FileError
from audiolect.core.files import CATALOGUE, PathName, replacing
from audiolect.io import Recording
from audiolect.io.paths import way_between
from audiolect.io.recording import CHANNEL_COLUMN
from audiolect.runtime.locks import Lock

_LOCK = "writer.lock"
_APPLICATION_ID = int.from_bytes(b"Alct")
_PATIENCE_SECONDS = 600

Cut = tuple[float, float | None, int | None]
"""The start, the end and the track of a recording."""


class Catalogue:
    """The database of an archive. It holds no connection, so any thread may use it.

    One of an older format is migrated when it is first used. If it is read-only, a temporary copy is.
    """

    def __init__(self, folder: PathName) -> None:
        self.name = os.fspath(folder)
        self.folder = Path(os.path.realpath(folder))
        self._ways: dict[str, str] = {}
        self._file: Path | None = None
        self._opening = Lock()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Give a connection that sees one state of the archive."""
        with self._transaction("DEFERRED") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Give a connection whose changes are all kept when the block ends, or none."""
        with self._transaction("IMMEDIATE") as connection:
            if self._file != self.folder / CATALOGUE:
                raise FileError(self.name, "is read-only")
            yield connection

    @contextmanager
    def sole_indexer(self) -> Iterator[None]:
        """Create the archive if it is new, and keep other indexers waiting. A killed one frees the lock."""
        with ExitStack() as held:
            with self._as_file_error():
                self.folder.mkdir(parents=True, exist_ok=True)
                names = {each.name for each in self.folder.iterdir() if not each.name.startswith(".")}
                if names and not names & {CATALOGUE, _LOCK}:
                    raise FileError(self.name, "is a folder with other files in it; name a new one")
                lock = FileLock(self.folder / _LOCK)
                try:
                    held.enter_context(lock.acquire(timeout=0.2))
                except Timeout:
                    progress.say(f"Waiting for another process that is indexing {self.name}")
                    held.enter_context(lock.acquire())
                if not (self.folder / CATALOGUE).exists():
                    self._create()
            yield

    def stored_path(self, path: Path) -> bytes:
        """Give the way from the archive to a file, which stays true when both move."""
        # The file itself may be a link into a store, where its name means nothing.
        folder, name = os.path.split(path)
        if folder not in self._ways:
            self._ways[folder] = f"{way_between(self.folder, path.parent).as_posix()}/".removeprefix("./")
        return os.fsencode(self._ways[folder] + name)

    def _create(self) -> None:
        _withhold(self.folder, stat.S_IRWXG | stat.S_IRWXO)
        with closing(sqlite3.connect(":memory:")) as draft, replacing(self.folder / CATALOGUE) as file:
            draft.executescript(f"PRAGMA auto_vacuum = FULL; PRAGMA application_id = {_APPLICATION_ID}")
            migrate(draft)
            file.write(draft.serialize())
        _withhold(self.folder / CATALOGUE, stat.S_IRWXG | stat.S_IRWXO)

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        with self._as_file_error():
            if not (self.folder / CATALOGUE).is_file():
                raise FileError(self.name, "is not an archive; `audiolect index` makes one")
            with self._opening:
                self._file = self._file or self._in_present_format(self.folder / CATALOGUE)
            with _connect(self._file) as connection, connection:
                connection.execute(f"BEGIN {kind}")
                self._checked_format(connection)
                yield connection

    def _in_present_format(self, file: Path) -> Path:
        with _connect(file) as connection:
            if self._checked_format(connection) == FORMAT_VERSION:
                return file
            if not (_is_writable(file) and _is_writable(self.folder)):
                return self._migrated_copy(connection)
            migrate(connection)
        # Format 1 was open to all by default. A group that may write was let in on purpose.
        shut_out = stat.S_IRWXO | (0 if file.stat().st_mode & stat.S_IWGRP else stat.S_IRWXG)
        _withhold(self.folder, shut_out)
        _withhold(file, shut_out)
        progress.say(
            f"{self.name} now has format {FORMAT_VERSION}, and is closed to other users of the computer"
        )
        return file

    def _migrated_copy(self, original: sqlite3.Connection) -> Path:
        handle, name = tempfile.mkstemp(".sqlite", "audiolect-")
        os.close(handle)
        weakref.finalize(self, Path(name).unlink, missing_ok=True)
        with _connect(Path(name)) as copy:
            original.backup(copy)
            migrate(copy)
        return Path(name)

    def _checked_format(self, connection: sqlite3.Connection) -> int:
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise FileError(self.name, f"its {CATALOGUE} is damaged, or another program wrote it")
        if (version := format_of(connection)) > FORMAT_VERSION:
            raise FileError(
                self.name,
                f"was written by a newer audiolect (format {version}; this one reads up to {FORMAT_VERSION}). "
                "Upgrade audiolect to open it",
            )
        return version

    @contextmanager
    def _as_file_error(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, zlib.error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise FileError(self.name, f"cannot be used as an archive ({cause})") from error


@contextmanager
def _connect(file: Path) -> Iterator[sqlite3.Connection]:
    # By its path, because SQLite refuses the URI of a Windows share: file://nas/...
    with closing(sqlite3.connect(file, timeout=_PATIENCE_SECONDS)) as connection:
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF")
        yield connection


def _is_writable(path: Path) -> bool:
    """What is marked read-only is left alone, even by the superuser."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _withhold(path: Path, permissions: int) -> None:
    with suppress(OSError):  # Only the owner may, and not on every file system.
        path.chmod(stat.S_IMODE(path.stat().st_mode) & ~permissions)


def setting(connection: sqlite3.Connection, key: str, default: Any) -> Any:
    row = connection.execute("SELECT value FROM settings WHERE key = ?", [key]).fetchone()
    return default if row is None else row[0]


def put_setting(connection: sqlite3.Connection, key: str, value: object) -> None:
    connection.execute("REPLACE INTO settings VALUES (?, ?)", [key, value])


def mark_changed(connection: sqlite3.Connection) -> None:
    """Tell a running server that its copy of the catalogue is old."""
    put_setting(connection, "generation", setting(connection, "generation", 0) + 1)


def locate(stored: bytes, folder: Path, home: Path) -> Path:
    """Find the file of a `stored_path`: from the archive's folder, or from its last home if it moved alone."""
    here, there = (Path(os.path.normpath(start / os.fsdecode(stored))) for start in (folder, home))
    return there if here != there and not os.path.exists(here) and os.path.exists(there) else here  # noqa: PTH110


def stored_recording(path: Path, cut: Cut, subtitles: Path | None, columns: str) -> Recording:
    """Make a recording from its row."""
    cells = json.loads(columns)
    channel = int(typed) if (typed := cells.get(CHANNEL_COLUMN, "")).isdecimal() else None
    return Recording(path, shown(path), *cut, subtitles, cells, channel)


def shown(path: Path) -> str:
    """Give a path as results show it: from the working folder if it lies there, and otherwise whole."""
    return str(path.relative_to(here) if path.is_relative_to(here := Path.cwd()) else path)


def as_text(value: object) -> str:
    """Give text that SQLite and a page can hold, though it came from a file name in another encoding."""
    return str(value).encode(errors="replace").decode()
