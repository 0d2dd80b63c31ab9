"""The labelling loop: training on the labels so far, and which recordings to label next."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from audiolect.archive.columns import value_key
from audiolect.archive.labelling import labelled_recordings, train_on_labels
from audiolect.archive.notes import distinct
from audiolect.archive.reader import Archive
from audiolect.classify.evaluation import evaluate
from audiolect.classify.prediction import predict
from audiolect.core.arrays import Flags, Integers
from audiolect.core.errors import AudiolectError, FileError
from audiolect.core.files import PathName
from audiolect.core.timeline import to_frame
from audiolect.io import Corpus, Recording
from audiolect.io.tables.labels import split_labels
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError

FOLDS = 3
_GUESSED_FRAMES, _LEAST_GUESSED = to_frame(2 * 3600), 12
_MOST_COMPARED = 5000
_FIRM = 0.5
_Guesses = dict[int, tuple[str, float]]


class ClassifierReport(NamedTuple):
    """What the classifier was trained on, and how it did."""

    labelled: int
    classes: int
    tested: int
    """These were predicted in cross-validation, as by `evaluate`. Too few labels leave none."""
    right: int
    guessed: int
    unguessed: int


def learn_labels(
    archive: Archive, output: PathName, seed: int, jobs: int | None, on_error: OnError
) -> ClassifierReport:
    """Train the classifier that `export` writes, test it, and keep its guesses for two hours of the rest."""
    last_label, labels = archive.notes.last_label(), archive.own_column("label")
    corpus, labelled = labelled_recordings(archive, labels), labels.passing("!=", "")
    model = train_on_labels(corpus, "recordings", output, seed, jobs, on_error)
    held_out, right = _cross_validated(
        _named_by_place(corpus.recordings, np.flatnonzero(labelled)), seed, jobs
    )
    guessed = _guessed(archive, model, _sample(archive, ~labelled, seed), jobs, on_error)
    # Silence gets no class, and no confidence.
    kept = {int(archive.ids[place]): guess for place, guess in (held_out | guessed).items() if guess[1]}
    archive.notes.set_guesses(kept, last_label)
    unguessed = int(np.count_nonzero(~labelled)) - len(guessed)
    return ClassifierReport(
        len(corpus.recordings), len(model.classes_), len(held_out), right, len(guessed), unguessed
    )


def _named_by_place(recordings: Iterable[Recording], places: Integers) -> Corpus:
    """Results say only the name of their recording, which cuts of one file share."""
    return Corpus(
        tuple(replace(each, name=str(place)) for each, place in zip(recordings, places, strict=True))
    )


def _cross_validated(corpus: Corpus, seed: int, jobs: int | None) -> tuple[_Guesses, int]:
    """Give the held-out guesses, and how many are right. Training has reported the unreadable files."""
    try:
        found = evaluate(corpus, folds=FOLDS, seed=seed, jobs=jobs, on_error=lambda _: None)
    except AudiolectError:  # There are too few independent recordings to hold any out.
        return {}, 0
    rows = zip(found.paths, found.predicted, found.confidence.round(4).tolist(), strict=True)
    return {int(name): (label, sure) for name, label, sure in rows}, int(found.correct.sum())


def _sample(archive: Archive, allowed: Flags, seed: int) -> Integers:
    """The order is the same in each round, so that the features of most are in the cache."""
    places = np.random.default_rng(seed).permutation(len(archive))
    places = places[allowed[places]]
    count = int(np.searchsorted(archive.frames[places].cumsum(), _GUESSED_FRAMES))
    return places[: max(count, _LEAST_GUESSED)]


def _guessed(
    archive: Archive, model: Model, places: Integers, jobs: int | None, on_error: OnError
) -> _Guesses:
    def report(error: FileError) -> None:
        name = archive.shown_path(int(error.path)) if error.path.isdecimal() else error.path
        on_error(FileError(name, error.cause))

    corpus = _named_by_place(map(archive.recording, places), places)
    found = predict(model, corpus, jobs=jobs, on_error=report) if len(places) else []
    return {int(each.path): (each.label, each.confidence) for each in found}


def class_counts(archive: Archive) -> dict[str, int]:
    """Count the recordings of each class. A class keeps its place in the order for good."""
    labels = archive.own_column("label")
    counts = dict(zip(labels.keys, np.bincount(labels.codes).tolist(), strict=True))
    return {
        each: counts.get(value_key(each), 0) for each in distinct([*archive.notes.classes, *labels.values])
    }


def next_to_label(
    archive: Archive, count: int, skipped: Collection[int] = (), seed: int = 0
) -> list[tuple[int, str]]:
    """Give places and their reasons: firmly "disputed", "uncertain", "varied", and last the other "disputed"."""
    wanted = ~np.isin(archive.ids, list(skipped))
    unlabelled = wanted & archive.own_column("label").passing("=", "")
    confidence = np.array([archive.notes.guesses.get(each, ("", np.nan))[1] for each in archive.places])
    disputed = sorted(
        (place for place in _disputed(archive) if wanted[place]), key=lambda at: -confidence[at]
    )
    guessed = np.flatnonzero(unlabelled & ~np.isnan(confidence))
    uncertain = guessed[np.argsort(confidence[guessed], kind="stable")].tolist()
    queue = [(place, "disputed") for place in disputed if confidence[place] >= _FIRM]
    queue += [(place, "uncertain") for place in uncertain]
    rest = np.flatnonzero(unlabelled & np.isnan(confidence))
    if len(queue) < count and len(rest):
        queue += [(place, "varied") for place in _varied(archive, rest, count - len(queue), seed)]
    queue += [(place, "disputed") for place in disputed if confidence[place] < _FIRM]
    return queue[:count]


def _disputed(archive: Archive) -> list[int]:
    """A label is not disputed if it was typed after the guess, if it was given twice, or if its class has no other."""
    labels, (history, recent) = archive.own_column("label"), archive.notes.label_history()
    sizes, found = Counter(labels.codes.tolist()), []
    for each, (guess, _) in archive.notes.guesses.items():
        place = archive.places.get(each)
        if place is None or not labels[place] or each in recent or sizes[labels.codes[place]] < 2:
            continue
        given = [
            value_key(label) for label in (archive.metadata[place].get("label", ""), *history.get(each, []))
        ]
        is_confirmed = len(given) > 1 and given[-1] and given[-1] == given[-2]
        ours, its = split_labels([labels[place], guess])
        if ours != its and not is_confirmed:
            found.append(place)
    return found


def _varied(archive: Archive, places: Integers, count: int, seed: int) -> list[int]:
    from sklearn.cluster import kmeans_plusplus

    pool = np.random.default_rng(seed).permutation(places)[:_MOST_COMPARED]
    chosen = kmeans_plusplus(archive.mean_vectors[pool], min(count, len(pool)), random_state=seed % 2**32)[1]
    return list(dict.fromkeys(pool[chosen].tolist()))
