"""Where in a long recording each class occurs, from a classifier's scores of short windows."""

from collections.abc import Callable, Sequence

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.timeline import Detections, Timeline, even_ends, to_frame
from audiolect.detect.estimator import EventDetector
from audiolect.features import NATS_PER_DB, Clip, has_sound
from audiolect.models.trellis import smoothest_path

STEP = to_frame(0.5)
WINDOW = to_frame(1.5)
SILENT_DB = 50
"""A step that stays this far below the recording's level has no event."""
NO_EVENT = 0.15
"""The score that a class must beat."""
CHANGE_COST = 0.4
WINDOWS_AT_ONCE = 1024


def windows_of(n_frames: int) -> tuple[Integers, list[slice]]:
    """The end of each step, and the window around it."""
    ends = even_ends(n_frames, STEP)
    starts = np.clip(ends - (STEP + WINDOW) // 2, 0, max(0, n_frames - WINDOW))
    return ends, [slice(start, start + WINDOW) for start in starts.tolist()]


def step_scores(
    clip: Clip, n_classes: int, score: Callable[[Sequence[Clip]], Doubles]
) -> tuple[Integers, Doubles]:
    """The end of each step and its (steps, classes) scores, from about 0 to 1. Silent steps get -1."""
    loudness = clip.loudness
    ends, windows = windows_of(len(loudness))
    starts = np.append(0, ends[:-1])
    loudest = np.maximum.reduceat(loudness, starts)
    heard = (loudest > clip.level - SILENT_DB * NATS_PER_DB) & has_sound(loudest)
    scores = np.full((len(ends), n_classes), -1.0)

    def fill(wanted: Flags) -> None:
        places = np.flatnonzero(wanted)
        for start in range(0, len(places), WINDOWS_AT_ONCE):
            steps = places[start : start + WINDOWS_AT_ONCE]
            scores[steps] = score([clip.part(windows[step]) for step in steps])

    # Windows that adjoin come first. Where two agree, those that overlap both have nothing to add.
    steps, stride = np.arange(len(ends)), WINDOW // STEP
    between = heard & (steps % stride > 0)
    fill(first := heard & ~between)
    leader = np.where(first, np.column_stack([scores, np.full(len(scores), NO_EVENT)]).argmax(axis=1), -1)
    before = steps - steps % stride
    after = np.minimum(before + stride, len(ends) - 1)
    settled = (leader[before] >= 0) & (leader[before] == leader[after])
    fill(between & ~settled)
    steps = steps[between & settled]
    share = (steps % stride / stride)[:, None]
    scores[steps] = (1 - share) * scores[before[steps]] + share * scores[after[steps]]
    return ends, scores


def detector_step_scores(
    detector: EventDetector, clip: Clip, classes: np.ndarray
) -> tuple[Integers, Doubles]:
    """`step_scores` from a detector, which has no class for the background or for silence."""
    ends, found = windows_of(clip.n_frames)[0], detector.probabilities(clip)
    steps = np.minimum(np.append(0, ends[:-1]) // detector.inputs_.step, len(found) - 1)
    places = np.equal.outer(detector.classes_.astype(str), classes.astype(str))
    return ends, np.maximum.reduceat(found, steps) @ places.astype(np.float64)


def event_timeline(ends: Integers, scores: Doubles, names: Sequence[str]) -> Timeline:
    """The best class at each time, or '' for none."""
    return Timeline.of_steps(ends, _best_path(scores), [*names, ""])


def event_detections(ends: Integers, scores: Doubles, names: list[str], threshold: float) -> Detections:
    """The labelled stretches of `event_timeline`, each with the mean score of its steps."""
    path, edges = _best_path(scores), np.append(0, ends)
    firsts = np.flatnonzero(np.diff(path, prepend=-1))
    stops = np.append(firsts[1:], len(path))
    own = scores[np.arange(len(path)), np.minimum(path, len(names) - 1)]
    means = np.clip(np.add.reduceat(own, firsts) / (stops - firsts), 0, 1).round(3)
    kept = (path[firsts] < len(names)) & (means >= threshold)
    return Detections(
        edges[firsts][kept], edges[stops][kept], path[firsts][kept].astype(np.int64), means[kept], names
    )


def _best_path(scores: Doubles) -> Integers:
    return smoothest_path(np.column_stack([scores, np.full(len(scores), NO_EVENT)]), CHANGE_COST)
