"""The phones' HMMs apart from their emissions, and all that a search asks of those."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.runtime.locks import cached_property
from audiolect.speech.tree import PhoneTree


class Emissions(Protocol):
    def score(self, frames: Floats, *, spans: Integers | None = None) -> Floats:
        """(frames, tied states) log-likelihoods, as `Mixtures.score` gives them."""


@stored("phone-hmms")
@dataclass(frozen=True, eq=False)
class PhoneHmms:
    """Each phone is three states in a row. `tree` ties them, and a tied state repeats with `stay_probabilities`."""

    tree: PhoneTree
    stay_probabilities: Doubles

    def __post_init__(self) -> None:
        stay = self.stay_probabilities
        require(
            stay.shape == (self.tree.n_states,) and ((stay > 0) & (stay < 1)).all(),
            "the transitions are not those of this phone tree",
        )

    @classmethod
    def from_alignment(cls, tree: PhoneTree, parts: Iterable[Integers]) -> "PhoneHmms":
        """From each frame's tied state, or -1, in any number of parts."""
        frames, visits = np.zeros((2, tree.n_states))
        for states in parts:
            used = states >= 0
            frames += np.bincount(states[used], minlength=tree.n_states)
            visits += np.bincount(states[used & (np.diff(states, prepend=-1) != 0)], minlength=tree.n_states)
        return cls(tree, (frames - visits + 1) / (frames + 2))

    @cached_property
    def log_stay(self) -> Doubles:
        return np.log(self.stay_probabilities)

    @cached_property
    def log_leave(self) -> Doubles:
        return np.log1p(-self.stay_probabilities)
