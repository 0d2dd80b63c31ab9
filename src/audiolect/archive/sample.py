"""Reads audio for an archive, and chooses the part of it that the models learn from."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from audiolect import parallel
from audiolect.corpus import Recording, stated_seconds
from audiolect.errors import FileError
from audiolect.features import Clip
from audiolect.timeline import to_frame

_PIECE_SECONDS = 30.0
_LEAST_ALLOWANCE = 10.0


def read_clip(recording: Recording, *, keep: bool = False) -> Clip:
    """A loaded clip. Without `keep` it passes by the feature cache, which would take 59 MB for each hour."""
    clip = Clip(recording, keep=keep)
    _ = clip.level  # Refuses one that is too short.
    return clip


def sample_clips(recordings: Sequence[Recording], seconds: float, seed: int, jobs: int | None) -> list[Clip]:
    """About `seconds` of audio, from many recordings and from all along each. Bad files are passed over."""
    allowance = max(seconds / len(recordings), _LEAST_ALLOWANCE)

    def read(recording: Recording) -> list[Clip]:
        clips = []
        with suppress(FileError):
            for piece in _pieces(recording, allowance):
                clips.append(read_clip(piece, keep=True))
        return clips

    order = np.random.default_rng(seed).permutation(len(recordings)).tolist()
    sample, frames = [], 0
    for clips in parallel.map_in_order(read, [recordings[i] for i in order], jobs, "Sampling", portable=True):
        sample += clips
        frames += sum(clip.n_frames for clip in clips)
        if frames >= to_frame(seconds):
            break
    return sample


def _pieces(recording: Recording, allowance: float) -> list[Recording]:
    length = stated_seconds(recording)
    if length <= allowance:
        return [replace(recording, end=min(recording.end or math.inf, recording.start + allowance))]
    count = math.ceil(allowance / _PIECE_SECONDS)
    starts = recording.start + (np.arange(count) + 0.5) * length / count - allowance / count / 2
    return [replace(recording, start=start, end=start + allowance / count) for start in starts.tolist()]
