"""Recordings as the rows of a table that reads back as the same recordings."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from audiolect.io.paths import as_cell, way_between
from audiolect.io.recording import CHANNEL_COLUMN, Recording
from audiolect.io.tables.sheets import path_header


def as_table(recordings: Sequence[Recording], folder: Path) -> tuple[list[str], list[list[Any]]]:
    """The columns and the rows of a table that lies in `folder`. Every cell of the recordings is kept."""
    home, header_of = Path(os.path.realpath(folder)), functools.cache(path_header)
    way_to = functools.cache(lambda parent: way_between(home, parent))

    def cell(path: Path, typed: str) -> str:
        """A path that was typed whole stays whole."""
        return as_cell(path if Path(typed).is_absolute() else (way_to(path.parent) / path.name).as_posix())

    rows = []
    for each in recordings:
        path = cell(each.path, each.name)
        # Read values replace typed ones, whose decimal mark a part of the column may no longer show.
        read = {
            "path": path,
            header_of(tuple(each.columns)) or "path": path,
            "start": None if each.start == 0 and each.end is None else each.start,
            "end": each.end,
            "track": each.track,
            CHANNEL_COLUMN: each.channel,
            "subtitles": each.subtitles and cell(each.subtitles, each.columns.get("subtitles", "")),
        }
        rows.append(
            {"path": path, **each.columns} | {name: got for name, got in read.items() if got is not None}
        )
    names = list({name: None for row in rows for name in row})
    return names, [[row.get(name, "") for name in names] for row in rows]
