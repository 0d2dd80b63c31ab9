"""How `auto` models of format 1 find events: a regression on short windows. Today's have a detector."""

from collections.abc import Sequence
from dataclasses import dataclass

from audiolect.classify.ridge import Ridge
from audiolect.classify.views import SoundViews, ViewScaler, scaled
from audiolect.core.arrays import Doubles
from audiolect.core.store import stored
from audiolect.features import Clip


@stored("window-ridge")
@dataclass(frozen=True, eq=False)
class WindowRidge:
    scalers: dict[str, ViewScaler]
    ridge: Ridge

    def scores(self, views: SoundViews, windows: Sequence[Clip]) -> Doubles:
        return self.ridge.scores(scaled(views.describe(windows, self.scalers), self.scalers).directions)
