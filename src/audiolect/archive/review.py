"""The labelling loop: a quick classifier on the stored vectors, and which recordings to label next."""

from typing import NamedTuple

import numpy as np
from sklearn.cluster import kmeans_plusplus
from sklearn.linear_model import LogisticRegression

from audiolect.archive.reader import Archive
from audiolect.core.arrays import Doubles, Integers
from audiolect.core.errors import require

_FOLDS = 5
_WEAK_PENALTY = 30.0  # The vectors have unit length, so the weights must be large.
_MOST_COMPARED = 5000


class Lesson(NamedTuple):
    labelled: int
    classes: int
    tested: int
    """Labelled recordings that were predicted by a classifier that had not heard them."""
    right: int


def learn_labels(archive: Archive) -> Lesson:
    """Guess every recording's label from those that have one. No audio is read."""
    column, vectors = archive.own_column("label"), archive.mean_vectors
    known = np.flatnonzero(column.passing("!=", ""))
    classes, labels, counts = np.unique(column.codes[known], return_inverse=True, return_counts=True)
    require(len(classes) > 1, "label recordings of at least two classes first")

    def odds(training: np.ndarray, places: Integers) -> Doubles:
        model = LogisticRegression(C=_WEAK_PENALTY, class_weight="balanced", max_iter=1000)
        return np.asarray(
            model.fit(vectors[known[training]], labels[training]).predict_proba(vectors[places])
        )

    everything = odds(np.ones(len(known), bool), np.arange(len(archive)))
    # Dealing out each class in turn leaves some of it in every training set. A class of one is never held out.
    folds = np.where(counts[labels] > 1, np.argsort(np.argsort(labels, kind="stable")) % _FOLDS, -1)
    for fold in set(folds.tolist()) - {-1}:
        everything[known[folds == fold]] = odds(folds != fold, known[folds == fold])
    best = everything.argmax(axis=1)
    guesses = zip(
        (column.values[code] for code in classes[best]), everything.max(axis=1).round(4).tolist(), strict=True
    )
    archive.notes.set_guesses(dict(zip(archive.places, guesses, strict=True)))
    tested = folds >= 0
    return Lesson(len(known), len(classes), int(tested.sum()), int((best[known] == labels)[tested].sum()))


def next_to_label(archive: Archive, count: int, seed: int = 0) -> tuple[str, list[int]]:
    """Why, and the places: "varied" ones before any training, then "uncertain" ones, and at last "disputed" ones."""
    labels, notes = archive.own_column("label"), archive.notes
    unlabelled = np.flatnonzero(labels.passing("=", ""))
    confidence = np.array([notes.guesses.get(each, ("", 0.0))[1] for each in archive.places])
    if not len(unlabelled):
        predicted = archive.own_column("predicted")
        disputed = [
            place
            for each, place in archive.places.items()
            if not notes.labels.get(each)
            and predicted.keys[predicted.codes[place]] not in ("", labels.keys[labels.codes[place]])
        ]
        return "disputed", sorted(disputed, key=lambda place: -confidence[place])[:count]
    if confidence.any():
        return "uncertain", unlabelled[np.argsort(confidence[unlabelled], kind="stable")[:count]].tolist()
    pool = np.random.default_rng(seed).permutation(unlabelled)[:_MOST_COMPARED]
    chosen = kmeans_plusplus(archive.mean_vectors[pool], min(count, len(pool)), random_state=seed % 2**32)[1]
    return "varied", list(dict.fromkeys(pool[chosen].tolist()))
