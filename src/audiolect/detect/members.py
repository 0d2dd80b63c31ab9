"""Training one member of a detector's ensemble, without one fold, and trying it on that fold."""

from dataclasses import dataclass

import numpy as np

from audiolect.core.arrays import Floats, Integers
from audiolect.detect.backgrounds import background_energies
from audiolect.detect.calibration import HeldOut
from audiolect.detect.descent import train_network
from audiolect.detect.examples import Excerpt
from audiolect.detect.inputs import Inputs
from audiolect.detect.mixing import Mixer
from audiolect.detect.network import Network

SCENES_A_CLIP = 2


@dataclass(frozen=True)
class MemberTraining:
    """What all the members share. `folds` has that of each excerpt."""

    excerpts: list[Excerpt]
    folds: Integers
    inputs: Inputs
    class_weights: Floats
    mixing: float
    width: int
    updates: int

    def __call__(self, fold_and_seed: tuple[int, int]) -> tuple[Network, list[HeldOut]]:
        training, held = self._split(fold_and_seed[0])
        rng, inputs, n_classes = np.random.default_rng(fold_and_seed[1]), self.inputs, len(self.class_weights)
        count = int(np.clip(self.updates // 2, 16, 400))
        simulated = [inputs.spectra(background_energies(number)) for number in range(count)]
        network = Network.random(inputs.channels, self.width, n_classes, rng)
        mixer = Mixer(training, simulated, inputs, n_classes, self.mixing, rng)
        train_network(network, mixer, inputs, self.class_weights, self.updates, rng)
        if not held:
            return network, []
        mixer, scenes = Mixer(held, simulated, inputs, n_classes, self.mixing, rng), []
        for each in held:
            scenes += (
                [mixer.in_background(each) for _ in range(SCENES_A_CLIP)] if each.is_isolated else [each]
            )
        scale = [inputs.spectra_a_step, inputs.spectra_a_step, 1]
        return network, [
            HeldOut(network.probabilities(inputs.of(each.spectra)), each.events / scale) for each in scenes
        ]

    def _split(self, fold: int) -> tuple[list[Excerpt], list[Excerpt]]:
        """Where the fold has all of a class, that is not held out."""
        pairs = list(zip(self.excerpts, self.folds == fold, strict=True))
        known = {number for each, inside in pairs if not inside for number in each.events[:, 2].tolist()}
        training: list[Excerpt] = []
        held: list[Excerpt] = []
        for each, inside in pairs:
            is_held = inside and known.issuperset(each.events[:, 2].tolist())
            (held if is_held else training).append(each)
        return training, held
