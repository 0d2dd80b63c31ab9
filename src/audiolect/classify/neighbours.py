"""A vote of the training recordings that a recording resembles.

A class such as a genre is a set of unlike sources, which no single direction describes. Ridge regression is
weak there, and likeness to any one member is strong.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from audiolect.classify.folds import balanced_sample
from audiolect.classify.heads import HeadTrainer
from audiolect.classify.ridge import Blocks
from audiolect.classify.views import KINDS, Vectors
from audiolect.core.arrays import Doubles, Floats
from audiolect.core.migrations import Migration
from audiolect.core.store import stored
from audiolect.kernels.simd import LaidOutPerMachine
from audiolect.runtime.locks import cached_property

MOST_VOTERS = 1000
POWER = 3
ABSTAINING = 0.5
"""The likeness of each voter that goes to no class, so that the vote is weak for a sound that resembles none."""


@stored("neighbours", Migration(2, added={"usual": 0.0, "spreads": 1.0, "power": 2, "abstaining": 1e-12}))
@dataclass(frozen=True, eq=False)
class Neighbours(LaidOutPerMachine):
    """`exemplars` has (count, size) vectors for each view. `ballots` is (count, classes); each class sums to 1.

    Some exemplars resemble everything. So a cosine counts by how many of its exemplar's `spreads` it lies above that
    exemplar's `usual` one, to a `power`.
    """

    exemplars: dict[str, NDArray[np.float16]]
    ballots: Doubles
    usual: Doubles | float
    spreads: Doubles | float
    power: int
    abstaining: float

    @classmethod
    def learn(
        cls, audio: Vectors, trainer: HeadTrainer, rng: np.random.Generator
    ) -> "tuple[Neighbours, Doubles] | tuple[None, None]":
        """The voters, and their votes for the trainer's held-out rows."""
        shares = {name: KINDS[name].vote for name in audio if KINDS[name].vote}
        judged, held_out = trainer.judged, trainer.held_out
        if not (shares and len(held_out.rows)):
            return None, None
        places = balanced_sample(trainer.labels[judged], MOST_VOTERS, rng)
        voters = judged[places]
        ballots = trainer.members[voters] * trainer.importance[voters, None]
        exemplars = {name: (share * audio[name][voters]).astype(np.float16) for name, share in shares.items()}
        ballots /= np.maximum(ballots.sum(axis=0), 1e-12)
        plain = cls(exemplars, ballots, 0.0, 1.0, POWER, ABSTAINING * ballots.shape[1])
        cosines = plain.cosines({name: audio[name][judged] for name in shares})
        others = trainer.groups[judged, None] != trainer.groups[voters]
        others |= others.sum(axis=0) < 2
        spreads = cosines.std(axis=0, where=others) + 0.003
        neighbours = replace(plain, usual=cosines.mean(axis=0, where=others), spreads=spreads)
        return neighbours, neighbours.votes(
            np.where(held_out.left_out(places), -np.inf, cosines[held_out.rows])
        )

    def cosines(self, blocks: Blocks) -> Doubles:
        """(recordings, exemplars)."""
        return np.asarray(sum(blocks[name] @ each for name, each in self._columns.items()), np.float64)

    def votes(self, cosines: Doubles) -> Doubles:
        """(recordings, classes) shares."""
        votes = np.maximum((cosines - self.usual) / self.spreads, 0) ** self.power @ self.ballots
        return np.asarray(votes / (votes.sum(axis=1, keepdims=True) + self.abstaining))

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        return {name: each.astype(np.float32).T for name, each in self.exemplars.items()}
