"""The first transcripts: adjacent frames are merged into segments, which are clustered into units."""

from collections.abc import Sequence

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.features import CEPSTRA, Piece
from audiolect.kernels.simd import kernel
from audiolect.models.gaussian import k_means, nearest
from audiolect.models.trellis import STATES, Transcript
from audiolect.runtime import parallel
from audiolect.units.reserved import SPEECH_UNITS, Reserved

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
    pieces: Sequence[Piece],
    classes: Integers,
    n_classes: int,
    n_units: int,
    reserved: Reserved,
    scale: Doubles,
    rng: np.random.Generator,
    jobs: int | None,
) -> tuple[list[Transcript], int, int]:
    """The transcripts, and their numbers of ordinary and of speech units: `n_units` in all, unless the audio
    has too few distinct segments.

    Classes from `n_classes` on are unlabelled audio, if any, then the excerpts of each of `reserved`'s names.

    Where there is a unit for every class, each class's segments are clustered apart. A class's share of the
    units grows only as the root of its size, so a large catch-all class cannot take them all.
    """

    def describe(piece: Piece) -> tuple[Integers, Floats]:
        ends = merge_frames(frames := piece.frames, scale)
        return ends, _describe_segments(np.divide(frames, scale, dtype=np.float32), ends)

    found = parallel.map_in_order(
        describe, pieces, jobs, "Finding segments", portable=True, frames=list(map(len, pieces))
    )
    ends, described = zip(*found, strict=True)
    points, counts = np.concatenate(described), [len(each) for each in ends]
    owner, first_name = np.repeat(classes, counts), classes.max() + 1 - len(reserved.named)
    named = owner >= first_name
    spoken = ~named & reserved.speech & (points[:, len(scale) - 1] * scale[-1] > 0.5)
    ordinary, n_speech = (owner < n_classes) & ~spoken, min(SPEECH_UNITS, n_units - 1) * spoken.any()

    groups = np.unique(owner[ordinary] * (n_classes <= n_units - n_speech), return_inverse=True)[1]
    roots = np.sqrt(np.bincount(groups))
    spare = np.round((n_units - n_speech - len(roots)) * roots.cumsum() / max(roots.sum(), 1))
    plan = [
        (np.flatnonzero(ordinary)[groups == group], 1 + share)
        for group, share in enumerate(np.diff(spare, prepend=0))
    ]
    units = np.full(len(points), -1)
    sizes: list[int] = []
    for members, share in plan + [(np.flatnonzero(spoken), n_speech)] * bool(n_speech):
        clusters = _cluster(points[members], int(share), rng)
        units[members] = sum(sizes) + clusters
        sizes.append(int(clusters.max()) + 1)
    units[named] = sum(sizes) + owner[named] - first_name
    if (owner >= n_classes).any():
        # Unlabelled audio gets no units of its own, which no class would know. A name takes what is nearest to it.
        centres = [points[units == unit].mean(axis=0, dtype=np.float64) for unit in range(units.max() + 1)]
        closest = nearest(points, np.array(centres))
        units = np.where((units < 0) | (~named & (closest >= sum(sizes))), closest, units)
    transcripts = list(map(Transcript, np.split(units, np.cumsum(counts)[:-1]), ends))
    return transcripts, sum(sizes[: len(plan)]), sum(sizes[len(plan) :])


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
