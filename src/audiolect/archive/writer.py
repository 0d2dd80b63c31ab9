"""The changes that indexing makes to the catalogue. None of them touches a label or a name."""

import os
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from audiolect.archive.catalogue import Catalogue, as_text, locate, mark_changed, put_setting, setting
from audiolect.archive.cues import replace_cues
from audiolect.archive.fingerprint import Words
from audiolect.archive.plan import Listed, Plan
from audiolect.archive.space import Vectors
from audiolect.archive.steps import Steps
from audiolect.core.timeline import Timeline
from audiolect.io import Cue

TIERS = ("domains", "units", "events")


class Analysis(NamedTuple):
    frames: int
    vectors: Vectors
    fingerprint: Words
    timelines: dict[str, Timeline]
    guess: tuple[str, float] | None = None
    """A classifier's label and confidence."""


def settle(catalogue: Catalogue, tables: Iterable[Path]) -> None:
    """Note where the archive and its tables are. If it has moved without its media, lead its paths to them."""
    with catalogue.writing() as connection:
        put_setting(connection, "tables", b"\0".join(map(catalogue.stored_path, tables)))
        if (home := setting(connection, "home", b"")) == bytes(catalogue.folder):
            return
        for recording, path in connection.execute("SELECT id, path FROM recordings").fetchall():
            found = catalogue.stored_path(locate(path, catalogue.folder, Path(os.fsdecode(home))))
            connection.execute("UPDATE recordings SET path = ? WHERE id = ?", [found, recording])
        put_setting(connection, "home", bytes(catalogue.folder))
        mark_changed(connection)


def apply_plan(catalogue: Catalogue, plan: Plan, *, prune: bool) -> None:
    """Record what has moved, gone or been described anew. `prune` counts what is away as removed."""
    with catalogue.writing() as connection:
        before = connection.total_changes
        for each in plan.listed:
            if (row := each.row) is None:
                continue
            if each.is_analysed:
                now = "present", each.path, each.modified, each.columns, each.subtitles
                if now != (row.state, row.path, row.modified, row.columns, row.subtitles):
                    connection.execute(
                        "UPDATE recordings SET (state, path, modified, columns, subtitles) = (?, ?, ?, ?, ?) "
                        "WHERE id = ?",
                        [*now, row.id],
                    )
            else:
                _set_away(connection, row.id)
        for row in plan.away:
            _set_away(connection, row.id)
        removed = [row.id for row in plan.removed + (plan.away if prune else [])]
        forget_analysis(connection, removed)
        for recording in removed:
            replace_cues(connection, recording, [])
            connection.execute("UPDATE recordings SET state = 'removed' WHERE id = ?", [recording])
            connection.execute(
                "DELETE FROM recordings WHERE id = :id AND NOT EXISTS (SELECT 1 FROM labels WHERE recording = :id)",
                {"id": recording},
            )
        if connection.total_changes > before:
            mark_changed(connection)


def forget_analysis(connection: sqlite3.Connection, recordings: Iterable[int]) -> None:
    for recording in recordings:
        connection.execute("DELETE FROM sounds WHERE recording = ?", [recording])
        connection.execute("DELETE FROM guesses WHERE recording = ?", [recording])
        connection.execute(
            "DELETE FROM timelines WHERE tier IN (?, ?, ?) AND recording = ?", [*TIERS, recording]
        )
        connection.execute(
            "UPDATE recordings SET (frames, x, y) = (NULL, NULL, NULL) WHERE id = ?", [recording]
        )


def store_analysis(
    connection: sqlite3.Connection, listed: Listed, analysis: Analysis, roles: Mapping[str, str]
) -> int:
    """Add a recording, or renew one under its old id, which this returns."""
    if listed.row:
        forget_analysis(connection, [listed.row.id])
    described = listed.path, *listed.cut, listed.size, listed.modified, listed.digest, listed.columns
    recording: int = connection.execute(
        "REPLACE INTO recordings (id, path, start, stop, track, size, modified, digest, columns, subtitles, frames, "
        "state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'present') RETURNING id",
        [listed.row and listed.row.id, *described, listed.subtitles, analysis.frames],
    ).fetchone()[0]
    connection.execute(
        "INSERT INTO sounds VALUES (?, ?, ?)",
        [recording, analysis.vectors.tobytes(), analysis.fingerprint.tobytes()],
    )
    for tier, timeline in analysis.timelines.items():
        ends, numbers, names = timeline.numbered()
        ids = np.array([_term_id(connection, roles[tier], tier, name) for name in names])
        steps = Steps(np.diff(ends, prepend=0), ids[numbers])
        connection.execute("INSERT INTO timelines VALUES (?, ?, ?)", [recording, tier, steps.pack()])
    if analysis.guess:
        label, confidence = analysis.guess
        connection.execute("INSERT INTO guesses VALUES (?, ?, ?)", [recording, as_text(label), confidence])
    return recording


def store_words(connection: sqlite3.Connection, recording: int, listed: Listed, cues: list[Cue]) -> None:
    replace_cues(connection, recording, cues)
    connection.execute("UPDATE recordings SET words_stamp = ? WHERE id = ?", [listed.words_stamp, recording])


def _set_away(connection: sqlite3.Connection, recording: int) -> None:
    connection.execute("UPDATE recordings SET state = 'away' WHERE id = ? AND state = 'present'", [recording])


def _term_id(connection: sqlite3.Connection, model: str, tier: str, term: str) -> int:
    key = model, tier, as_text(term)
    row = connection.execute("SELECT id FROM terms WHERE (model, tier, term) = (?, ?, ?)", key).fetchone()
    insert = "INSERT INTO terms (model, tier, term) VALUES (?, ?, ?) RETURNING id"
    return int((row or connection.execute(insert, key).fetchone())[0])
