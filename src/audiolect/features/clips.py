"""A recording with its analysed audio and its words: what every model takes."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Self, TypeGuard, cast

import numpy as np

from audiolect.core.arrays import Flags, Floats
from audiolect.core.errors import FileError, UsageError, require
from audiolect.core.timeline import to_seconds
from audiolect.features import pretrained
from audiolect.features.cache import Analyse, CachedRows
from audiolect.features.cepstra import level
from audiolect.features.filterbank import energy_blocks
from audiolect.features.front_end import BANDS, DEFAULT_FRONT_END, RATES, SAMPLE_RATE, FrontEnd
from audiolect.features.rates import as_mono, check_rate, resampled
from audiolect.features.rows import BLOCK_ROWS, Altered, Chosen, Rows, by_blocks
from audiolect.features.settings import FeatureSettings
from audiolect.io import Corpus, Recording, recording_text
from audiolect.io.audio.decoders import decoded
from audiolect.io.sources import corpus_of_rows
from audiolect.runtime.memory import Lazy

MIN_FRAMES = 5


class Clip:
    """A recording whose audio and words are read when first needed.

    Its analyses live in the cache, and in memory while there is room.

    Parameters
    ----------
    recording : Recording
        The file, or a stretch of one.
    energies : ndarray of shape (frames, 41), optional
        Log mel energies and their log sum, which then stand in for the recording's.
    front_end : FrontEnd, default=FrontEnd()
        What gives the energies. A model takes any clip through its own.
    keep : bool, default=True
        Whether the analyses go into the cache.

    Examples
    --------
    >>> clip = audiolect.Clip(audiolect.Recording("night.wav")).load()
    >>> clip.part(slice(0, 200)).energies.shape
    (200, 41)
    """

    def __init__(
        self,
        recording: Recording,
        energies: Floats | None = None,
        *,
        front_end: FrontEnd = DEFAULT_FRONT_END,
        keep: bool = True,
    ) -> None:
        self.recording, self.front_end, self._keep = recording, front_end, keep
        self._rows: Rows | None = energies
        self._text: str | None = None
        self._samples: tuple[Floats, int] | None = None
        self._changes: tuple[Callable[[Floats], Floats], ...] = ()
        self._analyses: dict[object, Rows] = {}
        self._places: Any = None  # Of a part's frames in the whole recording.
        self._loudness: Lazy[Floats] | None = None
        self._level: float | None = None

    @classmethod
    def from_samples(cls, samples: Floats, text: str = "", *, rate: int = SAMPLE_RATE) -> "Clip":
        """From audio at `rate` Hz, and its words.

        `samples` is (n,), (n, channels) or (channels, n): floats with a full scale of ±1, or integers.
        """
        require(RATES[0] <= rate <= RATES[-1], f"a sample rate of {rate} Hz is not usable")
        clip = cls(Recording(Path("samples")))
        clip._samples, clip.text = (as_mono(samples), int(rate)), text
        return clip

    def load(self, listener: Callable[[Floats], None] | None = None) -> Self:
        """Decode the audio now, unless the cache has its energies. Raises a `FileError` if it cannot be used.

        A `listener` gets each block of `samples`, from the same decoding.
        """
        if listener:
            heard = _overheard(self.samples(), listener)
            if self._rows is None and self._samples is None:
                self._rows = self._energies(heard)
            deque(heard, maxlen=0)
        if self._level is None:
            self._level = level(self.loudness)
        return self

    def samples(self, rate: int | None = None) -> Iterator[Floats]:
        """Blocks of mono samples at `rate` Hz, or else at the front end's. A part's run from its start to its end."""
        rate, recording = rate or self.front_end.sample_rate, self.recording
        span = slice(None)
        if self._places is not None:
            start, end = to_seconds(self._places[0]), to_seconds(self._places[-1] + 1)
            span = slice(round(start * rate), round(end * rate))
            recording = replace(recording, start=recording.start + start, end=recording.start + end)
        if self._samples is None:
            return decoded(recording, rate)
        return iter([resampled(*self._samples, rate)[span]])

    def through(self, front_end: FrontEnd) -> "Clip":
        """The same audio as another front end gives it. The audio of a whole clip is not read yet."""
        if front_end == self.front_end:
            return self
        other = self._with_rows(None)
        other.front_end = front_end
        if self._places is not None:
            # Two rates may round a recording's length differently.
            other._rows = Chosen(other.rows, np.minimum(self._places, other.n_frames - 1))
        for change in self._changes:
            other._rows = Altered(other.rows, change)
        return other

    @property
    def given_rate(self) -> int | None:
        """The rate of a clip that was made `from_samples`."""
        return self._samples[1] if self._samples else None

    @property
    def rows(self) -> Rows:
        """The `energies`, to read a slice at a time. Raises a `FileError` if the audio cannot be used."""
        if self._rows is None:
            self._rows = self._energies()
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
        """The log energy of the loud frames."""
        return cast(float, self.load()._level)

    @property
    def text(self) -> str:
        """The transcript or the subtitles, or '' if there are none."""
        if self._text is None:
            self._text = recording_text(self.recording) or ""
        return self._text

    @text.setter
    def text(self, words: str) -> None:
        self._text = words

    def speech(self, detector: str = pretrained.OWN_DETECTOR) -> Flags:
        """Whether someone speaks in each frame."""
        analyse = {pretrained.OWN_DETECTOR: _own_speech, pretrained.SILERO: pretrained.silero_speech}[
            detector
        ]
        steps = self._analysis(("speech", detector, *pretrained.CONSTANTS.values()), analyse)
        return np.asarray(self._by_frame(steps)[:, 0] > 0)

    def encoded(self, settings: FeatureSettings) -> Floats:
        """(frames, width) from the settings' encoder."""
        name, layer = str(settings.encoder), settings.layer
        revision = pretrained.revision_to_use(name, settings.revision)
        encode = partial(pretrained.encode, name=name, layer=layer, revision=revision)
        return self._by_frame(self._analysis((revision, layer, *pretrained.CONSTANTS.values()), encode))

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
        other = self._with_rows(Altered(self.rows, change))
        other._changes += (change,)
        return other

    def _with_rows(self, rows: Rows | None) -> "Clip":
        other = object.__new__(type(self))  # `copy` takes four times as long.
        vars(other).update(vars(self))
        other._rows, other._loudness, other._level = rows, None, None
        return other

    def _by_frame(self, steps: Rows) -> Floats:
        """From 50 steps a second of the whole recording."""
        places = np.arange(self.n_frames) if self._places is None else np.asarray(self._places)
        return Chosen(steps, np.minimum(places // 2, len(steps) - 1))[:]

    def _energies(self, samples: Iterable[Floats] | None = None) -> Rows:
        return self._analysis(
            "energies", partial(energy_blocks, front_end=self.front_end), self.front_end, samples
        )

    def _analysis(
        self,
        name: object,
        analyse: Analyse,
        front_end: FrontEnd = DEFAULT_FRONT_END,
        samples: Iterable[Floats] | None = None,
    ) -> Rows:
        if (key := (name, front_end)) in self._analyses:
            return self._analyses[key]
        if self._samples is None:
            rows: Rows = CachedRows(
                self.recording, front_end, name, analyse, keep=self._keep, samples=samples
            )
        else:
            check_rate(self.recording, self._samples[1], front_end)
            blocks = analyse([resampled(*self._samples, front_end.sample_rate)])
            rows = np.concatenate(list(blocks) or [np.empty((0, 1), np.float32)])
        return self._analyses.setdefault(key, rows)


def _overheard(blocks: Iterable[Floats], listener: Callable[[Floats], None]) -> Iterator[Floats]:
    for block in blocks:
        listener(block)
        yield block


def _own_speech(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """One block of (steps, 1), 50 a second: 1 where someone speaks, else 0."""
    clip = Clip(Recording(Path("samples")), np.concatenate(list(energy_blocks(blocks, DEFAULT_FRONT_END))))
    yield (
        pretrained.sound_detector().detect(clip).covers("speech", clip.n_frames)[::2, None].astype(np.float32)
    )


def _loudness_of(energies: Floats) -> Floats:
    return energies[:, BANDS]


Audio = str | os.PathLike[str] | Recording | Clip | tuple[np.ndarray, int]
"""A path, a described recording, one that is loaded already, or samples with their rate."""
AudioOrFrames = Audio | np.ndarray
"""Models that need only cepstra also take the user's own (frames, dimensions) arrays."""


def as_clip(audio: Audio, front_end: FrontEnd | None = None) -> Clip:
    """Through `front_end`. With none, a clip keeps its own."""
    if _is_sampled(audio):
        audio = Clip.from_samples(audio[0], rate=audio[1])
    if isinstance(audio, Recording) and hasattr(audio, "clip"):  # A corpus's stand-in for a clip in memory.
        clip = copy(audio.clip)
        clip.recording, audio = audio, clip
    if isinstance(audio, Clip):
        return audio.through(front_end or audio.front_end)
    if isinstance(audio, str | os.PathLike):
        audio = Recording(Path(audio), os.fspath(audio))
    if not isinstance(audio, Recording):
        raise UsageError(
            f"expected a path, a Recording, a Clip or (samples, rate), not {type(audio).__name__}"
            + "; give one recording at a time" * isinstance(audio, list | tuple | Corpus)
        )
    return Clip(audio, front_end=front_end or DEFAULT_FRONT_END)


def _is_sampled(audio: object) -> TypeGuard[tuple[np.ndarray, int]]:
    return (
        isinstance(audio, tuple) and len(audio) == 2 and np.ndim(audio[0]) > 0 and isinstance(audio[1], Real)
    )


def corpus_of_data_frame(table: Any) -> Corpus:
    """A pandas DataFrame, as if it were a table in the current folder."""
    cells = table.astype(object).where(table.notna(), None).rename(columns=str)
    return corpus_of_rows(cells.to_dict("records"), "DataFrame")


def as_list(recordings: Iterable[AudioOrFrames] | Corpus, front_end: FrontEnd | None = None) -> list[Any]:
    """An estimator's X as a list of clips, or of the user's own arrays."""
    require(not isinstance(recordings, str | os.PathLike), "pass a list of recordings, not a single path")
    require(not _is_sampled(recordings), "pass a list of recordings, not a single (samples, rate)")
    if isinstance(recordings, Corpus):
        recordings = recordings.recordings
    elif hasattr(recordings, "iterrows"):
        recordings = corpus_of_data_frame(recordings).recordings
    items = [item if isinstance(item, np.ndarray) else as_clip(item, front_end) for item in recordings]
    require(items, "there are no recordings")
    return items


def length_of(audio: Clip | np.ndarray) -> int:
    """In frames, of an item of `as_list`."""
    return audio.n_frames if isinstance(audio, Clip) else len(audio)


def digest_of(audio: Clip | np.ndarray) -> int:
    """A number that only the very same audio gives, of an item of `as_list`."""
    some = slice(None, None, 1 + length_of(audio) // 256)
    content = audio.part(some).energies if isinstance(audio, Clip) else audio[some]
    return int.from_bytes(hashlib.sha256(content.tobytes()).digest()[:7])
