"""Sufficient statistics of mixtures. They add, so training is a map and a reduce."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.kernels.simd import LANES, aligned
from audiolect.models.gaussian import kernels
from audiolect.models.gaussian.mixtures import Mixtures


@dataclass(eq=False)
class MixtureStatistics:
    """For each Gaussian of `mixtures`, the sums of [x, x², 1] weighted by its posteriors."""

    mixtures: Mixtures
    moments: Doubles
    log_likelihood: float = 0.0

    @classmethod
    def zeros(cls, mixtures: Mixtures) -> "MixtureStatistics":
        count, dimensions = mixtures.means.shape
        width = -(-(2 * dimensions + 1) // 32) * 32  # Whole vectors on any processor, so that all can add.
        return cls(mixtures, aligned((count, width), dtype=np.float64))

    def accumulate(
        self, frames: Floats, occupancy: Floats | None = None, spans: Integers | None = None
    ) -> None:
        """Add frames, shared among the states by `occupancy`, which is laid out as `Mixtures.score` lays out scores."""
        model = self.mixtures
        spans, width = model.checked_spans(spans)
        occupancy = np.ones((len(frames), width), np.float32) if occupancy is None else occupancy
        require(occupancy.shape == (len(frames), width), "occupancy must have the shape of the scores")
        require(self.moments.shape[1] % LANES == 0, "statistics start from `zeros`")
        self.log_likelihood += kernels.accumulate(
            model.checked(frames),
            model.packed,
            model.offsets,
            spans,
            occupancy,
            model.scratch(),
            aligned((LANES, self.moments.shape[1]), dtype=np.float64),
            self.moments,
        )

    def add_assigned(self, frames: Floats, gaussians: Integers) -> None:
        """Add each frame whole to the one Gaussian that is given for it."""
        powers = np.hstack([frames, frames * frames, np.ones((len(frames), 1), np.float32)])
        self.moments[:, : powers.shape[1]] += sums_by(gaussians, powers, len(self.moments))

    def deviations(self) -> tuple[Doubles, Doubles]:
        """The sums of z and of z² − 1, where z is a frame's distance from its Gaussian's mean in deviations."""
        model, counts = self.mixtures, self.counts[:, None]
        shifts = self.sums - counts * model.means
        squares = self.squares - (self.sums + shifts) * model.means
        return shifts / np.sqrt(model.variances), squares / model.variances - counts

    def __add__(self, other: "MixtureStatistics") -> "MixtureStatistics":
        likelihood = self.log_likelihood + other.log_likelihood
        return MixtureStatistics(self.mixtures, self.moments + other.moments, likelihood)

    @property
    def sums(self) -> Doubles:
        return self.moments[:, : self._dimensions]

    @property
    def squares(self) -> Doubles:
        return self.moments[:, self._dimensions : 2 * self._dimensions]

    @property
    def counts(self) -> Doubles:
        return self.moments[:, 2 * self._dimensions]

    @property
    def state_counts(self) -> Doubles:
        return self.mixtures.sum_by_state(self.counts)

    @property
    def _dimensions(self) -> int:
        return int(self.mixtures.means.shape[1])


def sums_by(groups: Integers, rows: Doubles | Floats, count: int) -> Doubles:
    """The sum of the rows in each of `count` groups."""
    adder = sparse.csc_array((np.ones(len(rows)), groups, np.arange(len(rows) + 1)), shape=(count, len(rows)))
    return np.asarray(adder @ rows)
