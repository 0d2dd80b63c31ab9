"""A bank of Gaussian mixtures with diagonal covariances, one mixture for each state."""

from dataclasses import dataclass

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import UsageError, require
from audiolect.core.store import stored
from audiolect.kernels.simd import LANES, LaidOutPerMachine, aligned, whole_vectors
from audiolect.models.gaussian import kernels
from audiolect.runtime.locks import cached_property


@stored("mixtures")
@dataclass(frozen=True, eq=False)
class Mixtures(LaidOutPerMachine):
    """Gaussians `offsets[s]` to `offsets[s + 1]` make the mixture of state s.

    `weights` is (Gaussians,) and sums to 1 in each state. `means` and `variances` are (Gaussians, dimensions).
    """

    weights: Doubles
    means: Doubles
    variances: Doubles
    offsets: Integers

    def __post_init__(self) -> None:
        require(
            self.means.ndim == 2
            and self.means.shape == self.variances.shape
            and self.weights.shape == (len(self.means),)
            and self.offsets[0] == 0
            and self.offsets[-1] == len(self.means)
            and (self.sizes > 0).all(),
            "the shapes of the mixtures disagree",
        )
        require(
            np.isfinite(self.means).all() and (self.variances > 0).all() and (self.weights > 0).all(),
            "mixtures need finite means, and positive weights and variances",
        )

    @classmethod
    def of_single_gaussians(cls, means: Doubles, variances: Doubles) -> "Mixtures":
        return cls(np.ones(len(means)), means, variances, np.arange(len(means) + 1))

    @property
    def n_states(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> Integers:
        """The number of Gaussians in each state."""
        return np.diff(self.offsets)

    def sum_by_state(self, values: Doubles) -> Doubles:
        return np.add.reduceat(values, self.offsets[:-1])

    def select(self, states: Integers) -> "Mixtures":
        """A bank of the given states, which may repeat."""
        rows = np.concatenate([np.arange(self.offsets[s], self.offsets[s + 1]) for s in states])
        offsets = np.concatenate([[0], np.cumsum(self.sizes[states])])
        return Mixtures(self.weights[rows], self.means[rows], self.variances[rows], offsets)

    def score(self, frames: Floats, *, spans: Integers | None = None, out: Floats | None = None) -> Floats:
        """The (frames, states) log-likelihoods. Pass long recordings in blocks. `out` may be larger than needed.

        `spans` scores only some states at some times, and leaves the rest unset. Each row is a state, the
        column to write, a first frame and the frame after the last; rows are in the order of their first frames.
        """
        frames = self.checked(frames)
        spans, width = self.checked_spans(spans)
        out = np.empty((len(frames), width), np.float32) if out is None else out
        require(len(out) >= len(frames) and out.shape[1] >= width, "`out` is too small")
        kernels.score_states(frames, self.packed, self.offsets, spans, self.scratch(), out)
        return out[: len(frames)]

    def best_gaussians(self, frames: Floats) -> np.ndarray[tuple[int], np.dtype[np.int32]]:
        """The index of each frame's most probable Gaussian."""
        winners = np.empty(whole_vectors(len(frames)), np.int32)
        kernels.best_gaussians(self.checked(frames), self.packed, self.scratch(ring=kernels.GROUP), winners)
        return winners[: len(frames)]

    @cached_property
    def packed(self) -> Floats:
        """The parameters as the kernels read them."""
        count, dimensions = self.means.shape
        packed = np.zeros((count + kernels.GROUP, 2 * dimensions + 1), np.float32)
        scale = (2 * self.variances) ** -0.5
        packed[:count, 0:-1:2] = scale
        packed[:count, 1:-1:2] = -self.means * scale
        packed[:count, -1] = np.log(self.weights) - 0.5 * np.log(2 * np.pi * self.variances).sum(axis=1)
        return packed

    @cached_property
    def _ring_rows(self) -> int:
        return 1 << int(self.sizes.max() + kernels.GROUP).bit_length()

    def scratch(self, ring: int = 0) -> tuple[Floats, ...]:
        """The kernels' working memory: a tile of frames, a ring of scores and two spare vectors."""
        dimensions = self.means.shape[1]
        rows = aligned((dimensions + (ring or self._ring_rows) + 2, LANES))
        return rows[:dimensions], rows[dimensions:-2], rows[-2:]

    @cached_property
    def _all_states(self) -> Integers:
        spans = np.tile([0, 0, 0, 1 << 62], (self.n_states, 1))
        spans[:, kernels.STATE] = spans[:, kernels.COLUMN] = np.arange(self.n_states)
        return spans

    def checked_spans(self, spans: Integers | None) -> tuple[Integers, int]:
        """The spans, which default to every state at all times, and the number of columns that they use."""
        if spans is None:
            return self._all_states, self.n_states
        require(spans.min() >= 0 and spans[:, kernels.STATE].max() < self.n_states, "a span names no state")
        return spans, int(spans[:, kernels.COLUMN].max()) + 1

    def checked(self, frames: Floats) -> Floats:
        if frames.ndim != 2 or frames.shape[1] != self.means.shape[1]:
            raise UsageError(f"the model takes frames of {self.means.shape[1]} numbers, not {frames.shape}")
        return np.require(frames, np.float32, ["C", "W"])
