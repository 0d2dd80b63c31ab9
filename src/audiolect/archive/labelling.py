"""The `export` command: an archive's labels as a table, and as a model."""

import json
from dataclasses import replace
from itertools import chain
from typing import Any, Literal

from audiolect.archive import Archive
from audiolect.archive.columns import Column
from audiolect.archive.marks import reviewed_cuts
from audiolect.archive.opening import Table, as_archive, guard_archive
from audiolect.classify.training import train
from audiolect.core import progress
from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.io import Corpus, Recording
from audiolect.io.paths import as_cell
from audiolect.io.recording import CHANNEL_COLUMN
from audiolect.io.tables.writing import write_table
from audiolect.pipeline.inputs import OnError, warn
from audiolect.pipeline.outputs import guard_model

Labels = Literal["recordings", "stretches"]
_Row = dict[str, Any]
_LEAST_BACKGROUND_SECONDS = 1.0


def export(
    archive: PathName | Archive,
    output: PathName | None = None,
    *,
    model: PathName | None = None,
    labels: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> Table:
    """Give an archive's labels as a table that `train` reads, and train the explorer's model on them.

    Parameters
    ----------
    archive : path or Archive
        A folder that `index` made.
    output : path, optional
        The table to write, in the format that its ending names.
    model : path, optional
        Where to write a classifier of the labelled recordings, or a detector of the labelled stretches.
    labels : "recordings" or "stretches", optional
        The default is the kind that has been typed, or "recordings" if none has. If both have, it must be given.
    seed : int, default 0
        The seed of training.
    jobs : int, optional
        The threads that training uses. The default is all the cores.
    on_error : callable, default a warning
        Is given the `FileError` of each recording that cannot be read for training.

    Returns
    -------
    columns, rows
        A row for each recording; or for each labelled stretch, with the reviewed part of the file around it.

    Examples
    --------
    >>> columns, rows = audiolect.export("archive")
    >>> columns[:2]
    ['path', 'label']
    """
    opened = as_archive(archive)
    kind = _kind_of_labels(opened, labels)
    guard_archive(opened, output, model)
    guard_model(model)
    if kind == "stretches":
        table = _table(
            ("path", "start", "end", "label", "reviewed_start", "reviewed_end"), _stretch_rows(opened)
        )
    else:
        table = _table(("path", "label"), _recording_rows(opened))
    if output is not None:
        write_table(*table, output)
    if model is not None:
        train_on_labels(training_corpus(opened, kind), kind, model, seed, jobs, on_error)
    return table


def train_on_labels(
    corpus: Corpus, kind: Labels, output: PathName, seed: int, jobs: int | None, on_error: OnError
) -> Any:
    """Train the one model that the explorer shows and that `export` writes."""
    method = "detector" if kind == "stretches" else "auto"
    return train(corpus, output, method=method, seed=seed, jobs=jobs, on_error=on_error)


def training_corpus(archive: Archive, kind: Labels) -> Corpus:
    """Give what has been labelled, of the recordings that are within reach."""
    if kind == "stretches":
        return Corpus(tuple(_labelled_stretches(archive)))
    return labelled_recordings(archive, archive.own_column("label"))


def labelled_recordings(archive: Archive, labels: Column) -> Corpus:
    """Give the recordings that have one of `labels`, in their order."""
    require(len(set(labels.values) - {""}) > 1, "label recordings of at least two classes first")
    labelled = ((archive.recording(place), labels[place]) for place in range(len(archive)) if labels[place])
    return Corpus(tuple(replace(each, columns={**each.columns, "label": label}) for each, label in labelled))


def _kind_of_labels(archive: Archive, asked: str | None) -> Labels:
    require(asked in (None, "recordings", "stretches"), "--labels is recordings or stretches")
    if asked is None and any(map(reviewed_cuts, archive.notes.marks.values())):
        require(
            not any(archive.notes.labels.values()),
            "both recordings and stretches have been labelled; choose --labels recordings or --labels stretches",
        )
        progress.say("These are the labelled stretches. --labels recordings gives a row for each recording")
        return "stretches"
    return "stretches" if asked == "stretches" else "recordings"


def _labelled_stretches(archive: Archive) -> list[Recording]:
    found, background = [], 0.0
    for each, place in archive.places.items():
        for start, end, events in reviewed_cuts(archive.notes.marks.get(each, [])):
            whole, cells = archive.recording(place), {"reviewed_start": str(start), "reviewed_end": str(end)}
            rows: list[tuple[float, float | None, str]] = [mark[1:] for mark in events]
            found += [
                replace(whole, start=a, end=b, columns=cells | {"label": label})
                for a, b, label in rows or [(0.0, None, "")]
            ]
            background += end - start - sum(cut.end - cut.start for cut in reviewed_cuts(events))
    require(any(each.columns["label"] for each in found), "label a stretch of a recording first")
    require(
        background >= _LEAST_BACKGROUND_SECONDS,
        "a detector also needs to hear where nothing happens: select a part of a recording in which every "
        "event is labelled, and mark it as reviewed",
    )
    return found


def _stretch_rows(archive: Archive) -> list[_Row]:
    """A reviewed cut in which nothing happens has one row, with no times and no label."""
    rows: list[_Row] = []
    for recording, own, cells in _stored_recordings(archive):
        file = {name: own[name] for name in ("path", "track", "missing")}
        file[CHANNEL_COLUMN] = cells.get(CHANNEL_COLUMN)
        for start, end, events in reviewed_cuts(archive.notes.marks.get(recording, [])):
            cut = file | {"reviewed_start": start, "reviewed_end": end}
            rows += [cut | {"start": a, "end": b, "label": label} for _, a, b, label in events] or [cut]
    return rows


def _recording_rows(archive: Archive) -> list[_Row]:
    """Recordings that are away or removed are listed if they have a typed label."""
    rows = []
    for recording, file, cells in _stored_recordings(archive):
        typed = archive.notes.labels.get(recording)
        if file["missing"] and not typed:
            continue
        predicted, confidence = archive.notes.guesses.get(recording, (None, None))
        own = {
            "label": typed or cells.get("label", ""),
            "label_source": "typed" if typed else "corpus" if "label" in cells else None,
            "predicted": predicted,
            "confidence": confidence,
        } | file
        rows.append(own | cells | {name: cell for name, cell in own.items() if cell is not None})
    return rows


def _stored_recordings(archive: Archive) -> list[tuple[int, _Row, dict[str, str]]]:
    """Give the id, the file and the corpus's cells of every recording, within reach or not."""
    query = (
        "SELECT id, path, start, stop, track, coalesce(transcript, subtitles), transcript, columns, state "
        "FROM recordings ORDER BY id"
    )
    with archive.catalogue.reading() as connection:
        rows = connection.execute(query).fetchall()
    found = []
    for recording, path, start, end, track, subtitles, transcript, columns, state in rows:
        file = {
            "path": as_cell(archive.file(path)),
            "start": start or None,
            "end": end,
            "track": track,
            "subtitles": subtitles and as_cell(archive.file(subtitles)),
            "subtitles_source": transcript and "machine",
            "missing": None if state == "present" else state,
        }
        found.append((recording, file, json.loads(columns)))
    return found


def _table(always: tuple[str, ...], rows: list[_Row]) -> Table:
    filled = {*always, *(name for row in rows for name, cell in row.items() if cell is not None)}
    names = [name for name in dict.fromkeys(chain(always, *rows)) if name in filled]
    return names, [[row.get(name) for name in names] for row in rows]
