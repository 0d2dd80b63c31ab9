"""Reads files, folders, tables, annotations and manifests as one corpus."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from audiolect.core import progress
from audiolect.core.errors import FileError, require
from audiolect.core.files import PathName
from audiolect.io.annotations.reading import (
    ANNOTATION_ENDINGS,
    read_annotation_folder,
    read_listing,
    with_annotations,
)
from audiolect.io.corpus import Corpus, join_corpora
from audiolect.io.finding import is_audio_folder, tables_in
from audiolect.io.folders import scan_folder
from audiolect.io.manifests.kaldi import read_kaldi
from audiolect.io.manifests.lhotse import is_lhotse, lhotse_manifests, read_lhotse
from audiolect.io.options import ReadOptions
from audiolect.io.recorders import add_recorded
from audiolect.io.recording import Recording
from audiolect.io.tables.documents import Document
from audiolect.io.tables.objects import JSON_ENDINGS, object_cells
from audiolect.io.tables.recordings import table_corpus
from audiolect.io.tables.stretches import report_late_ends
from audiolect.io.tables.workbooks import WORKBOOK_ENDINGS
from audiolect.io.text.decoding import check_encoding, ending

_TABLES_NAMED = 6


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows make no cycles, and searching a long table for them again and again takes as long as reading it."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@_collector_paused()
def read_corpus(
    *sources: PathName,
    track: int | None = None,
    audio: PathName | None = None,
    path: str | None = None,
    encoding: str | None = None,
    annotations: bool = False,
    on_error: Callable[[FileError], None] | None = None,
) -> Corpus:
    """Read media files, folders, tables, annotation files and Kaldi or Lhotse manifests as one corpus.

    No audio is decoded, so a bad media file is reported only by the task that needs it.

    Parameters
    ----------
    *sources : str or path
        What to read, in order.
    track : int, default None
        The audio track, counted from 1, of every recording whose table gives none. None is the file's own choice.
    audio : str or path, default None
        A folder below which the recordings of tables and annotation files are found by name. With None they are
        looked for beside the table, and where published data sets keep them.
    path : str, default None
        The column that names the recordings. With None it is `path`, `file`, `filename` or the like.
    encoding : str, default None
        The encoding of tables, annotation files and subtitles, such as "cp1252". With None it is detected.
    annotations : bool, default False
        Read recordings as the stretches that the annotation files beside them list. An empty file gives the
        whole recording with an empty label, and a recording with no such file is left out. If none has
        one, they are all read as usual.
    on_error : callable, default None
        It is given the `FileError` of a source that cannot be read, and the others go on. With None that is raised.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> corpus = audiolect.read_corpus("sounds")
    >>> sorted(set(corpus.labels()))
    ['birds', 'engine', 'rain', 'siren']
    """
    require(track is None or track >= 1, f"there is no track {track}; audio tracks are counted from 1")
    require(audio is None or os.path.isdir(audio), f"--audio needs a folder, and {audio} is not one")  # noqa: PTH112
    check_encoding(encoding)
    options = ReadOptions(None if audio is None else os.fspath(audio), path, encoding, annotations)
    parts: list[Corpus] = []
    files: set[Path] = set()
    for source in (os.fspath(each) for each in sources):
        require(source, "an input's name is empty")
        try:
            if Path(source) not in files:  # the second of a pair of manifests came with the first
                parts.append(_read_source(source, options))
                files.update(parts[-1].files)
        except FileError as error:
            if on_error is None:
                raise
            on_error(error)
    if annotations:
        corpus = with_annotations(parts, [Path(each) for each in sources if os.path.isdir(each)], options)  # noqa: PTH112
    else:
        corpus = join_corpora(parts)
    recordings = corpus.recordings
    if track or encoding:
        recordings = tuple(replace(each, track=each.track or track, encoding=encoding) for each in recordings)
    report_late_ends(recordings, corpus.places)
    return replace(corpus, recordings=add_recorded(recordings))


def corpus_of_rows(objects: Iterable[dict[str, Any]], name: str) -> Corpus:
    """Rows in memory, read as a table of this `name` in the current folder would be."""
    rows = [(number, object_cells(each)) for number, each in enumerate(objects, 1)]
    corpus = table_corpus(Document(Path(name), ReadOptions()), rows)
    return replace(corpus, recordings=add_recorded(corpus.recordings), files=())


def _read_source(source: str, options: ReadOptions) -> Corpus:
    path = Path(source)
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        return _read_folder(source, options)
    if path.name == "wav.scp":
        return read_kaldi(path.parent, options)
    kind, document = ending(path), Document(path, options)
    if kind in JSON_ENDINGS and is_lhotse(document.objects):
        return read_lhotse(document)
    if kind in (*ANNOTATION_ENDINGS, *WORKBOOK_ENDINGS, *JSON_ENDINGS):
        return read_listing(document)
    if kind in (".numbers", ".parquet"):
        raise FileError(source, "this kind of table is not read; save it as xlsx or CSV")
    return Corpus((Recording(path, source),), places=(source,))


def _read_folder(source: str, options: ReadOptions) -> Corpus:
    if os.path.lexists(Path(source, "wav.scp")):
        return read_kaldi(Path(source), options)
    if recordings := scan_folder(source):
        if not options.annotations:
            _point_to_tables(source, recordings)
        return Corpus(tuple(recordings), places=(f"folder {source}",) * len(recordings))
    if manifests := lhotse_manifests(Path(source)):
        return join_corpora([_read_source(str(each), options) for each in manifests])
    if (annotated := read_annotation_folder(Path(source), options)).recordings:
        return annotated
    tables = _listed(tables_in(Path(source)))
    raise FileError(
        source, "the folder holds no audio or video files" + (tables and f"; give a table: {tables}")
    )


def _point_to_tables(source: str, recordings: list[Recording]) -> None:
    """In a published data set, a sub-folder's name, such as `audio` or `fold1`, is no label."""
    labels = {each.columns["label"] for each in recordings}
    if all(map(is_audio_folder, labels)) and (tables := _listed(tables_in(Path(source)))):
        progress.say(
            f"{source} is read as a plain folder. For its labels and columns, give a table: {tables}"
        )


def _listed(files: list[Path]) -> str:
    return ", ".join(map(str, files[:_TABLES_NAMED])) + "..." * (len(files) > _TABLES_NAMED)
