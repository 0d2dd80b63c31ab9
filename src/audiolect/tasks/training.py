"""The `train` command."""

from typing import Any, NamedTuple

from audiolect import progress
from audiolect.classify import Classifier, CombinedClassifier
from audiolect.corpus import Corpus
from audiolect.errors import AudiolectError
from audiolect.features import Clip
from audiolect.files import PathName
from audiolect.tasks.inputs import OnError, Source, all_readable, as_corpus, guard, readable_clips, warn
from audiolect.tasks.methods import Training


class Examples(NamedTuple):
    places: list[int]
    """Of the recordings in their corpus."""
    clips: list[Clip]
    labels: list[str]
    template: Classifier


def train(
    corpus: Source, output: PathName | None = None, *, on_error: OnError = warn, **options: Any
) -> Classifier:
    """Learn a classifier from the labelled recordings, and save it if `output` is given.

    The options are those of the command, such as `label`, `method`, `use`, `seed` and `jobs`.
    """
    settings, corpus = Training(**options), as_corpus(corpus)
    guard([output], corpus)
    _, clips, labels, model = read_examples(corpus, settings, on_error)
    model.fit(clips, labels)
    model.label_column_ = settings.label_column
    if output is not None:
        model.save(output)
    sources = " and ".join(model.sources_ if isinstance(model, CombinedClassifier) else ["audio"])
    progress.say(f"Learned {len(model.classes_)} classes from the {sources} of {len(clips)} recordings")
    return model


def labelled_places(corpus: Corpus, column: str) -> tuple[list[int], list[str]]:
    """The places of the recordings that have a label, and every recording's label."""
    labels = corpus.labels(column)
    places = [place for place, label in enumerate(labels) if label]
    if not places:
        raise AudiolectError(
            f"no recording has a {column!r}. Put each class in its own sub-folder, or give a table with a "
            "label column; `audiolect discover` needs no labels"
        )
    if len(places) < len(labels):
        progress.say(f"Left out {len(labels) - len(places)} recordings that have no {column!r}")
    return places, labels


def read_examples(corpus: Corpus, settings: Training, on_error: OnError) -> Examples:
    labelled, labels = labelled_places(corpus, settings.label_column)
    settings.classifier(corpus, has_text=True)  # A wrong column is refused before the audio is read.
    recordings = [corpus.recordings[place] for place in labelled]
    kept, clips = all_readable(
        readable_clips(recordings, **settings.inputs, jobs=settings.jobs, on_error=on_error)
    )
    places = [labelled[i] for i in kept]
    if len(classes := {labels[place] for place in places}) < 2:
        raise AudiolectError(f"training needs at least two classes, but there is only {classes.pop()!r}")
    has_text = settings.inputs["text"] and any(clip.text for clip in clips)
    return Examples(
        places, clips, [labels[place] for place in places], settings.classifier(corpus, has_text=has_text)
    )
