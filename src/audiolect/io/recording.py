"""A description of one recording. Its audio is read on demand."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

CHANNEL_COLUMN = "audio_channel"
"""Plain `channel` is left to broadcasters' metadata."""
RECORDED_COLUMN = "recorded"
"""The date and time at which a recording's file began."""


@dataclass(frozen=True)
class Recording:
    """A media file, or the stretch of one from `start` to `end` in seconds."""

    path: Path
    name: str = ""
    """The path as results show it: as the user typed it, on the command line or in the table."""
    start: float = 0.0
    end: float | None = None
    track: int | None = None
    """Which audio track, counted from 1. None is the file's default track."""
    subtitles: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The row's cells as text, under `column_key` of their headers. An empty cell is ''."""
    channel: int | None = None
    """Which channel of the track, counted from 1. None mixes them all."""

    def __post_init__(self) -> None:
        if not self.name:
            object.__setattr__(self, "name", str(self.path))
        if not isinstance(self.path, Path):
            object.__setattr__(self, "path", Path(self.path))


def column_key(header: str) -> str:
    """The form in which column names are compared."""
    return " ".join(header.split()).casefold()
