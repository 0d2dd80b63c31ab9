"""Models with known parameters, and data drawn from them."""

import numpy as np

from audiolect.models.gaussian import Mixtures
from audiolect.models.hmm import BakisHmms, transitions_from_counts
from audiolect.models.trellis import Transcript


def random_mixtures(rng, sizes, dimensions=6, spread=2.0):
    weights = np.concatenate([rng.dirichlet(np.full(size, 5)) for size in sizes])
    shape = (len(weights), dimensions)
    return Mixtures(
        weights, spread * rng.normal(size=shape), rng.uniform(0.5, 2, shape), np.cumsum([0, *sizes])
    )


def random_units(rng, count, spread=2.0):
    emissions = random_mixtures(rng, [1] * (5 * count), spread=spread)
    return BakisHmms(emissions, transitions_from_counts(rng.uniform([20, 10, 1], [40, 20, 3], (count, 5, 3))))


def speak(hmms, units, rng):
    """Frames drawn from the units in turn, and their transcript."""
    states, ends = [], []
    for unit in units:
        state = 0
        while state < 5:
            states.append(state * hmms.n_units + unit)
            state += rng.choice(3, p=hmms.transitions[unit, state])
        ends.append(len(states))
    frames = rng.normal(hmms.emissions.means[states], np.sqrt(hmms.emissions.variances[states]))
    return frames.astype(np.float32), Transcript(np.array(units), np.array(ends))
