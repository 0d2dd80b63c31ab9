"""Background mixtures of one recording's speech, and speakers as adaptations of them.

A speaker differs from the background in two ways: in which Gaussians of a fine mixture they use, and in how their
frames lie off the means of some broad sounds. Statistics of both add, and a log-likelihood is linear in them.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from audiolect.core import progress
from audiolect.core.arrays import Floats, Integers
from audiolect.models.gaussian import Mixtures, grow_mixture
from audiolect.runtime import resume

FRAMES_A_GAUSSIAN = 60
TRAINING_FRAMES = 150
"""For each Gaussian of the fine mixture, at most."""
BROAD_SOUNDS = 16
BROAD_CEPSTRA = 6
"""Broad sounds are told by the lowest cepstra alone, so that they do not become speakers."""
WEIGHT_PRIOR = 60
MEAN_PRIOR = 20
"""In frames: what the background counts for in a speaker's weights, and in each of their means."""


@dataclass(frozen=True, eq=False)
class Background:
    """A row of statistics is the fine mixture's counts, then the broad one's, then its whitened offsets."""

    centre: Floats
    scale: Floats
    fine: Mixtures
    broad: Mixtures
    whitening: Floats
    means: Floats
    """(broad sounds, cepstra), after whitening."""

    @classmethod
    def learn(cls, cepstra: Floats, gaussians: int) -> Self:
        """From (frames, cepstra), with up to `gaussians` in the fine mixture."""
        centre, scale = cepstra.mean(axis=0), cepstra.std(axis=0) + np.float32(1e-3)
        frames = (cepstra[:: 1 + len(cepstra) // (TRAINING_FRAMES * gaussians)] - centre) / scale
        fine = _mixture(frames, int(np.clip(len(cepstra) // FRAMES_A_GAUSSIAN, 8, gaussians)))
        broad = _mixture(frames[:, :BROAD_CEPSTRA], int(np.clip(len(cepstra) // 200, 4, BROAD_SOUNDS)))
        shares = _posteriors(broad, frames[:, :BROAD_CEPSTRA], 1.0)
        means = shares.T @ frames / (shares.sum(axis=0)[:, None] + np.float32(1e-3))
        variances, axes = np.linalg.eigh(np.cov((frames - shares @ means).T))
        whitening = (axes / np.sqrt(variances + 0.05)).astype(np.float32)
        return cls(centre, scale, fine, broad, whitening, means @ whitening)

    @property
    def n_gaussians(self) -> int:
        return len(self.fine.weights)

    def statistics(self, cepstra: Floats, bounds: Integers) -> Floats:
        """A row for the frames between each two `bounds`."""
        frames = (cepstra - self.centre) / self.scale
        broad = _posteriors(self.broad, frames[:, :BROAD_CEPSTRA], 1.0)
        shares, white = np.hstack([_posteriors(self.fine, frames, 0.8), broad]), frames @ self.whitening
        spans = [slice(*each) for each in pairwise(bounds.tolist())]
        counts = np.array([shares[span].sum(axis=0) for span in spans])
        sums = np.array([broad[span].T @ white[span] for span in spans])
        offsets = sums - counts[:, self.n_gaussians :, None] * self.means
        return np.hstack([counts, offsets.reshape(len(spans), -1)])

    def frames_in(self, statistics: Floats) -> Floats:
        return np.asarray(statistics[..., : self.n_gaussians].sum(axis=-1))

    def adapted(self, statistics: Floats) -> Floats:
        """The MAP speaker of each row. Its product with statistics is their log-likelihood over the background's."""
        counts, broad, sums = self._split(statistics)
        prior = self.fine.weights.astype(np.float32)
        weights = counts.clip(0) + WEIGHT_PRIOR * prior
        gains = np.log(weights / weights.sum(axis=-1, keepdims=True) / prior)
        shifts = sums / (broad[..., None] + MEAN_PRIOR)
        flat = shifts.reshape(*counts.shape[:-1], -1)
        return np.concatenate([gains, -0.5 * (shifts**2).sum(axis=-1), flat], axis=-1)

    def adapted_to_both(self, first: Floats, second: Floats) -> Floats:
        """`adapted` to their sum, without the loss that chance errors in its estimates would bring on new frames.

        That loss depends on how much speech there is and how slow it is, and says nothing of the speaker.
        """
        (counts, broad, _), (gaps, _, errors) = self._split(first + second), self._split(first - second)
        gains, squares, _ = self._split(speakers := self.adapted(first + second))
        gains += 0.5 * (gaps / (counts + WEIGHT_PRIOR * self.fine.weights.astype(np.float32))) ** 2
        squares += 0.5 * ((errors / (broad[..., None] + MEAN_PRIOR)) ** 2).sum(axis=-1)
        return speakers

    def embedded(self, statistics: Floats) -> Floats:
        """Rows as points that lie close where the speakers are alike."""
        counts, broad, sums = self._split(statistics)
        shifts = sums / (broad[..., None] + 10) * np.sqrt(self.broad.weights, dtype=np.float32)[:, None]
        usage = np.sqrt(counts / (counts.sum(axis=1, keepdims=True) + 1))
        return np.hstack([usage, 0.3 * shifts.reshape(len(counts), -1)])

    def _split(self, statistics: Floats) -> tuple[Floats, Floats, Floats]:
        counts, broad, sums = np.split(statistics, np.cumsum([self.n_gaussians, len(self.means)]), axis=-1)
        return counts, broad, sums.reshape(*counts.shape[:-1], *self.means.shape)


def _mixture(frames: Floats, size: int) -> Mixtures:
    def grow(frames: Floats) -> Mixtures:
        floor, rng = np.full(frames.shape[1], 0.1), np.random.default_rng(0)
        return grow_mixture(frames, size, variance_floor=floor, rng=rng, passes=3, jobs=1)

    with progress.showing(None):
        return resume.unsaved(grow)(np.ascontiguousarray(frames))


def _posteriors(mixture: Mixtures, frames: Floats, sharpness: float) -> Floats:
    scores = Mixtures.of_single_gaussians(mixture.means, mixture.variances).score(frames)
    scores += np.log(mixture.weights, dtype=np.float32)
    scores -= scores.max(axis=1, keepdims=True)
    scores *= sharpness
    # The floor keeps the products clear of denormal numbers, which are slow.
    shares = np.exp(np.maximum(scores, -30, out=scores), out=scores)
    shares /= shares.sum(axis=1, keepdims=True)
    return np.asarray(shares)
