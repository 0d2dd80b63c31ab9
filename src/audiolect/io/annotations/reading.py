"""Reads annotation files as corpora: singly, as a folder, or because they lie beside recordings."""

import functools
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from audiolect.core import progress
from audiolect.core.errors import FileError
from audiolect.io.annotations.formats import FORMATS
from audiolect.io.corpus import Corpus, join_corpora
from audiolect.io.finding import Finder
from audiolect.io.folders import files_below, names_in
from audiolect.io.options import ReadOptions
from audiolect.io.recording import Recording
from audiolect.io.tables.documents import Document
from audiolect.io.tables.layouts import LABEL_HEADERS
from audiolect.io.tables.recordings import headers_of, table_corpus
from audiolect.io.tables.sheets import NoHeaderError, Row, header_among, path_header
from audiolect.io.tables.times import time_columns
from audiolect.io.tables.workbooks import WORKBOOK_ENDINGS

ANNOTATION_ENDINGS = tuple({".tab", *(name for each in FORMATS for name in each.read_from)})
UNNAMED_EVENT = "event"
"""The label in a file that has none, as a study of one species needs none."""
_ONLY_FOR_ANNOTATIONS = {each.read_from[0] for each in FORMATS if len(each.read_from) == 1}


def read_listing(document: Document) -> Corpus:
    """An annotation file, or else a table."""
    rows = _annotation_rows(document)
    return table_corpus(document, document.rows) if rows is None else _annotated(document, rows)


def read_annotation_folder(folder: Path, options: ReadOptions) -> Corpus:
    """The annotation files below a folder that has no recordings. It may give none."""
    finder = Finder(options.audio)
    documents = (Document(file, options, finder) for file in files_below(folder, ANNOTATION_ENDINGS))
    return join_corpora(
        [_annotated(each, rows) for each in documents if (rows := _rows_if_any(each)) is not None]
    )


def with_annotations(parts: Sequence[Corpus], folders: Sequence[Path], options: ReadOptions) -> Corpus:
    """The parts, where each list of whole recordings gives way to the stretches of their annotation files.

    Those lie beside the recordings, or anywhere below the `folders`.
    """
    tables = [part for part in parts if part.files and any(map(_is_annotated, part.recordings))]
    listed = join_corpora([part for part in parts if not any(part is table for table in tables)])
    homes = dict.fromkeys(each.path.parent for each in listed.recordings)
    files = [
        home / name for home in homes for name in names_in(home) if name.lower().endswith(ANNOTATION_ENDINGS)
    ]
    files += [file for folder in folders for file in files_below(folder, ANNOTATION_ENDINGS)]
    # Annotations that were named are not read again, and their recordings are not taken to have none.
    named = join_corpora(tables)
    read = {*named.files, *listed.files}
    found = _matched(listed, [file for file in dict.fromkeys(files) if file not in read], options)
    covered = {_whole_path(each) for each in (*found.recordings, *named.recordings)}
    bare = [each for each in listed.recordings if _whole_path(each) not in covered]
    if len(bare) == len(listed.recordings):
        if unlabelled := [each for each in bare if not each.columns.get("label")]:
            progress.say(f"No label and no annotation file was found for {_some(unlabelled)}")
        return replace(join_corpora(parts), lists_events=True)
    if bare:
        progress.say(
            f"Left out, with no annotation file: {_some(bare)}. An empty one says that nothing happens"
        )
    return join_corpora([named, found])


def _is_annotated(recording: Recording) -> bool:
    return "label" in recording.columns or recording.end is not None


def _whole_path(recording: Recording) -> str:
    return os.path.abspath(recording.path)  # noqa: PTH100 - no link is followed


def _some(recordings: Sequence[Recording]) -> str:
    return recordings[0].name + f" and {len(recordings) - 1} more" * (len(recordings) > 1)


def _matched(listed: Corpus, files: list[Path], options: ReadOptions) -> Corpus:
    """The stretches of the listed recordings, in their order and with their columns. Copies count once."""
    paths = dict.fromkeys(each.path for each in listed.recordings)
    finder, used = Finder(None, among=paths), list(listed.files)
    stretches: dict[Path, dict[object, tuple[Recording, str]]] = defaultdict(dict)
    for file in files:
        document = Document(file, options, finder)
        if document.namesake and document.namesake not in paths:
            continue
        if (rows := _rows_if_any(document)) is not None and (document.namesake or _name_recordings(rows)):
            part = _annotated(document, rows)
            used.append(file)
            for each, place in zip(part.recordings, part.places, strict=True):
                key = each.start, each.end, each.channel, each.columns.get("label")
                stretches[each.path].setdefault(key, (each, place))
    pairs = [
        (replace(each, name=whole.name, track=whole.track, columns={**whole.columns, **each.columns}), place)
        for whole in listed.recordings
        for each, place in stretches.pop(whole.path, {}).values()
    ]
    return Corpus(tuple(each for each, _ in pairs), tuple(used), tuple(place for _, place in pairs), True)


def _rows_if_any(document: Document) -> list[Row] | None:
    """None for notes, transcripts and other tables. A table counts if it has times and a recording's name."""
    try:
        rows = _annotation_rows(document)
    except FileError as error:
        is_meant = document.ending in _ONLY_FOR_ANNOTATIONS or document.namesake
        if is_meant and not isinstance(error, NoHeaderError):
            raise
        return None
    if rows is None and document.namesake and _has_times(document.rows):
        column = path_header(headers_of(document.rows)) or "path"
        return [(number, cells | {"path": cells.get(column, "")}) for number, cells in document.rows]
    return rows if rows or document.namesake else None


def _annotation_rows(document: Document) -> list[Row] | None:
    """None for a table that lists its recordings."""
    if document.ending not in WORKBOOK_ENDINGS and not document.text.strip():
        return [] if document.namesake else None
    for each in FORMATS:
        if document.ending in each.read_from and (rows := each.read(document)) is not None:
            return rows
    rows = document.rows
    # Times with no path, as BirdNET writes them, are of the recording that the table is named after.
    lacks_paths = document.options.path is None and path_header(headers_of(rows)) is None and _has_times(rows)
    return rows if (lacks_paths or not rows) and document.namesake else None


def _has_times(rows: list[Row]) -> bool:
    return len(time_columns(headers_of(rows))) == 2


def _name_recordings(rows: list[Row]) -> bool:
    return any(cells.get("path") for _, cells in rows)


def _annotated(document: Document, rows: list[Row]) -> Corpus:
    """With no rows, it is the whole recording with an empty label."""
    find = functools.cache(lambda name: (document.find(name) or name) if name else document.namesake)
    if document.options.annotations and not any(
        header_among(filter(cells.get, cells), LABEL_HEADERS) for _, cells in rows
    ):
        rows = [(number, cells | {"label": UNNAMED_EVENT}) for number, cells in rows]
    named = []
    for number, cells in rows or [(1, {"label": ""})]:
        if (file := find(cells.get("path", ""))) is None:
            raise FileError(
                document.path, "has no recording of its name nearby; --audio FOLDER says where that is"
            )
        named.append((number, cells | {"path": str(file)}))
    return replace(table_corpus(document, named, path_column="path", are_found=True), lists_events=True)
