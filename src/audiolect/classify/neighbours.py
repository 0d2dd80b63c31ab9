"""A vote of the training recordings that a recording resembles.

A class such as a genre is a set of unlike sources, which no single direction describes. Ridge regression is
weak there, and likeness to any one member is strong.
"""

from dataclasses import dataclass

import numpy as np

from audiolect.classify.folds import balanced_sample
from audiolect.classify.heads import HeadTrainer
from audiolect.classify.ridge import Blocks
from audiolect.classify.views import KINDS, Vectors
from audiolect.core.arrays import Doubles, Floats
from audiolect.core.store import stored

MOST_VOTERS = 1000


@stored("neighbours")
@dataclass(frozen=True, eq=False)
class Neighbours:
    """`exemplars` has (count, size) vectors for each view. `ballots` is (count, classes); each class sums to 1."""

    exemplars: dict[str, Floats]
    ballots: Doubles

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
        neighbours = cls(
            {name: (share * audio[name][voters]).astype(np.float16) for name, share in shares.items()},
            ballots / np.maximum(ballots.sum(axis=0), 1e-12),
        )
        likeness = neighbours.likeness({name: audio[name][judged] for name in shares})
        return neighbours, neighbours.votes(likeness[held_out.rows] * ~held_out.left_out(places))

    def likeness(self, blocks: Blocks) -> Doubles:
        """(recordings, exemplars)."""
        cosines = sum(blocks[name] @ each.T.astype(np.float32) for name, each in self.exemplars.items())
        return np.asarray(np.maximum(cosines, 0, dtype=np.float64) ** 2)

    def votes(self, likeness: Doubles) -> Doubles:
        """(recordings, classes) shares."""
        votes = likeness @ self.ballots
        return np.asarray(votes / (votes.sum(axis=1, keepdims=True) + 1e-12))
