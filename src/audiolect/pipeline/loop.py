"""The one loop over recordings: read a batch, give it to the work, and hand back the results in order."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, cast

from audiolect.core import progress
from audiolect.core.errors import FileError
from audiolect.core.files import PathName
from audiolect.features import DEFAULT_FRONT_END, Clip, FrontEnd
from audiolect.features.cache import audio_version
from audiolect.io import Recording, recording_text, subtitle_file
from audiolect.io.text.decoding import file_version
from audiolect.kernels.simd import LANES
from audiolect.runtime import parallel, resume

Result = TypeVar("Result")

BATCH_RECORDINGS = 32
ENOUGH_BATCHES = 24
"""Above this many, batches of short recordings grow, up to fourfold, which makes each recording quicker."""
BATCH_BYTES = 8 << 20


class Outcome(NamedTuple, Generic[Result]):
    """What became of one recording. Broken subtitles give an `error` and a `result` too, made without the text."""

    result: Result | None
    error: FileError | None = None
    frames: int = 0


@dataclass(frozen=True)
class RecordingInMemory(Recording):
    """Stands in a corpus for a clip that the caller has made, perhaps from samples that no file holds."""

    clip: Clip = field(kw_only=True, repr=False)


@dataclass(frozen=True)
class Reading:
    """What the loop reads of each recording before the work sees it."""

    audio: bool = True
    text: bool = False
    keep: bool = True
    """Whether the analysis goes into the cache, for a later command."""
    front_end: FrontEnd = DEFAULT_FRONT_END

    def read(self, recording: Recording) -> Outcome[Clip]:
        try:
            if isinstance(recording, RecordingInMemory):
                clip = copy(recording.clip.through(self.front_end))
                clip.recording = recording
            else:
                clip = Clip(recording, front_end=self.front_end, keep=self.keep)
            frames = clip.load().n_frames if self.audio else 0
        except FileError as error:
            return Outcome(None, error)
        try:
            if self.text and not isinstance(recording, RecordingInMemory):
                clip.text = recording_text(recording) or ""
        except FileError as error:
            clip.text = ""
            return Outcome(clip, error, frames)
        return Outcome(clip, None, frames)


def over_recordings(
    work: Callable[[list[Clip]], Sequence[Result | FileError]],
    recordings: Sequence[Recording],
    description: str,
    *,
    audio: bool = True,
    text: bool = False,
    front_end: FrontEnd = DEFAULT_FRONT_END,
    saved: bool = True,
    jobs: int | None,
    on_error: Callable[[FileError], None],
) -> Iterator[tuple[int, Result]]:
    """The place and the result of each recording that has one. The others' errors go to `on_error`.

    See `outcomes` for the `work`, and `Reading` for what is read.
    """
    found = outcomes(
        work, recordings, description, Reading(audio, text, front_end=front_end), saved=saved, jobs=jobs
    )
    for place, (result, error, _) in enumerate(found):
        if error:
            on_error(error)
        if result is not None or not error:
            yield place, cast(Result, result)


def outcomes(
    work: Callable[..., Sequence[Result | FileError]],
    recordings: Sequence[Recording],
    description: str,
    reading: Reading,
    *,
    details: Sequence[Any] | None = None,
    saved: bool = True,
    jobs: int | None,
) -> Iterator[Outcome[Result]]:
    """An outcome for every recording, in order.

    `work(clips)` is portable, and gives a result or a `FileError` for each of a batch of readable clips. With
    `details`, one for each recording, it is `work(clips, their details)`. With `saved`, inside `resumable`,
    the results are checkpointed. Work that decodes the audio itself gives results with `frames`, for the display.
    """
    most = min(max(len(recordings) // ENOUGH_BATCHES, BATCH_RECORDINGS), 4 * BATCH_RECORDINGS)
    runs = parallel.batches((max(_cost(each), -(-BATCH_BYTES // most)) for each in recordings), BATCH_BYTES)
    batches = [(recordings[run], None if details is None else details[run]) for run in runs]
    frames = [0] * len(runs)
    process = partial(_process, work, reading, jobs, description * (len(runs) == 1))
    # Long recordings spend their time in kernels, and forking would leave cores idle during the first of them.
    are_short = len(recordings) > 2 * len(runs)
    found = parallel.map_in_order(
        process, batches, jobs, description, portable=True, saved=saved, forked=are_short, frames=frames
    )
    for number, batch in enumerate(found):
        frames[number] = sum(each.frames for each in batch)
        yield from batch


def clip_by_clip(work: Callable[..., Result], jobs: int | None) -> Callable[..., list[Result | FileError]]:
    """The loop's work, from `work(clip)` or `work(clip, detail)`. A `FileError` in it costs only that recording."""
    return partial(_clip_by_clip, work, jobs)


