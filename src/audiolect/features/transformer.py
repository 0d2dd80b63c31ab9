"""Features as a step of a scikit-learn pipeline."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin

from audiolect.core.arrays import Floats
from audiolect.features.clips import Audio, as_list
from audiolect.features.frames import load_frames
from audiolect.features.settings import FeatureSettings
from audiolect.runtime import parallel


class Cepstra(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns recordings into a list of (frames, 39) arrays. It learns nothing.

    Parameters
    ----------
    features : FeatureSettings, optional
        By default, MFCC with Δ and ΔΔ of 16 kHz audio.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Examples
    --------
    >>> audiolect.Cepstra().transform(["night.wav"])[0].shape
    (1000, 39)
    """

    def __init__(self, features: FeatureSettings | None = None, *, n_jobs: int | None = None) -> None:
        self.features = features
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Audio], y: Any = None) -> Self:
        return self

    def transform(self, X: Iterable[Audio]) -> list[Floats]:
        work = partial(load_frames, settings=self.features)
        return list(parallel.map_in_order(work, as_list(X), self.n_jobs))

    def __sklearn_is_fitted__(self) -> bool:
        return True
