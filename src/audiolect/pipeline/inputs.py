"""Reading a task's corpus, before the long work starts."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import groupby
from numbers import Real
from typing import Any

from audiolect.core import progress
from audiolect.core.errors import AudiolectError, FileError
from audiolect.features import BANDS, DEFAULT_FRONT_END, Audio, Clip, FrontEnd, as_clip
from audiolect.features.cache import size_limit
from audiolect.features.clips import corpus_of_data_frame
from audiolect.io import Corpus, Recording, read_corpus
from audiolect.io.corpus import join_corpora
from audiolect.pipeline.loop import RecordingInMemory, over_recordings

Source = Audio | Corpus | Iterable[Audio | Corpus]
"""A path to a recording, a folder, a table or a manifest; a `Recording`, a `Clip` or `(samples, rate)`; a corpus
that was read already; several of these; or a pandas DataFrame with a `path` column."""
OnError = Callable[[FileError], None]
"""Told of each file that is passed over. It may raise, to stop the task."""

FRAME_BYTES = 4 * (BANDS + 1)


def warn(error: FileError) -> None:
    warnings.warn(f"passed over {error}", stacklevel=2)


def as_corpus(source: Source, **reading: Any) -> Corpus:
    """The recordings of any `Source`, in order. Paths are read with the `reading` options of `read_corpus`."""
    if isinstance(source, Corpus):
        return source
    if hasattr(source, "columns") and hasattr(source, "iterrows"):
        return corpus_of_data_frame(source)
    items: list[Any] = [source] if _is_one(source) or not isinstance(source, Iterable) else list(source)
    parts = []
    for are_paths, run in groupby(enumerate(items, 1), lambda each: isinstance(each[1], str | os.PathLike)):
        if are_paths:
            parts.append(read_corpus(*(path for _, path in run), **reading))
        else:
            parts += [_of_item(item, number) for number, item in run]
    return join_corpora(parts)


def readable_clips(
    recordings: Sequence[Recording],
    *,
    audio: bool = True,
    text: bool = False,
    front_end: FrontEnd = DEFAULT_FRONT_END,
    jobs: int | None,
    on_error: OnError,
) -> Iterator[tuple[int, Clip]]:
    """Each usable recording's place and its loaded clip, for a task that reads its clips several times."""
    return over_recordings(
        list, recordings, "Reading recordings",
        audio=audio, text=text, front_end=front_end, saved=False, jobs=jobs, on_error=on_error,
    )  # fmt: skip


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


def _is_one(source: object) -> bool:
    """Whether something that could be iterated over is one recording."""
    is_sampled = isinstance(source, tuple) and len(source) == 2 and isinstance(source[1], Real)
    return is_sampled or isinstance(source, str)


def _of_item(item: Any, number: int) -> Corpus:
    if isinstance(item, Corpus):
        return item
    if isinstance(item, Recording):
        return Corpus((item,))
    clip = as_clip(item)
    described = {each.name: getattr(clip.recording, each.name) for each in fields(Recording)}
    if clip.given_rate:
        described["name"] = f"samples {number}"
    return Corpus((RecordingInMemory(**described, clip=clip),))
