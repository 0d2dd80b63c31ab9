"""Saving the audio of detections."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from audiolect.core.errors import FileError
from audiolect.core.files import PathName, check_outputs
from audiolect.core.timeline import Segment
from audiolect.io import Recording, write_audio
from audiolect.io.results import recording_names
from audiolect.pipeline.inputs import OnError
from audiolect.runtime import parallel

LEAST_SECONDS = 0.1
"""A briefer event is saved with some of what surrounds it, so that audiolect can read it again."""
_LONGEST_NAME = 180
_UNSAFE = set('<>:"/\\|?*%')


class ExcerptFolder:
    """Has a sub-folder for each label, as `train` reads them, with WAV files such as `night_12.340-13.100.wav`."""

    def __init__(
        self, folder: PathName, recordings: Sequence[Recording], jobs: int | None, on_error: OnError
    ) -> None:
        self._folder, self._jobs, self._on_error = Path(folder), jobs, on_error
        self._names = recording_names(each.name for each in recordings)
        check_outputs([self._folder / "label" / "excerpt.wav"])

    def save(self, recording: Recording, segments: Sequence[Segment]) -> None:
        name = _file_name(self._names[recording.name])
        name += f"_track{recording.track}" * bool(recording.track) + f"_channel{recording.channel}" * bool(
            recording.channel
        )

        def save(segment: Segment) -> None:
            start = max(0.0, min(segment.start, segment.end - LEAST_SECONDS))
            path = (
                self._folder / _file_name(segment.label) / f"{name}_{segment.start:.3f}-{segment.end:.3f}.wav"
            )
            write_audio(replace(recording, start=start, end=segment.end), path)

        try:
            list(parallel.map_in_order(save, segments, self._jobs))
        except FileError as error:
            self._on_error(error)


def _file_name(text: str) -> str:
    """Users' text as one part of a path on any system. It keeps its end, where long paths differ."""
    safe = "".join(
        quote(c, safe="", errors="replace") if c in _UNSAFE or not c.isprintable() else c for c in text
    )
    safe = safe.encode()[-_LONGEST_NAME:].decode(errors="ignore")
    return safe[:-1] + f"%{ord(safe[-1]):02X}" if safe.endswith((".", " ")) else safe
