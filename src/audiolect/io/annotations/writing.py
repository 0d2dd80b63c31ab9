"""Writes segments and detections to tables and annotation files."""

import os
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from audiolect.core.errors import require
from audiolect.core.files import PathName, replacing_at_end
from audiolect.core.timeline import Segment
from audiolect.io.annotations.formats import FORMATS, Results, format_of
from audiolect.io.recording import Recording
from audiolect.io.results import SegmentTable, recording_names
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table

TIMELINE_ENDINGS = (*TABLE_ENDINGS, *(each.ending for each in FORMATS))
NAME = "{name}"


def output_files(output: PathName, recordings: Iterable[Recording], *, one_each: bool) -> dict[str, Path]:
    """Each recording's file, by its `name`. `{name}` in `output` gives each its own, as `one_each` needs."""
    pattern, names = os.fspath(output), recording_names(each.name for each in recordings)
    ending = Path(pattern).suffix
    require(
        not one_each or NAME in pattern or len(names) <= 1,
        f"a {ending} file holds one recording, and there are {len(names)}; "
        f"write one each with -o 'results/{NAME}{ending}'",
    )
    return {path: Path(pattern.replace(NAME, name)) for path, name in names.items()}


class AnnotationFiles:
    """The files that `output` names for these recordings. It is checked now, before the work starts."""

    def __init__(self, output: PathName, recordings: Sequence[Recording], *, scored: bool = False) -> None:
        output_ending(output, TIMELINE_ENDINGS)
        self._format = format_of(Path(output).name)
        one_each = self._format is not None and self._format.holds_one_recording
        self._files = output_files(output, recordings, one_each=one_each)
        self._table = SegmentTable(recordings, scored=scored)
        self.paths = list(dict.fromkeys(self._files.values()))
        visits = sum(1 for _ in groupby(self._files[each.name] for each in recordings))
        self._is_interleaved = visits > len(self.paths)

    def write(self, found: Iterable[tuple[Recording, Sequence[Segment]]], tier: str) -> None:
        """Write each recording's segments as they come, which is in the order of the recordings.

        A segment with no label has no row, and a recording with none still has its file.
        """
        if self._is_interleaved:
            found = sorted(found, key=lambda pair: str(self._files[pair[0].name]))
        names = recording_names(self._files)
        for path, own in groupby(found, lambda pair: self._files[pair[0].name]):
            if self._format is None:
                write_table(
                    self._table.columns, (row for pair in own for row in self._table.rows(*pair)), path
                )
            else:
                with replacing_at_end(path) as file:
                    self._format.write(Results(own, tier, self._table, names), file)
