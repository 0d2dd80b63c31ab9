"""The steps from each format of the catalogue to the next: `schema/N.sql` makes format N out of format N - 1.

A new catalogue takes every step, so it cannot differ from a migrated one. A released step never changes.
"""

import sqlite3
from collections.abc import Iterator
from importlib import resources

from audiolect.archive.folding import cue_tokens

FORMAT_VERSION = 2


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection) -> None:
    """Take the steps that a catalogue lacks, all in one transaction."""
    connection.create_function("cue_tokens", 1, cue_tokens)
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for version in range(format_of(connection) + 1, FORMAT_VERSION + 1):
            for statement in _statements(version):
                connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {version}")


def _statements(version: int) -> Iterator[str]:
    """Split a step up, since `executescript` would end the transaction."""
    script = resources.files("audiolect.archive").joinpath("schema", f"{version}.sql").read_text("utf-8")
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
