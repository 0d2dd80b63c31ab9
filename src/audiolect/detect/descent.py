"""Training one network on a mixer's scenes."""

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.detect.inputs import Inputs
from audiolect.detect.mixing import Mixer
from audiolect.detect.network import Network

SCENES_AN_UPDATE = 10
RATE = 0.03
MOMENTUM = 0.9
WEIGHT_DECAY = 0.033
WARM_UP = 20


def train_network(
    network: Network,
    mixer: Mixer,
    inputs: Inputs,
    updates: int,
    rng: np.random.Generator,
) -> None:
    """Changes the network in place."""
    optimiser = Optimiser(network.parameters)
    for update in range(1, updates + 1):
        spectra, targets, weights = zip(*(mixer.example() for _ in range(SCENES_AN_UPDATE)), strict=True)
        # The scenes follow each other like cuts in one recording.
        seen = np.concatenate([_masked(inputs.of(each), rng) for each in spectra])
        gradients = network.gradients(seen, np.concatenate(targets), np.concatenate(weights))
        optimiser.descend(
            gradients, RATE * min(1, update / WARM_UP, (updates + 1 - update) / (0.7 * updates))
        )


def _masked(seen: Floats, rng: np.random.Generator) -> Floats:
    """Hiding some pitches and moments keeps the network from relying on any one (SpecAugment)."""
    lowest = rng.integers(-2, seen.shape[1])
    seen[:, max(lowest, 0) : max(lowest + rng.integers(6), 0)] = 0
    for start, length in rng.integers([len(seen), 6], size=(3, 2)).tolist():
        seen[start : start + length] = 0
    return seen


class Optimiser:
    """Muon (Jordan, 2024) for the hidden layers' weights, and Adam for the biases and the last layer.

    Muon steps along the nearest orthogonal matrix to the momentum, so a few hundred updates are enough.
    """

    def __init__(self, parameters: list[Floats]) -> None:
        self._parameters, self._count = parameters, 0
        self._momenta = [np.zeros_like(each) for each in parameters]
        self._squares = [np.zeros_like(each) for each in parameters]

    def descend(self, gradients: list[Floats], rate: float) -> None:
        self._count += 1
        for values, gradient, momentum, square in zip(
            self._parameters, gradients, self._momenta, self._squares, strict=True
        ):
            momentum *= MOMENTUM
            momentum += gradient
            if values.ndim > 1 and values is not self._parameters[-2]:
                direction = orthogonalised((gradient + MOMENTUM * momentum).reshape(-1, values.shape[2]))
                values *= 1 - rate * WEIGHT_DECAY
                values -= rate * direction.reshape(values.shape)
            else:
                square += 0.01 * (gradient**2 - square)
                values -= rate / 30 * momentum / (np.sqrt(square / (1 - 0.99**self._count)) + 1e-6)


def orthogonalised(matrix: Floats) -> Floats:
    """With the same singular vectors, and singular values near 1, by Newton and Schulz's iteration."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if is_tall else matrix) / (float(np.linalg.norm(matrix)) + 1e-12)
    for _ in range(4):
        gram = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * gram @ gram - 4.775 * gram) @ wide
    return wide.T if is_tall else wide
