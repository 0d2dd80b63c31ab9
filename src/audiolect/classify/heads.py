"""A calibrated decision from some views: their weights, a regression, and the neighbours' vote."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from audiolect.classify.folds import balanced_sample
from audiolect.classify.fusion import fit_fusion, fit_label_odds
from audiolect.classify.ridge import (
    MOST_SOLVED_DIRECTLY,
    MOST_TUNED_ON,
    Blocks,
    HeldOut,
    Ridge,
    fit_ridge,
    kernel_system,
    weigh_blocks,
)
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.store import stored

FIRST_WEIGHTS = {"text": 5.0, "encoder": 5.0, "symbols": 0.5, "domains": 0.5, "units": 0.1}
"""Where the search for a view's weight starts, if not at 1. With one example a class, it also ends there."""
DECISIVE = ("encoder", "fisher-means", "fisher-variances")
"""Views that settle some tasks and are useless for others, so their weights move freely, like those of text
and metadata."""
CAUTION, DECISIVE_CAUTION = 1.0, 0.05
FIRST_TRUST = 8.0
LEAST_VOTE = 0.1
"""A vote whose weight is below this share of the regression's is not used."""
BALANCE = 0.25
"""A class's target grows as this power of its rarity."""
UNKNOWN_SHARE = 0.05
"""The share of held-out recordings of known classes that would be called unknown."""


@stored("head")
@dataclass(frozen=True, eq=False)
class Head:
    """Its logits are `trust` × the regression + `vote` × the neighbours' vote + `offset`.

    `weights` is each view's share of the kernel. A best logit below `least_familiar` is unlike every class.
    """

    weights: dict[str, float]
    ridge: Ridge
    trust: float
    vote: float
    offset: float
    least_familiar: float

    @property
    def baseline(self) -> Doubles:
        return self.trust * self.ridge.baseline + self.offset


class Lesson:
    """The labels of the training recordings, and the ways of holding them out, which all heads share."""

    def __init__(self, carried: Flags, groups: Integers, rng: np.random.Generator, *, copies: int) -> None:
        """`carried` is (recordings, classes). The blocks to fit have `copies` rows for each recording."""
        self.carried, self.labels = carried, leading_labels(carried)
        self._targets, self._copies = targets_of(carried), copies
        self._tuned = balanced_sample(self.labels, MOST_TUNED_ON, rng)
        self.judged = balanced_sample(self.labels, MOST_SOLVED_DIRECTLY, rng)
        self._tuning, self.held_out = (
            HeldOut(self._targets[rows], self.labels[rows], groups[rows], count)
            for rows, count in ((self._tuned, 1), (self.judged, copies))
        )

    def weigh(self, blocks: Blocks, audio_views: Collection[str]) -> tuple[dict[str, float], float]:
        """The views' weights, and the penalty."""
        start = {name: FIRST_WEIGHTS.get(name, 1.0) for name in blocks}
        caution = {
            name: CAUTION if name in audio_views and name not in DECISIVE else DECISIVE_CAUTION
            for name in blocks
        }
        return weigh_blocks(
            {name: block[self._tuned] for name, block in blocks.items()},
            self._tuning,
            start,
            caution,
            audio_views,
        )

    def fit(
        self, blocks: Blocks, weights: Mapping[str, float], penalty: float, votes: Doubles | None
    ) -> tuple[Head, Doubles]:
        """The head, and its logits for `held_out.rows`. `votes` are those rows' held-out votes, if there are any."""
        ridge = fit_ridge(blocks, np.tile(self._targets, (self._copies, 1)), weights, penalty)
        judged = (
            blocks
            if len(self.judged) == len(self.labels)
            else {name: blocks[name][self.judged] for name in weights}
        )
        scores = self.held_out.scores(kernel_system(judged, weights, penalty))
        scores = np.dstack([scores, np.zeros_like(scores) if votes is None else votes])
        carried = self.carried[self.judged[self.held_out.rows]]

        trusts, offset = np.array([FIRST_TRUST, 0.0]), -FIRST_TRUST / 2
        least = 1.25 * FIRST_TRUST / carried.shape[1] + offset  # With nothing held out: barely above chance.
        if len(scores):
            if self.carried.sum(axis=1).max() > 1:
                trusts, offset = fit_label_odds(scores, carried)
            else:
                trusts = fit_fusion(scores, carried.argmax(axis=1))
            trusts[1] *= votes is not None and trusts[1] >= LEAST_VOTE * trusts[0]
            least = float(np.quantile((scores @ trusts).max(axis=1), UNKNOWN_SHARE)) + offset
        return Head(
            dict(weights), ridge, float(trusts[0]), float(trusts[1]), offset, least
        ), scores @ trusts + offset


def leading_labels(carried: Flags) -> Integers:
    """Each recording's rarest label."""
    return np.asarray((carried / np.maximum(carried.sum(axis=0), 1)).argmax(axis=1))


def targets_of(carried: Flags) -> Doubles:
    sizes = np.maximum(carried.sum(axis=0), 1)
    return np.asarray(carried * (sizes.mean() / sizes) ** BALANCE)


def blended(old: Ridge, new: Ridge, share: float) -> Ridge:
    """The regression whose scores are a `share` of the way from the old one's to the new one's."""

    def mix(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
        return {name: each + share * (theirs[name] - each) for name, each in ours.items()}

    return Ridge(
        mix(old.coefficients, new.coefficients),
        mix(old.typical, new.typical),
        old.baseline + share * (new.baseline - old.baseline),
    )


def stacked(first: Any, second: Any) -> Any:
    return (
        sparse.vstack([first, second], format="csr") if sparse.issparse(first) else np.vstack([first, second])
    )
