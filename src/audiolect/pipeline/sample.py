"""Chooses the part of a large corpus that models learn from."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from audiolect.core.errors import FileError
from audiolect.core.timeline import to_frame, to_seconds
from audiolect.features import DEFAULT_FRONT_END, Clip, FrontEnd
from audiolect.io import Recording, stated_seconds
from audiolect.runtime import parallel

_PIECE_SECONDS = 30.0
_PIECES_AT_ONCE = 4
"""Of one recording, so that the cores share a long one."""
_LEAST_ALLOWANCE = 10.0
_CANDIDATES_A_SECOND = 2
"""Of the sample. More recordings than this are not even opened."""


def read_clip(recording: Recording, *, keep: bool = False, front_end: FrontEnd = DEFAULT_FRONT_END) -> Clip:
    """A loaded clip. Without `keep` it passes by the feature cache, which would take 59 MB for each hour."""
    return Clip(recording, front_end=front_end, keep=keep).load()


def sample_clips(
    recordings: Sequence[Recording],
    seconds: float,
    seed: int,
    jobs: int | None,
    front_end: FrontEnd = DEFAULT_FRONT_END,
) -> list[Clip]:
    """About `seconds` of audio, from many recordings and from all along each. Bad files are passed over."""
    order = np.random.default_rng(seed).permutation(len(recordings))
    candidates = [recordings[i] for i in order[: max(1000, round(_CANDIDATES_A_SECOND * seconds))]]
    lengths = list(
        parallel.map_in_order(_stated_length, candidates, jobs, "Measuring", portable=True, forked=True)
    )
    allowance = max(equal_share(lengths, seconds), _LEAST_ALLOWANCE)

    def read(pieces: list[Recording]) -> list[Clip]:
        clips = []
        with suppress(FileError):
            for piece in pieces:
                clips.append(read_clip(piece, keep=True, front_end=front_end))
        return clips

    sample: list[Clip] = []
    wanted = to_frame(seconds)
    waiting = [
        (pieces[start : start + _PIECES_AT_ONCE], min(length or allowance, allowance) / len(pieces))
        for recording, length in zip(candidates, lengths, strict=True)
        for pieces in [_pieces(recording, length, allowance)]
        for start in range(0, len(pieces), _PIECES_AT_ONCE)
    ]
    while waiting and wanted > 0:
        # No map is left unfinished, since its threads would keep the next one from forking.
        expected = np.cumsum([len(pieces) * each for pieces, each in waiting])
        count = int(expected.searchsorted(to_seconds(wanted))) + 1
        runs = [pieces for pieces, _ in waiting[:count]]
        for clips in parallel.map_in_order(read, runs, jobs, "Sampling", portable=True, forked=True):
            if wanted > 0:
                sample += clips
                wanted -= sum(clip.n_frames for clip in clips)
        del waiting[:count]
    return sample


def equal_share(lengths: Sequence[float], total: float) -> float:
    """The most to take of each length for the sum to be `total`: what the short ones lack, the others give."""
    for number, length in enumerate(sorted(lengths)):
        if length >= (share := total / (len(lengths) - number)):
            return share
        total -= length
    return total + max(lengths)


def _stated_length(recording: Recording) -> float:
    with suppress(FileError):
        return stated_seconds(recording)
    return 0.0


def _pieces(recording: Recording, length: float, allowance: float) -> list[Recording]:
    if length <= allowance:
        return [replace(recording, end=min(recording.end or math.inf, recording.start + allowance))]
    count = math.ceil(allowance / _PIECE_SECONDS)
    starts = recording.start + (np.arange(count) + 0.5) * length / count - allowance / count / 2
    return [replace(recording, start=start, end=start + allowance / count) for start in starts.tolist()]
