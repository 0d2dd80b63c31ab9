"""From clips to the frames that models see."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from audiolect.core.arrays import Flags, Floats
from audiolect.core.errors import require
from audiolect.core.timeline import Timeline
from audiolect.features.cepstra import CONTEXT_FRAMES, cepstra
from audiolect.features.clips import MIN_FRAMES, AudioOrFrames, Clip, as_clip
from audiolect.features.rows import BLOCK_ROWS, ReadAhead, Rows, whole
from audiolect.features.settings import FeatureSettings
from audiolect.runtime import parallel

ENCODER_DIMENSIONS = 32


def learn_features(
    settings: FeatureSettings | None, recordings: Sequence[Any], jobs: int | None
) -> FeatureSettings:
    """The settings, with an encoder's revision and the principal components of its frames."""
    settings = (settings or FeatureSettings()).pinned()
    clips = [each for each in recordings[:: 1 + len(recordings) // 1000] if isinstance(each, Clip)]
    if not (settings.encoder and clips) or settings.projection is not None:
        return settings
    count = len(clips)

    def sample(clip: Clip) -> Floats:
        clip = clip.through(settings.front_end)
        return clip.part(slice(0, None, 1 + clip.n_frames * count // 40_000)).encoded(settings)

    frames = np.concatenate(list(parallel.map_in_order(sample, clips, jobs, portable=True)))
    with parallel.one_blas_thread():
        axes = np.linalg.eigh(np.cov(frames.T))[1][:, : -ENCODER_DIMENSIONS - 1 : -1]
    return replace(settings, projection=np.vstack([axes, -frames.mean(axis=0) @ axes], dtype=np.float32))


class Frames:
    """The `Rows` of a clip's features: cepstra, an encoder's frames, and a mark for speech.

    A slice is made from its own energies and the whole clip's level, so it equals that slice of the whole.
    """

    def __init__(self, clip: Clip, settings: FeatureSettings) -> None:
        self._clip, self._settings = heard_part(clip, settings), settings
        self._reference = 0.0 if settings.range_db is None else self._clip.level

    def __len__(self) -> int:
        return self._clip.n_frames

    def __getitem__(self, span: slice) -> Floats:
        clip, settings, (start, stop, _) = self._clip, self._settings, span.indices(len(self))
        parts = []
        if settings.kind != "encoder":
            first = max(0, start - CONTEXT_FRAMES)
            made = cepstra(clip.rows[first : stop + CONTEXT_FRAMES], settings, self._reference)
            parts.append(made[start - first : stop - first])
        if settings.encoder or settings.speech == "confine":
            # A part has a least length, which the last slice of a clip may lack.
            first = min(start, len(self) - MIN_FRAMES)
            part = clip.part(slice(first, max(stop, first + MIN_FRAMES)))
            parts += [each[start - first : stop - first] for each in self._pretrained(part)]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def _pretrained(self, clip: Clip) -> list[Floats]:
        settings, parts = self._settings, []
        if settings.encoder and settings.projection is None:
            parts.append(clip.encoded(settings))
        elif settings.projection is not None:
            with parallel.one_blas_thread():
                parts.append(clip.encoded(settings) @ settings.projection[:-1] + settings.projection[-1])
        if settings.speech == "confine":
            parts.append(clip.speech(settings.speech_detector)[:, None].astype(np.float32))
        return parts


def open_frames(audio: AudioOrFrames, settings: FeatureSettings | None = None) -> Rows:
    """The (frames, dimensions) features of one recording. None is made until a slice is taken."""
    if not isinstance(audio, np.ndarray):
        return Frames(as_clip(audio), settings or FeatureSettings())
    require(
        audio.ndim == 2 and len(audio) >= MIN_FRAMES and np.isfinite(audio).all(),
        f"features must be a finite (frames, dimensions) array of at least {MIN_FRAMES} frames",
    )
    return np.require(audio, np.float32, ["C", "W"])


def stream_frames(audio: AudioOrFrames, settings: FeatureSettings | None = None) -> Rows:
    """`open_frames` for reading from start to end. A short recording's are made at once."""
    frames = open_frames(audio, settings)
    return ReadAhead(frames) if len(frames) > BLOCK_ROWS else frames[:]


def load_frames(audio: AudioOrFrames, settings: FeatureSettings | None = None) -> Floats:
    """`open_frames` as one array."""
    return whole(open_frames(audio, settings))


def heard_part(clip: Clip, settings: FeatureSettings) -> Clip:
    """The clip through the settings' front end, and without its speech if they omit that."""
    clip = clip.through(settings.front_end)
    return clip.part(~_omitted(clip, settings)) if settings.speech == "omit" else clip


def with_omitted_speech(timeline: Timeline, audio: AudioOrFrames, settings: FeatureSettings) -> Timeline:
    """A timeline of `load_frames`'s frames on the recording's own clock, with what was omitted as "speech"."""
    if settings.speech != "omit" or isinstance(audio, np.ndarray):
        return timeline
    omitted = _omitted(as_clip(audio, settings.front_end), settings)
    stretches = np.full(len(omitted), -1)
    stretches[~omitted] = np.repeat(np.arange(len(timeline.ends)), np.diff(timeline.ends, prepend=0))
    return Timeline.of_steps(np.arange(len(omitted)) + 1, stretches, [*timeline.labels, "speech"])


def _omitted(clip: Clip, settings: FeatureSettings) -> Flags:
    """A recording that is nothing but speech is kept, since no model can judge an empty one."""
    speech = clip.speech(settings.speech_detector)
    return speech if np.count_nonzero(~speech) >= MIN_FRAMES else np.zeros_like(speech)
