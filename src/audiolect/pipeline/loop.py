"""Applying a model to a corpus of any size: a few recordings at a time, anywhere, and resumably."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from audiolect.core import progress
from audiolect.core.errors import FileError
from audiolect.core.files import PathName
from audiolect.features import Clip
from audiolect.features.cache import audio_version
from audiolect.io import Recording, subtitle_file
from audiolect.io.text.decoding import file_version
from audiolect.kernels.simd import LANES
from audiolect.pipeline.inputs import OnError, readable_clips
from audiolect.runtime import parallel, resume

GROUP_RECORDINGS = 32
GROUP_BYTES = 8 << 20


def resumable(
    task: str, settings: Iterable[object], recordings: Iterable[Recording], model: Any = None
) -> AbstractContextManager[None]:
    """Checkpoints for a task whose results depend on the `settings`, the recordings, and perhaps a model's file.

    A model in memory has no name by which a later run would know it, so it gets none.
    """
    if not isinstance(model, str | os.PathLike | None):
        return nullcontext()
    stored = model and versions(model)
    return resume.journal(chain([task, LANES, stored], settings, map(_version, recordings)))


def versions(*paths: PathName) -> list[object]:
    """What tells these files from others, and from their own later edits."""
    return [(Path(path).absolute(), file_version(Path(path))) for path in paths]


def over_recordings(
    work: Callable[[list[Clip]], list[Any]],
    recordings: Sequence[Recording],
    description: str,
    *,
    audio: bool = True,
    text: bool = False,
    jobs: int | None,
    on_error: OnError,
) -> Iterator[tuple[int, Any]]:
    """Each readable recording's place and result. `work` is portable, and gives a plain result for each clip."""
    runs = parallel.batches(map(_cost, recordings), GROUP_BYTES)
    frames = [0] * len(runs)
    found = parallel.map_in_order(
        partial(_read_and_apply, work, {"audio": audio, "text": text}, jobs, len(runs) == 1),
        [recordings[run] for run in runs],
        jobs,
        description,
        portable=True,
        saved=True,
        frames=frames,
    )
    for number, (places, results, errors, frames[number]) in enumerate(found):
        for path, cause in errors:
            on_error(FileError(path, cause))
        yield from zip((runs[number].start + place for place in places), results, strict=True)


def _read_and_apply(
    work: Callable[[list[Clip]], list[Any]],
    inputs: dict[str, bool],
    jobs: int | None,
    shown: bool,
    recordings: Sequence[Recording],
) -> list[Any]:
    errors: list[FileError] = []
    with nullcontext() if shown else progress.showing(None):
        clips = dict(readable_clips(recordings, **inputs, jobs=jobs, on_error=errors.append))
        results = work(list(clips.values())) if clips else []
    frames = sum(clip.n_frames for clip in clips.values()) if inputs["audio"] else 0
    return [list(clips), results, [[error.path, error.cause] for error in errors], frames]


def _cost(recording: Recording) -> int:
    """In bytes, since a recording's length is not known until it is decoded."""
    size = 0.0
    with suppress(OSError, ValueError):
        size = recording.path.stat().st_size
    if recording.end is not None:
        size = min(size, (recording.end - recording.start) * 16_000)
    return max(int(size), GROUP_BYTES // GROUP_RECORDINGS)


def _version(recording: Recording) -> tuple[object, ...]:
    subtitles = subtitle_file(recording)
    return (
        recording.name,
        audio_version(recording),
        subtitles and file_version(subtitles),
        dict(recording.columns),
    )
