"""A recording with its analysed audio and its words: what every model takes."""

import os
from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from audiolect.core.arrays import Flags, Floats
from audiolect.core.errors import FileError, UsageError, require
from audiolect.core.timeline import to_seconds
from audiolect.features import pretrained
from audiolect.features.cache import Analyse, Analysis
from audiolect.features.cepstra import level
from audiolect.features.filterbank import energy_blocks
from audiolect.features.rows import BLOCK_ROWS, Altered, Chosen, Rows, by_blocks
from audiolect.features.settings import BANDS, FeatureSettings
from audiolect.io import Recording, recording_text
from audiolect.runtime.memory import Lazy

MIN_FRAMES = 5


class Clip:
    """A recording whose audio and words are read when first needed.

    Its analyses live in the cache, and in memory while there is room. Without `keep`, they bypass the cache.
    """

    def __init__(self, recording: Recording, energies: Floats | None = None, *, keep: bool = True) -> None:
        self.recording, self._keep = recording, keep
        self._rows: Rows | None = energies
        self._text: str | None = None
        self._samples: Floats | None = None
        self._analyses: dict[object, Rows] = {}
        self._places: Any = None  # Of a part's frames in the whole recording.
        self._loudness: Lazy[Floats] | None = None
        self._level: float | None = None

    @classmethod
    def from_samples(cls, samples: Floats, text: str = "") -> "Clip":
        """From mono 16 kHz samples with a full scale of ±1."""
        require(np.ndim(samples) == 1 and np.isfinite(samples).all(), "samples must be mono and finite")
        clip = cls(Recording(Path("samples")))
        clip._samples, clip.text = samples, text
        return clip

    @property
    def rows(self) -> Rows:
        """The `energies`, to read a slice at a time. Raises a `FileError` if the audio cannot be used."""
        if self._rows is None:
            self._rows = self._analysis("energies", energy_blocks)
        if len(self._rows) < MIN_FRAMES:
            raise FileError(
                self.recording.name, f"is too short: at least {to_seconds(MIN_FRAMES)} s is needed"
            )
        return self._rows

    @property
    def n_frames(self) -> int:
        return len(self.rows)

    @property
    def energies(self) -> Floats:
        """The output of `log_mel_energies`, whole: 59 MB for each hour."""
        return self.rows[:]

    @property
    def loudness(self) -> Floats:
        """Each frame's log energy."""
        if self.n_frames <= BLOCK_ROWS:
            return _loudness_of(self.energies)
        self._loudness = self._loudness or Lazy(partial(by_blocks, self.rows, _loudness_of))
        return self._loudness.get()

    @property
    def level(self) -> float:
        if self._level is None:
            self._level = level(self.loudness)
        return self._level

    @property
    def text(self) -> str:
        """The transcript or the subtitles, or '' if there are none."""
        if self._text is None:
            self._text = recording_text(self.recording) or ""
        return self._text

    @text.setter
    def text(self, words: str) -> None:
        self._text = words

    @property
    def speech(self) -> Flags:
        """Whether someone speaks in each frame."""
        return np.asarray(self._by_frame(self._analysis("speech", pretrained.detect_speech))[:, 0] > 0)

    def encoded(self, settings: FeatureSettings) -> Floats:
        """(frames, width) from the settings' encoder."""
        name, layer = str(settings.encoder), settings.layer
        key = (name, layer, pretrained.folder_version(name))
        return self._by_frame(self._analysis(key, partial(pretrained.encode, name=name, layer=layer)))

    def part(self, frames: slice | Flags) -> "Clip":
        """Some of the frames, by a slice or a mask. Nothing is read."""
        places: Any = range(self.n_frames)[frames] if isinstance(frames, slice) else np.flatnonzero(frames)
        part = self._with_rows(Chosen(self.rows, places))
        if self._places is None:
            part._places = places
        else:
            part._places = (self._places if isinstance(frames, slice) else np.asarray(self._places))[frames]
        return part

    def altered(self, change: Callable[[Floats], Floats]) -> "Clip":
        """With `change` made to the energies whenever they are read. It treats each frame alone."""
        return self._with_rows(Altered(self.rows, change))

    def _with_rows(self, rows: Rows) -> "Clip":
        other = copy(self)
        other._rows, other._loudness, other._level = rows, None, None
        return other

    def _by_frame(self, steps: Rows) -> Floats:
        """From 50 steps a second of the whole recording."""
        places = np.arange(self.n_frames) if self._places is None else np.asarray(self._places)
        return Chosen(steps, np.minimum(places // 2, len(steps) - 1))[:]

    def _analysis(self, name: object, analyse: Analyse) -> Rows:
        if name not in self._analyses:
            self._analyses[name] = (
                Analysis(self.recording, name, analyse, keep=self._keep)
                if self._samples is None
                else np.concatenate(list(analyse([self._samples])) or [np.empty((0, 1), np.float32)])
            )
        return self._analyses[name]


def _loudness_of(energies: Floats) -> Floats:
    return energies[:, BANDS]


Audio = str | os.PathLike[str] | Recording | Clip
"""A path, a described recording, or one that is loaded already."""
AudioOrFrames = Audio | np.ndarray
"""Models that need only cepstra also take the user's own (frames, dimensions) arrays."""


def as_clip(audio: Audio) -> Clip:
    if isinstance(audio, Clip):
        return audio
    if isinstance(audio, str | os.PathLike):
        audio = Recording(Path(audio), os.fspath(audio))
    if not isinstance(audio, Recording):
        raise UsageError(f"expected a path, a Recording or a Clip, not {type(audio).__name__}")
    return Clip(audio)


def as_list(recordings: Iterable[AudioOrFrames]) -> list[Any]:
    """An estimator's X as a list of clips, or of the user's own arrays."""
    require(not isinstance(recordings, str | os.PathLike), "pass a list of recordings, not a single path")
    items = [item if isinstance(item, np.ndarray) else as_clip(item) for item in recordings]
    require(items, "there are no recordings")
    return items


def length_of(audio: Clip | np.ndarray) -> int:
    """In frames, of an item of `as_list`."""
    return audio.n_frames if isinstance(audio, Clip) else len(audio)
