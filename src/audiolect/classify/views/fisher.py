"""Fisher vectors (Perronnin and Dance, 2007): how a sound's frames pull the Gaussians of a mixture."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from audiolect.classify.views.sound import Sounds
from audiolect.classify.views.view import ViewKind
from audiolect.core.arrays import Floats, Integers
from audiolect.core.migrations import Migration
from audiolect.core.store import stored
from audiolect.models.gaussian import Mixtures, deviations_of_runs, grow_mixture, mean_and_variance

TRAINING_FRAMES = 30_000


@stored("fisher-view", Migration(2, added={"relevance": 16.0, "loudness_power": 0.0}))
@dataclass(frozen=True, eq=False)
class FisherVector:
    """The pull on each Gaussian's mean, and with `variances` on its variance too.

    relevance : The frames that a Gaussian must take for half of its shift to be believed.
    loudness_power : A frame counts as this power of its energy, so that pauses count for little.
    centred : Whether the frames are the `centred` cepstra, and not the `fine` ones.
    axes : If given, the frames are these components of the `spliced` bands.
    """

    mixture: Mixtures
    variances: bool
    relevance: float
    loudness_power: float
    centred: bool = False
    axes: Floats | None = None

    @classmethod
    def learn(
        cls,
        size: int,
        sounds: Sounds,
        rng: np.random.Generator,
        *,
        variances: bool = False,
        relevance: float = 2.0,
        loudness_power: float = 0.15,
        centred: bool = False,
        components: int = 0,
    ) -> "FisherVector":
        axes = sounds.principal_axes(components) if components else None
        frames = _frames(sounds, centred, axes)[0]
        frames = np.ascontiguousarray(frames[:: max(1, len(frames) // TRAINING_FRAMES)])
        floor = 0.01 * mean_and_variance([frames])[1]
        mixture = grow_mixture(frames, size, variance_floor=floor, rng=rng, jobs=1)
        return cls(mixture, variances, relevance, loudness_power, centred, axes)

    def vectors(self, sounds: Sounds) -> Floats:
        frames, loudness, bounds = _frames(sounds, self.centred, self.axes)
        weights = np.exp(np.float32(self.loudness_power) * loudness)
        counts, pulls = deviations_of_runs(self.mixture, frames, weights, bounds, 1 + self.variances)
        pulls *= (np.sqrt(self.mixture.weights, dtype=np.float32) / (counts + self.relevance))[
            :, None, :, None
        ]
        if self.variances:
            stretches = pulls[:, 1]
            np.copysign(np.log1p(abs(stretches) * np.float32(0.5**0.5)), stretches, out=stretches)
        return pulls.reshape(len(sounds), -1)


def _frames(sounds: Sounds, centred: bool, axes: Floats | None) -> tuple[Floats, Floats, Integers]:
    """With their loudness, and each sound's bounds in them."""
    if axes is None:
        return sounds.centred if centred else sounds.fine, sounds.loudness, sounds.bounds
    rows, middles, bounds = sounds.spliced
    return rows @ axes, sounds.loudness[middles], bounds


VIEWS = {
    "fisher-means": ViewKind(partial(FisherVector.learn, 128, loudness_power=0.1), rooted=True, vote=0.5),
    "fisher-variances": ViewKind(
        partial(FisherVector.learn, 32, variances=True, relevance=4.0, centred=True), rooted=True, vote=0.5
    ),
    "fisher-patches": ViewKind(
        partial(FisherVector.learn, 64, variances=True, components=32), weight=1.5, rooted=True
    ),
}
