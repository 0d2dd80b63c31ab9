"""The `export` command: an archive's labels as a table, and as a model."""

import json
from dataclasses import replace
from itertools import chain
from typing import Any

from audiolect.archive import Archive
from audiolect.archive.opening import Table, as_archive, guard_archive
from audiolect.classify.training import train
from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.io import Corpus
from audiolect.io.paths import as_cell
from audiolect.io.tables.writing import write_table
from audiolect.pipeline.inputs import OnError, guard_model, warn

_ALWAYS = ("path", "label")


def export(
    archive: PathName | Archive,
    output: PathName | None = None,
    *,
    model: PathName | None = None,
    on_error: OnError = warn,
    **options: Any,
) -> Table:
    """The table of labels, which `train` reads. With `model`, also `train` on them, with its `options`."""
    opened = as_archive(archive)
    guard_archive(opened, output, model)
    guard_model(model)
    table = _label_table(opened)
    if output is not None:
        write_table(*table, output)
    if model is not None:
        labels = opened.own_column("label")
        require(len(set(labels.values) - {""}) > 1, "label recordings of at least two classes first")
        labelled = ((opened.recording(place), labels[place]) for place in range(len(opened)) if labels[place])
        recordings = (replace(each, columns={**each.columns, "label": label}) for each, label in labelled)
        train(Corpus(tuple(recordings)), model, on_error=on_error, **options)
    return table


def _label_table(archive: Archive) -> Table:
    """Every recording, and those that are away or removed if they have a typed label."""
    rows = []
    with archive.catalogue.reading() as connection:
        query = "SELECT id, path, start, stop, track, subtitles, columns, state FROM recordings ORDER BY id"
        for recording, path, start, end, track, subtitles, columns, state in connection.execute(query):
            typed, cells = archive.notes.labels.get(recording), json.loads(columns)
            if state != "present" and not typed:
                continue
            predicted, confidence = archive.notes.guesses.get(recording, (None, None))
            own = {
                "path": as_cell(archive.file(path)),
                "label": typed or cells.get("label", ""),
                "label_source": "typed" if typed else "corpus" if "label" in cells else None,
                "predicted": predicted,
                "confidence": confidence,
                "start": start or None,
                "end": end,
                "track": track,
                "subtitles": subtitles and as_cell(archive.file(subtitles)),
                "missing": None if state == "present" else state,
            }
            rows.append(own | cells | {name: cell for name, cell in own.items() if cell is not None})
    filled = {*_ALWAYS, *(name for row in rows for name, cell in row.items() if cell is not None)}
    names = [name for name in dict.fromkeys(chain(_ALWAYS, *rows)) if name in filled]
    return names, [[row.get(name) for name in names] for row in rows]