def resumable(
    task: str, settings: Iterable[object], recordings: Iterable[Recording], model: Any = None
) -> AbstractContextManager[None]:
    """Checkpoints for a task whose results depend on the `settings`, the recordings, and perhaps a model's file.

    A model in memory has no name by which a later run would know it, so it gets none.
    """
    if not isinstance(model, str | os.PathLike | None):
        return nullcontext()
    stored = model and versions(model)
    return resume.checkpoints(chain([task, LANES, stored], settings, map(_version, recordings)))


def versions(*paths: PathName) -> list[object]:
    """What tells these files from others, and from their own later edits."""
    return [(Path(path).absolute(), file_version(Path(path))) for path in paths]


def _process(
    work: Callable[..., Sequence[Result | FileError]],
    reading: Reading,
    jobs: int | None,
    shown: str,
    batch: tuple[Sequence[Recording], Sequence[Any] | None],
) -> list[Outcome[Any]]:
    """Only a run's sole batch has a description, `shown`, under which it displays progress of its own."""
    recordings, details = batch
    with nullcontext() if shown else progress.showing(None):
        found: list[Outcome[Any]] = list(parallel.map_in_order(reading.read, recordings, jobs, shown))
        places = [place for place, each in enumerate(found) if each.result is not None]
        columns = [] if details is None else [[details[place] for place in places]]
        results = work([found[place].result for place in places], *columns) if places else []
    for place, result in zip(places, results, strict=True):
        if isinstance(result, FileError):
            found[place] = Outcome(None, result)
        else:
            _, error, frames = found[place]
            found[place] = Outcome(result, error, frames or getattr(result, "frames", 0))
    return found


def _clip_by_clip(
    work: Callable[..., Result], jobs: int | None, *columns: Sequence[Any]
) -> list[Result | FileError]:
    def attempt(arguments: tuple[Any, ...]) -> Result | FileError:
        try:
            return work(*arguments)
        except FileError as error:
            return error

    return list(parallel.map_in_order(attempt, list(zip(*columns, strict=True)), jobs))


def _cost(recording: Recording) -> int:
    """In bytes, since a recording's length is not known until it is decoded."""
    size: float = _size(recording)
    if recording.end is not None:
        size = min(size, (recording.end - recording.start) * 16_000)
    if (
        size >= BATCH_BYTES / 4
    ):  # A long recording gains nothing from a batch, and cores share small ones evenly.
        return BATCH_BYTES
    return int(size)


def _size(recording: Recording) -> int:
    with suppress(OSError, ValueError):  # Reading it reports the cause.
        return recording.path.stat().st_size
    return 0


def _version(recording: Recording) -> tuple[object, ...]:
    if isinstance(recording, RecordingInMemory):  # Nothing tells a later run that it has the same samples.
        return (secrets.token_hex(16),)
    subtitles = subtitle_file(recording)
    return (
        recording.name,
        audio_version(recording),
        subtitles and file_version(subtitles),
        dict(recording.columns),
    )
