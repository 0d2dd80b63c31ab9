"""The `predict` command."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

from audiolect.classify import Classifier, Metadata, explanation
from audiolect.classify.base import Decision
from audiolect.classify.methods import is_day_first
from audiolect.core.errors import FileError, UsageError, require
from audiolect.core.files import PathName
from audiolect.features import Clip
from audiolect.io import Identifiers, Recording, column_key
from audiolect.io.tables.labels import join_labels
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError, Source, as_corpus, warn
from audiolect.pipeline.loading import as_model, inputs_of
from audiolect.pipeline.loop import over_recordings, resumable
from audiolect.pipeline.outputs import guard
from audiolect.runtime.cluster import Cluster, clustered

UNKNOWN = "unknown"
_TAKEN_NAMES = ("path", "label", "confidence", "start", "end", "sources", "stretches", "id", "track", "text")


class Prediction(NamedTuple):
    """One recording's row of `predict`.

    Attributes
    ----------
    path : str
        As it was typed.
    label : str
        Several labels are joined by semicolons. Silence is "unknown".
    confidence : float
        The probability that the label is right.
    start, end : float
        In seconds, for a recording that is cut from a file. Otherwise they are 0 and None.
    sources, stretches : str or None
        With `explain`: each source's share of the evidence, and the stretches that sound most like the label.
    scores : mapping of str to float, or None
        With `scores`: every class's probability.
    identifiers : mapping
        The recording's `track`, `audio_channel` and `id`, where the inputs have them.

    Examples
    --------
    >>> [found] = audiolect.predict("sounds.model", "new/rain/rain-01.wav", scores=True)
    >>> found.label, list(found.scores)
    ('rain', ['birds', 'engine', 'rain', 'siren'])
    """

    path: str
    label: str
    confidence: float
    start: float = 0.0
    end: float | None = None
    sources: str | None = None
    stretches: str | None = None
    scores: Mapping[str, float] | None = None
    identifiers: Mapping[str, Any] | None = None


@clustered
def predict(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    unknown: bool = False,
    explain: bool = False,
    scores: bool = False,
    dates: str | None = None,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> list[Prediction]:
    """Each recording's most likely label, and the probability that it is right.

    Silence is labelled "unknown", with a confidence of 0. The confidence falls for a sound that is unlike every class.

    Parameters
    ----------
    model : path or estimator
        A classifier.
    inputs : path, Corpus, DataFrame, (samples, rate) or list
        The recordings.
    output : path, optional
        A table to write.
    unknown : bool, default=False
        Whether a recording that is unlike every class is labelled "unknown" too.
    explain : bool, default=False
        Whether to give the sources and the stretches that decided each label.
    scores : bool, default=False
        Whether to give every class's probability.
    dates : {"day-first", "month-first"}, optional
        How to read 01/02/2024 in a column that does not settle it.
    cluster : str or dask.distributed.Client, optional
        A Dask scheduler to run on.
    jobs : int, optional
        The number of threads. By default there is one for each core.
    on_error : callable, default=warn
        Is given the `FileError` of each recording that is passed over.

    Returns
    -------
    list of Prediction

    Examples
    --------
    >>> [each.label for each in audiolect.predict("sounds.model", "new/siren")]
    ['siren', 'siren', 'siren']
    """
    classifier, corpus = as_classifier(model, jobs), as_corpus(inputs)
    can_tell = any(
        getattr(part, "familiarity_", None) or hasattr(part, "heads_") for part in classifier.parts()
    )
    require(
        can_tell or not unknown,
        "--unknown needs a model that is trained again, with a few recordings a class",
    )
    if output is not None:
        output_ending(output, TABLE_ENDINGS)
    guard([output], corpus, model)
    with resumable("predict", [unknown, explain, scores, dates], corpus.recordings, model):
        found = classify(
            classifier,
            corpus.recordings,
            jobs,
            on_error,
            unknown=unknown,
            explain=explain,
            scores=scores,
            dates=dates,
        )
        predictions = [each for _, each in found]
        if output is not None and predictions:
            write_table(*prediction_table(predictions), output)
    return predictions


def prediction_table(predictions: Sequence[Prediction]) -> tuple[Sequence[str], list[Sequence[Any]]]:
    """`start` and `end` are shown only if some recording is a cut, and the other columns only if they are filled."""
    columns = ["path", "label", "confidence"]
    if any(each.start or each.end is not None for each in predictions):
        columns += ["start", "end"]
    if any(each.sources is not None for each in predictions):
        columns += ["sources", "stretches"]
    first = predictions[0] if predictions else Prediction("", "", 0.0)
    classes = [f"p({name})" if column_key(name) in _TAKEN_NAMES else name for name in first.scores or ()]
    return [*columns, *(first.identifiers or ()), *classes], [
        [
            *(getattr(each, name) for name in columns),
            *(each.identifiers or {}).values(),
            *(each.scores or {}).values(),
        ]
        for each in predictions
    ]


def as_classifier(model: PathName | Model, jobs: int | None) -> Classifier:
    loaded = as_model(model, jobs)
    require(
        loaded.tier != "events" or isinstance(loaded, Classifier),
        "this model is a detector, which finds events in time. Use it with `segment`",
    )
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
    scores: bool = False,
    dates: str | None = None,
) -> Iterator[tuple[int, Prediction]]:
    """The place and the prediction of each recording that can be read."""
    classifier = for_table(classifier, recordings, dates)
    work = partial(decide_rows, classifier, unknown=unknown, explain=explain, scores=scores)
    inputs, identifiers = inputs_of(classifier), Identifiers(recordings)
    for place, row in over_recordings(work, recordings, "Labelling", **inputs, jobs=jobs, on_error=on_error):
        cells = dict(zip(identifiers.columns, identifiers.cells(recordings[place]), strict=True))
        yield place, row._replace(path=recordings[place].name, identifiers=cells or None)


def decide_rows(
    classifier: Classifier,
    clips: list[Clip],
    *,
    unknown: bool = False,
    explain: bool = False,
    scores: bool = False,
) -> list[Prediction | FileError]:
    rows: list[Prediction | FileError] = []
    audio, classes = inputs_of(classifier)["audio"], classifier.classes_.astype(str).tolist()
    for clip, usable, decision in zip(
        clips, classifier.have_input(clips), classifier.decide(clips), strict=True
    ):
        recording = clip.recording
        if unknown and not decision.familiar:
            decision = decision._replace(labels=[], confidence=0.0)
        row = Prediction(
            recording.name, label_of(decision), round(decision.confidence, 4), recording.start, recording.end
        )
        if explain and usable and decision.labels:
            sources, stretches = explanation.explain(
                classifier, clip, list(map(str, decision.labels)), audio=audio
            )
            row = row._replace(sources=sources, stretches=stretches)
        if scores:
            row = row._replace(
                scores=dict(zip(classes, decision.probabilities.round(4).tolist(), strict=True))
            )
        rows.append(
            row
            if usable
            else FileError(recording.name, "has none of the text or values that this model knows")
        )
    return rows


def label_of(decision: Decision) -> str:
    return join_labels(decision.labels) or UNKNOWN
