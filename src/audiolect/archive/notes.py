"""What people and classifiers say of an archive: labels, the names of units and domains, and guesses."""

import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from audiolect.archive.catalogue import Catalogue, as_text
from audiolect.archive.models import roles_of
from audiolect.core.errors import require

LONGEST_TEXT = 500


class Term(NamedTuple):
    """A unit, a domain or an event."""

    tier: str
    term: str
    name: str

    @property
    def title(self) -> str:
        return self.name or self.term


class Notes:
    """By the ids of recordings and terms. A change is on disk before its method returns."""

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
            self.guesses = {row[0]: row[1:] for row in connection.execute("SELECT * FROM guesses")}
            rows = connection.execute("SELECT id, model, tier, term, name FROM terms ORDER BY tier, term")
            self.terms = {row[0]: Term(*row[2:]) for row in rows if roles.get(row[2]) == row[1]}
        self.revision += 1

    def set_label(self, recording: int, label: str) -> None:
        """'' takes a typed label back, which leaves that of the corpus."""
        label = _tidied(label)
        with self._catalogue.writing() as connection:
            insert = "INSERT INTO labels (recording, label) SELECT id, ? FROM recordings WHERE id = ?"
            require(
                connection.execute(insert, [label, recording]).rowcount, "that recording has left the archive"
            )
        self.labels[recording] = label
        self.revision += 1

    def set_name(self, term: int, name: str) -> None:
        require(term in self.terms, f"the archive has no unit or domain {term}")
        name = _tidied(name)
        with self._catalogue.writing() as connection:
            connection.execute("UPDATE terms SET name = ? WHERE id = ?", [name, term])
        self.terms[term] = self.terms[term]._replace(name=name)
        self.revision += 1

    def set_guesses(self, guesses: Mapping[int, tuple[str, float]]) -> None:
        with self._catalogue.writing() as connection:
            connection.executemany(
                "REPLACE INTO guesses SELECT id, ?, ? FROM recordings WHERE id = ?",
                ((*guess, recording) for recording, guess in guesses.items()),
            )
        self.guesses |= guesses
        self.revision += 1


def _tidied(typed: str) -> str:
    require(len(typed) <= LONGEST_TEXT, f"a label or a name has at most {LONGEST_TEXT} characters")
    return unicodedata.normalize("NFC", as_text(typed)).strip()
