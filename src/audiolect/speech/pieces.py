"""Where a recording has speech, in pieces that start and end in pauses."""

from itertools import pairwise

import numpy as np

from audiolect.core.arrays import Flags, Floats, Integers
from audiolect.core.timeline import to_frame
from audiolect.features import Clip, has_sound

LONGEST_FRAMES = to_frame(20)
"""A recording of at most this length is an utterance, and is heard whole or not at all."""
PAUSE_FRAMES = to_frame(0.3)
"""Longer than the closure of a plosive."""
MARGIN_FRAMES = to_frame(0.3)
"""On either side of speech, so that words keep their soft edges."""
BRIDGED_FRAMES = to_frame(0.6)
"""A gap between the margins that is no longer than this is heard too."""


def find_speech(clip: Clip) -> Flags:
    """Return whether someone speaks in each frame."""
    return has_sound(clip.loudness)


def speech_pieces(clip: Clip, longest: int = LONGEST_FRAMES, speech: Flags | None = None) -> list[slice]:
    """Return the frames of speech in pieces of at most `longest`. Unless `speech` is given, it is detected."""
    speech = find_speech(clip) if speech is None else speech
    if not speech.any():
        return []
    starts, stops = np.flatnonzero(np.diff(speech, prepend=False, append=False)).reshape(-1, 2).T
    starts, stops = np.maximum(starts - MARGIN_FRAMES, 0), np.minimum(stops + MARGIN_FRAMES, clip.n_frames)
    apart = starts[1:] - stops[:-1] > BRIDGED_FRAMES
    stretches = zip(
        starts[np.append(True, apart)].tolist(), stops[np.append(apart, True)].tolist(), strict=True
    )
    return [
        slice(*edges)
        for start, stop in ([(0, clip.n_frames)] if clip.n_frames <= LONGEST_FRAMES else stretches)
        for edges in pairwise(cut_at_pauses(clip.loudness, start, stop, longest))
    ]


def cut_at_pauses(loudness: Floats, start: int, stop: int, longest: int) -> list[int]:
    """Return the edges of pieces of at most `longest` frames. Each cut is at the quietest moment within reach."""
    cuts, window, shortest = [start], np.hanning(PAUSE_FRAMES + 1), longest // 5
    while stop - cuts[-1] > longest:
        low, high = cuts[-1] + shortest, min(cuts[-1] + longest, stop - shortest)
        around = loudness[low - len(window) // 2 : high + len(window) // 2]
        cuts.append(low + int(np.convolve(around, window, "valid").argmin()))
    return [*cuts, stop]


def unbroken(frames: Integers, step: int = 1) -> tuple[int, int]:
    """Return the start and the stop of a word's frames. Across a join of pieces, it keeps the side with its middle."""
    shifts = frames - step * np.arange(len(frames))
    together = frames[abs(shifts - shifts[len(frames) // 2]) < MARGIN_FRAMES]
    return int(together[0]), int(together[-1]) + step
