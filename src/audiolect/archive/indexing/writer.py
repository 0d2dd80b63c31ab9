"""The changes that indexing makes to the catalogue. None of them touches what a user typed."""

import json
import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from audiolect.archive.catalogue import Catalogue, as_text, locate, mark_changed, put_setting, setting
from audiolect.archive.cues import replace_cues
from audiolect.archive.indexing.analysis import Analysis
from audiolect.archive.indexing.plan import Listed, Plan
from audiolect.archive.models import Roles
from audiolect.archive.stretches import Stretches
from audiolect.core.tiers import TIERS
from audiolect.io.text.subtitles import read_subtitles, write_subtitles


def settle(catalogue: Catalogue, tables: Iterable[Path]) -> None:
    """Note where the archive and its tables are. If it has moved without its media, lead its paths to them."""
    with catalogue.writing() as connection:
        known = [*setting(connection, "tables", b"").split(b"\0"), *map(catalogue.stored_path, tables)]
        put_setting(connection, "tables", b"\0".join(filter(None, dict.fromkeys(known))))
        if (home := setting(connection, "home", b"")) == bytes(catalogue.folder):
            return
        here = bytes(catalogue.folder) + b"/"
        for column in ("path", "subtitles", "listed_in"):
            query = f"SELECT id, {column} FROM recordings WHERE {column} IS NOT NULL"
            paths = dict(connection.execute(query))
            # A file that is missing from a folder which came along has been deleted, not left behind.
            came = {os.path.dirname(path) for path in paths.values() if os.path.lexists(here + path)}  # noqa: PTH120
            for recording, path in paths.items():
                if os.path.dirname(path) not in came:  # noqa: PTH120
                    found = locate(path, catalogue.folder, Path(os.fsdecode(home)))
                    _update(connection, recording, {column: catalogue.stored_path(found)})
        put_setting(connection, "home", bytes(catalogue.folder))
        mark_changed(connection)


def apply_plan(catalogue: Catalogue, plan: Plan) -> None:
    """Record what has moved, gone, come back or been described anew. No analysis is deleted."""
    with catalogue.writing() as connection:
        before = connection.total_changes
        for each in plan.listed:
            if each.row and each.is_analysed:
                now = _description(each)
                if any(getattr(each.row, column) != cell for column, cell in now.items()):
                    _update(connection, each.row.id, now)
        for row in (*plan.away, *(each.row for each in plan.listed if each.row and not each.is_analysed)):
            if row.state == "present":
                _update(connection, row.id, {"state": "away"})
        for row in plan.removed:
            _update(connection, row.id, {"state": "removed"})
        if connection.total_changes > before:
            mark_changed(connection)


def prune_removed(catalogue: Catalogue) -> None:
    """Delete the analysis of the recordings that are removed, and their rows unless the user has said something."""
    with catalogue.writing() as connection:
        for [recording] in connection.execute("SELECT id FROM recordings WHERE state = 'removed'").fetchall():
            _forget_analysis(catalogue, connection, recording)
            with suppress(sqlite3.IntegrityError):  # A label or a mark refers to it.
                connection.execute("DELETE FROM recordings WHERE id = ?", [recording])


def store_analyses(catalogue: Catalogue, batch: Iterable[tuple[Listed, Analysis]], roles: Roles) -> None:
    """Add recordings, or renew some of their parts, in one transaction."""
    with catalogue.writing() as connection:
        for listed, analysis in batch:
            recording = _store_row(catalogue, connection, listed, analysis)
            made_by = listed.made_by | {part: roles[part] for part in sorted(analysis.parts)}
            _update(connection, recording, {"made_by": json.dumps(made_by)})
            _store_sound(connection, recording, analysis, roles)
            if analysis.cues is not None:
                _store_words(catalogue, connection, recording, analysis, "transcript" in made_by)
                _update(connection, recording, {"words_stamp": listed.words_stamp})
        mark_changed(connection)


