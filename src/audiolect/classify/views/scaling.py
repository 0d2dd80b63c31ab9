"""Bringing every view to one scale."""

from dataclasses import dataclass

import numpy as np

from audiolect.classify.views.catalogue import STANDARDISED, Vectors
from audiolect.core.arrays import Floats
from audiolect.core.store import stored


@stored("scaler")
@dataclass(frozen=True, eq=False)
class Scaler:
    """Centres a view's vectors, evens out their numbers if need be, and brings each to length 1."""

    mean: Floats
    scale: Floats

    @classmethod
    def learn(cls, vectors: Floats, *, standardise: bool) -> "Scaler":
        deviations = vectors.std(axis=0)
        scale = 1 / (deviations + 0.01 * np.sqrt(np.mean(deviations**2)) + 1e-9)
        return cls(vectors.mean(axis=0), scale if standardise else np.ones_like(scale))

    def apply(self, vectors: Floats) -> Floats:
        """In place."""
        vectors -= self.mean
        vectors *= self.scale
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-9
        return vectors


def learn_scalers(vectors: Vectors) -> dict[str, Scaler]:
    return {name: Scaler.learn(rows, standardise=name in STANDARDISED) for name, rows in vectors.items()}


def scaled(vectors: Vectors, scalers: dict[str, Scaler]) -> Vectors:
    return {name: scalers[name].apply(rows) for name, rows in vectors.items()}
