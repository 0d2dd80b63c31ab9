"""Gaussian mixtures: the model, its statistics and its updates."""

from audiolect.models.gaussian.mixtures import Mixtures
from audiolect.models.gaussian.statistics import MixtureStatistics, deviations_of_runs
from audiolect.models.gaussian.training import (
    BATCH_FRAMES,
    FRAMES_PER_GAUSSIAN,
    from_moments,
    grow_mixture,
    k_means,
    mean_and_variance,
    moments,
    nearest,
)
from audiolect.models.gaussian.updates import STARVED_COUNT, maximum_likelihood, split

__all__ = [
    "BATCH_FRAMES",
    "FRAMES_PER_GAUSSIAN",
    "STARVED_COUNT",
    "MixtureStatistics",
    "Mixtures",
    "deviations_of_runs",
    "from_moments",
    "grow_mixture",
    "k_means",
    "maximum_likelihood",
    "mean_and_variance",
    "moments",
    "nearest",
    "split",
]
