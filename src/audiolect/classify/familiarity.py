"""Whether a sound is like its class's training recordings at all, or only less unlike them than the others."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from audiolect.classify.folds import balanced_sample, stratified_folds
from audiolect.classify.labels import rarest_labels
from audiolect.core.arrays import Doubles, Flags, Floats, Integers
from audiolect.core.store import stored
from audiolect.runtime.locks import cached_property

MOST_EXEMPLARS = 1000
MOST_JUDGED = 2000
NEAREST, AROUND = 3, 5
"""A sound is compared with this many exemplars, and an exemplar's radius is set by this many."""
UNKNOWN_SHARE = 0.05
"""The share of held-out recordings of known classes that are called unknown."""
LEAST_SPREADS = 0.15, 0.15
"""Of the log distance, and of the lead as a share of its mean. New recordings vary more than a few alike ones."""
LEAST_MARGIN = 2.0
HALF_WAY, SOFTNESS = 0.25, 0.25
"""Confidence is halved at this strangeness, and falls by a factor of e for each further step of this."""


@stored("familiarity", constants={"nearest": NEAREST, "half_way": HALF_WAY, "softness": SOFTNESS})
@dataclass(frozen=True, eq=False)
class Familiarity:
    """Strangeness adds two signs, each in units of its spread among held-out recordings.

    One is how little the best class leads the others. The other is the log distance to that class's nearest
    `exemplars`, less their `radii`: their own log distances within the class. So a tight class, such as one bell,
    takes in less than a loose one does. `members` is (exemplars, classes).
    """

    exemplars: Floats
    members: Flags
    radii: Doubles
    weights: Doubles
    threshold: float

    @classmethod
    def learn(
        cls,
        points: Floats,
        members: Flags,
        groups: Integers,
        held_out: tuple[Integers, Doubles],
        rng: np.random.Generator,
    ) -> "Familiarity | None":
        """From each recording's point, classes and group, and the places and logits of some held-out ones.

        It takes a few recordings of a class to know how far apart they lie. With fewer, there is None.
        """
        labels = rarest_labels(members)
        if groups.max() + 1 < 2 * members.shape[1]:  # All is cut from a few files.
            groups = np.arange(len(groups))
        kept, folds = balanced_sample(labels, MOST_EXEMPLARS, rng), stratified_folds(labels, groups, 5)
        exemplars: Any = np.clip(points[kept], -1e4, 1e4).astype(np.float16)
        others = members[kept][:, labels[kept]].T & (groups[kept, None] != groups[kept])
        radii = _mean_of_least(_log_distances(points[kept], exemplars.astype(np.float32)), others, AROUND)
        if np.isnan(radii).all():
            return None
        radii[np.isnan(radii)] = np.nanmedian(radii)

        some = slice(None, None, 1 + len(held_out[0]) // MOST_JUDGED)
        rows, logits = held_out[0][some], held_out[1][some]
        unscaled = cls(exemplars, members[kept], radii, np.ones(2), 0.0)
        signs = unscaled._signs(points[rows], logits, folds[rows, None] != folds[kept])
        signs = signs[~np.isnan(signs[:, 0])]
        if len(signs) < NEAREST:
            return None
        means = signs.mean(axis=0)
        weights = 1 / (np.hypot(signs.std(axis=0), np.multiply(LEAST_SPREADS, [1, means[1]])) + 1e-9)
        sums = signs @ weights
        spread = max(float(sums.std()), 1.0)
        margin = max(np.quantile(sums, 1 - UNKNOWN_SHARE) - sums.mean(), 1.5 * spread, LEAST_MARGIN)
        margin *= 1 + 8 / max(len(signs), 100)  # Few recordings show little of what may come.
        return cls(exemplars, members[kept], radii, weights / spread, float(sums.mean() + margin) / spread)

    def strangeness(self, points: Floats, logits: Doubles) -> Doubles:
        """Above 0 for a recording that is unlike every class."""
        return self._signs(points, logits, np.True_) @ self.weights - self.threshold

    @cached_property
    def _exemplars(self) -> Floats:
        return self.exemplars.astype(np.float32)

    def _signs(self, points: Floats, logits: Doubles, allowed: Flags | np.bool_) -> Doubles:
        members = self.members[:, logits.argmax(axis=1)].T & allowed
        distances = _mean_of_least(_log_distances(points, self._exemplars) - self.radii, members, NEAREST)
        return np.column_stack([distances, logits.mean(axis=1) - logits.max(axis=1)])


def chance_of_known(strangeness: Doubles) -> Doubles:
    """About the chance that a recording is of any of the classes."""
    return np.asarray(expit((HALF_WAY - strangeness) / SOFTNESS))


def _log_distances(points: Floats, exemplars: Floats) -> Doubles:
    squares = np.vecdot(points, points)[:, None] + np.vecdot(exemplars, exemplars) - 2 * points @ exemplars.T
    return np.asarray(np.log(np.maximum(squares, 0) + 1e-3), np.float64)


def _mean_of_least(values: Doubles, allowed: Flags, count: int) -> Doubles:
    """Of each row's allowed values. It is NaN where there are none."""
    least = np.sort(np.where(allowed, values, np.inf), axis=1)[:, :count]
    found = np.isfinite(least)
    return np.asarray(least.sum(axis=1, where=found) / np.where(found[:, 0], found.sum(axis=1), np.nan))
