"""Sufficient statistics of mixtures. They add, so training is a map and a reduce."""

from dataclasses import dataclass
from itertools import pairwise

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
            self.scratch(),
            self.moments,
        )

    def scratch(self) -> Doubles:
        """The kernel's room for the powers of a tile of frames."""
        return np.asarray(aligned((LANES, self.moments.shape[1]), dtype=np.float64))

    def add_assigned(self, frames: Floats, gaussians: Integers) -> None:
        """Add each frame whole to the one Gaussian that is given for it."""
        powers = np.hstack([frames, frames * frames, np.ones((len(frames), 1), np.float32)])
        self.moments[:, : powers.shape[1]] += sums_by(gaussians, powers, len(self.moments))

    def deviations(self) -> Floats:
        """(2, Gaussians, dimensions): the sums of z, and of z² − 1, for z = (x − mean) / deviation."""
        out = np.empty((2, *self.mixtures.means.shape), np.float32)
        kernels.deviations(self.moments, self.mixtures.means, self.mixtures.variances**-0.5, out)
        return out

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


def deviations_of_runs(
    mixture: Mixtures, frames: Floats, weights: Floats, bounds: Integers, orders: int
) -> tuple[Floats, Floats]:
    """The `counts` and the first `orders` of the `deviations` of the weighted frames between each two `bounds`."""
    require(mixture.n_states == 1 and bounds[-1] == len(frames) == len(weights), "the runs do not fit")
    frames, statistics, scales = (
        mixture.checked(frames),
        MixtureStatistics.zeros(mixture),
        mixture.variances**-0.5,
    )
    moments, occupancy, spans = statistics.moments, weights.reshape(-1, 1), mixture.checked_spans(None)[0]
    model, scratch = (mixture.packed, mixture.offsets, spans), (mixture.scratch(), statistics.scratch())
    counts = np.empty((len(bounds) - 1, len(moments)), np.float32)
    out = np.empty((len(counts), orders, *mixture.means.shape), np.float32)
    for run, (start, stop) in enumerate(pairwise(bounds.tolist())):
        moments.fill(0)
        kernels.accumulate(frames[start:stop], *model, occupancy[start:stop], *scratch, moments)
        kernels.deviations(moments, mixture.means, scales, out[run])
        counts[run] = statistics.counts
    return counts, out


def sums_by(groups: Integers, rows: Doubles | Floats, count: int) -> Doubles:
    """The sum of the rows in each of `count` groups."""
    adder = sparse.csc_array((np.ones(len(rows)), groups, np.arange(len(rows) + 1)), shape=(count, len(rows)))
    return np.asarray(adder @ rows)
