"""The `evaluate` command."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from audiolect.classify import Classifier, related_groups
from audiolect.classify.accuracy import Evaluation
from audiolect.classify.copies import Fingerprints
from audiolect.classify.methods import Training
from audiolect.classify.prediction import Prediction, as_classifier, decide_rows, for_table, label_of
from audiolect.classify.splitting import assign_folds
from audiolect.classify.training import Examples, labelled_places, read_examples
from audiolect.core import progress
from audiolect.core.arrays import Flags
from audiolect.core.errors import AudiolectError, FileError, require
from audiolect.core.files import PathName, replacing
from audiolect.detect.accuracy import DetectionEvaluation
from audiolect.detect.estimator import EventDetector
from audiolect.detect.evaluation import cross_validate_detector, score_detector
from audiolect.features import Band, Clip
from audiolect.io import Corpus, column_key
from audiolect.io.pictures import PICTURE_ENDINGS
from audiolect.io.tables.labels import join_labels, split_labels
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError, Source, as_corpus, warn
from audiolect.pipeline.loading import as_model, inputs_of, label_column_for, model_name, tested_on
from audiolect.pipeline.loop import over_recordings, resumable
from audiolect.pipeline.outputs import guard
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
    label: str | None = None,
    method: str = "auto",
    use: str | Sequence[str] | None = None,
    unlabelled: Source | None = None,
    units: int | str | None = None,
    order: int | None = None,
    named_units: Source | None = None,
    domains: int | str | None = None,
    symbols: int | None = None,
    features: str = "mfcc",
    encoder: PathName | None = None,
    layer: int | None = None,
    speech: str = "keep",
    band: Band | None = None,
    dates: str | None = None,
    cluster: Cluster = None,
    seed: int = 0,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> Any:
    """Score a stored model, or cross-validate a way of training one.

    Parameters
    ----------
    corpus : path, Corpus, DataFrame or list
        Labelled recordings, as for `train`.
    folds : str or int, optional
        A column that names each recording's fold, or a number of folds to make. Made folds keep together copies
        of a recording, cuts of one file, and a speaker's recordings unless the speaker is the label.
    model : path or estimator, optional
        A classifier or a detector to test on the whole corpus, in place of `folds`.
    group : str, optional
        A column whose equal cells also stay in one made fold. "none" lets a speaker's recordings part.
    output : path, optional
        A table, a JSON file or a picture to write.
    plot : path, optional
        A picture of the confusions to write.
    label, method, use, unlabelled, units, order, named_units, domains, symbols, features, encoder, layer, speech, band
        As for `train`, and with its defaults. Everything is learned afresh for each fold, the band too.
    dates, cluster, seed, jobs, on_error
        As for `train`. The seed also draws the folds.

    Returns
    -------
    Evaluation or DetectionEvaluation
        The second is for a detector, and for the detector in a classifier if `method` is "detector".

    Examples
    --------
    >>> audiolect.evaluate("new", folds=3, method="class-gmm").accuracy
    1.0
    """
    settings = Training.among(locals())
    require((folds is None) != (model is None), "give either --folds (a column or a number) or --model")
    require(group is None or isinstance(folds, int), "--group goes with a number of --folds")
    loaded = None if model is None else as_model(model, jobs)
    of_events = method == "detector" or isinstance(loaded, EventDetector)
    corpus = as_corpus(corpus, annotations=of_events)
    ending = "" if output is None else output_ending(output, TABLE_ENDINGS + PICTURE_ENDINGS)
    if plot is not None:
        output_ending(plot, PICTURE_ENDINGS)

    guard([output, plot], corpus, model)
    evaluation: Evaluation | DetectionEvaluation
    if model is not None:
        untouched = replace(settings, label=None, dates=None, seed=0, jobs=None) in (
            Training(),
            Training(method="detector"),
        )
        require(untouched, "--model is tested as it was trained, so it takes no training options")
        if of_events:
            evaluation = score_detector(model, corpus, label=label, jobs=jobs, on_error=on_error)
        else:
            evaluation = _test_model(model, as_classifier(loaded or model, None), corpus, settings, on_error)
    elif of_events and folds is not None:
        evaluation = cross_validate_detector(
            corpus, folds, group=group, related=partial(related_groups, jobs=jobs),
            label=label, band=band, seed=seed, jobs=jobs, on_error=on_error,
        )  # fmt: skip
    else:
        evaluation = _cross_validate(corpus, folds, group, settings, [output, plot], on_error)
    cuts = Counter(each.path for each in corpus.recordings if each.start or each.end is not None)
    if not of_events and (corpus.lists_events or max(cuts.values(), default=0) > 1):
        progress.say(
            "This measures the labelling of given stretches. --method detector measures finding them"
        )

    for picture in filter(None, [plot, output if ending in PICTURE_ENDINGS else None]):
        evaluation.plot(picture)
    if output is not None and ending == ".json":
        with replacing(output) as file:
            file.write(json.dumps(evaluation.as_dict()).encode())
    elif output is not None and ending in TABLE_ENDINGS:
        columns, rows = evaluation.table()
        write_table(columns, rows, output)
    return evaluation


def _test_model(
    model: PathName | Model, classifier: Classifier, corpus: Corpus, settings: Training, on_error: OnError
) -> Evaluation:
    column = settings.label or label_column_for(classifier, corpus)
    places, labels = labelled_places(corpus, column)
    recordings = [corpus.recordings[place] for place in places]
    work = partial(_test_clips, for_table(classifier, recordings, settings.dates))
    with resumable("evaluate", [settings.dates], recordings, model):
        inputs = inputs_of(classifier)
        found = dict(
            over_recordings(work, recordings, "Labelling", **inputs, jobs=settings.jobs, on_error=on_error)
        )
    if not found:
        raise AudiolectError("none of the recordings could be read")
    known, typed = classifier.classes_.astype(str).tolist(), [labels[places[i]] for i in found]
    spelling = {column_key(label): label for label in known}
    truth = [
        spelling.get(column_key(cell)) or join_labels(each)
        for cell, each in zip(typed, split_labels(typed, known), strict=True)
    ]
    about = tested_on(corpus, column) | {"Model": model_name(model)}
    if own := sum(is_own for _, is_own in found.values()):
        about["Warning"] = (
            f"At least {own} of these {len(found)} recordings are the model's own training audio, or copies of it, "
            "so the result is too good. Test it on other recordings, or use --folds"
        )
        logging.getLogger(__name__).warning(about["Warning"])
    paths, predicted, confidence, *_ = map(list, zip(*(row for row, _ in found.values()), strict=True))
    return Evaluation(paths, truth, predicted, np.array(confidence), [""] * len(truth), about)


def _test_clips(classifier: Classifier, clips: list[Clip]) -> list[tuple[Prediction, bool] | FileError]:
    """Each clip's prediction, and whether the model was trained on it."""
    known = classifier.fingerprints_
    own = {place for place, _ in known.found_in(clips, Fingerprints.of(clips))} if known else set()
    rows = enumerate(decide_rows(classifier, clips))
    return [row if isinstance(row, FileError) else (row, place in own) for place, row in rows]


