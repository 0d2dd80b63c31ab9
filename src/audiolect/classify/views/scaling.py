"""Bringing every view to one scale, and many views into one vector."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from audiolect.classify.views.catalogue import KINDS
from audiolect.classify.views.view import Vectors, ViewKind
from audiolect.core.arrays import Floats
from audiolect.core.store import stored

SKETCH_SIZE = 1024


@stored("scaler", constants={"sketch_size": SKETCH_SIZE})
@dataclass(frozen=True, eq=False)
class ViewScaler:
    """Centres a view's vectors, and evens out their numbers if need be. With `rooted`, it takes roots first."""

    mean: Floats
    scale: Floats
    rooted: bool = False

    @classmethod
    def learn(cls, vectors: Floats, kind: ViewKind) -> "ViewScaler":
        vectors = _signed_root(vectors) if kind.rooted else vectors
        deviations = vectors.std(axis=0)
        scale = 1 / (deviations + 0.01 * np.sqrt(np.mean(deviations**2)) + 1e-9)
        scaler = cls(vectors.mean(axis=0), scale if kind.standardised else np.ones_like(scale), kind.rooted)
        return replace(scaler, scale=scaler.scale / (np.linalg.norm(deviations * scaler.scale) + 1e-6))

    def centred(self, vectors: Floats) -> Floats:
        """A typical training vector comes out with a length of 1."""
        return ((_signed_root(vectors) if self.rooted else vectors) - self.mean) * self.scale


def learn_scalers(vectors: Vectors) -> dict[str, ViewScaler]:
    return {name: ViewScaler.learn(rows, KINDS[name]) for name, rows in vectors.items()}


class Scaled(NamedTuple):
    """For each view: the recordings' centred vectors at length 1, and the lengths that they had."""

    directions: Vectors
    lengths: Vectors

    def points(self, weights: Mapping[str, float]) -> Floats:
        """A `sketch` that keeps the lengths, since a sound that is unlike all others has a great one."""
        return sketch(self.directions, weights, self.lengths)


def scaled(vectors: Vectors, scalers: Mapping[str, ViewScaler]) -> Scaled:
    """This takes the arrays out of `vectors`, so that they are not in memory twice."""
    found = Scaled({}, {})
    for name in list(vectors):
        rows = found.directions[name] = scalers[name].centred(vectors.pop(name))
        found.lengths[name] = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
        rows /= found.lengths[name] + 1e-9
    return found


def sketch(vectors: Vectors, weights: Mapping[str, float], lengths: Vectors | None = None) -> Floats:
    """(recordings, SKETCH_SIZE), whose products and distances are nearly those of the weighted views side by side.

    This is a count sketch (Charikar, Chen and Farach-Colton, 2002). Its signs come from the views' names.
    """
    total = np.zeros((len(next(iter(vectors.values()))), SKETCH_SIZE), np.float32)
    place = 0
    for name, weight in weights.items():
        rows, size = vectors[name] * (lengths[name] if lengths else 1), vectors[name].shape[1]
        signs = np.frombuffer(hashlib.shake_128(name.encode()).digest(size), np.uint8) % 2 - np.float32(0.5)
        signs *= np.float32(2 * np.sqrt(weight / sum(weights.values())))
        start = 0
        while start < size:
            stop = min(size, start + SKETCH_SIZE - place)
            total[:, place : place + stop - start] += rows[:, start:stop] * signs[start:stop]
            start, place = stop, (place + stop - start) % SKETCH_SIZE
    return total


def _signed_root(vectors: Floats) -> Floats:
    return np.asarray(np.copysign(np.sqrt(abs(vectors)), vectors))
