"""A recording with its analysed audio: what every model takes."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from audiolect import parallel
from audiolect.arrays import Floats
from audiolect.corpus import Recording, recording_text
from audiolect.errors import FileError, UsageError, require
from audiolect.features.cache import cached_energies
from audiolect.features.cepstra import cepstra
from audiolect.features.filterbank import log_mel_energies
from audiolect.features.settings import FeatureSettings
from audiolect.timeline import to_seconds

MIN_FRAMES = 5
PIECE_FRAMES = 3000


class Clip:
    """A recording whose audio and words are read when first needed, and then kept."""

    def __init__(self, recording: Recording, energies: Floats | None = None) -> None:
        self.recording = recording
        self._energies = energies
        self._text: str | None = None

    @classmethod
    def from_samples(cls, samples: Floats, text: str = "") -> "Clip":
        """From mono 16 kHz samples with a full scale of ±1."""
        require(np.ndim(samples) == 1 and np.isfinite(samples).all(), "samples must be mono and finite")
        clip = cls(Recording(Path("samples")), log_mel_energies([samples]))
        clip.text = text
        return clip

    @property
    def energies(self) -> Floats:
        """The output of `log_mel_energies`."""
        if self._energies is None:
            self._energies = cached_energies(self.recording)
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


def load_frames(audio: AudioOrFrames, settings: FeatureSettings | None = None) -> Floats:
    """The (frames, dimensions) features of one recording."""
    if not isinstance(audio, np.ndarray):
        return cepstra(as_clip(audio).energies, settings or FeatureSettings())
    require(
        audio.ndim == 2 and len(audio) >= MIN_FRAMES and np.isfinite(audio).all(),
        f"features must be a finite (frames, dimensions) array of at least {MIN_FRAMES} frames",
    )
    return np.require(audio, np.float32, ["C", "W"])


def as_list(recordings: Iterable[AudioOrFrames]) -> list[Any]:
    """An estimator's X as a list of clips, or of the user's own arrays."""
    require(not isinstance(recordings, str | os.PathLike), "pass a list of recordings, not a single path")
    items = [item if isinstance(item, np.ndarray) else as_clip(item) for item in recordings]
    require(items, "there are no recordings")
    return items


def load_all_frames(
    recordings: Iterable[AudioOrFrames], settings: FeatureSettings, jobs: int | None
) -> list[Floats]:
    frames = list(
        parallel.map_in_order(lambda audio: load_frames(audio, settings), as_list(recordings), jobs)
    )
    require(len({array.shape[1] for array in frames}) == 1, "the recordings' features differ in dimension")
    return frames


def pieces_of(frames: np.ndarray, longest: int = PIECE_FRAMES) -> list[Any]:
    """Equal pieces of a long recording. They bound the memory of training, and share out its work."""
    return np.array_split(frames, -(-len(frames) // longest))


def sample_frames(
    recordings: Sequence[Any], settings: FeatureSettings, count: int, jobs: int | None
) -> Floats:
    """About `count` frames, evenly spread, from an `as_list`."""
    lengths = parallel.map_in_order(lambda item: len(getattr(item, "energies", item)), recordings, jobs)
    step = max(1, round(sum(lengths) / count))

    def sample(number: int) -> Floats:
        return load_frames(recordings[number], settings)[number % step :: step].copy()

    return np.concatenate(list(parallel.map_in_order(sample, range(len(recordings)), jobs)))
