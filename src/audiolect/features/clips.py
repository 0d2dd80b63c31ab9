"""A recording with its analysed audio and its words: what every model takes."""

import os
from collections.abc import Callable, Iterable
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from audiolect.arrays import Flags, Floats
from audiolect.corpus import Recording, recording_text, stream_audio
from audiolect.errors import FileError, UsageError, require
from audiolect.features import pretrained
from audiolect.features.cache import cached
from audiolect.features.filterbank import log_mel_energies
from audiolect.features.settings import SAMPLE_RATE, FeatureSettings
from audiolect.timeline import to_seconds

MIN_FRAMES = 5


class Clip:
    """A recording whose audio and words are read when first needed, and then kept."""

    def __init__(self, recording: Recording, energies: Floats | None = None) -> None:
        self.recording = recording
        self._energies = energies
        self._text: str | None = None
        self._samples: Floats | None = None
        self._analyses: dict[object, Floats] = {}
        self._places: Any = None  # Of a part's frames in the whole recording.

    @classmethod
    def from_samples(cls, samples: Floats, text: str = "") -> "Clip":
        """From mono 16 kHz samples with a full scale of ±1."""
        require(np.ndim(samples) == 1 and np.isfinite(samples).all(), "samples must be mono and finite")
        clip = cls(Recording(Path("samples")))
        clip._samples, clip.text = samples, text
        return clip

    @property
    def energies(self) -> Floats:
        """The output of `log_mel_energies`."""
        if self._energies is None:
            self._energies = self._analysis("energies", log_mel_energies)
        if len(self._energies) < MIN_FRAMES:
            raise FileError(
                self.recording.name, f"is too short: at least {to_seconds(MIN_FRAMES)} s is needed"
            )
        return self._energies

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
        return self._by_frame(self._analysis(key, lambda blocks: pretrained.encode(blocks, name, layer)))

    def part(self, frames: Any, energies: Floats | None = None) -> "Clip":
        """Some of the frames, by a slice or a mask, perhaps with other energies."""
        part = copy(self)
        part._energies = self.energies[frames] if energies is None else energies
        whole = range(len(self.energies)) if self._places is None else self._places
        part._places = whole[frames] if isinstance(frames, slice) else np.asarray(whole)[frames]
        return part

    def _by_frame(self, steps: Floats) -> Floats:
        """From 50 steps a second of the whole recording."""
        places = np.arange(len(self.energies)) if self._places is None else np.asarray(self._places)
        return np.asarray(steps[np.minimum(places // 2, len(steps) - 1)])

    def _analysis(self, name: object, analyse: Callable[[Iterable[Floats]], Floats]) -> Floats:
        if name not in self._analyses:
            self._analyses[name] = (
                cached(self.recording, name, lambda: analyse(stream_audio(self.recording, SAMPLE_RATE)))
                if self._samples is None
                else analyse([self._samples])
            )
        return self._analyses[name]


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
