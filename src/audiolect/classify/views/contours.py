"""Views that keep order in time: how a sound changes from its start to its end, whatever its length."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from audiolect.classify.views.patches import PatchDictionary, PatchShape
from audiolect.classify.views.sound import Sound
from audiolect.classify.views.view import ViewKind
from audiolect.core.arrays import Floats, Integers
from audiolect.core.store import stored
from audiolect.features import BANDS, CEPSTRA

MOMENTS = 48
"""The frames at which a sound is looked at."""
PACE = 0.15
"""A frame takes time in proportion to this power of its energy, so that pauses pass quickly."""


@stored("contour-view", constants={"moments": MOMENTS, "pace": PACE})
@dataclass(frozen=True, eq=False)
class Contour:
    """The first `terms` cosine terms of the course of the cepstra, or of the responses to some `patches`."""

    terms: int
    patches: PatchDictionary | None = None

    @classmethod
    def of_patches(cls, terms: int, sounds: Sequence[Sound], rng: np.random.Generator) -> "Contour":
        return cls(terms, PatchDictionary.learn(PatchShape(4, 1, 1), sounds, rng))

    def vectors(self, sounds: Sequence[Sound]) -> Floats:
        basis = np.cos(np.pi * np.outer(np.arange(1, self.terms + 1), np.arange(MOMENTS) + 0.5) / MOMENTS)
        courses = np.array(list(map(self._course, sounds)))
        return np.asarray((basis.astype(np.float32) @ courses).reshape(len(sounds), -1))

    def _course(self, sound: Sound) -> Floats:
        moments = _moments(sound)
        if self.patches is None:
            return sound.fine[moments, :CEPSTRA]
        steps = self.patches.shape.steps
        around = sound.bands.take(moments[:, None] + np.arange(steps) - steps // 2, axis=0, mode="clip")
        filters = self.patches.filters.reshape(steps * BANDS, -1)
        return np.maximum(around.reshape(MOMENTS, -1) @ filters + self.patches.biases, 0)


def _moments(sound: Sound) -> Integers:
    clock = np.exp(PACE * (sound.loudness - sound.loudness.max()), dtype=np.float64).cumsum()
    return np.asarray(clock.searchsorted((np.arange(MOMENTS) + 0.5) * clock[-1] / MOMENTS))


VIEWS = {
    "cepstral-contour": ViewKind(lambda sounds, rng: Contour(8), weight=0.15, caution=0.2),
    "patch-contour": ViewKind(partial(Contour.of_patches, 3), weight=0.15, caution=0.2),
}
