"""Where in a long recording each class occurs, from the scores of short windows."""

from collections.abc import Callable, Sequence

import numpy as np

from audiolect.arrays import Doubles, Integers
from audiolect.features import NATS_PER_DB, Clip, has_sound
from audiolect.timeline import Timeline, even_ends, to_frame
from audiolect.trellis import smoothest_path

STEP = to_frame(0.5)
WINDOW = to_frame(1.5)
SILENT_DB = 50
"""A step that stays this far below the recording's level has no event."""
TELLING_DB = 20
"""A window teaches its recording's label only if it comes this close to the recording's level."""
NO_EVENT = 0.15
"""The score that a class must beat."""
CHANGE_COST = 0.4
WINDOWS_AT_ONCE = 1024


def windows_of(n_frames: int) -> tuple[Integers, list[slice]]:
    """The end of each step, and the window around it."""
    ends = even_ends(n_frames, STEP)
    starts = np.clip(ends - (STEP + WINDOW) // 2, 0, max(0, n_frames - WINDOW))
    return ends, [slice(start, start + WINDOW) for start in starts.tolist()]


def telling_windows(clip: Clip) -> list[slice]:
    least, loudness = clip.level - TELLING_DB * NATS_PER_DB, clip.loudness
    distinct = {window.start: window for window in windows_of(len(loudness))[1]}
    return [window for window in distinct.values() if loudness[window].max() > least]


def step_scores(
    clip: Clip, n_classes: int, score: Callable[[Sequence[Clip]], Doubles]
) -> tuple[Integers, Doubles]:
    """The end of each step and its (steps, classes) scores, from about 0 to 1. Silent steps get -1."""
    loudness = clip.loudness
    ends, windows = windows_of(len(loudness))
    starts = np.append(0, ends[:-1])
    loudest = np.maximum.reduceat(loudness, starts)
    heard = np.flatnonzero((loudest > clip.level - SILENT_DB * NATS_PER_DB) & has_sound(loudest))
    scores = np.full((len(ends), n_classes), -1.0)
    for start in range(0, len(heard), WINDOWS_AT_ONCE):
        steps = heard[start : start + WINDOWS_AT_ONCE]
        scores[steps] = score([clip.part(windows[step]) for step in steps])
    return ends, scores


def event_timeline(ends: Integers, scores: Doubles, names: Sequence[str]) -> Timeline:
    """The best class at each time, or '' for none."""
    path = smoothest_path(np.column_stack([scores, np.full(len(scores), NO_EVENT)]), CHANGE_COST)
    return Timeline.of_steps(ends, path, [*names, ""])
