"""The units paper's two proposals: a few units for all speech, and units seeded from named excerpts."""

from dataclasses import dataclass, field, replace

import numpy as np

from audiolect.core.arrays import Flags, Floats
from audiolect.models.hmm import BakisHmms
from audiolect.models.trellis import STATES, LoopGrammar

SPEECH_UNITS = 4
MARK_VARIANCE = 1e-3
"""So narrow that a frame on the wrong side of the mark costs 500 nats."""
_BARRED = -1e4


@dataclass(frozen=True)
class Reserved:
    """Units with a purpose. They are numbered after the ordinary ones: speech first, then the names.

    With `speech`, the last feature of a frame is 1 for speech and 0 otherwise.
    """

    speech: bool = False
    named: dict[str, list[Floats]] = field(default_factory=dict)

    def names(self, n_ordinary: int, n_speech: int) -> list[str]:
        ordinary = [f"u{unit:0{len(str(n_ordinary - 1))}}" for unit in range(n_ordinary)]
        return [*ordinary, *(f"speech{unit + 1}" for unit in range(n_speech)), *self.named]

    def confined(self, hmms: BakisHmms, n_ordinary: int, n_speech: int) -> BakisHmms:
        """The units with their view of the mark fixed, so that training cannot blur it."""
        if not self.speech:
            return hmms
        spoken = [np.concatenate(excerpts)[:, -1].mean() > 0.5 for excerpts in self.named.values()]
        marks: Flags = np.array([False] * n_ordinary + [True] * n_speech + spoken)
        means, variances = hmms.emissions.means.copy(), hmms.emissions.variances.copy()
        means[:, -1], variances[:, -1] = np.tile(marks, STATES).repeat(hmms.emissions.sizes), MARK_VARIANCE
        return replace(hmms, emissions=replace(hmms.emissions, means=means, variances=variances))


def only(unit: int, n_units: int) -> LoopGrammar:
    """A grammar that keeps a named excerpt on its own unit."""
    allowed = np.where(np.isin(np.arange(n_units + 1), [unit, n_units]), 0.0, _BARRED)
    return LoopGrammar(allowed[None], np.zeros((1, n_units), np.int64))
