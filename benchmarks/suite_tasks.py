"""The suite's tasks: ten unlike problems of classifying clips, each in four or five folds."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np
from common import RATE, samples_of
from scipy import signal

import audiolect as al


class Task(NamedTuple):
    """`tested` are the `clips` as they sound when they are tested."""

    clips: np.ndarray
    labels: np.ndarray
    folds: np.ndarray
    tested: np.ndarray

    @classmethod
    def of(cls, recordings, labels, folds):
        clips = np.fromiter(map(al.Clip, recordings), object)
        return cls(clips, np.array(labels), np.array(folds, int), clips)


def from_table(table, label="label"):
    corpus = al.read_corpus(table)
    return Task.of(corpus.recordings, corpus.labels(label), corpus.column("fold"))


def some_of_each(items, keys, count):
    """`count` of the items that have each key, spread over their list."""
    members = defaultdict(list)
    for item, key in zip(items, keys, strict=True):
        members[key].append(item)
    return [
        each[i]
        for each in members.values()
        for i in np.linspace(0, len(each) - 1, min(count, len(each))).astype(int)
    ]


def folds_by(keys):
    return np.unique(keys, return_inverse=True)[1] % 4 + 1


def voices(data, label):
    corpus = al.read_corpus(data / "speechocean/train.csv")
    chosen = some_of_each(corpus.recordings, corpus.column("speaker"), 4)
    speakers = [each.columns["speaker"] for each in chosen]
    folds = np.arange(len(chosen)) % 4 + 1 if label == "speaker" else folds_by(speakers)
    return Task.of(chosen, [each.columns[label] for each in chosen], folds)


def notes(data):
    corpus = al.read_corpus(data / "birdsong/test.csv")
    long_enough = [each for each in corpus.recordings if each.end - each.start > 0.05]
    chosen = some_of_each(long_enough, [each.columns["label"] for each in long_enough], 40)
    return Task.of(
        chosen, [each.columns["label"] for each in chosen], folds_by([each.name for each in chosen])
    )


def letters(data):
    """Spoken letters, cut from `an4` by aligning its transcripts."""
    corpus = al.read_corpus(data / "an4/train.csv")
    recogniser = al.train_speech(corpus, lexicon=data / "an4/lexicon.txt", n_states=1, jobs=1)
    known = {each.name: each for each in corpus.recordings}
    words = [
        word
        for row in al.align_speech(recogniser, corpus, jobs=1)
        for word in row.words
        if len(word.label) == 1 and word.end - word.start >= 0.1
    ]
    chosen = some_of_each(words, [word.label for word in words], 32)
    return Task.of(
        [al.Recording(known[word.path].path, start=word.start, end=word.end) for word in chosen],
        [word.label for word in chosen],
        folds_by([known[word.path].columns["speaker"] for word in chosen]),
    )


def by_another_microphone(task):
    """Simulated: a cheap microphone with little bass, two resonances and some hiss."""
    rng = np.random.default_rng(0)

    def heard(clip):
        samples = samples_of(clip.recording)
        samples = signal.sosfilt(signal.butter(2, (350, 6000), "bandpass", fs=RATE, output="sos"), samples)
        for hertz, gain in ((1100, 1.5), (3200, 2.5)):
            samples = samples + gain * signal.lfilter(*signal.iirpeak(hertz, 3, RATE), samples)
        samples += rng.normal(0, samples.std() * 10 ** (-35 / 20), len(samples))
        return al.Clip.from_samples((0.5 * samples / abs(samples).max()).astype(np.float32))

    return task._replace(tested=np.fromiter(map(heard, task.clips), object))


TASKS = {
    "`esc10`": lambda data, built: from_table(data / "esc10/clips.csv"),
    "`esc10`, another microphone": lambda *folders: by_another_microphone(task("`esc10`", *folders)),
    "`shows`, genre": lambda data, built: from_table(data / "shows/episodes.csv", "genre"),
    "`shows`, show": lambda data, built: from_table(data / "shows/episodes.csv", "show"),
    "`soundtracks`": lambda data, built: from_table(built / "soundtracks/tracks.csv"),
    "age and sex of new speakers": lambda data, built: voices(data, "domain"),
    "125 speakers": lambda data, built: voices(data, "speaker"),
    "125 speakers, another microphone": lambda *folders: by_another_microphone(
        task("125 speakers", *folders)
    ),
    "`birdsong`'s notes": lambda data, built: notes(data),
    "letters of new speakers": lambda data, built: letters(data),
}


@cache
def task(name, data, built):
    return TASKS[name](data, built)
