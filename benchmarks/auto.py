"""The default classifier: text and metadata, robustness, events, new sounds and few labels."""

import tempfile
from functools import cache
from pathlib import Path

import av
import numpy as np
from common import heading, percent, row, samples_of
from sklearn.metrics import roc_auc_score

import audiolect as al

TASKS = {
    "ESC-10": ("esc10/clips.csv", "label"),
    "genre": ("shows/episodes.csv", "genre"),
    "show": ("shows/episodes.csv", "show"),
}


@cache
def task(data, name):
    table, label = TASKS[name]
    corpus = al.read_corpus(data / table)
    clips = np.fromiter(map(al.Clip, corpus.recordings), object)
    return clips, np.array(corpus.labels(label)), np.array(corpus.column("fold"))


@cache
def esc10_models(data):
    clips, labels, folds = task(data, "ESC-10")
    return [
        (
            al.AutoClassifier().fit(clips[folds != k], labels[folds != k]),
            clips[folds == k],
            labels[folds == k],
        )
        for k in np.unique(folds)
    ]


def sources(args):
    heading("`shows`, accuracy in %", "Task", "`--use`", "All folds", "Fold 4", "Calibration error")
    for name in ("genre", "show"):
        for use in ("audio,text", "audio,text,channel,broadcast"):
            result = al.evaluate(args.data / TASKS[name][0], folds="fold", label=name, use=use)
            untouched = result.correct[np.array(result.folds) == "4"].mean()
            row(name, use, percent(result.accuracy), percent(untouched), f"{result.calibration_error:.3f}")


def encoders(args):
    heading(
        "ESC-10 with a pretrained encoder, accuracy in %", "`--encoder`", "Beside the other views", "Alone"
    )
    for name in (
        "openai/whisper-tiny",
        "openai/whisper-base",
        "openai/whisper-small",
    ):
        results = (
            al.evaluate(args.data / "esc10/clips.csv", folds="fold", encoder=name, features=kind)
            for kind in ("mfcc", "encoder")
        )
        row(name, *(percent(each.accuracy) for each in results))


def reencoded(clip, path, codec, rate, layout, bit_rate=64000):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate, layout=layout, bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(samples_of(clip.recording, 44100)[None], "fltp", "mono")
        frame.sample_rate = 44100
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return al.Clip.from_samples(samples_of(al.Recording(path)))


def robustness(args):
    heading("ESC-10 test clips whose label is unchanged, in %", "Change", "Unchanged")
    with tempfile.TemporaryDirectory() as folder:
        changes = {
            "−12 dB, rounded to 16 bits": lambda c: al.Clip.from_samples(
                np.round(samples_of(c.recording) * 10**-0.6 * 32768) / 32768
            ),
            "silence added at both ends": lambda c: al.Clip.from_samples(
                np.pad(samples_of(c.recording), (20011, 33333))
            ),
            "MP3 at 64 kb/s": lambda c: reencoded(c, Path(folder, "a.mp3"), "mp3", 44100, "mono"),
            "22,050 Hz stereo FLAC": lambda c: reencoded(c, Path(folder, "a.flac"), "flac", 22050, "stereo"),
            "8 kHz, which loses half the band": lambda c: reencoded(
                c, Path(folder, "a.flac"), "flac", 8000, "mono"
            ),
        }
        for name, change in changes.items():
            same = [
                model.predict(clips) == model.predict(map(change, clips))
                for model, clips, _ in esc10_models(args.data)
            ]
            row(name, percent(np.mean(same)))


def events(args):
    """A second is audible if it comes within 30 dB of its clip's loudest second."""
    counts = np.zeros(3)
    for model, clips, labels in esc10_models(args.data):
        order = np.random.default_rng(1).permutation(len(clips))
        # A random lead keeps the joins off the grid of the timeline's steps.
        lead, audio = 3217, np.array([np.resize(samples_of(clips[i].recording), 80000) for i in order])
        found = model.timeline(al.Clip.from_samples(np.pad(audio.ravel(), (lead, 0))))
        by_frame = np.repeat(found.labels, np.diff(found.ends, prepend=0))[lead // 160 :][: 500 * len(order)]
        power = (audio.reshape(-1, 5, 16000) ** 2).mean(axis=2)
        audible = (power > power.max(axis=1, keepdims=True) / 1000).ravel()
        for second, truth in zip(
            by_frame.reshape(-1, 100)[audible], labels[order].repeat(5)[audible], strict=True
        ):
            active = set(second) - {""}
            counts += truth in active, len(active), 1
    print(
        f"\nEvents by the second: precision {counts[0] / counts[1]:.3f}, recall {counts[0] / counts[2]:.3f}, ",
        end="",
    )
    print(f"F1 {2 * counts[0] / counts[1:].sum():.3f}")


def unknown(args):
    """Each fold has other known classes. The confidence is what ranks the clips."""
    clips, labels, folds = task(args.data, "ESC-10")
    classes = np.unique(labels)
    columns = "Area under the ROC curve", "New clips called unknown", "Known clips called unknown"
    heading("ESC-10 with classes kept out of training", "Known classes", *columns, "Confidence: new", "Known")
    for count, known in ((8, np.delete(np.arange(10), [0, 5])), (3, np.array([0, 3, 6]))):
        figures = []
        for number, k in enumerate(np.unique(folds)):
            present = np.isin(labels, classes[(known + number) % 10])
            training = (folds != k) & present
            model = al.AutoClassifier(events=False, narrowband=False).fit(clips[training], labels[training])
            _, confidence, familiar, _ = zip(*model.decide(clips[folds == k]), strict=True)
            confidence, flagged, old = np.array(confidence), ~np.array(familiar), present[folds == k]
            means = [each[side].mean() for each in (flagged, confidence) for side in (~old, old)]
            figures.append([roc_auc_score(old, confidence), *means])
        row(count, *(f"{each:.2f}" for each in np.mean(figures, axis=0)))


def few_labels(args):
    clips, labels, folds = task(args.data, "ESC-10")
    heading(
        "ESC-10 with few labels, accuracy in %",
        "Clips a class",
        "Alone",
        "With the rest of the training folds unlabelled",
    )
    for count in (1, 5, 10):
        rng, scores = np.random.default_rng(count), []
        for k in np.tile(np.unique(folds), 2):
            pool = rng.permutation(np.flatnonzero(folds != k))
            few = np.sort(
                np.concatenate([pool[labels[pool] == label][:count] for label in np.unique(labels)])
            )
            models = (
                al.AutoClassifier(events=False, narrowband=False).fit(clips[few], labels[few], extra)
                for extra in ((), clips[np.setdiff1d(pool, few)])
            )
            scores.append([model.score(clips[folds == k], labels[folds == k]) for model in models])
        row(count, *map(percent, np.mean(scores, axis=0)))


PARTS = [sources, robustness, events, unknown, few_labels, encoders]
