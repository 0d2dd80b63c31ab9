"""What people and classifiers say of an archive: labels, marks, the names of units and domains, and guesses."""

import json
import sqlite3
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from audiolect.archive.catalogue import Catalogue, as_text, put_setting, setting
from audiolect.archive.columns import value_key
from audiolect.archive.marks import KINDS, Mark, read_marks
from audiolect.archive.models import roles_of
from audiolect.core.arrays import Integers
from audiolect.core.errors import AudiolectError, require

LONGEST_TEXT = 500


class ConflictError(AudiolectError):
    """A change was refused, since someone else has changed the same thing after its maker last saw it."""


class Term(NamedTuple):
    """A label of a tier, such as a unit, a domain or an event, and the name that the user gave it."""

    tier: str
    term: str
    name: str
    description: str

    @property
    def title(self) -> str:
        return self.name or self.term


class Notes:
    """The notes are kept by the ids of recordings and terms. A change is on disk before its method returns.

    A change may state what its maker last saw, as `was` or `seen`, and is refused if that is out of date.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self.revision = 0
        self.refresh()

    def refresh(self) -> None:
        """Take in what other processes have noted."""
        with self._catalogue.reading() as connection:
            roles = roles_of(connection)
            self.labels: dict[int, str] = dict(
                connection.execute("SELECT recording, label FROM labels ORDER BY id")
            )
            self.marks = read_marks(connection)
            self.guesses = {row[0]: row[1:] for row in connection.execute("SELECT * FROM guesses")}
            self.classes: list[str] = json.loads(setting(connection, "classes", "[]"))
            rows = connection.execute(
                "SELECT id, model, tier, term, name, description FROM terms ORDER BY tier, term"
            )
            self.terms = {row[0]: Term(*row[2:]) for row in rows if roles.get(row[2]) == row[1]}
        self.revision += 1

    def merged(self, terms: Integers) -> Integers:
        """Replace each id by that of the first term of its tier that has the same title."""
        table = np.arange(max([*self.terms, terms.max(initial=0)]) + 1)
        firsts: dict[tuple[str, str], int] = {}
        for each, term in self.terms.items():
            table[each] = firsts.setdefault((term.tier, value_key(term.title)), each)
        return table[terms]

    def set_label(
        self, recording: int, label: str, *, was: str | None = None, classes: Sequence[str] = ()
    ) -> None:
        """Label a recording. '' takes a typed label back, which leaves that of the corpus.

        The `classes` and the label join the end of `self.classes`, in which no class ever moves.
        """
        label = tidied(label)
        with self._catalogue.writing() as connection:
            query = "SELECT label FROM labels WHERE recording = ? ORDER BY id DESC"
            [now] = connection.execute(query, [recording]).fetchone() or [""]
            self._check_unchanged(now, was, label)
            insert = "INSERT INTO labels (recording, label) SELECT id, ? FROM recordings WHERE id = ?"
            require(
                connection.execute(insert, [label, recording]).rowcount, "that recording has left the archive"
            )
            ordered = distinct([*json.loads(setting(connection, "classes", "[]")), *classes, label])
            put_setting(connection, "classes", json.dumps(ordered))
        self.labels[recording], self.classes = label, ordered
        self.revision += 1

    def set_name(self, term: int, name: str, *, was: str | None = None) -> None:
        """Name a term. '' takes its name back."""
        require(term in self.terms, f"the archive has no unit or domain {term}")
        name = tidied(name)
        with self._catalogue.writing() as connection:
            [now] = connection.execute("SELECT name FROM terms WHERE id = ?", [term]).fetchone()
            self._check_unchanged(now, was, name)
            connection.execute("UPDATE terms SET name = ? WHERE id = ?", [name, term])
        self.terms[term] = self.terms[term]._replace(name=name)
        self.revision += 1

    def marks_of(self, recording: int) -> tuple[list[Mark], int]:
        """Read a recording's marks as they are on disk, and the number to pass to `change_marks` as `seen`."""
        with self._catalogue.reading() as connection:
            return read_marks(connection, recording).get(recording, []), _last_row(connection, "marks")

    def change_marks(
        self, recording: int, add: Collection[Mark], remove: Collection[Mark] = (), *, seen: int | None = None
    ) -> None:
        """Make some marks and take others back. A change that is already in force does nothing."""
        wanted = {mark._replace(label=tidied(mark.label)): mark in add for mark in (*remove, *add)}
        for mark in wanted:
            require(mark.kind in KINDS, f"a mark is one of {', '.join(KINDS)}")
            require(0 <= mark.start < mark.end, "a stretch must end after it starts")
            require(mark.label or mark.kind == "reviewed", "a stretch needs a label")
        with self._catalogue.writing() as connection:
            standing = set(read_marks(connection, recording).get(recording, []))
            changes = [(*mark, stands) for mark, stands in wanted.items() if stands != (mark in standing)]
            newer = "SELECT 1 FROM marks WHERE recording = ? AND id > ? AND stop > ? AND start < ?"
            if seen is not None and any(
                connection.execute(newer, [recording, seen, *change[1:3]]).fetchone() for change in changes
            ):
                raise ConflictError("this stretch has been marked elsewhere since this page saw it")
            connection.executemany(
                "INSERT INTO marks (recording, kind, start, stop, label, stands) VALUES (?, ?, ?, ?, ?, ?)",
                [(recording, *change) for change in changes],
            )
            self.marks[recording] = read_marks(connection, recording).get(recording, [])
        self.revision += 1

    def event_classes(self) -> list[str]:
        """List the labels that stretches have ever had, in the order of their first use."""
        with self._catalogue.reading() as connection:
            query = "SELECT label FROM marks WHERE kind = 'event' GROUP BY label ORDER BY min(id)"
            return distinct([row[0] for row in connection.execute(query)])

    def last_label(self) -> int:
        """Give the number to pass to `set_guesses` for a classifier of the labels as they are now."""
        with self._catalogue.reading() as connection:
            return _last_row(connection, "labels")

    def set_guesses(self, guesses: Mapping[int, tuple[str, float]], last_label: int = 0) -> None:
        """Keep a classifier's label and confidence for some recordings."""
        with self._catalogue.writing() as connection:
            connection.executemany(
                "REPLACE INTO guesses SELECT id, ?, ? FROM recordings WHERE id = ?",
                ((*guess, recording) for recording, guess in guesses.items()),
            )
            put_setting(connection, "guessed_after", last_label)
        self.guesses |= guesses
        self.revision += 1

    def label_history(self) -> tuple[dict[int, list[str]], set[int]]:
        """Give all that was typed for each recording, and the recordings labelled since the last guesses."""
        history: dict[int, list[str]] = {}
        with self._catalogue.reading() as connection:
            guessed_after = setting(connection, "guessed_after", 0)
            rows = connection.execute("SELECT id, recording, label FROM labels ORDER BY id").fetchall()
        for _, recording, label in rows:
            history.setdefault(recording, []).append(label)
        return history, {recording for row, recording, _ in rows if row > guessed_after}

    @staticmethod
    def _check_unchanged(now: str, was: str | None, wanted: str) -> None:
        if was is not None and now not in (was, wanted):
            change = f"changed to “{now}”" if now else "taken back"
            raise ConflictError(f"it has been {change} elsewhere since this page saw it")


def tidied(typed: str) -> str:
    """Give a label or a name in the form in which it is stored."""
    require(len(typed) <= LONGEST_TEXT, f"a label or a name has at most {LONGEST_TEXT} characters")
    return unicodedata.normalize("NFC", as_text(typed)).strip()


def distinct(labels: Sequence[str]) -> list[str]:
    """Keep the first spelling of each label, in order."""
    firsts: dict[str, str] = {}
    for label in filter(None, labels):
        firsts.setdefault(value_key(label), label)
    return list(firsts.values())


def _last_row(connection: sqlite3.Connection, table: str) -> int:
    return int(connection.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0])
