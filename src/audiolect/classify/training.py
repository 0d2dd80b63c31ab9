"""The `train` command."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from audiolect.classify import AutoClassifier, Classifier, related_groups
from audiolect.classify.methods import Training
from audiolect.core import progress
from audiolect.core.errors import AudiolectError
from audiolect.core.files import PathName
from audiolect.features import Clip
from audiolect.io import Corpus
from audiolect.io.tables.labels import join_labels, split_labels
from audiolect.pipeline.inputs import (
    OnError,
    Source,
    advise_on_cache,
    all_readable,
    as_corpus,
    guard,
    guard_model,
    readable_clips,
    warn,
)
from audiolect.pipeline.loop import resumable
from audiolect.runtime.cluster import Cluster, clustered
from audiolect.units import Excerpt
from audiolect.units.excerpts import named_excerpts


@dataclass(frozen=True)
class Examples:
    """A corpus that has been read, and the classifier to fit to it."""

    places: list[int]
    """Of the recordings in their corpus."""
    clips: list[Clip]
    labels: list[str]
    template: Classifier
    unlabelled: list[Clip]
    named: list[Excerpt]

    def resumable(self, task: str, settings: list[object]) -> AbstractContextManager[None]:
        clips = [*self.clips, *self.unlabelled, *(excerpt.clip for excerpt in self.named)]
        named = [(excerpt.name, excerpt.frames) for excerpt in self.named]
        return resumable(task, [*settings, self.labels, named], (clip.recording for clip in clips))

    def fit(self, rows: Sequence[int], tested: Collection[Clip] = ()) -> Classifier:
        """A classifier of some of the clips. No extra audio is used that is a copy or a cut of a `tested` clip."""
        extras = [*self.unlabelled, *(excerpt.clip for excerpt in self.named)]
        groups = related_groups([*extras, *tested]).tolist() if extras else []
        barred = set(groups[len(extras) :])
        allowed = {clip for clip, group in zip(extras, groups, strict=False) if group not in barred}
        lent = {
            "unlabelled": [clip for clip in self.unlabelled if clip in allowed],
            "named": [excerpt for excerpt in self.named if excerpt.clip in allowed],
        }
        labels: list[Any] = [self.labels[i] for i in rows]
        if isinstance(self.template, AutoClassifier):
            labels = split_labels(labels)
        model: Classifier = clone(self.template)
        model.fit(
            [self.clips[i] for i in rows], labels, **{name: each for name, each in lent.items() if each}
        )
        return model


@clustered
def train(
    corpus: Source,
    output: PathName | None = None,
    *,
    cluster: Cluster = None,
    on_error: OnError = warn,
    **options: Any,
) -> Classifier:
    """Learn a classifier from the labelled recordings, and save it if `output` is given.

    The options are those of the command, such as `label`, `method`, `use`, `seed` and `jobs`.
    """
    settings = Training(**options)
    guard_model(output)
    examples = read_examples(as_corpus(corpus), settings, [output], on_error)
    with examples.resumable("train", settings.identity):
        model = examples.fit(range(len(examples.clips)))
        model.label_column_ = settings.label_column
        if output is not None:
            model.save(output)
    sources = " and ".join(
        model.source_scores(
            [examples.clips[0].part(slice(1000))] if settings.inputs["audio"] else examples.clips[:1]
        )
    )
    progress.say(
        f"Learned {len(model.classes_)} classes from the {sources} of {len(examples.clips)} recordings"
    )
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


def read_examples(
    corpus: Corpus, settings: Training, outputs: list[PathName | None], on_error: OnError
) -> Examples:
    """Whatever can be refused is refused before the audio is read."""
    extra, seeds = (
        Corpus(()) if each is None else as_corpus(each)
        for each in (settings.unlabelled, settings.named_units)
    )
    for each in (corpus, extra, seeds):
        guard(outputs, each)
    labelled, labels = labelled_places(corpus, settings.label_column)
    settings.classifier(corpus, has_text=True)

    def read(recordings: Sequence[Any], **inputs: bool) -> Any:
        return readable_clips(recordings, **inputs, jobs=settings.jobs, on_error=on_error)

    kept, clips = all_readable(read([corpus.recordings[place] for place in labelled], **settings.inputs))
    places = [labelled[i] for i in kept]
    labels = [labels[place] for place in places]
    if settings.method == "auto":
        labels = list(map(join_labels, split_labels(labels)))
    if len(set(labels)) < 2:
        raise AudiolectError(f"training needs at least two classes, but there is only {labels[0]!r}")
    sizes = Counter(labels)
    if (lone := [label for label, size in sizes.items() if size == 1]) and max(sizes.values()) > 2:
        progress.say(
            f"Classes with one example are seldom recognised beside larger ones: {', '.join(lone[:5])}"
        )
    template = settings.classifier(
        corpus, has_text=settings.inputs["text"] and any(clip.text for clip in clips)
    )
    unlabelled = [clip for _, clip in read(extra.recordings)]
    advise_on_cache([*clips, *unlabelled] if settings.inputs["audio"] else [])
    return Examples(
        places, clips, labels, template, unlabelled, named_excerpts(seeds, settings.jobs, on_error)
    )
