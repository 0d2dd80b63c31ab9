"""A table or an annotation file, which is read once and only when it is needed."""

from collections.abc import Iterator
from pathlib import Path

from audiolect.io.finding import Finder, MediaIndex
from audiolect.io.options import ReadOptions
from audiolect.io.tables.delimited import delimited_rows
from audiolect.io.tables.objects import JSON_ENDINGS, Objects, object_cells, parse_objects
from audiolect.io.tables.sheets import Row, read_table_text
from audiolect.io.tables.workbooks import WORKBOOK_ENDINGS, read_workbook
from audiolect.io.text.decoding import ending
from audiolect.runtime.locks import cached_property


class Document:
    """The files of one folder share a `finder`."""

    def __init__(self, path: Path, options: ReadOptions, finder: Finder | None = None) -> None:
        self.path, self.options, self.ending = path, options, ending(path)
        self._finder = finder or Finder(options.audio)

    @cached_property
    def text(self) -> str:
        return read_table_text(self.path, self.options.encoding)

    @cached_property
    def objects(self) -> Objects:
        return parse_objects(self.path, self.text)

    @cached_property
    def rows(self) -> list[Row]:
        if self.ending in WORKBOOK_ENDINGS:
            return read_workbook(self.path, self.options.path)
        if self.ending in JSON_ENDINGS:
            return [(number, object_cells(values)) for number, values in self.objects]
        return delimited_rows(self.path, self.text, self.options.path)

    def indexes(self, *, is_of_annotations: bool = True) -> Iterator[MediaIndex]:
        return filter(None, self._finder.indexes(self.path.parent, is_of_annotations=is_of_annotations))

    def find(self, name: str) -> Path | None:
        """The recording of this name."""
        return next(filter(None, (index.find(name, self.path) for index in self.indexes())), None)

    @cached_property
    def namesake(self) -> Path | None:
        """The recording that this file is named after."""
        return next(filter(None, (index.named_like(self.path) for index in self.indexes())), None)
