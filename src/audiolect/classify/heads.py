"""A calibrated decision from some views: their weights, a regression, and the neighbours' vote."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from audiolect.classify.familiarity import UNKNOWN_SHARE, Familiarity
from audiolect.classify.folds import balanced_sample
from audiolect.classify.fusion import fit_fusion, fit_label_odds
from audiolect.classify.labels import rarest_labels
from audiolect.classify.ridge import (
    MOST_HELD_OUT,
    MOST_TUNED_ON,
    Blocks,
    HeldOut,
    Ridge,
    fit_ridge,
    kernel_system,
    weigh_blocks,
)
from audiolect.classify.views import Scaled
from audiolect.classify.views.view import ViewKind
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.migrations import Migration
from audiolect.core.store import stored
from audiolect.runtime import resume

TEXT, COLUMN = ViewKind(weight=6.0, caution=0.05), ViewKind(weight=1.2, caution=0.05)
"""How the search treats the words, and each aspect of a column. Either may settle a task or be useless."""
FIRST_RIDGE_SCALE = 8.0
LEAST_VOTE = 0.1
"""A vote whose scale is below this share of the regression's is not used."""
BALANCE = 0.25
"""A class's target grows as this power of its rarity."""
DISPENSABLE = 0.08
"""A head also serves a recording that lacks views with up to this share of its weights."""
TEXTURE_SHARE = 0.3
"""What is added to the texture's weight, to judge whether a sound is familiar."""

Plan = tuple[dict[str, float], float]
"""The views' weights, and the penalty."""


@stored(
    "head",
    Migration(2, renamed={"trust": "ridge_scale", "vote": "vote_scale"}, added={"dispensable": 0.0}),
    constants={"texture_share": TEXTURE_SHARE},
)
@dataclass(frozen=True, eq=False)
class Head:
    """Its logits are `ridge_scale` × the regression + `vote_scale` × the neighbours' vote + `offset`.

    `weights` is each view's share of the kernel. A head of the audio alone has a `familiarity`, if there was enough
    to learn one from. Otherwise a best logit below `least_familiar` is unlike every class.
    """

    weights: dict[str, float]
    ridge: Ridge
    ridge_scale: float
    vote_scale: float
    offset: float
    least_familiar: float
    dispensable: float = DISPENSABLE
    familiarity: Familiarity | None = None

    @property
    def baseline(self) -> Doubles:
        return self.ridge_scale * self.ridge.baseline + self.offset

    @property
    def likeness_weights(self) -> dict[str, float]:
        """Of the views, in the distances that `familiarity` takes."""
        return {name: share + TEXTURE_SHARE * (name == "texture") for name, share in self.weights.items()}

    def serves(self, filled: Mapping[str, Flags]) -> Any:
        """Whether each recording has enough of the views, given which have each view that any may lack."""
        lacking = sum(share * ~filled[name] for name, share in self.weights.items() if name in filled)
        return lacking <= self.dispensable


