"""Where a recording has speech, in pieces that start and end in pauses."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from audiolect.core.arrays import Flags, Floats, Integers
from audiolect.core.timeline import Detections, runs_of, to_frame
from audiolect.features import Clip, has_sound
from audiolect.programme import find_sounds
from audiolect.programme.speakers import find_speakers

LONGEST_FRAMES = to_frame(20)
"""A recording of at most this length is an utterance."""
BRIEF_FRAMES = to_frame(1.5)
"""One of at most this length gives the detector too little to go on."""
HINTED_SHARE = 0.25
"""Speech in a room or by telephone may pass for noise. A hint of speech in this much of an utterance is enough."""
OTHER_FRAMES = to_frame(2)
"""An utterance with less music and noise than this, outside its speech, is heard whole."""
PAUSE_FRAMES = to_frame(0.3)
"""Longer than the closure of a plosive."""
MARGIN_FRAMES = to_frame(0.3)
"""On either side of speech, so that words keep their soft edges."""
SHORTEST_TURN, CHANGE_FRAMES = to_frame(1), to_frame(0.4)
"""A change of speaker moves by up to the second of these, into a pause."""
BRIDGED_FRAMES = to_frame(0.6)
"""A gap between the margins that is no longer than this is heard too."""


def find_speech(clip: Clip) -> Flags:
    """Return whether to listen to each frame: those of speech with their margins, or all of an utterance."""
    count, sounds = clip.n_frames, find_sounds(clip)
    if count <= BRIEF_FRAMES or (count <= LONGEST_FRAMES and _is_all_speech(clip, sounds)):
        return np.full(count, has_sound(clip.loudness).any())
    speech = sounds.covers("speech", count)
    for start, stop in runs_of(speech, 2 * MARGIN_FRAMES + BRIDGED_FRAMES).tolist():
        speech[max(start - MARGIN_FRAMES, 0) : stop + MARGIN_FRAMES] = True
    return speech


def _is_all_speech(clip: Clip, sounds: Detections) -> bool:
    count, speech = clip.n_frames, sounds.covers("speech", clip.n_frames)
    music, noise = (np.count_nonzero(sounds.covers(name, count) & ~speech) for name in ("music", "noise"))
    if music + noise < (OTHER_FRAMES if speech.any() else min(OTHER_FRAMES, count / 2)):
        return True
    return bool(music < OTHER_FRAMES and find_sounds(clip, 0.0).covers("speech", count).mean() > HINTED_SHARE)


def is_detected(utterances: Sequence[Clip]) -> bool:
    """Return whether the detector takes such utterances for speech. It may not, if they are sung or whispered."""
    some = [clip.part(slice(LONGEST_FRAMES)) for clip in utterances[:: len(utterances) // 20 + 1]]
    return 2 * sum(bool(find_sounds(clip).covers("speech", clip.n_frames).any()) for clip in some) > len(some)


def speech_pieces(clip: Clip, longest: int = LONGEST_FRAMES, speech: Flags | None = None) -> list[slice]:
    """Return the frames of speech in pieces of at most `longest`. Unless `speech` is given, it is detected."""
    return [
        slice(*edges)
        for start, stop in runs_of(find_speech(clip) if speech is None else speech).tolist()
        for edges in pairwise(cut_at_pauses(clip.loudness, start, stop, longest))
    ]


def speaker_pieces(clip: Clip, speech: Flags) -> list[tuple[slice, str]]:
    """Return the pieces of speech, cut also where the speaker changes, each with its speaker."""
    turns, loudness, pieces = find_speakers(clip, speech), clip.loudness, []
    for start, stop in runs_of(speech).tolist():
        cuts = [start]
        for change in turns.ends[slice(*turns.ends.searchsorted([start, stop]))].tolist():
            if cuts[-1] + SHORTEST_TURN <= change <= stop - SHORTEST_TURN:
                cuts.append(_quietest(loudness, change - CHANGE_FRAMES, change + CHANGE_FRAMES))
        for first, last in pairwise([*cuts, stop]):
            speaker = turns.labels[turns.ends.searchsorted((first + last) // 2, "right")]
            pieces += [
                (slice(*span), speaker)
                for span in pairwise(cut_at_pauses(loudness, first, last, LONGEST_FRAMES))
            ]
    return pieces


def cut_at_pauses(loudness: Floats, start: int, stop: int, longest: int) -> list[int]:
    """Return the edges of pieces of at most `longest` frames. Each cut is at the quietest moment within reach."""
    cuts, shortest = [start], longest // 5
    while stop - cuts[-1] > longest:
        cuts.append(_quietest(loudness, cuts[-1] + shortest, min(cuts[-1] + longest, stop - shortest)))
    return [*cuts, stop]


def _quietest(loudness: Floats, low: int, high: int) -> int:
    """Return the middle of the quietest pause between two frames."""
    around = loudness[low - PAUSE_FRAMES // 2 : high + PAUSE_FRAMES // 2]
    return low + int(np.convolve(around, np.hanning(PAUSE_FRAMES + 1), "valid").argmin())


def label_runs(labels: Integers) -> list[slice]:
    """Return the runs of each label but -1."""
    edges = np.flatnonzero(np.diff(labels, prepend=-2, append=-2)).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges) if labels[start] >= 0]


def unbroken(frames: Integers, step: int = 1) -> tuple[int, int]:
    """Return the start and the stop of a word's frames. Across a join of pieces, it keeps the side with its middle."""
    shifts = frames - step * np.arange(len(frames))
    together = frames[abs(shifts - shifts[len(frames) // 2]) < MARGIN_FRAMES]
    return int(together[0]), int(together[-1]) + step
