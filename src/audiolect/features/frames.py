"""From clips to the frames that models see."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from audiolect import parallel
from audiolect.arrays import Flags, Floats
from audiolect.errors import require
from audiolect.features.cepstra import cepstra
from audiolect.features.clips import MIN_FRAMES, AudioOrFrames, Clip, as_clip, as_list
from audiolect.features.settings import FeatureSettings
from audiolect.timeline import Timeline

PIECE_FRAMES = 3000
ENCODER_DIMENSIONS = 32


def learn_features(
    settings: FeatureSettings | None, recordings: Sequence[Any], jobs: int | None
) -> FeatureSettings:
    """The settings, with the principal components of the encoder's frames if there is an encoder."""
    settings = settings or FeatureSettings()
    clips = [each for each in recordings[:: 1 + len(recordings) // 1000] if isinstance(each, Clip)]
    if not (settings.encoder and clips) or settings.projection is not None:
        return settings

    def sample(clip: Clip) -> Floats:
        return clip.part(slice(0, None, 1 + len(clip.energies) * len(clips) // 40_000)).encoded(settings)

    frames = np.concatenate(list(parallel.map_in_order(sample, clips, jobs)))
    with parallel.one_blas_thread():
        axes = np.linalg.eigh(np.cov(frames.T))[1][:, : -ENCODER_DIMENSIONS - 1 : -1]
    return replace(settings, projection=np.vstack([axes, -frames.mean(axis=0) @ axes], dtype=np.float32))


def load_frames(audio: AudioOrFrames, settings: FeatureSettings | None = None) -> Floats:
    """The (frames, dimensions) features of one recording: cepstra, an encoder's frames, a mark for speech."""
    if isinstance(audio, np.ndarray):
        require(
            audio.ndim == 2 and len(audio) >= MIN_FRAMES and np.isfinite(audio).all(),
            f"features must be a finite (frames, dimensions) array of at least {MIN_FRAMES} frames",
        )
        return np.require(audio, np.float32, ["C", "W"])
    settings = settings or FeatureSettings()
    clip = heard_part(as_clip(audio), settings)
    parts = [] if settings.kind == "encoder" else [cepstra(clip.energies, settings)]
    if settings.encoder and settings.projection is None:
        parts.append(clip.encoded(settings))
    elif settings.projection is not None:
        with parallel.one_blas_thread():
            parts.append(clip.encoded(settings) @ settings.projection[:-1] + settings.projection[-1])
    if settings.speech == "confine":
        parts.append(clip.speech[:, None].astype(np.float32))
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def load_all_frames(
    recordings: Iterable[AudioOrFrames], settings: FeatureSettings, jobs: int | None
) -> list[Floats]:
    frames = list(
        parallel.map_in_order(lambda audio: load_frames(audio, settings), as_list(recordings), jobs)
    )
    require(len({array.shape[1] for array in frames}) == 1, "the recordings' features differ in dimension")
    return frames


def sample_frames(
    recordings: Sequence[Any], settings: FeatureSettings, count: int, jobs: int | None
) -> Floats:
    """About `count` frames, evenly spread, from an `as_list`."""
    lengths = parallel.map_in_order(lambda item: len(getattr(item, "energies", item)), recordings, jobs)
    step = max(1, round(sum(lengths) / count))

    def sample(number: int) -> Floats:
        return load_frames(recordings[number], settings)[number % step :: step].copy()

    return np.concatenate(list(parallel.map_in_order(sample, range(len(recordings)), jobs)))


def pieces_of(frames: np.ndarray, longest: int = PIECE_FRAMES) -> list[Any]:
    """Equal pieces of a long recording. They bound the memory of training, and share out its work."""
    return np.array_split(frames, -(-len(frames) // longest))


def heard_part(clip: Clip, settings: FeatureSettings) -> Clip:
    """The clip without its speech, if the settings omit that."""
    return clip.part(~_omitted(clip)) if settings.speech == "omit" else clip


def with_omitted_speech(timeline: Timeline, audio: AudioOrFrames, settings: FeatureSettings) -> Timeline:
    """A timeline of `load_frames`'s frames on the recording's own clock, with what was omitted as "speech"."""
    if settings.speech != "omit" or isinstance(audio, np.ndarray):
        return timeline
    omitted = _omitted(as_clip(audio))
    stretches = np.full(len(omitted), -1)
    stretches[~omitted] = np.repeat(np.arange(len(timeline.ends)), np.diff(timeline.ends, prepend=0))
    return Timeline.of_steps(np.arange(len(omitted)) + 1, stretches, [*timeline.labels, "speech"])


def _omitted(clip: Clip) -> Flags:
    """A recording that is nothing but speech is kept, since no model can judge an empty one."""
    speech = clip.speech
    return speech if np.count_nonzero(~speech) >= MIN_FRAMES else np.zeros_like(speech)
