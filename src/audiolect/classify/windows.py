"""A regression on short windows, which inherit the labels of their recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from audiolect.classify.events import telling_windows
from audiolect.classify.folds import balanced_sample
from audiolect.classify.ridge import Ridge, fit_ridge
from audiolect.classify.views import SYMBOLIC, Scaler, SoundViews, learn_scalers, scaled
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.store import stored
from audiolect.features import Clip

MOST_WINDOWS = 1000
PENALTY = 0.3


@stored("window-ridge")
@dataclass(frozen=True, eq=False)
class WindowRidge:
    scalers: dict[str, Scaler]
    ridge: Ridge

    @classmethod
    def learn(
        cls,
        views: SoundViews,
        weights: Mapping[str, float],
        clips: Sequence[Clip],
        carried: Flags,
        labels: Integers,
        rng: np.random.Generator,
    ) -> "WindowRidge":
        """`weights` are those of the views of whole recordings. The slow, symbolic views are not used."""
        windows = []
        for i in balanced_sample(labels, MOST_WINDOWS, rng):
            own = telling_windows(clips[i])
            windows += [(i, window) for window in own[:: 1 + len(own) // MOST_WINDOWS]]
        chosen = [windows[i] for i in balanced_sample(labels[[i for i, _ in windows]], MOST_WINDOWS, rng)]
        quick = {name: weights[name] for name in views.names_ if name in weights and name not in SYMBOLIC}
        quick = quick or dict.fromkeys(views.names_, 1.0)
        vectors = views.describe([clips[i].part(window) for i, window in chosen], quick)
        scalers, shares = (
            learn_scalers(vectors),
            {name: share / sum(quick.values()) for name, share in quick.items()},
        )
        targets = carried[[i for i, _ in chosen]].astype(np.float64)
        return cls(scalers, fit_ridge(scaled(vectors, scalers), targets, shares, PENALTY))

    def scores(self, views: SoundViews, windows: Sequence[Clip]) -> Doubles:
        return self.ridge.scores(scaled(views.describe(windows, self.scalers), self.scalers))
