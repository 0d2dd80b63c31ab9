"""Choosing the number of units: the most that two halves of the audio still agree on."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from audiolect.core import progress
from audiolect.core.arrays import Floats
from audiolect.core.timeline import to_frame
from audiolect.features import Rows, Spans
from audiolect.runtime import parallel

CANDIDATES = (4, 6, 8, 11, 16, 23, 32, 45, 64, 91, 128)
SAMPLE_FRAMES = to_frame(10 * 60)
PIECE_FRAMES = to_frame(5)
FRAMES_PER_UNIT = 200
"""A number of units is tried only if each half has this much for every unit."""
NEARLY = 0.9


def choose_unit_count(
    recordings: Sequence[Rows],
    learn: Callable[[int, list[Floats]], Any],
    rng: np.random.Generator,
    jobs: int | None,
) -> int:
    """`learn` fits that many units to some frames.

    Too many units cut one sound up by chance, and each half does so in its own way. Likelihood cannot show
    that, since it rises with every unit.
    """
    from sklearn.metrics import adjusted_rand_score

    spans = Spans.cut(list(map(len, recordings)), PIECE_FRAMES).sample(SAMPLE_FRAMES, rng)
    pieces = [piece.frames for piece in spans.pieces(recordings)]
    counts = [count for count in CANDIDATES if 2 * FRAMES_PER_UNIT * count <= sum(map(len, pieces))]
    if len(pieces) < 2 or len(counts) < 2:
        return CANDIDATES[0]

    def agreement(count: int) -> float:
        with progress.showing(None):
            halves = [learn(count, pieces[half::2]) for half in (0, 1)]
        transcripts = ([units.transcribe(piece) for piece in pieces] for units in halves)
        by_frame = (np.concatenate([each.units.repeat(each.lengths) for each in own]) for own in transcripts)
        return float(adjusted_rand_score(*by_frame))

    found = list(parallel.map_in_order(agreement, counts, jobs, "Choosing the number of units"))
    # The best is no measure: the fewest units may tell only sound from silence, and agree on that entirely.
    usual = np.median(sorted(found)[-5:])
    chosen = max(
        count for count, each in zip(counts, found, strict=True) if each >= min(usual, NEARLY * usual)
    )
    progress.say(
        f"{chosen} units, on which two halves of the audio agree to {found[counts.index(chosen)]:.2f}"
    )
    return chosen
