"""The `demo` command."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from audiolect.archive.indexing import index
from audiolect.classify import related_groups, stratified_folds
from audiolect.classify.prediction import classify
from audiolect.classify.training import train
from audiolect.core import progress
from audiolect.core.errors import FileError
from audiolect.core.files import PathName, replacing
from audiolect.domains.discovering import discover
from audiolect.features import Clip
from audiolect.io import Corpus
from audiolect.io.tables.labels import join_labels, split_labels
from audiolect.pipeline.inputs import OnError, Source, as_corpus, warn
from audiolect.pipeline.segmentation import segment
from audiolect.report.reporting import write_report
from audiolect.report.simulation import SOUNDS, simulate_archive, simulate_mixture, write_wav

MARK = ".audiolect-demo"
CLIPS_A_CLASS = 12
SCENES = 8

Table = tuple[Sequence[str], Sequence[Sequence[Any]]]


def demo(
    folder: PathName | None = None,
    corpus: Source | None = None,
    *,
    label: str = "label",
    seed: int = 0,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> Table:
    """Train on three quarters of a corpus, label the rest, and write a report.

    A corpus without labels gets its domains discovered instead. With a simulated one, the classifier also finds
    its sounds in a long mixed recording.

    Parameters
    ----------
    folder : path, optional
        Where everything is written: a new or an empty folder, or an earlier demo's. By default a temporary one.
    corpus : path, Corpus or recordings, optional
        By default 48 clips of four sounds are simulated.
    label : str, default="label"
        The column to learn.
    seed : int, default=0
    jobs : int, optional
        The cores to use. By default all.
    on_error : callable, default=a warning
        Gets the `FileError` of each recording that is passed over.

    Returns
    -------
    columns, rows
        The path, label, confidence and true label of each held-out recording; or the domains.

    Examples
    --------
    >>> columns, rows = audiolect.demo("demo", "new")
    >>> columns
    ['path', 'label', 'confidence', 'truth']
    """
    home = Path(tempfile.mkdtemp(prefix="audiolect-demo-") if folder is None else folder)
    if home.is_dir() and any(home.iterdir()) and not (home / MARK).exists():
        raise FileError(
            home, "is not empty. Name a new folder for the demo; to try your own files, use --corpus"
        )
    with replacing(home / MARK) as mark:
        mark.write(b"The demo may write over the files in this folder.\n")
    model, archive, report = home / "demo.model", home / "archive", home / "report.html"
    common: dict[str, Any] = {"seed": seed, "jobs": jobs, "on_error": on_error}
    domains, simulated = None, corpus is None
    if corpus is None:
        corpus, domains = home / "sounds", len(SOUNDS)
        simulate_archive(corpus, CLIPS_A_CLASS, seed)
        progress.say(f"Simulated {CLIPS_A_CLASS * len(SOUNDS)} recordings in {corpus}")
    corpus = as_corpus(corpus)

    labels = corpus.labels(label) if label != "label" or label in corpus.column_names else []
    table: Table
    if labelled := len(set(labels) - {""}) > 1:
        table = _train_and_test(corpus, label, model, **common)
    else:
        progress.say("There are no classes to learn, so these are the domains of the archive")
        table = discover(corpus, model, **common).summary.table()
    if simulated:
        _segment_mixture(model, home, **common)
    with progress.showing(None):
        index(corpus, archive, model=None if labelled else model, domains=domains, relearn=True, **common)
    write_report(archive, report, title="audiolect demo", on_error=on_error)
    progress.say(f"Next: audiolect {'predict' if labelled else 'segment'} {model} RECORDING")
    progress.say(f"Open {report} in a browser for a map of the recordings")
    return table


def _segment_mixture(model: Path, home: Path, seed: int, jobs: int | None, on_error: OnError) -> None:
    samples, truth = simulate_mixture(SCENES, np.random.default_rng([seed, 1]))
    write_wav(samples, recording := home / "mixed.wav")
    found = segment(
        model, recording, table := home / "mixed.csv", tier="events", jobs=jobs, on_error=on_error
    )
    right = sum(
        max(0.0, min(end, each.end) - max(start, each.start))
        for start, end, label in truth
        for each in found
        if each.label == label
    )
    seconds = truth[-1][1]
    first = ", ".join(f"{each.label} from {each.start:g} s" for each in found[: len(SOUNDS)])
    progress.say(
        f"In {recording}, {seconds:g} s of simulated sounds, each over a faint one, it hears {first}..."
    )
    progress.say(
        f"That is the louder sound {right / seconds:.0%} of the time. All the stretches are in {table}"
    )


def _train_and_test(
    corpus: Corpus, label: str, model: Path, seed: int, jobs: int | None, on_error: OnError
) -> Table:
    labels = np.array([join_labels(each) for each in split_labels(corpus.labels(label))])
    groups = related_groups([Clip(each) for each in corpus.recordings], audio=False)
    folds = stratified_folds(
        np.unique(labels, return_inverse=True)[1], groups, 4, np.random.default_rng(seed)
    )
    unseen = ((folds == 0) & np.isin(labels, labels[folds != 0])) | (labels == "")
    training, testing = ([corpus.recordings[i] for i in np.flatnonzero(side)] for side in (~unseen, unseen))
    classifier = train(
        Corpus(tuple(training), corpus.files), model, label=label, seed=seed, jobs=jobs, on_error=on_error
    )
    truth = labels[unseen].tolist()
    rows = [[*found[:3], truth[place]] for place, found in classify(classifier, testing, jobs, on_error)]
    right, known = sum(row[1] == row[3] for row in rows), sum(bool(row[3]) for row in rows)
    progress.say(f"{right} of {known} recordings that it had not heard are right")
    return ["path", "label", "confidence", "truth"], rows
