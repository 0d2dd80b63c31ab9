"""The view that keeps order in time: how a sound changes from its start to its end, whatever its length."""

from dataclasses import dataclass

import numpy as np

from audiolect.classify.views.sound import Sounds, between
from audiolect.classify.views.view import ViewKind
from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.store import stored
from audiolect.features import CEPSTRA

MOMENTS = 48
"""The frames at which a sound is looked at."""
PACE = 0.15
"""A frame takes time in proportion to this power of its energy, so that pauses pass quickly."""
_SHARES = (np.arange(MOMENTS) + 0.5) / MOMENTS


@stored("contour-view", constants={"moments": MOMENTS, "pace": PACE})
@dataclass(frozen=True, eq=False)
class Contour:
    """The first `terms` cosine terms of the course of the cepstra."""

    terms: int

    def vectors(self, sounds: Sounds) -> Floats:
        basis = np.cos(np.pi * np.outer(np.arange(1, self.terms + 1), _SHARES)).astype(np.float32)
        paces = between(np.exp(PACE * sounds.loudness, dtype=np.float64), sounds.bounds)
        moments = np.array(list(map(_moments, paces))) + sounds.bounds[:-1, None]
        return np.asarray((basis @ sounds.fine[moments, :CEPSTRA]).reshape(len(sounds), -1))


def _moments(paces: Doubles) -> Integers:
    clock = paces.cumsum()
    return np.asarray(clock.searchsorted(_SHARES * clock[-1]))


VIEWS = {"contour": ViewKind(lambda sounds, rng: Contour(8), weight=0.15, caution=0.2)}
