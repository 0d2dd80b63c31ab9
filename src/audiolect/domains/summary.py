"""What the domains of an archive are: their shares, their typical excerpts, and their spread over a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from audiolect.core.arrays import Doubles
from audiolect.core.timeline import Segment

EXCERPTS = 3


@dataclass(frozen=True, eq=False)
class DomainSummary:
    """`seconds[i, k]` is how much of recording i domain k explains."""

    names: list[str]
    seconds: Doubles
    excerpts: list[list[Segment]]
    """For each domain, the segments where it is strongest, each from another recording."""

    @property
    def shares(self) -> Doubles:
        return np.asarray(self.seconds.sum(axis=0) / self.seconds.sum())

    def spread(self, values: Sequence[str]) -> tuple[list[str], Doubles]:
        """The distinct values of a column, and the (values, domains) shares of each one's time."""
        distinct, group = np.unique(values, return_inverse=True)
        totals = np.zeros((len(distinct), len(self.names)))
        np.add.at(totals, group, self.seconds)
        return distinct.tolist(), totals / totals.sum(axis=1, keepdims=True)

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """A row for each excerpt, the largest domain first."""
        shares = self.shares
        return ["domain", "share", "path", "start", "end"], [
            [self.names[domain], round(float(shares[domain]), 4), *excerpt[:3]]
            for domain in np.argsort(-shares, kind="stable")
            for excerpt in self.excerpts[domain]
        ]
