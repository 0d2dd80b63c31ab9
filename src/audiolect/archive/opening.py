"""Opening a command's archive, and checking its outputs."""

from collections.abc import Sequence
from itertools import chain

from audiolect.archive.reader import Archive
from audiolect.core.files import PathName, check_outputs
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending

Table = tuple[Sequence[str], list[Sequence[object]]]


def as_archive(archive: PathName | Archive) -> Archive:
    return archive if isinstance(archive, Archive) else Archive(archive)


def guard_archive(
    archive: Archive, table: PathName | None, *outputs: PathName | None, inputs: Sequence[PathName] = ()
) -> None:
    """Refuse outputs that cannot be written, or that are part of the archive or of what it describes."""
    if table is not None:
        output_ending(table, TABLE_ENDINGS)
    recordings = map(archive.recording, range(len(archive)))
    described = (path for each in recordings for path in (each.path, each.subtitles) if path)
    check_outputs(
        [each for each in (table, *outputs) if each is not None],
        chain(inputs, archive.sources, described),
    )
