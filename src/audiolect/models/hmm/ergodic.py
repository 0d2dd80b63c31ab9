"""A fully connected HMM, trained by Baum-Welch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audiolect.core.arrays import Doubles, Floats
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.kernels.simd import LaidOutPerMachine
from audiolect.models.gaussian import (
    FRAMES_PER_GAUSSIAN,
    Mixtures,
    MixtureStatistics,
    grow_mixture,
    maximum_likelihood,
    split,
)
from audiolect.models.trellis import DenseChain
from audiolect.runtime.locks import cached_property


@stored("ergodic-hmm")
@dataclass(frozen=True, eq=False)
class ErgodicHmm(LaidOutPerMachine):
    """`transitions[i, j]` is the probability of state j after state i."""

    emissions: Mixtures
    initial: Doubles
    transitions: Doubles

    def __post_init__(self) -> None:
        count = self.emissions.n_states
        require(
            self.initial.shape == (count,) and self.transitions.shape == (count, count),
            "the shapes of an HMM disagree",
        )

    @cached_property
    def _chain(self) -> DenseChain:
        return DenseChain(self.initial, self.transitions)

    def log_likelihood(self, frames: Floats) -> float:
        return self._chain.log_likelihood(self.emissions.score(frames))

    def reestimated(
        self, recordings: Sequence[Floats], variance_floor: Doubles
    ) -> tuple["ErgodicHmm", Doubles]:
        """One round of Baum-Welch: the new model, and the frames that each of its Gaussians was given."""
        count = len(self.initial)
        statistics = MixtureStatistics.zeros(self.emissions)
        initial, transitions = np.full(count, 0.1), np.full((count, count), 0.1)
        for frames in recordings:
            posteriors = self._chain.posteriors(self.emissions.score(frames))
            statistics.accumulate(frames, posteriors.occupancy)
            initial += posteriors.occupancy[0]
            transitions += posteriors.transition_counts
        emissions = maximum_likelihood(statistics, variance_floor)
        model = ErgodicHmm(
            emissions, initial / initial.sum(), transitions / transitions.sum(axis=1, keepdims=True)
        )
        return model, statistics.counts


def train_ergodic(
    recordings: Sequence[Floats],
    n_states: int,
    n_gaussians: int,
    variance_floor: Doubles,
    rng: np.random.Generator,
) -> ErgodicHmm:
    """Each Gaussian of one mixture starts a state, and the states' mixtures are then grown by splitting."""
    seed = grow_mixture(np.concatenate(recordings), n_states, variance_floor=variance_floor, rng=rng)
    transitions = 0.9 * np.eye(len(seed.weights)) + 0.1 * seed.weights
    model = ErgodicHmm(Mixtures.of_single_gaussians(seed.means, seed.variances), seed.weights, transitions)
    model, counts = model.reestimated(recordings, variance_floor)
    for _ in range((n_gaussians - 1).bit_length()):
        affordable = (model.emissions.sum_by_state(counts) // FRAMES_PER_GAUSSIAN).astype(np.int64)
        emissions = split(model.emissions, counts, np.minimum(affordable, n_gaussians), rng)
        model = ErgodicHmm(emissions, model.initial, model.transitions)
        for _ in range(3):
            model, counts = model.reestimated(recordings, variance_floor)
    return model
