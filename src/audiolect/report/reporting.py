"""The `report` command."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from audiolect.archive import Archive
from audiolect.archive.opening import as_archive, guard_archive
from audiolect.core.errors import FileError, require
from audiolect.core.files import PathName, check_outputs, replacing
from audiolect.io import read_corpus, read_text
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending
from audiolect.pipeline.inputs import OnError, warn
from audiolect.report.activity import activity_page
from audiolect.report.archive_page import archive_page
from audiolect.report.evaluation_page import evaluation_page

_LARGEST_EVALUATION_BYTES = 200_000_000


@runtime_checkable
class Scored(Protocol):
    """The evaluation of a classifier or of a detector."""

    def as_dict(self) -> dict[str, Any]: ...


def write_report(
    subject: PathName | Archive | Scored,
    output: PathName,
    *,
    title: str | None = None,
    by: str | None = None,
    audio: bool = True,
    on_error: OnError = warn,
) -> None:
    """Write one HTML file, which needs no other, of an archive, an evaluation or a table of events.

    Parameters
    ----------
    subject : path, Archive or an evaluation
        A path names an archive, the JSON that `evaluate` wrote, or a table that `segment` wrote.
    output : path
        The file to write, which ends in .html.
    title : str, optional
        The heading. The default is the subject's name.
    by : str, optional
        The column that colours an archive's map, and that its domains are compared by.
    audio : bool, default True
        Whether a few seconds of the recordings are in the file for each domain of an archive.
    on_error : callable, default a warning
        Is given the `FileError` of each recording whose excerpt cannot be read.

    Examples
    --------
    >>> audiolect.write_report("archive", "report.html", by="label", audio=False)
    """
    output_ending(output, (".html", ".htm"))
    if isinstance(subject, Archive) or (not isinstance(subject, Scored) and os.path.isdir(subject)):  # noqa: PTH112
        archive = as_archive(subject)
        guard_archive(archive, None, output)
        page = archive_page(archive, title=title, by=by, audio=audio, on_error=on_error)
    else:
        require(by is None, "--by goes with an archive")
        if isinstance(subject, Scored):
            check_outputs([output])
            page = evaluation_page(subject.as_dict(), title or "Evaluation")
        else:
            check_outputs([output], [subject])
            page = _page_of_file(subject, title or Path(subject).stem)
    with replacing(output) as file:
        file.write(page.encode(errors="replace"))


def _page_of_file(path: PathName, title: str) -> str:
    refusal = FileError(
        path, "is neither an archive, nor what `audiolect evaluate --json` writes, nor a table of events"
    )
    with suppress(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        is_text = Path(path).suffix.lower() not in set(TABLE_ENDINGS) - {".json"}
        figures: Any = json.loads(read_text(path, _LARGEST_EVALUATION_BYTES)) if is_text else []
        if isinstance(figures, dict):
            return evaluation_page(figures, title)
    if Path(path).suffix.lower() not in TABLE_ENDINGS:
        raise refusal
    events = [
        each for each in read_corpus(path).recordings if each.end is not None and each.columns.get("label")
    ]
    if not events:
        raise refusal
    return activity_page(events, title)
