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
    """A media file, or a stretch of one. Its audio is read on demand.

    Parameters
    ----------
    path : str or Path
    name : str, default the path
        The path as results show it: as it was typed, on the command line or in the table.
    start : float, default 0.0
        Seconds from the start of the file.
    end : float, default None
        Seconds from the start of the file. None is the file's end.
    track : int, default None
        The audio track, counted from 1. None is the file's main one.
    subtitles : Path, default None
        Its subtitle file. With None, one beside it is used.
    columns : mapping of str to str, default {}
        Its row's cells as text, under their headers in lower case. An empty cell is ''.
    channel : int, default None
        The channel of the track, counted from 1. None mixes them all.
    encoding : str, default None
        The encoding of its subtitles. With None it is detected.

    Examples
    --------
    >>> audiolect.Recording("night.wav", start=2.0, end=5.0).name
    'night.wav'
    """

    path: Path
    name: str = ""
    start: float = 0.0
    end: float | None = None
    track: int | None = None
    subtitles: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    channel: int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if not self.name:
            object.__setattr__(self, "name", str(self.path))
        if not isinstance(self.path, Path):
            object.__setattr__(self, "path", Path(self.path))


def column_key(header: str) -> str:
    """The form in which column names are compared."""
    return " ".join(header.split()).casefold()
