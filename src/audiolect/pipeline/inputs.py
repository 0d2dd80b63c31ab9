"""Reading a task's corpus and model, and checking its outputs, before the long work starts."""

import os
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from audiolect.core import progress
from audiolect.core.errors import AudiolectError, FileError, require
from audiolect.core.files import PathName, check_outputs
from audiolect.features import BANDS, Clip
from audiolect.features.cache import size_limit
from audiolect.io import Corpus, Recording, read_corpus
from audiolect.io.folders import MEDIA_ENDINGS
from audiolect.io.tables.writing import TABLE_ENDINGS
from audiolect.runtime import parallel

Source = PathName | Corpus | Sequence[PathName]
"""A recording, a folder, a table or a manifest; several of these; or a corpus that was read already."""
OnError = Callable[[FileError], None]
"""Told of each file that is passed over. It may raise, to stop the task."""

FRAME_BYTES = 4 * (BANDS + 1)


def warn(error: FileError) -> None:
    warnings.warn(f"passed over {error}", stacklevel=2)


def as_corpus(source: Source) -> Corpus:
    if isinstance(source, Corpus):
        return source
    return read_corpus(source) if isinstance(source, str | os.PathLike) else read_corpus(*source)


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


def readable_clips(
    recordings: Sequence[Recording],
    *,
    audio: bool = True,
    text: bool = False,
    jobs: int | None,
    on_error: OnError,
) -> Iterator[tuple[int, Clip]]:
    """Each usable recording's place and its loaded clip. Broken subtitles cost only the text."""

    frames = [0] * len(recordings)
    work = partial(_read, audio, text)
    found = parallel.map_in_order(work, recordings, jobs, "Reading recordings", portable=True, frames=frames)
    for place, (clip, error) in enumerate(found):
        if error:
            on_error(error)
        if clip:
            frames[place] = clip.n_frames if audio else 0
            yield place, clip


def _read(audio: bool, text: bool, recording: Recording) -> tuple[Clip | None, FileError | None]:
    clip = Clip(recording)
    try:
        if audio:
            _ = clip.level
    except FileError as error:
        return None, error
    try:
        if text:
            _ = clip.text
    except FileError as error:
        clip.text = ""
        return clip, error
    return clip, None


def all_readable(clips: Iterable[tuple[int, Clip]]) -> tuple[list[int], list[Clip]]:
    found = dict(clips)
    if not found:
        raise AudiolectError("none of the recordings could be read")
    return list(found), list(found.values())


def advise_on_cache(clips: Iterable[Clip]) -> None:
    """For a task that reads its clips several times."""
    if (needed := sum(clip.n_frames for clip in clips) * FRAME_BYTES) > size_limit() > 0:
        progress.say(
            f"The cache is too small for this corpus, so files will be decoded several times. "
            f"AUDIOLECT_CACHE_GB={needed / 0.9e9 + 1:.0f} would be quicker"
        )
