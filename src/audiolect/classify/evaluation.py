"""The `evaluate` command."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from audiolect.classify import AutoClassifier, related_groups, stratified_folds
from audiolect.classify.accuracy import Evaluation
from audiolect.classify.methods import Training
from audiolect.classify.pictures import plot_evaluation
from audiolect.classify.prediction import as_classifier, classify
from audiolect.classify.training import Examples, labelled_places, read_examples
from audiolect.core import progress
from audiolect.core.arrays import Flags
from audiolect.core.errors import AudiolectError, require
from audiolect.core.files import PathName, replacing
from audiolect.io import Corpus, column_key
from audiolect.io.pictures import PICTURE_ENDINGS
from audiolect.io.tables.labels import join_labels, split_labels
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError, Source, as_corpus, guard, warn
from audiolect.pipeline.loop import resumable
from audiolect.runtime import resume
from audiolect.runtime.cluster import Cluster, clustered


@clustered
def evaluate(
    corpus: Source,
    *,
    folds: str | int | None = None,
    model: PathName | Model | None = None,
    group: str | None = None,
    output: PathName | None = None,
    plot: PathName | None = None,
    cluster: Cluster = None,
    on_error: OnError = warn,
    **options: Any,
) -> Evaluation:
    """Score a stored `model`, or cross-validate with the options of `train`.

    `folds` is a column, or a number of folds to make. Made folds keep together identical recordings, cuts of
    one file, and recordings that share a cell of the column `group`.
    """
    require((folds is None) != (model is None), "give either --folds (a column or a number) or --model")
    require(group is None or isinstance(folds, int), "--group goes with a number of --folds")
    settings, corpus = Training(**options), as_corpus(corpus)
    ending = "" if output is None else output_ending(output, TABLE_ENDINGS + PICTURE_ENDINGS)
    if plot is not None:
        output_ending(plot, PICTURE_ENDINGS)

    if model is not None:
        guard([output, plot], corpus, model)
        untouched = replace(settings, label=None, dates=None, seed=0, jobs=None) == Training()
        require(untouched, "--model is tested as it was trained, so it takes no training options")
        evaluation = _test_model(model, corpus, settings, on_error)
    else:
        evaluation = _cross_validate(corpus, folds, group, settings, [output, plot], on_error)

    for picture in filter(None, [plot, output if ending in PICTURE_ENDINGS else None]):
        plot_evaluation(evaluation, picture)
    if output is not None and ending == ".json":
        with replacing(output) as file:
            file.write(json.dumps(evaluation.as_dict()).encode())
    elif output is not None and ending in TABLE_ENDINGS:
        write_table(*evaluation.table(), output)
    return evaluation


def _test_model(model: PathName | Model, corpus: Corpus, settings: Training, on_error: OnError) -> Evaluation:
    classifier = as_classifier(model, settings.jobs)
    trained_on = column_key(getattr(classifier, "label_column_", "label"))
    places, labels = labelled_places(
        corpus, settings.label or (trained_on if trained_on in corpus.column_names else "label")
    )
    recordings = [corpus.recordings[place] for place in places]
    with resumable("evaluate", [settings.dates], recordings, model):
        found = dict(classify(classifier, recordings, settings.jobs, on_error, dates=settings.dates))
    if not found:
        raise AudiolectError("none of the recordings could be read")
    known, typed = classifier.classes_.astype(str).tolist(), [labels[places[i]] for i in found]
    spelling = {column_key(label): label for label in known}
    truth = [
        spelling.get(column_key(cell)) or join_labels(each)
        for cell, each in zip(typed, split_labels(typed, known), strict=True)
    ]
    paths, predicted, confidence, *_ = map(list, zip(*found.values(), strict=True))
    return Evaluation(paths, truth, predicted, np.array(confidence), [""] * len(truth))


def _cross_validate(
    corpus: Corpus,
    folds: Any,
    group: str | None,
    settings: Training,
    outputs: list[PathName | None],
    on_error: OnError,
) -> Evaluation:
    column = group if isinstance(folds, int) else folds
    cells = [""] * len(corpus.recordings) if column is None else corpus.labels(column)
    examples = read_examples(corpus, settings, outputs, on_error)
    if isinstance(examples.template, AutoClassifier):
        examples.template.set_params(events=False)  # Nothing here asks for a timeline.
    assigned = _assign_folds(examples, folds, [cells[place] for place in examples.places], settings)
    names = sorted(set(assigned.tolist()) - {""})
    require(names and (assigned != names[0]).any(), f"column {folds!r} must name at least two folds")

    labels = np.array(examples.labels, object)
    predicted, confidence = labels.copy(), np.zeros(len(labels))
    with examples.resumable("evaluate", [*settings.identity, assigned.tolist()]):
        for name in progress.track(names, len(names), "Cross-validating"):
            testing = assigned == name
            predicted[testing], confidence[testing] = resume.step(
                "Fold", partial(_test_fold, examples, testing)
            )
            progress.say(f"Fold {name}: {(predicted == labels)[testing].mean():.1%} of {testing.sum()}")
    tested = np.flatnonzero(assigned != "")
    paths = [examples.clips[i].recording.name for i in tested]
    return Evaluation(
        paths,
        labels[tested].tolist(),
        predicted[tested].tolist(),
        confidence[tested],
        assigned[tested].tolist(),
    )


def _test_fold(examples: Examples, testing: Flags) -> tuple[list[str], list[float]]:
    """The labels and confidences that a model of the other recordings gives these."""
    clips = [examples.clips[i] for i in np.flatnonzero(testing)]
    with progress.showing(None):
        decisions = examples.fit(np.flatnonzero(~testing).tolist(), clips).decide(clips)
    return [join_labels(each.labels) for each in decisions], [each.confidence for each in decisions]


def _assign_folds(examples: Examples, folds: int | str, cells: list[str], settings: Training) -> np.ndarray:
    """Each recording's fold by name. '' is always trained on."""
    audio = settings.inputs["audio"]
    if isinstance(folds, str):
        groups = related_groups(examples.clips, audio=audio)
        if split := len(set(zip(groups.tolist(), cells, strict=True))) - groups.max() - 1:
            progress.say(
                f"Column {folds!r} puts copies or cuts of one recording in different folds "
                f"{split} times, which flatters the result"
            )
        return np.array(cells)
    groups = related_groups(examples.clips, cells, audio=audio)
    require(
        2 <= folds <= groups.max() + 1,
        f"{folds} folds cannot be made: it takes at least 2, and there are {groups.max() + 1} independent "
        "recordings (copies, cuts of one file and a --group count once)",
    )
    labels = np.unique(examples.labels, return_inverse=True)[1]
    return (stratified_folds(labels, groups, folds, np.random.default_rng(settings.seed)) + 1).astype(str)