class HeadTrainer:
    """The labels of the training recordings, and the ways of holding them out, which all heads share."""

    def __init__(
        self,
        members: Flags,
        groups: Integers,
        importance: Doubles,
        rng: np.random.Generator,
        *,
        copies: int,
        jobs: int | None,
    ) -> None:
        """`members` is (recordings, classes). The blocks to fit have `copies` rows for each recording."""
        self.members, self.labels, self.groups = members, rarest_labels(members), groups
        self.importance, self._targets, self._copies = importance, targets_of(members), copies
        self.jobs = jobs
        self._tuned = balanced_sample(self.labels, MOST_TUNED_ON, rng)
        self.judged = balanced_sample(self.labels, MOST_HELD_OUT, rng)
        self._tuning, self.held_out = (
            HeldOut(self._targets[rows], self.labels[rows], groups[rows], count)
            for rows, count in ((self._tuned, 1), (self.judged, copies))
        )

    def plans(
        self, blocks: Blocks, audio_views: Mapping[str, ViewKind], columns: Mapping[str, str]
    ) -> list[Plan]:
        """For the heads: of all the views; of all but the text or one column, where it matters; of the audio alone.

        A source that settles the task leaves the others no weight, so a recording without it needs its own head.
        `columns` gives the column of each block of metadata.
        """
        origins = {
            name: (name in columns, columns.get(name, name)) for name in blocks if name not in audio_views
        }
        plans, shares = [self._weigh(blocks, audio_views)], dict.fromkeys(origins.values(), 0.0)
        for name, origin in origins.items():
            shares[origin] += plans[0][0][name]
        lacking = [*({origin} for origin, share in shares.items() if share > DISPENSABLE), set(shares)]
        choices = (tuple(name for name in blocks if origins.get(name) not in missing) for missing in lacking)
        fewer = (names for names in dict.fromkeys(choices) if 0 < len(names) < len(blocks))
        return plans + [self._weigh({name: blocks[name] for name in names}, audio_views) for names in fewer]

    def with_familiarity(self, head: Head, logits: Doubles, audio: Scaled, rng: np.random.Generator) -> Head:
        """`logits` are the head's for `held_out.rows`."""
        points = audio.points(head.likeness_weights)[: len(self.labels)]
        held_out = self.judged[self.held_out.rows], logits
        return replace(head, familiarity=Familiarity.learn(points, self.members, self.groups, held_out, rng))

    def each_once(self, logits: Doubles) -> tuple[Integers, Doubles]:
        """From the logits for `held_out.rows`: the places of the held-out recordings, and one row for each."""
        rows, places = np.unique(self.judged[self.held_out.rows], return_index=True)
        return rows, logits[places]

    def _weigh(self, blocks: Blocks, audio_views: Mapping[str, ViewKind]) -> Plan:
        kinds = {name: audio_views.get(name, TEXT if name == "text" else COLUMN) for name in blocks}
        return weigh_blocks(
            {name: block[self._tuned] for name, block in blocks.items()},
            self._tuning,
            {name: kind.weight for name, kind in kinds.items()},
            {name: kind.caution for name, kind in kinds.items()},
            audio_views,
        )

    def fit(self, blocks: Blocks, plan: Plan, votes: Doubles | None) -> tuple[Head, Doubles]:
        """The head, and its logits for `held_out.rows`. `votes` are those rows' held-out votes, if there are any."""
        weights, penalties = plan[0], plan[1] / np.tile(self.importance, self._copies)
        ridge = fit_ridge(blocks, np.tile(self._targets, (self._copies, 1)), weights, penalties, self.jobs)
        if len(self.judged) < len(self.labels):
            blocks, penalties = {name: blocks[name][self.judged] for name in weights}, penalties[self.judged]
        scores = self.held_out.scores(kernel_system(blocks, weights, penalties, self.jobs))
        scores = np.dstack([scores, np.zeros_like(scores) if votes is None else votes])
        members = self.members[self.judged[self.held_out.rows]]

        scales, offset = np.array([FIRST_RIDGE_SCALE, 0.0]), -FIRST_RIDGE_SCALE / 2
        least = (
            1.25 * FIRST_RIDGE_SCALE / members.shape[1] + offset
        )  # With nothing held out: barely above chance.
        if len(scores):
            if (self.members.sum(axis=1) != 1).any():
                scales, offset = fit_label_odds(scores, members)
            else:
                # A held-out recording lacks one example of its class that a new one has, which tells when they are few.
                size = max(2.0, np.median(self.members.sum(axis=0)))
                scales = fit_fusion(scores, members.argmax(axis=1)) * np.sqrt(size / (size - 1))
            scales[1] *= votes is not None and scales[1] >= LEAST_VOTE * scales[0]
            least = float(np.quantile((scores @ scales).max(axis=1), UNKNOWN_SHARE)) + offset
        return Head(
            dict(weights), ridge, float(scales[0]), float(scales[1]), offset, least
        ), scores @ scales + offset


class Shard(NamedTuple):
    """Training recordings that are too many to be in memory with the others."""

    recordings: list[Any]
    members: Flags
    importance: Doubles


def with_shards(
    heads: list[Head],
    plans: list[Plan],
    shards: list[Shard],
    describe: Callable[[list[Any]], Blocks],
    jobs: int | None,
) -> list[Head]:
    """Each head's regression becomes the mean of its own and the shards' (Zhang, Duchi and Wainwright, 2013)."""

    def include(ridges: list[Ridge], number: int) -> list[Ridge]:
        recordings, members, importance = shards[number - 1]
        blocks, targets = describe(recordings), targets_of(members)
        fresh = [
            fit_ridge(blocks, targets, weights, penalty / importance, jobs) for weights, penalty in plans
        ]
        return [_blended(old, new, 1 / (number + 1)) for old, new in zip(ridges, fresh, strict=True)]

    first = [head.ridge for head in heads]
    ridges = resume.rounds("Further shards", first, include, len(shards), shown=bool(shards))
    return [replace(head, ridge=ridge) for head, ridge in zip(heads, ridges, strict=True)]


def targets_of(members: Flags) -> Doubles:
    sizes = np.maximum(members.sum(axis=0), 1)
    return np.asarray(members * (sizes.mean() / sizes) ** BALANCE)


def _blended(old: Ridge, new: Ridge, share: float) -> Ridge:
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