def _store_row(
    catalogue: Catalogue, connection: sqlite3.Connection, listed: Listed, analysis: Analysis
) -> int:
    """Give the recording's id. One whose audio has changed keeps it, and loses the analysis of the old audio."""
    cells = _description(listed) | {"size": listed.size, "digest": analysis.digest, "frames": analysis.frames}
    if listed.row is None:
        cells |= dict(zip(("start", "stop", "track"), listed.cut, strict=True))
        insert = (
            f"INSERT INTO recordings ({', '.join(cells)}) VALUES ({', '.join('?' * len(cells))}) RETURNING id"
        )
        return int(connection.execute(insert, list(cells.values())).fetchone()[0])
    if not listed.is_analysed:
        _forget_analysis(catalogue, connection, listed.row.id)
        _update(connection, listed.row.id, cells)
    return listed.row.id


def _store_sound(connection: sqlite3.Connection, recording: int, analysis: Analysis, roles: Roles) -> None:
    connection.execute("INSERT OR IGNORE INTO sounds VALUES (?, x'', x'')", [recording])
    if analysis.vectors is not None:
        connection.execute(
            "UPDATE sounds SET vectors = ? WHERE recording = ?", [analysis.vectors.tobytes(), recording]
        )
        _update(connection, recording, {"x": None, "y": None})
    if analysis.fingerprint is not None:
        connection.execute("REPLACE INTO peaks VALUES (?, ?)", [recording, analysis.fingerprint.tobytes()])
        connection.execute("UPDATE sounds SET fingerprint = x'' WHERE recording = ?", [recording])
    for tier, found in analysis.tiers.items():
        stretches = Stretches.of(found, partial(_term_id, connection, roles[tier], tier))
        connection.execute(
            "REPLACE INTO timelines (recording, tier, steps, scored) VALUES (?, ?, ?, ?)",
            [recording, tier, stretches.pack(), stretches.scores is not None],
        )
    if "classifier" in analysis.parts:
        connection.execute("DELETE FROM guesses WHERE recording = ?", [recording])
    if analysis.guess:
        label, confidence = analysis.guess
        connection.execute("INSERT INTO guesses VALUES (?, ?, ?)", [recording, as_text(label), confidence])


def _store_words(
    catalogue: Catalogue,
    connection: sqlite3.Connection,
    recording: int,
    analysis: Analysis,
    is_transcribed: bool,
) -> None:
    """A recording's own words come first. Its transcript waits, in case they go."""
    file = _transcript_file(catalogue, recording)
    if analysis.transcript:
        write_subtitles(analysis.transcript, file)
    elif analysis.transcript is not None:  # Nobody speaks.
        file.unlink(missing_ok=True)
    machine_made = read_subtitles(file) if is_transcribed and not analysis.cues and file.exists() else []
    replace_cues(connection, recording, analysis.cues or machine_made)
    _update(connection, recording, {"transcript": catalogue.stored_path(file) if machine_made else None})


def _forget_analysis(catalogue: Catalogue, connection: sqlite3.Connection, recording: int) -> None:
    for table in ("sounds", "peaks", "guesses"):
        connection.execute(f"DELETE FROM {table} WHERE recording = ?", [recording])
    connection.executemany(
        "DELETE FROM timelines WHERE (tier, recording) = (?, ?)", ((tier, recording) for tier in TIERS)
    )
    replace_cues(connection, recording, [])
    _transcript_file(catalogue, recording).unlink(missing_ok=True)
    _update(
        connection,
        recording,
        dict.fromkeys(["frames", "x", "y", "words_stamp", "transcript"]) | {"made_by": "{}"},
    )


def _transcript_file(catalogue: Catalogue, recording: int) -> Path:
    return catalogue.folder / "transcripts" / f"{recording}.vtt"


def _description(listed: Listed) -> dict[str, object]:
    """Give the cells of a recording's row that may change while its audio stays the same."""
    names = "path", "modified", "columns", "subtitles", "listed_in"
    return {"state": "present"} | {name: getattr(listed, name) for name in names}


def _update(connection: sqlite3.Connection, recording: int, cells: dict[str, object]) -> None:
    changes = ", ".join(f"{column} = ?" for column in cells)
    connection.execute(f"UPDATE recordings SET {changes} WHERE id = ?", [*cells.values(), recording])


def _term_id(connection: sqlite3.Connection, model: str, tier: str, term: str) -> int:
    key = model, tier, as_text(term)
    row = connection.execute("SELECT id FROM terms WHERE (model, tier, term) = (?, ?, ?)", key).fetchone()
    insert = "INSERT INTO terms (model, tier, term) VALUES (?, ?, ?) RETURNING id"
    return int((row or connection.execute(insert, key).fetchone())[0])
