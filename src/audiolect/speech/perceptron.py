"""The hybrid acoustic model: a feed-forward network whose outputs stand in for the mixtures' log-likelihoods."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from audiolect.core.arrays import Floats, Integers
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.speech.projection import with_neighbours


@stored("perceptron")
@dataclass(frozen=True, eq=False)
class Perceptron:
    """Layer i is `x @ weights[i] + biases[i]`, rectified unless it is the last.

    The input is the frames at `offsets` from the one to score, and then the code of the domain. The rows
    for the code are kept apart as `domain_biases`, since the code is the same all through an utterance.
    """

    offsets: Integers
    weights: list[Floats]
    biases: list[Floats]
    domain_biases: Floats

    def __post_init__(self) -> None:
        widths = [len(self.weights[0]), *map(len, self.biases)]
        require(
            [each.shape for each in self.weights] == list(pairwise(widths))
            and self.domain_biases.shape[1:] == self.biases[0].shape
            and widths[0] % len(self.offsets) == 0,
            "the layers of the network do not fit each other",
        )
        require(
            all(np.isfinite(each).all() for each in (*self.weights, *self.biases, self.domain_biases)),
            "the network's weights must be finite",
        )

    @property
    def n_weights(self) -> int:
        return sum(each.size for each in (*self.weights, *self.biases, self.domain_biases))

    def score(self, frames: Floats, code: Floats) -> Floats:
        """(frames, tied states) for one utterance.

        The softmax is left out: it would add the same to every state at a frame, and so changes no path.
        """
        values = with_neighbours(frames, self.offsets) @ self.weights[0]
        values += self.biases[0] + code @ self.domain_biases
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            values = np.maximum(values, 0, out=values) @ weights
            values += biases
        return values
