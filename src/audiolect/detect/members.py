"""Training one member of a detector's ensemble, without one fold, and trying it on that fold."""

from dataclasses import dataclass

import numpy as np

from audiolect.core.arrays import Integers
from audiolect.detect.backgrounds import background_energies
from audiolect.detect.calibration import HeldOutScene
from audiolect.detect.descent import train_network
from audiolect.detect.examples import TrainingExcerpt
from audiolect.detect.inputs import Inputs
from audiolect.detect.mixing import Classes, Mixer
from audiolect.detect.network import Network

SCENES_A_CLIP = 2


@dataclass(frozen=True)
class MemberTraining:
    """What all the members share. `folds` has that of each excerpt."""

    excerpts: list[TrainingExcerpt]
    folds: Integers
    inputs: Inputs
    classes: Classes
    mixing: float
    width: int
    updates: int

    def __call__(self, fold_and_seed: tuple[int, int]) -> tuple[Network, list[HeldOutScene]]:
        training, held = self._split(fold_and_seed[0])
        rng, inputs, n_classes = (
            np.random.default_rng(fold_and_seed[1]),
            self.inputs,
            len(self.classes.weights),
        )
        count = int(np.clip(self.updates // 2, 16, 400))
        first = fold_and_seed[0] * count // 2  # Members that hear other backgrounds make other mistakes.
        simulated = [inputs.spectra(background_energies(number)) for number in range(first, first + count)]
        network = Network.random(inputs.channels, self.width, n_classes, rng)
        mixer = Mixer(training, simulated, inputs, self.classes, self.mixing, rng)
        train_network(network, mixer, inputs, self.updates, rng)
        if not held:
            return network, []
        mixer = Mixer(held, simulated, inputs, self.classes, self.mixing, rng)
        scenes = [each for each in held if not each.is_isolated]
        scenes += [mixer.in_background(each) for each in held * SCENES_A_CLIP if each.is_isolated]
        return network, [self._tried(network, each) for each in scenes]

    def _tried(self, network: Network, scene: TrainingExcerpt) -> HeldOutScene:
        probabilities, per_step = (
            network.probabilities(self.inputs.of(scene.spectra)),
            self.inputs.spectra_a_step,
        )
        events = scene.events / [per_step, per_step, 1]
        if scene.is_isolated:
            # Its added background may really sound like a sustained class, so only such a clip tests those.
            tested = np.zeros(len(probabilities), np.bool_)
            for start, stop, _ in events[self.classes.sustained[scene.events[:, 2]]].astype(int):
                tested[start:stop] = True
            probabilities[np.ix_(~tested, self.classes.sustained)] = 0
        return HeldOutScene(probabilities, events)

    def _split(self, fold: int) -> tuple[list[TrainingExcerpt], list[TrainingExcerpt]]:
        """Where the fold has all of a class, that is not held out."""
        pairs = list(zip(self.excerpts, self.folds == fold, strict=True))
        known = {number for each, inside in pairs if not inside for number in each.events[:, 2].tolist()}
        training: list[TrainingExcerpt] = []
        held: list[TrainingExcerpt] = []
        for each, inside in pairs:
            is_held = inside and known.issuperset(each.events[:, 2].tolist())
            (held if is_held else training).append(each)
        return training, held
