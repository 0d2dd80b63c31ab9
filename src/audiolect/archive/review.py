"""The labelling loop: training on the labels so far, and which recordings to label next."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from audiolect.archive.columns import value_key
from audiolect.archive.labelling import labelled_recordings, train_on_labels
from audiolect.archive.notes import distinct
from audiolect.archive.reader import Archive
from audiolect.classify.evaluation import evaluate
from audiolect.classify.prediction import predict
from audiolect.core.arrays import Integers
from audiolect.core.errors import AudiolectError, FileError
from audiolect.core.files import PathName
from audiolect.core.timeline import to_frame
from audiolect.io import Corpus
from audiolect.io.tables.labels import split_labels
from audiolect.pipeline.inputs import OnError

FOLDS = 3
_GUESSED_FRAMES, _LEAST_GUESSED = to_frame(2 * 3600), 12
_MOST_COMPARED = 5000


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
    corpus = labelled_recordings(archive, labels)
    labelled, unlabelled = (np.flatnonzero(labels.passing(sign, "")) for sign in ("!=", "="))
    model = train_on_labels(corpus, "recordings", output, seed, jobs, on_error)

    guesses, tested, right = {}, 0, 0
    with suppress(AudiolectError):  # There may be too few independent recordings to hold any out.
        named = Corpus(
            tuple(replace(each, name=str(at)) for each, at in zip(corpus.recordings, labelled, strict=True))
        )
        held_out = evaluate(named, folds=FOLDS, seed=seed, jobs=jobs, on_error=_reported_already)
        tested, right = len(held_out.paths), int(held_out.correct.sum())
        guesses = dict(
            zip(
                held_out.paths,
                zip(held_out.predicted, held_out.confidence.tolist(), strict=True),
                strict=True,
            )
        )

    shuffled = np.random.default_rng(seed).permutation(len(archive))
    shuffled = shuffled[np.isin(shuffled, unlabelled)]
    chosen = shuffled[
        : max(np.searchsorted(archive.frames[shuffled].cumsum(), _GUESSED_FRAMES), _LEAST_GUESSED)
    ]

    def report(error: FileError) -> None:
        on_error(
            FileError(archive.shown_path(int(error.path)), error.cause) if error.path.isdecimal() else error
        )

    others = Corpus(tuple(replace(archive.recording(place), name=str(place)) for place in chosen))
    predictions = predict(model, others, jobs=jobs, on_error=report) if len(chosen) else []
    guesses |= {each.path: (each.label, each.confidence) for each in predictions}
    by_id = {
        int(archive.ids[int(place)]): (label, round(sure, 4))
        for place, (label, sure) in guesses.items()
        if sure
    }
    archive.notes.set_guesses(by_id, last_label)
    return ClassifierReport(
        len(labelled),
        len(model.classes_),
        tested,
        right,
        len(predictions),
        len(unlabelled) - len(predictions),
    )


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
    """Give places, and the reason for each: "disputed" labels, then "uncertain" guesses, then "varied" sounds."""
    wanted = ~np.isin(archive.ids, list(skipped))
    unlabelled = wanted & archive.own_column("label").passing("=", "")
    confidence = np.array([archive.notes.guesses.get(each, ("", np.nan))[1] for each in archive.places])
    disputed = sorted(
        (place for place in _disputed(archive) if wanted[place]), key=lambda at: -confidence[at]
    )
    guessed = np.flatnonzero(unlabelled & ~np.isnan(confidence))
    queue = [(place, "disputed") for place in disputed]
    queue += [
        (place, "uncertain") for place in guessed[np.argsort(confidence[guessed], kind="stable")].tolist()
    ]
    rest = np.flatnonzero(unlabelled & np.isnan(confidence))
    if len(queue) < count and len(rest):
        queue += [(place, "varied") for place in _varied(archive, rest, count - len(queue), seed)]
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


def _reported_already(_: FileError) -> None:
    """Training has read the same files."""
