"""Grouping the syllables of a few minutes of speech by speaker.

A model always prefers the frames that it was adapted to, so no frame is ever scored by such a model.
"""

from collections.abc import Iterator
from math import erf, log, sqrt
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.models.trellis import smoothest_path
from audiolect.programme.speakers.statistics import Background
from audiolect.programme.speakers.voices import moving_mean

LEAST_FRAMES = 80
"""A speaker has at least this many clear frames."""
CHANGE_COST = 250.0
PAUSE_SHARE = 0.12
"""Of the cost of a change of speaker, which is left in a pause."""
FINAL_SHARE = 0.6
"""Of that cost once the speakers are known. Until then a high one stops clusters from following the words."""
APART = 2.8
APART_SPREAD = 0.7
"""The `divergences` at which two clusters are as likely one speaker as two, and how its logarithm varies."""
EVIDENCE_POWER = 0.3
"""A divergence counts for more with the frames and the turns behind it, up to a minute or so and 8 turns."""
TURN_FRAMES = 120
FOLDS = 3
"""One is scored by a model of the other two."""
_ALIGNMENT_FOLDS, _FOLD_SYLLABLES = 8, 12


class Statistics(NamedTuple):
    """Rows of statistics of the speech as it is `heard`, and of that together with its `mixed` copies."""

    heard: Floats
    mixed: Floats


def speakers_of(syllables: Statistics, pauses: Doubles, background: Background) -> Integers:
    """Each syllable's speaker, from 0. `pauses` is how quiet it is before each, from 0 to 1."""
    frames = background.frames_in(syllables.heard)
    costs = CHANGE_COST * (1 - (1 - PAUSE_SHARE) * pauses) * min(1, np.sqrt(frames.sum() / 3000))
    best, most, passed = np.zeros(len(frames), np.int64), -1.0, 0.0
    # No one threshold suits all recordings. The grouping that holds for the likeliest range of them is taken.
    for labels, apart in _merges(syllables, costs, background):
        reached = (1 + erf(log(max(apart, 1e-3) / APART) / APART_SPREAD / sqrt(2))) / 2
        if reached - passed > most:
            best, most = labels, reached - passed
        if 1 - (passed := max(passed, reached)) < most:
            break
    return _realigned(best, syllables, FINAL_SHARE * costs, background, 2)


def _merges(
    syllables: Statistics, costs: Doubles, background: Background
) -> Iterator[tuple[Integers, float]]:
    """Groupings with ever fewer speakers, each with the divergence of its closest two."""
    labels = _realigned(_first_clusters(syllables.mixed, background), syllables, costs, background, 4)
    while labels.any():
        folds = by_folds(syllables, labels, background)
        turns = _turns_of(labels, background.frames_in(syllables.heard)).clip(1, 8) / 4
        apart = divergences(folds, folds, background) * np.minimum.outer(turns, turns) ** EVIDENCE_POWER
        np.fill_diagonal(apart, np.inf)
        kept, joined = sorted(np.unravel_index(apart.argmin(), apart.shape))
        yield labels, float(apart[kept, joined])
        labels = np.where(labels == joined, kept, labels - (labels > joined))
        labels = _realigned(labels, syllables, costs, background, 2)
    yield labels, np.inf


def _turns_of(labels: Integers, frames: Floats) -> Doubles:
    """How many turns each speaker has. One that is no longer than a word or two counts for little."""
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    shares = np.minimum(np.add.reduceat(frames, starts) / TURN_FRAMES, 1) ** 2
    return np.asarray(np.bincount(labels[starts], shares), np.float64)


def by_folds(syllables: Statistics, labels: Integers, background: Background) -> Statistics:
    """(FOLDS, speakers, statistics): each speaker's speech in equal parts that follow each other."""
    members = labels == np.arange(labels.max() + 1)[:, None]
    before = (members * (background.frames_in(syllables.heard) + 1e-3)).cumsum(axis=1)
    folds = np.minimum(FOLDS * before // before[:, -1:], FOLDS - 1)
    chosen = (members & (folds == np.arange(FOLDS)[:, None, None])).astype(np.float32)
    return Statistics(chosen @ syllables.heard, chosen @ syllables.mixed)


def divergences(first: Statistics, second: Statistics, background: Background, shared: float = 1.0) -> Floats:
    """(first's speakers, second's): how unlike they are, in nats a frame.

    It is how much better a speaker's own model explains them than the other's does, less `shared` times what
    the other's gains over the background. The lesser direction counts: speech over music is unlike the clean,
    but not the reverse.
    """

    def scores(own: Statistics, other: Statistics) -> tuple[Floats, Floats, Floats]:
        ours, theirs = (
            background.adapted_to_both(each.mixed[[1, 2, 0]], each.mixed[[2, 0, 1]]) for each in (own, other)
        )
        frames = background.frames_in(own.heard).sum(axis=0)[:, None] + 1
        crossed = (own.heard @ theirs.mT).sum(axis=0) / frames
        return (own.heard * ours).sum(axis=(0, 2))[:, None] / frames - crossed, crossed, frames

    (forward, ahead, rows), (backward, behind, columns) = scores(first, second), scores(second, first)
    # A few sentences differ from the rest of their speaker's by chance.
    certainty = np.minimum(1 / (1000 / rows + 1000 / columns.T), 3) ** EVIDENCE_POWER
    apart = 2 * (np.minimum(forward, backward.T) - shared * np.maximum(ahead, behind.T))
    return np.asarray(apart * certainty)


def _first_clusters(statistics: Floats, background: Background) -> Integers:
    """More clusters than there are speakers, of windows of about two seconds."""
    from scipy.cluster.hierarchy import fcluster, linkage  # It would slow the start of every command.

    # One for each five seconds or so at first, and for each twenty in a long passage.
    count = int(np.clip(len(statistics) // 16, 3, max(14, len(statistics) // 60)))
    points = background.embedded(7 * moving_mean(moving_mean(statistics, 7), 5)[::2].astype(np.float32))
    points -= points.mean(axis=0)
    strengths, axes = np.linalg.eigh(points @ points.T)
    points = (axes * np.abs(strengths) ** 0.75)[:, -count - 8 :]
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-9
    return np.asarray(fcluster(linkage(points, "ward"), count, "maxclust").repeat(2)[: len(statistics)] - 1)


def _realigned(
    labels: Integers, syllables: Statistics, costs: Doubles, background: Background, passes: int
) -> Integers:
    """Viterbi training. Speakers that are left with too little are dropped."""
    frames = background.frames_in(syllables.heard)
    for number in range(passes):
        folds = (np.arange(len(labels)) + number * _FOLD_SYLLABLES // 2) // _FOLD_SYLLABLES % _ALIGNMENT_FOLDS
        members = (labels == np.arange(labels.max() + 1)[:, None]).astype(np.float32)
        total, scores = members @ syllables.mixed, np.empty(members.shape[::-1])
        for rows in folds == np.unique(folds)[:, None]:
            others = background.adapted(total - members[:, rows] @ syllables.mixed[rows])
            scores[rows] = syllables.heard[rows] @ others.T
        labels = smoothest_path(scores, costs)
        sizes = np.bincount(labels, frames, len(members))
        labels = smoothest_path(scores[:, sizes >= min(LEAST_FRAMES, sizes.max())], costs)
        labels = np.unique(labels, return_inverse=True)[1]
    return labels
