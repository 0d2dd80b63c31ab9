"""The `report` command."""

import json
import os
from pathlib import Path
from typing import Any

from audiolect.archive import Archive
from audiolect.archive.opening import as_archive, guard_archive
from audiolect.classify.accuracy import Evaluation
from audiolect.core.errors import FileError, require
from audiolect.core.files import PathName, check_outputs, replacing
from audiolect.io import read_text
from audiolect.io.tables.writing import output_ending
from audiolect.pipeline.inputs import OnError, warn
from audiolect.report.archive_page import archive_page
from audiolect.report.evaluation_page import evaluation_page

_LARGEST_EVALUATION_BYTES = 200_000_000


def write_report(
    subject: PathName | Archive | Evaluation,
    output: PathName,
    *,
    title: str | None = None,
    by: str | None = None,
    audio: bool = True,
    on_error: OnError = warn,
) -> None:
    """One HTML file that needs nothing else, of an archive, an evaluation, or the JSON file of one.

    `by` is the column that colours an archive's map and that its domains are compared by. With `audio`, a few
    seconds of the recordings are in the file for each domain.
    """
    output_ending(output, (".html", ".htm"))
    if isinstance(subject, Archive) or (not isinstance(subject, Evaluation) and os.path.isdir(subject)):  # noqa: PTH112
        archive = as_archive(subject)
        guard_archive(archive, None, output)
        page = archive_page(archive, title=title, by=by, audio=audio, on_error=on_error)
    else:
        require(by is None, "--by goes with an archive")
        if isinstance(subject, Evaluation):
            check_outputs([output])
            page = evaluation_page(subject.as_dict(), title or "Evaluation")
        else:
            check_outputs([output], [subject])
            page = _page_of_file(subject, title or Path(subject).stem)
    with replacing(output) as file:
        file.write(page.encode(errors="replace"))


def _page_of_file(path: PathName, title: str) -> str:
    try:
        figures: Any = json.loads(read_text(path, _LARGEST_EVALUATION_BYTES))
        return evaluation_page(figures, title)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise FileError(path, "is neither an archive nor what `audiolect evaluate --json` writes") from None