def _cross_validate(
    corpus: Corpus,
    folds: Any,
    group: str | None,
    settings: Training,
    outputs: list[PathName | None],
    on_error: OnError,
) -> Evaluation:
    column = group if isinstance(folds, int) else folds
    apart = group == "none" and group not in corpus.column_names
    cells = [""] * len(corpus.recordings) if column is None or apart else corpus.labels(column)
    examples = read_examples(corpus, settings, outputs, on_error)
    own_cells = [cells[place] for place in examples.places]
    assigned, how = assign_folds(examples, folds, own_cells, by_speaker=not apart)
    has_text = settings.inputs["text"] and any(clip.text for clip in examples.clips)
    about = tested_on(corpus, settings.label_column) | {
        "Method": settings.method,
        "Sources": ", ".join(name for name in settings.sources if name != "text" or has_text),
        "Folds": how,
    }
    names = sorted(set(assigned.tolist()) - {""})
    require(names and (assigned != names[0]).any(), f"column {folds!r} must name at least two folds")

    labels = np.array(examples.labels, object)
    predicted, confidence = labels.copy(), np.zeros(len(labels))
    with examples.resumable("evaluate", [*settings.identity, assigned.tolist()]):
        for name in progress.track(names, len(names), "Cross-validating"):
            testing = assigned == name
            predicted[testing], confidence[testing] = resume.step(
                f"Fold {name}", partial(_test_fold, examples, testing)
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
        about,
    )


def _test_fold(examples: Examples, testing: Flags) -> tuple[list[str], list[float]]:
    """The labels and confidences that a model of the other recordings gives these."""
    clips = [examples.clips[i] for i in np.flatnonzero(testing)]
    training = np.flatnonzero(~testing).tolist()
    with progress.showing(None):
        model = examples.fit(examples.classifier(training, events=False), training, clips)
        with resume.section("Testing"):
            decisions = model.decide(clips)
    return [label_of(each) for each in decisions], [each.confidence for each in decisions]
