"""The `train` command."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

import audiolect
from audiolect.classify import AutoClassifier, Classifier, related_groups
from audiolect.classify.methods import Training
from audiolect.core import progress
from audiolect.core.errors import AudiolectError, require
from audiolect.core.files import PathName
from audiolect.core.timeline import to_seconds
from audiolect.detect.training import train_detector
from audiolect.features import DEFAULT_FRONT_END, Band, Clip, FrontEnd
from audiolect.io import Corpus
from audiolect.io.tables.labels import join_labels, split_labels
from audiolect.pipeline.inputs import (
    OnError,
    Source,
    advise_on_cache,
    all_readable,
    as_corpus,
    readable_clips,
    warn,
)
from audiolect.pipeline.loop import resumable
from audiolect.pipeline.outputs import guard, guard_model
from audiolect.runtime.cluster import Cluster, clustered
from audiolect.units import Excerpt
from audiolect.units.excerpts import named_excerpts


@dataclass(frozen=True)
class Examples:
    """A corpus that has been read, and how to make a classifier of it."""

    places: list[int]
    """Of the recordings in their corpus."""
    clips: list[Clip]
    labels: list[str]
    settings: Training
    make: Callable[[FrontEnd], Classifier]
    unlabelled: list[Clip]
    named: list[Excerpt]

    def resumable(self, task: str, settings: list[object]) -> AbstractContextManager[None]:
        clips = [*self.clips, *self.unlabelled, *(excerpt.clip for excerpt in self.named)]
        named = [(excerpt.name, excerpt.frames) for excerpt in self.named]
        return resumable(task, [*settings, self.labels, named], (clip.recording for clip in clips))

    def provenance(self) -> dict[str, Any]:
        """What `inspect` tells of the training. It names no file, so equal corpora give equal models."""
        frames = sum(clip.n_frames for clip in self.clips) if self.settings.inputs["audio"] else 0
        return {
            "training recordings": dict(sorted(Counter(self.labels).items())),
            "training hours": round(to_seconds(frames) / 3600, 3) or None,
            "trained by": f"audiolect {audiolect.__version__}",
        }

    def classifier(self, rows: Sequence[int], *, events: bool) -> Classifier:
        """An unfitted one, whose band is chosen on these clips alone."""
        front_end = self.clips[0].front_end
        if len(rows) < len(self.clips):
            front_end = self.settings.front_end([self.clips[i] for i in rows], [self.labels[i] for i in rows])
        model = self.make(front_end)
        return model.set_params(events=events) if isinstance(model, AutoClassifier) else model

    def fit(self, model: Classifier, rows: Sequence[int], tested: Collection[Clip] = ()) -> Classifier:
        """On some of the clips. No extra audio is used that is a copy or a cut of a `tested` clip."""
        extras = [*self.unlabelled, *(excerpt.clip for excerpt in self.named)]
        groups = related_groups([*extras, *tested]).tolist() if extras and tested else range(len(extras))
        barred = set(groups[len(extras) :])
        allowed = {clip for clip, group in zip(extras, groups, strict=False) if group not in barred}
        lent = {
            "unlabelled": [clip for clip in self.unlabelled if clip in allowed],
            "named": [excerpt for excerpt in self.named if excerpt.clip in allowed],
        }
        labels: list[Any] = [self.labels[i] for i in rows]
        if isinstance(model, AutoClassifier):
            labels = split_labels(labels)
        model.fit(  # type: ignore[attr-defined]
            [self.clips[i] for i in rows], labels, **{name: each for name, each in lent.items() if each}
        )
        return model


@clustered
def train(
    corpus: Source,
    output: PathName | None = None,
    *,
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
    events: bool = True,
    cluster: Cluster = None,
    seed: int = 0,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> Any:
    """Learn a classifier from labelled recordings.

    Parameters
    ----------
    corpus : path, Corpus, DataFrame or list
        A folder with a sub-folder for each class, a table, a manifest, or recordings that have the column `label`.
    output : path, optional
        Where to save the model.
    label : str, default="label"
        The column to learn.
    method : str, default="auto"
        "auto", "units" or "domains"; the papers' own "units-mira", "units-viterbi" and "domains-svm", and their
        baselines "class-hmm" and "class-gmm"; or "detector", which learns to find
        events from annotations, where the time that none covers is background.
    use : str or list of str, optional
        The sources: "audio", "text" and columns. The default is the audio, and the text if there is any.
    unlabelled : corpus, optional
        More audio to learn sounds from.
    units : int or "auto", optional
        The number of acoustic units: by default 64, or for the paper's systems more with many classes.
    order : {1, 2, 3}, default=2
        The order of the units' n-gram models.
    named_units : corpus, optional
        Labelled excerpts that seed named units.
    domains : int or "auto", optional
        The number of latent domains: by default 64 for "auto" and 128 for "domains".
    symbols : int, default=512
        The Gaussians that turn frames into symbols, for the methods of domains.
    features : {"mfcc", "plp", "encoder"}, default="mfcc"
        The kind of cepstra, or only the encoder's frames.
    encoder : str or path, optional
        A Hugging Face audio model to use too. A name is downloaded.
    layer : int, optional
        The encoder's layer, from 1. The default is the middle one.
    speech : {"keep", "omit", "confine"}, default="keep"
        Whether speech is left out, or confined to four units.
    band : str or (float, float), optional
        The frequencies to hear, in hertz, such as "20k-120k". By default they are chosen from the recordings.
    dates : {"day-first", "month-first"}, optional
        How to read 01/02/2024 in a column that does not settle it.
    events : bool, default=True
        Whether "auto" also trains a detector of its classes, which takes most of the time on a small corpus.
    cluster : str or dask.distributed.Client, optional
        A Dask scheduler to run on.
    seed : int, default=0
        The same seed gives the same model.
    jobs : int, optional
        The number of threads. By default there is one for each core.
    on_error : callable, default=warn
        Is given the `FileError` of each recording that is passed over.

    Returns
    -------
    estimator
        The fitted classifier, or an `EventDetector`.

    Examples
    --------
    >>> audiolect.train("new", method="class-gmm").classes_.tolist()
    ['birds', 'engine', 'rain', 'siren']
    """
    settings = Training.among(locals())
    require(events or method == "auto", "--no-events goes with --method auto")
    if method == "detector":
        return train_detector(corpus, output, label=label, band=band, seed=seed, jobs=jobs, on_error=on_error)
    guard_model(output)
    examples = read_examples(as_corpus(corpus), settings, [output], on_error)
    with examples.resumable("train", [*settings.identity, events]):
        rows = range(len(examples.clips))
        model = examples.fit(examples.classifier(rows, events=events), rows)
        model.label_column_, model.provenance_ = settings.label_column, examples.provenance()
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
    settings.classifier(corpus, DEFAULT_FRONT_END, has_text=True)
    recordings = [corpus.recordings[place] for place in labelled]
    front_end = settings.front_end(recordings, [labels[place] for place in labelled])
    if front_end != DEFAULT_FRONT_END:
        progress.say(f"Band: {front_end}")

    def read(recordings: Sequence[Any], **inputs: bool) -> Any:
        return readable_clips(
            recordings, **inputs, front_end=front_end, jobs=settings.jobs, on_error=on_error
        )

    kept, clips = all_readable(read(recordings, **settings.inputs))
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
    has_text = settings.inputs["text"] and any(clip.text for clip in clips)
    make = partial(settings.classifier, corpus, has_text=has_text)
    unlabelled = [clip for _, clip in read(extra.recordings)]
    advise_on_cache([*clips, *unlabelled] if settings.inputs["audio"] else [])
    named = named_excerpts(seeds, front_end, settings.jobs, on_error)
    return Examples(places, clips, labels, settings, make, unlabelled, named)
