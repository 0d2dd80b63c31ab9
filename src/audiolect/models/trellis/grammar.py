"""An n-gram model over units, as the tables that the unit loop reads."""

from dataclasses import dataclass

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.kernels.simd import LaidOutPerMachine, aligned, kernel, whole_vectors
from audiolect.runtime.locks import cached_property


@dataclass(frozen=True, eq=False)
class LoopGrammar(LaidOutPerMachine):
    """An n-gram model as tables, for K units.

    `rows[r, v]` is the score of unit v in context r, and column K is that of ending there. Row 0 is the start.
    `contexts[h, u]` is the context after unit u that followed h, where h = K means the start.
    With a single row of `contexts`, h does not matter.
    """

    rows: Doubles
    contexts: Integers

    def __post_init__(self) -> None:
        count = self.contexts.shape[1]
        require(
            len(self.contexts) in (1, count + 1)
            and self.rows.shape[1] == count + 1
            and 0 <= self.contexts.min() <= self.contexts.max() < len(self.rows)
            and np.isfinite(self.rows).all(),
            "the tables of a grammar do not fit each other",
        )

    def score(self, units: Integers) -> float:
        """Of a whole transcript, with its start and its end."""
        total, context = score_units(self.rows, self.contexts, np.ascontiguousarray(units), -1, 0)
        require(context >= 0, "a transcript names a unit that the grammar lacks")
        return total + float(self.rows[context, -1])

    @cached_property
    def padded(self) -> tuple[Floats, Integers, Floats]:
        """The rows, the contexts, and the least and most by which each context's row exceeds the mean row."""
        count = self.contexts.shape[1]
        rows = aligned((len(self.rows), whole_vectors(count)), -np.inf)
        rows[:, :count] = self.rows[:, :count]
        excess = self.rows[:, :count] - self.rows[:, :count].mean(axis=0)
        bounds = aligned((2, len(self.contexts), rows.shape[1]))
        bounds[:, :, :count] = excess.min(axis=1)[self.contexts], excess.max(axis=1)[self.contexts]
        return rows, np.ascontiguousarray(self.contexts), bounds


@kernel
def score_units(
    rows: Doubles, contexts: Integers, units: Integers, previous: int, context: int
) -> tuple[float, int]:
    """The score of units that follow `previous` (-1 at the start) in `context`, and the context after them.

    That is -1 if a unit is unknown.
    """
    total = 0.0
    for unit in units:
        if not 0 <= unit < contexts.shape[1]:
            return total, -1
        total += rows[context, unit]
        context, previous = contexts[previous if len(contexts) > 1 else 0, unit], unit
    return total, context
