"""Labelling in the explorer: a round of training on a few recordings, and a detector from partly reviewed ones."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import heading, percent, row, timed

import audiolect
from audiolect.archive.marks import Mark
from audiolect.archive.review import learn_labels, next_to_label

SCRATCH = tempfile.TemporaryDirectory(prefix="audiolect-benchmark-")
LABELLED, REVIEWED_SECONDS = 30, 20


def indexed(paths, name):
    audiolect.index(
        list(dict.fromkeys(paths)), Path(SCRATCH.name, name), units=8, domains=4, sample_minutes=2
    )
    return audiolect.Archive(Path(SCRATCH.name, name))


def recordings(arguments):
    """The corpus's labels stand in for a user's, on the recordings that the explorer asks for first."""
    clips = audiolect.read_corpus(arguments.data / "esc10/clips.csv").recordings
    truth = {each.path.name: each.columns["label"] for each in clips}
    archive = indexed([each.path for each in clips], "esc10")
    labels = {each: truth[archive.recording(place).path.name] for each, place in archive.places.items()}
    for place, _ in next_to_label(archive, LABELLED):
        archive.notes.set_label(int(archive.ids[place]), labels[archive.ids[place]])
    seconds, report = timed(lambda: learn_labels(archive, Path(SCRATCH.name, "model"), 0, None, print), 1)
    others = [
        guess == labels[each]
        for each, (guess, _) in archive.notes.guesses.items()
        if each not in archive.notes.labels
    ]
    heading("One round on esc10", "Labelled", "Accuracy shown, %", "On the others, %", "Seconds")
    row(report.labelled, percent(report.right / report.tested), percent(np.mean(others)), f"{seconds:.1f}")


def stretches(arguments):
    """The truth stands in for a user who reviews only the start of each recording."""
    folder, table = arguments.corpora / "soundscapes", Path(SCRATCH.name, "stretches.csv")
    events = audiolect.read_corpus(folder / "train.csv").recordings
    archive = indexed([each.path for each in events], "soundscapes")
    for recording, place in archive.places.items():
        name = archive.recording(place).path.name
        own = [
            each for each in events if each.path.name == name and each.end and each.start < REVIEWED_SECONDS
        ]
        marks = [Mark("event", each.start, each.end, each.columns["label"]) for each in own]
        archive.notes.change_marks(recording, [Mark("reviewed", 0, REVIEWED_SECONDS, ""), *marks])
    audiolect.export(archive, table)
    exported = audiolect.read_corpus(table)
    unbounded = tuple(replace(each, columns={"label": each.columns["label"]}) for each in exported.recordings)
    heading(
        f"Detectors from the first {REVIEWED_SECONDS} s of each soundscape",
        "Background",
        "F1",
        "Recall",
        "Seconds",
    )
    for name, corpus in (
        ("reviewed time", exported),
        ("all unlabelled time", replace(exported, recordings=unbounded)),
    ):
        seconds, detector = timed(lambda corpus=corpus: audiolect.train(corpus, method="detector"), 1)
        scores = audiolect.evaluate(folder / "test.csv", model=detector)
        row(name, f"{scores.f1:.3f}", f"{scores.recall:.3f}", f"{seconds:.1f}")


PARTS = [recordings, stretches]
