"""Reading a task's corpus, before the long work starts."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence

from audiolect.core import progress
from audiolect.core.errors import AudiolectError, FileError
from audiolect.core.files import PathName
from audiolect.features import BANDS, Clip
from audiolect.features.cache import size_limit
from audiolect.io import Corpus, Recording, read_corpus
from audiolect.pipeline.loop import over_recordings
from audiolect.pipeline.outputs import guard as guard
from audiolect.pipeline.outputs import guard_model as guard_model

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


def readable_clips(
    recordings: Sequence[Recording],
    *,
    audio: bool = True,
    text: bool = False,
    jobs: int | None,
    on_error: OnError,
) -> Iterator[tuple[int, Clip]]:
    """Each usable recording's place and its loaded clip, for a task that reads its clips several times."""
    return over_recordings(
        list,
        recordings,
        "Reading recordings",
        audio=audio,
        text=text,
        saved=False,
        jobs=jobs,
        on_error=on_error,
    )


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
