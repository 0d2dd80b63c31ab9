"""The `predict` command."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

from audiolect.classify import AutoClassifier, Classifier, Metadata, explanation
from audiolect.classify.methods import is_day_first
from audiolect.core.errors import FileError, UsageError, require
from audiolect.core.files import PathName
from audiolect.features import Clip
from audiolect.io import Recording
from audiolect.io.tables.labels import join_labels
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError, Source, as_corpus, guard, warn
from audiolect.pipeline.loading import as_model, inputs_of
from audiolect.pipeline.loop import over_recordings, resumable
from audiolect.runtime.cluster import Cluster, clustered

UNKNOWN = "unknown"


class Prediction(NamedTuple):
    path: str
    label: str
    """Several labels are joined by semicolons."""
    confidence: float
    start: float = 0.0
    end: float | None = None
    sources: str | None = None
    stretches: str | None = None


@clustered
def predict(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    unknown: bool = False,
    explain: bool = False,
    dates: str | None = None,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> list[Prediction]:
    """Each recording's most likely label, and the probability that it is right.

    With `unknown`, a recording that is unlike every class is labelled "unknown", with a confidence of 0.
    With `explain`, the sources and the stretches that decided each label are given too.
    """
    classifier, corpus = as_classifier(model, jobs), as_corpus(inputs)
    require(isinstance(classifier, AutoClassifier) or not unknown, "--unknown needs a model of --method auto")
    if output is not None:
        output_ending(output, TABLE_ENDINGS)
    guard([output], corpus, model)
    with resumable("predict", [unknown, explain, dates], corpus.recordings, model):
        found = classify(
            classifier, corpus.recordings, jobs, on_error, unknown=unknown, explain=explain, dates=dates
        )
        predictions = [each for _, each in found]
        if output is not None and predictions:
            write_table(*prediction_table(predictions), output)
    return predictions


def prediction_table(predictions: Sequence[Prediction]) -> tuple[Sequence[str], list[Sequence[Any]]]:
    """`start` and `end` are shown only if some recording is a cut, and explanations only if there are any."""
    columns = ["path", "label", "confidence"]
    if any(each.start or each.end is not None for each in predictions):
        columns += ["start", "end"]
    if any(each.sources is not None for each in predictions):
        columns += ["sources", "stretches"]
    return columns, [[getattr(each, column) for column in columns] for each in predictions]


def as_classifier(model: PathName | Model, jobs: int | None) -> Classifier:
    loaded = as_model(model, jobs)
    if not isinstance(loaded, Classifier):
        use = "speech decode" if hasattr(loaded, "lexicon") else "segment"
        raise UsageError(f"this model has no labels to give. Use it with `{use}`, or make one with `train`")
    return loaded


def for_table(
    classifier: Classifier, recordings: Sequence[Recording], dates: str | None = None
) -> Classifier:
    """The classifier, or a copy of it that reads the metadata of these recordings as their whole table means it."""
    day_first = None if dates is None else is_day_first(dates)
    if not any(isinstance(part, Metadata) for part in classifier.parts()):
        return classifier
    classifier = deepcopy(classifier)
    for part in classifier.parts():
        if isinstance(part, Metadata):
            part.day_first = part.day_first if day_first is None else day_first
            part.settle(recordings)
    return classifier


def classify(
    classifier: Classifier,
    recordings: Sequence[Recording],
    jobs: int | None,
    on_error: OnError,
    *,
    unknown: bool = False,
    explain: bool = False,
    dates: str | None = None,
) -> Iterator[tuple[int, Prediction]]:
    """The place and the prediction of each recording that can be read."""
    classifier = for_table(classifier, recordings, dates)
    work, inputs = partial(_decide, classifier, unknown, explain), inputs_of(classifier)
    for place, row in over_recordings(work, recordings, "Labelling", **inputs, jobs=jobs, on_error=on_error):
        recording = recordings[place]
        if row is None:
            on_error(FileError(recording.name, "has none of the text or values that this model knows"))
        else:
            yield place, Prediction(recording.name, row[0], row[1], recording.start, recording.end, *row[2:])


def _decide(classifier: Classifier, unknown: bool, explain: bool, clips: list[Clip]) -> list[Any]:
    """Each clip's label and confidence, then its explanation if one is wanted; or None if it has no input."""
    rows: list[Any] = []
    audio = inputs_of(classifier)["audio"]
    for clip, usable, decision in zip(
        clips, classifier.have_input(clips), classifier.decide(clips), strict=True
    ):
        labels = list(map(str, decision.labels))
        if not usable:
            rows.append(None)
        elif unknown and not decision.familiar:
            rows.append([UNKNOWN, 0.0])
        else:
            reasons = explanation.explain(classifier, clip, labels, audio=audio) if explain else ()
            rows.append([join_labels(labels), round(decision.confidence, 4), *reasons])
    return rows
