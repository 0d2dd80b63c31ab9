"""The forms in which labels are given: one each, a list each, or an indicator matrix."""

from typing import Any, NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.errors import require
from audiolect.models.estimator import encode_labels


class Memberships(NamedTuple):
    """`members` is (recordings, classes). `indicator` says whether they were given as such a matrix."""

    classes: np.ndarray
    members: Flags
    indicator: bool


def encode_classes(y: Any, count: int) -> tuple[np.ndarray, Integers]:
    """The sorted classes, of which there are at least two, and each recording's place among them."""
    classes, labels = encode_labels(y, count)
    require(len(classes) > 1, f"training needs at least two classes, but every label is '{classes[0]}'")
    return classes, labels


def encode_memberships(y: Any, count: int) -> Memberships:
    if (matrix := indicator_matrix(y)) is not None:
        require(len(matrix) == count, f"there are {count} recordings, but {len(matrix)} rows of labels")
        require(matrix.any(axis=0).all(), "a column of the labels has no 1; leave that class out")
        return Memberships(np.asarray(getattr(y, "columns", range(matrix.shape[1]))), matrix, True)
    sets = label_sets(y)
    require(len(sets) == count and all(sets), f"each of the {count} recordings needs a label")
    flat = [label for each in sets for label in each]
    classes, columns = encode_classes(flat, len(flat))
    members = np.zeros((count, len(classes)), np.bool_)
    members[np.repeat(np.arange(count), list(map(len, sets))), columns] = True
    return Memberships(classes, members, False)


def indicator_matrix(y: Any) -> Flags | None:
    """`y` as flags, if it is an array, a sparse array or a DataFrame of 0 and 1 with a column for each class."""
    if getattr(y, "ndim", 1) != 2 or y.shape[1] < 2:
        return None
    matrix = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
    return np.asarray(matrix == 1) if ((matrix == 0) | (matrix == 1)).all() else None


def importance_of(sample_weight: Any, members: Flags) -> Doubles:
    """The weights, with a mean of 1 among those that are not 0."""
    weights = np.ones(len(members)) if sample_weight is None else np.asarray(sample_weight, np.float64)
    require(
        weights.shape == (len(members),) and np.isfinite(weights).all() and weights.min() >= 0,
        f"sample_weight needs a finite number of at least 0 for each of the {len(members)} recordings",
    )
    require((weights @ members).all(), "sample_weight leaves a class with no recording")
    return np.asarray(weights / weights[weights > 0].mean())


def label_sets(y: Any) -> list[list[Any]]:
    return [
        list(each) if isinstance(each, list | tuple | set | frozenset | np.ndarray) else [each] for each in y
    ]


def rarest_labels(members: Flags) -> Integers:
    """The place of each recording's rarest class."""
    return np.asarray((members / np.maximum(members.sum(axis=0), 1)).argmax(axis=1))
