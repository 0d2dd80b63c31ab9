"""A vote of the training recordings that a recording resembles.

A class such as a genre is a set of unlike sources, which no single direction describes. Ridge regression is
weak there, and likeness to any one member is strong.
"""

from dataclasses import dataclass

import numpy as np

from audiolect.classify.ridge import Blocks
from audiolect.core.arrays import Doubles, Flags, Floats
from audiolect.core.store import stored

MOST_EXEMPLARS = 1000
VOTING_VIEWS = {"fisher-means": 2 / 3, "fisher-variances": 1 / 3}


@stored("neighbours")
@dataclass(frozen=True, eq=False)
class Neighbours:
    """`exemplars` has (count, size) vectors for each view. `ballots` is (count, classes); each class sums to 1."""

    exemplars: dict[str, Floats]
    ballots: Doubles

    @classmethod
    def of(cls, blocks: Blocks, carried: Flags) -> "Neighbours":
        exemplars = {name: (share * blocks[name]).astype(np.float16) for name, share in VOTING_VIEWS.items()}
        return cls(exemplars, carried / np.maximum(carried.sum(axis=0), 1))

    def likeness(self, blocks: Blocks) -> Doubles:
        """(recordings, exemplars)."""
        cosines = sum(blocks[name] @ each.T.astype(np.float32) for name, each in self.exemplars.items())
        return np.asarray(np.maximum(cosines, 0, dtype=np.float64) ** 2)

    def votes(self, likeness: Doubles) -> Doubles:
        """(recordings, classes) shares."""
        votes = likeness @ self.ballots
        return np.asarray(votes / (votes.sum(axis=1, keepdims=True) + 1e-12))
