"""The archive's folder and its SQLite file: creating, checking, locking, and one transaction at a time."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import resources
from pathlib import Path
from typing import Any

from audiolect.core import progress
from audiolect.core.errors import FileError
from audiolect.core.files import PathName, replacing
from audiolect.io.paths import way_between

FORMAT_VERSION = 1
FILE = "catalogue.sqlite"
_LOCK = "writer.lock"
_APPLICATION_ID = int.from_bytes(b"Alct")
_PATIENCE_SECONDS = 600


class Catalogue:
    """Holds no connection, so any thread may use it."""

    def __init__(self, folder: PathName) -> None:
        self.name = os.fspath(folder)
        self.folder = Path(os.path.realpath(folder))
        self._ways: dict[str, str] = {}

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A connection that sees one state of the archive."""
        with self._transaction("DEFERRED") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A connection whose changes are all kept when the block ends, or none."""
        with self._transaction("IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def sole_indexer(self) -> Iterator[None]:
        """Create the archive if it is new, and keep other indexers waiting. A killed one frees the lock."""
        with self._as_file_error():
            self.folder.mkdir(parents=True, exist_ok=True)
            names = {each.name for each in self.folder.iterdir() if not each.name.startswith(".")}
            if names and not names & {FILE, _LOCK}:
                raise FileError(self.name, "is a folder with other files in it; name a new one")
            lock = sqlite3.connect(self.folder / _LOCK, timeout=0.2, isolation_level=None)
        with closing(lock):
            with self._as_file_error():
                if not _take(lock):
                    progress.say(f"Waiting for another process that is indexing {self.name}")
                    while not _take(lock):
                        pass
                if not (self.folder / FILE).exists():
                    self._create()
            yield

    def stored_path(self, path: Path) -> bytes:
        """The way from the archive to a file, which stays true when both move."""
        # The file itself may be a link into a store, where its name means nothing.
        folder, name = os.path.split(path)
        if folder not in self._ways:
            self._ways[folder] = f"{way_between(self.folder, path.parent).as_posix()}/".removeprefix("./")
        return os.fsencode(self._ways[folder] + name)

    def _create(self) -> None:
        with closing(sqlite3.connect(":memory:")) as draft, replacing(self.folder / FILE) as file:
            draft.executescript(
                f"PRAGMA auto_vacuum = FULL; PRAGMA application_id = {_APPLICATION_ID};"
                f"PRAGMA user_version = {FORMAT_VERSION};"
                + resources.files("audiolect.archive").joinpath("schema.sql").read_text("utf-8")
            )
            file.write(draft.serialize())

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        with self._as_file_error():
            if not (self.folder / FILE).is_file():
                raise FileError(self.name, "is not an archive; `audiolect index` makes one")
            address = f"{(self.folder / FILE).as_uri()}?mode=rw"
            with closing(sqlite3.connect(address, _PATIENCE_SECONDS, uri=True)) as connection, connection:
                connection.executescript("PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF")
                connection.execute(f"BEGIN {kind}")
                self._check_format(connection)
                yield connection

    def _check_format(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise FileError(self.name, f"its {FILE} is damaged, or another program wrote it")
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise FileError(
                self.name,
                f"was written by a newer audiolect (format {version}; this one reads up to {FORMAT_VERSION}). "
                "Upgrade audiolect to open it",
            )

    @contextmanager
    def _as_file_error(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, zlib.error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise FileError(self.name, f"cannot be used as an archive ({cause})") from error


def setting(connection: sqlite3.Connection, key: str, default: Any) -> Any:
    row = connection.execute("SELECT value FROM settings WHERE key = ?", [key]).fetchone()
    return default if row is None else row[0]


def put_setting(connection: sqlite3.Connection, key: str, value: object) -> None:
    connection.execute("REPLACE INTO settings VALUES (?, ?)", [key, value])


def mark_changed(connection: sqlite3.Connection) -> None:
    """Tell a running server that its copy of the catalogue is old."""
    put_setting(connection, "generation", setting(connection, "generation", 0) + 1)


def locate(stored: bytes, folder: Path, home: Path) -> Path:
    """The file of a `stored_path`: from the archive's folder, or from its last home if it moved alone."""
    here, there = (Path(os.path.normpath(start / os.fsdecode(stored))) for start in (folder, home))
    return there if here != there and not os.path.exists(here) and os.path.exists(there) else here  # noqa: PTH110


def as_text(value: object) -> str:
    """Text that SQLite and a page can hold, though it came from a file name in another encoding."""
    return str(value).encode(errors="replace").decode()


def _take(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
