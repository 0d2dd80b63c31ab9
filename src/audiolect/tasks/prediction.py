"""The `predict` command."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from audiolect.classify import Classifier
from audiolect.corpus import Recording
from audiolect.errors import FileError, UsageError
from audiolect.estimator import Model
from audiolect.files import PathName
from audiolect.report.tables import TABLE_ENDINGS, output_ending, write_table
from audiolect.tasks.inputs import OnError, Source, as_corpus, guard, in_batches, readable_clips, warn
from audiolect.tasks.models import as_model, inputs_of


class Prediction(NamedTuple):
    path: str
    label: str
    confidence: float
    start: float = 0.0
    end: float | None = None


def predict(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> list[Prediction]:
    """Each recording's most likely label, and the probability that it is right."""
    classifier, corpus = as_classifier(model, jobs), as_corpus(inputs)
    if output is not None:
        output_ending(output, TABLE_ENDINGS)
    guard([output], corpus, model)
    predictions = [each for _, each in classify(classifier, corpus.recordings, jobs, on_error)]
    if output is not None and predictions:
        write_table(*prediction_table(predictions), output)
    return predictions


def prediction_table(predictions: Sequence[Prediction]) -> tuple[Sequence[str], list[Sequence[Any]]]:
    """`start` and `end` are shown only if some recording is a cut."""
    width = 5 if any(each.start or each.end is not None for each in predictions) else 3
    return Prediction._fields[:width], [each[:width] for each in predictions]


def as_classifier(model: PathName | Model, jobs: int | None) -> Classifier:
    loaded = as_model(model, jobs)
    if not isinstance(loaded, Classifier):
        raise UsageError("this model has no labels to give. Use it with `segment`, or make one with `train`")
    return loaded


def classify(
    classifier: Classifier, recordings: Sequence[Recording], jobs: int | None, on_error: OnError
) -> Iterator[tuple[int, Prediction]]:
    """The place and the prediction of each recording that can be read."""
    inputs = inputs_of(classifier)
    clips = readable_clips(recordings, **inputs, jobs=jobs, on_error=on_error)
    for batch in in_batches(clips, audio=inputs["audio"]):
        for (place, clip), odds in zip(batch.items(), classifier.predict_proba(batch.values()), strict=True):
            recording, label = clip.recording, str(classifier.classes_[odds.argmax()])
            if classifier.has_input(clip):
                yield (
                    place,
                    Prediction(
                        recording.name, label, round(float(odds.max()), 4), recording.start, recording.end
                    ),
                )
            else:
                on_error(FileError(recording.name, "has none of the text or columns that this model reads"))
