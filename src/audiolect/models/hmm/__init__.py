"""Hidden Markov models with Gaussian mixtures: their topologies and their training."""

from audiolect.models.hmm.bakis import BakisHmms, BakisStatistics, loop_grammar, transitions_from_counts
from audiolect.models.hmm.ergodic import ErgodicHmm, train_ergodic

__all__ = [
    "BakisHmms",
    "BakisStatistics",
    "ErgodicHmm",
    "loop_grammar",
    "train_ergodic",
    "transitions_from_counts",
]
