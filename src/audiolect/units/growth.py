"""Changes to the units between rounds: larger mixtures, and the recovery of what has starved."""

import numpy as np

from audiolect.core.arrays import Doubles
from audiolect.models.gaussian import FRAMES_PER_GAUSSIAN, STARVED_COUNT, split
from audiolect.models.hmm import BakisHmms
from audiolect.models.trellis import STATES, Transcript


def grow(
    hmms: BakisHmms,
    counts: Doubles,
    transcripts: list[Transcript],
    size: int,
    n_ordinary: int,
    rng: np.random.Generator,
) -> tuple[BakisHmms, list[Transcript]]:
    """Split mixtures towards `size` Gaussians, and put starved states and units back to work.

    A starved state becomes a copy of the busiest state of its unit. A starved unit becomes a nudged copy of a
    busy unit, and takes over every second use of it in the transcripts, so that the language models allow it.
    """
    count = hmms.n_units
    occupancy = hmms.emissions.sum_by_state(counts)
    affordable = (occupancy // FRAMES_PER_GAUSSIAN).astype(np.int64)
    emissions = split(hmms.emissions, counts, np.minimum(affordable, size), rng)

    by_unit = occupancy.reshape(STATES, count)
    states = np.where(by_unit < STARVED_COUNT, by_unit.argmax(axis=0), np.arange(STATES)[:, None])
    units, frames = np.arange(count), by_unit.sum(axis=0)
    frames = frames[:n_ordinary]  # The units after these have a purpose, so they neither give nor take.
    starved = np.flatnonzero(frames < STATES * STARVED_COUNT)
    donors = np.argsort(-frames, kind="stable")[: len(starved)]
    donors = donors[frames[donors] >= 2 * STATES * FRAMES_PER_GAUSSIAN]
    heirs = np.arange(count)
    units[starved[: len(donors)]], heirs[donors] = donors, starved[: len(donors)]
    emissions = emissions.select((states * count + np.arange(count))[:, units].ravel())
    copied = np.repeat(np.tile(units != np.arange(count), STATES), emissions.sizes)
    emissions.means[copied] += (
        0.1
        * np.sqrt(emissions.variances[copied])
        * rng.standard_normal((copied.sum(), emissions.means.shape[1]))
    )
    if len(donors):
        transcripts = [
            Transcript(np.where(rng.random(len(each)) < 0.5, heirs[each], each), ends)
            for each, ends in transcripts
        ]
    return BakisHmms(emissions, hmms.transitions[units]), transcripts
