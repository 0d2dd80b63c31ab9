"""The `demo` command."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from audiolect import progress
from audiolect.classify import related_groups, stratified_folds
from audiolect.corpus import Corpus
from audiolect.errors import FileError
from audiolect.features import Clip
from audiolect.files import PathName, replacing
from audiolect.tasks.discovery import discover
from audiolect.tasks.inputs import OnError, Source, as_corpus, warn
from audiolect.tasks.prediction import classify
from audiolect.tasks.simulation import simulate_archive
from audiolect.tasks.training import train

MARK = ".audiolect-demo"


def demo(
    folder: PathName | None = None,
    corpus: Source | None = None,
    *,
    label: str = "label",
    seed: int = 0,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> tuple[list[str], list[list[Any]]]:
    """Train on three quarters of a corpus and label the rest; the columns and the rows of the result.

    With no `corpus` a small one is simulated. One without labels gets its domains discovered instead.
    Everything is written to `folder`, or to a new temporary one.
    """
    home = Path(tempfile.mkdtemp(prefix="audiolect-demo-") if folder is None else folder)
    if home.is_dir() and any(home.iterdir()) and not (home / MARK).exists():
        raise FileError(
            home, "is not empty. Name a new folder for the demo; to try your own files, use --corpus"
        )
    with replacing(home / MARK):
        model_file = home / "demo.model"
    if corpus is None:
        corpus = home / "sounds"
        simulate_archive(corpus, 12, seed)
        progress.say(f"Simulated 48 recordings in {corpus}")
    corpus = as_corpus(corpus)
    labels = np.array(corpus.labels(label) if label != "label" or label in corpus.column_names else [""])
    if len(set(labels) - {""}) < 2:
        progress.say("There are no classes to learn, so these are the domains of the archive")
        table = discover(corpus, model_file, seed=seed, jobs=jobs, on_error=on_error).summary.table()
        progress.say(f"Next: audiolect segment {model_file} RECORDING")
        return table

    groups = related_groups([Clip(each) for each in corpus.recordings], audio=False)
    folds = stratified_folds(
        np.unique(labels, return_inverse=True)[1], groups, 4, np.random.default_rng(seed)
    )
    unseen = ((folds == 0) & np.isin(labels, labels[folds != 0])) | (labels == "")
    training, testing = (
        [each for each, held in zip(corpus.recordings, unseen, strict=True) if held == side]
        for side in (False, True)
    )
    model = train(
        Corpus(tuple(training), corpus.files),
        model_file,
        label=label,
        seed=seed,
        jobs=jobs,
        on_error=on_error,
    )
    truth = labels[unseen].tolist()
    rows = [[*found[:3], truth[place]] for place, found in classify(model, testing, jobs, on_error)]
    right, known = sum(row[1] == row[3] for row in rows), sum(bool(row[3]) for row in rows)
    progress.say(f"{right} of {known} recordings that it had not heard are right")
    progress.say(f"Next: audiolect predict {model_file} RECORDING")
    return ["path", "label", "confidence", "truth"], rows
