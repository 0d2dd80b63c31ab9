"""How well predictions match the truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from audiolect.classify.pictures import plot_confusions
from audiolect.core.arrays import Doubles, Flags, Integers
from audiolect.core.files import PathName
from audiolect.runtime.locks import cached_property

_Z = 1.959964


def wilson_interval(right: int, count: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    centre, spread = right + _Z**2 / 2, _Z * (right * (count - right) / count + _Z**2 / 4) ** 0.5
    return max(0.0, (centre - spread) / (count + _Z**2)), min(1.0, (centre + spread) / (count + _Z**2))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How a classifier did on recordings that it was not trained on.

    Attributes
    ----------
    paths, truth, predicted, folds : list of str
        One entry for each tested recording. Several labels are joined by semicolons.
    confidence : ndarray of shape (recordings,)
        The classifier's confidence in each prediction.
    about : mapping of str to str
        What was evaluated and how, in plain words.

    Examples
    --------
    >>> result = audiolect.evaluate("new", model="sounds.model")
    >>> result.accuracy, result.confusion.shape
    (1.0, (4, 4))
    """

    paths: list[str]
    truth: list[str]
    predicted: list[str]
    confidence: Doubles
    folds: list[str]
    about: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def correct(self) -> Flags:
        return np.array([a == b for a, b in zip(self.truth, self.predicted, strict=True)])

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the accuracy."""
        return wilson_interval(int(self.correct.sum()), len(self.correct))

    @cached_property
    def classes(self) -> list[str]:
        return sorted({*self.truth, *self.predicted})

    @cached_property
    def confusion(self) -> Integers:
        """Rows are the true classes and columns the predicted ones."""
        place = {label: number for number, label in enumerate(self.classes)}
        counts = np.zeros((len(place), len(place)), np.int64)
        np.add.at(
            counts, ([place[label] for label in self.truth], [place[label] for label in self.predicted]), 1
        )
        return counts

    @property
    def recall(self) -> dict[str, float]:
        """The share of each tested class that was found."""
        rows = zip(self.classes, self.confusion.diagonal(), self.confusion.sum(axis=1), strict=True)
        return {label: float(right / count) for label, right, count in rows if count}

    @property
    def mean_recall(self) -> float:
        """Accuracy as it would be if all classes were of one size."""
        return float(np.mean(list(self.recall.values())))

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over ten equal ranges of confidence."""
        bins = np.minimum(self.confidence * 10, 9).astype(np.int64)
        return float(abs(np.bincount(bins, self.confidence - self.correct)).sum() / len(bins))

    def as_dict(self) -> dict[str, Any]:
        folds = np.array(self.folds)
        return {
            "accuracy": self.accuracy,
            "interval": self.interval,
            "recordings": len(self.truth),
            "mean_recall": self.mean_recall,
            "calibration_error": self.calibration_error,
            "folds": {
                fold: float(self.correct[folds == fold].mean())
                for fold in sorted({*self.folds} - {""}, key=lambda name: (len(name), name))
            },
            "recall": self.recall,
            "classes": self.classes,
            "confusion": self.confusion.tolist(),
            "about": dict(self.about),
        }

    def summary(self) -> str:
        """The result in one line."""
        low, high = self.interval
        return f"Accuracy {self.accuracy:.1%} (95% interval {low:.1%} to {high:.1%}) on {len(self.truth)} recordings"

    def plot(self, path: PathName) -> None:
        """Save a picture of the confusions, with each class's recall."""
        plot_confusions(self.classes, self.confusion, self.summary(), path)

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """A row for all recordings and one for each class: recall, its interval, and the confusion matrix."""
        rows: list[list[Any]] = [["(all)", int(self.correct.sum()), self.confusion.sum(axis=0).tolist()]]
        rows += [
            [label, row[i], row]
            for i, (label, row) in enumerate(zip(self.classes, self.confusion.tolist(), strict=True))
        ]
        return ["label", "recordings", "recall", "low", "high", *(f"as {label}" for label in self.classes)], [
            [
                label,
                sum(row),
                *(round(x, 4) for x in (right / sum(row), *wilson_interval(right, sum(row)))),
                *row,
            ]
            for label, right, row in rows
            if sum(row)
        ]
