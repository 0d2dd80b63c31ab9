"""The first transcripts: adjacent frames are merged into segments, which are clustered into units."""

from collections.abc import Sequence

import numpy as np

from audiolect import parallel
from audiolect.arrays import Doubles, Floats, Integers
from audiolect.features import CEPSTRA
from audiolect.gaussian import k_means, nearest
from audiolect.simd import kernel
from audiolect.trellis import STATES, Transcript

MERGE_LIMIT = 2.0
"""Neighbours merge while that adds less squared error than this many typical steps between frames."""
LONGEST_SEGMENT = 30
SEGMENTS_PER_UNIT = 300
"""How many segments k-means is fitted on. All are then assigned."""


def merge_frames(frames: Floats, scale: Doubles) -> Integers:
    """The end of each segment, by Ward's criterion on the static features divided by `scale`."""
    sums = frames[:, :CEPSTRA] / scale[:CEPSTRA]
    steps = np.square(np.diff(sums, axis=0)).sum(axis=1)
    limit = MERGE_LIMIT * float(np.median(steps[steps > 0])) if steps.any() else 0.0
    lengths = np.ones(len(frames), np.int64)
    return lengths[: _merge(sums, lengths, limit, np.empty(len(frames) + 1))].cumsum()


def initial_transcripts(
    recordings: Sequence[Floats],
    classes: Integers,
    n_units: int,
    scale: Doubles,
    rng: np.random.Generator,
    jobs: int | None,
) -> list[Transcript]:
    """Transcripts in `n_units` units, or fewer if the audio has too few distinct segments.

    Where there is a unit for every class, each class's segments are clustered apart. A class's share of the
    units grows only as the root of its size, so a large catch-all class cannot take them all.
    """

    def describe(frames: Floats) -> tuple[Integers, Floats]:
        ends = merge_frames(frames, scale)
        return ends, _describe_segments(np.divide(frames, scale, dtype=np.float32), ends)

    ends, described = zip(*parallel.map_in_order(describe, recordings, jobs, "Finding segments"), strict=True)
    points, counts = np.concatenate(described), [len(each) for each in ends]
    owner = np.repeat(classes if classes.max() < n_units else np.zeros_like(classes), counts)
    roots = np.sqrt(np.bincount(owner))
    shares = 1 + np.diff(np.round((n_units - len(roots)) * roots.cumsum() / roots.sum()), prepend=0)
    units, taken = np.empty(len(points), np.int64), 0
    for label, share in enumerate(shares):
        clusters = _cluster(points[owner == label], int(share), rng)
        units[owner == label] = taken + clusters
        taken += clusters.max() + 1
    return list(map(Transcript, np.split(units, np.cumsum(counts)[:-1]), ends))


def _cluster(points: Floats, most: int, rng: np.random.Generator) -> Integers:
    sample = points[rng.permutation(len(points))[: SEGMENTS_PER_UNIT * most]]
    # Rounding joins the segments of a steady tone or of silence, which would make empty clusters.
    distinct, weights = np.unique(sample.round(2), axis=0, return_counts=True)
    centres = k_means(distinct, max(1, min(most, len(distinct) // 2)), rng, weights)
    return np.unique(nearest(points, centres), return_inverse=True)[1]


def _describe_segments(frames: Floats, ends: Integers) -> Floats:
    """Each segment's mean, and how much each feature varies within it."""
    lengths = np.diff(ends, prepend=0)
    means, squares = (np.add.reduceat(x, ends - lengths) / lengths[:, None] for x in (frames, frames**2))
    spread = np.sqrt(np.maximum(squares - means**2, 0))
    return np.hstack([means, spread / 2], dtype=np.float32)


@kernel
def _merge(sums: Doubles, lengths: Integers, limit: float, costs: Doubles) -> int:
    """Sweep after sweep, merge each pair that costs less than the pairs beside it. Return the segments left."""
    count, merged = len(lengths), True
    while merged:
        costs[0] = costs[count] = np.inf
        for right in range(1, count):  # costs[i] is that of merging segments i - 1 and i.
            a, b, distance = lengths[right - 1], lengths[right], 0.0
            for d in range(sums.shape[1]):
                distance += (sums[right - 1, d] / a - sums[right, d] / b) ** 2
            cost = distance * a * b / (a + b)
            allowed = min(a, b) < STATES or (cost <= limit and a + b <= LONGEST_SEGMENT)
            costs[right] = cost if allowed else np.inf
        kept, merged, joined = 0, False, False
        for i in range(count):
            joined = not joined and costs[i] < np.inf and costs[i] <= min(costs[i - 1], costs[i + 1])
            kept += not joined
            merged |= joined
            lengths[kept - 1] = lengths[i] + (lengths[kept - 1] if joined else 0)
            for d in range(sums.shape[1]):
                sums[kept - 1, d] = sums[i, d] + (sums[kept - 1, d] if joined else 0.0)
        count = kept
    return count
