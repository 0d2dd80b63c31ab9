"""Checking a command's outputs before its long work starts."""

import os
import zipfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from audiolect.core.errors import require
from audiolect.core.files import PathName, check_outputs
from audiolect.io import Corpus
from audiolect.io.folders import MEDIA_ENDINGS
from audiolect.io.tables.writing import TABLE_ENDINGS


def guard(outputs: Iterable[PathName | None], corpus: Corpus, *others: Any) -> None:
    """Refuse outputs that cannot be written, or that are among the inputs."""
    inputs = chain(corpus.files, *((each.path, each.subtitles) for each in corpus.recordings), others)
    paths = (each for each in inputs if isinstance(each, str | os.PathLike))
    check_outputs([output for output in outputs if output is not None], paths)


def guard_model(output: PathName | None) -> None:
    """A model may have any name, but never takes the place of a recording, a table or subtitles."""
    precious = MEDIA_ENDINGS | {*TABLE_ENDINGS, ".txt", ".srt", ".vtt", ".ass", ".ttml"}
    if output is not None and Path(output).suffix.lower() in precious and Path(output).is_file():
        require(
            zipfile.is_zipfile(output) and Path(output).suffix.lower() != ".xlsx",
            f"{output} is not a model; choose another output",
        )
