"""The event detector: accuracy, false alarms, speed beside a CRNN, and memory on a long recording."""

import csv
import tempfile
import wave
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from common import heading, row, run_audiolect, samples_of, scored, timed

import audiolect
from audiolect.detect.annotations import annotated_recordings
from audiolect.detect.matching import matched_overlaps
from audiolect.io import stream_audio

EVENTS = "baby_cry", "dog_bark", "person_sneeze", "rooster"
STEADY = "rain", "sea_waves", "fire_crackling", "helicopter"


def whole_recordings(table):
    return [each.recording for each in annotated_recordings(audiolect.read_corpus(table), "label")]


def esc10(arguments, labels, folds):
    clips = audiolect.read_corpus(arguments.data / "esc10/clips.csv").recordings
    return [each for each in clips if each.columns["label"] in labels and each.columns["fold"] in folds]


def unlabelled(recordings):
    return [replace(each, columns={}) for each in recordings]


def accuracy(arguments):
    heading("Detection", "Test", "Trained on", "F1", "Precision", "Recall")
    scapes, birds = arguments.corpora / "soundscapes", arguments.data / "birdsong"
    clips = esc10(arguments, EVENTS, "123")
    for folder, name, training, method in (
        (scapes, "its annotations", scapes / "train.csv", "detector"),
        (birds, "its annotations", birds / "train.csv", "detector"),
        (scapes, "clips and backgrounds", clips + unlabelled(esc10(arguments, STEADY, "123")), "detector"),
        (scapes, "clips alone", clips, "detector"),
        (scapes, "clips alone, by auto", clips, "auto"),
    ):
        model = audiolect.train(training, method=method)
        found = scored(
            arguments.data,
            "events",
            folder / "test.csv",
            audiolect.segment(model, whole_recordings(folder / "test.csv"), tier="events"),
        )
        row(folder.name, name, *(found[each] for each in ("f1", "precision", "recall")))


def ambience(clips, seconds, rng):
    """Clips at one level, which fade into each other."""
    sound, at = np.zeros((seconds + 10) * 16_000, np.float32), 0
    sounds = [samples_of(each) for each in clips]
    while at < seconds * 16_000:
        own = sounds[rng.integers(len(sounds))]
        ramp = np.minimum(1, np.arange(len(own)) / 6400)
        sound[at : at + len(own)] += 0.03 * own / own.std() * ramp * ramp[::-1]
        at += max(len(own) - 4800, 1600)
    return sound[: seconds * 16_000], 16_000


def false_alarms(arguments):
    """`soundscapes` has its four backgrounds in turn, so every fourth recording is left out."""
    heading(
        "False alarms an hour on 20 minutes of a background that training lacked",
        "Background",
        "Annotations",
        "Clips alone",
    )
    scapes = audiolect.read_corpus(arguments.corpora / "soundscapes/train.csv").recordings
    kinds = list(dict.fromkeys(each.columns["label"] for each in esc10(arguments, STEADY, "123")))
    alone = audiolect.train(esc10(arguments, EVENTS, "123"), method="detector")
    for place, kind in enumerate([*kinds, "clock_tick", "chainsaw"]):
        if place <= len(kinds):
            model = audiolect.train(
                [each for each in scapes if int(each.path.stem) % 4 != place], method="detector"
            )
        sound = ambience(esc10(arguments, [kind], "12345"), 1200, np.random.default_rng(0))
        row(kind, *(3 * len(audiolect.segment(each, sound)) for each in (model, alone)))


def calibration(arguments):
    heading("Rows of `soundscapes` by score", "Score", "Rows", "Mean score", "Right")
    folder = arguments.corpora / "soundscapes"
    results = audiolect.evaluate(
        folder / "test.csv", model=audiolect.train(folder / "train.csv", method="detector")
    ).results
    scores, right = (
        np.concatenate([getattr(each, name) for each in results]) for name in ("scores", "right")
    )
    for low, high in ((0.1, 0.4), (0.4, 0.7), (0.7, 0.9), (0.9, 1.01)):
        own = (low <= scores) & (scores < high)
        row(f"{low} to {min(high, 1)}", own.sum(), f"{scores[own].mean():.2f}", f"{right[own].mean():.2f}")


def speed(arguments):
    import crnn

    heading("Seconds on one thread, with decoding", "Corpus", "System", "Training", "Detecting", "F1")
    for folder, hop in ((arguments.corpora / "soundscapes", 0.032), (arguments.data / "birdsong", 0.008)):
        recordings, training = whole_recordings(folder / "test.csv"), folder / "train.csv"
        with tempfile.TemporaryDirectory() as scratch:
            (listed := Path(scratch, "test.csv")).write_text(
                "\n".join(["path", *(str(each.path.resolve()) for each in recordings)])
            )
            model, found = Path(scratch, "model"), Path(scratch, "found.csv")
            times = [
                run_audiolect(*words, "-j", 1, AUDIOLECT_CACHE=f"{scratch}/cache")[0]
                for words in (
                    ("train", training, "--method", "detector", "-o", model),
                    ("segment", model, listed, "-o", found),
                )
            ]
            rows = [line[:4] for line in csv.reader(found.read_text().splitlines()[1:])]
        row(
            folder.name,
            "audiolect, as commands",
            *(f"{each:.1f}" for each in times),
            scored(arguments.data, "events", folder / "test.csv", rows)["f1"],
        )
        annotated = annotated_recordings(audiolect.read_corpus(training), "label")
        crnn.mel_powers(recordings[0], hop)  # Its imports are not counted.
        learning, detect = timed(partial(crnn.train, annotated, hop), 1)
        finding, rows = timed(partial(detect, recordings), 1)
        row(
            folder.name,
            "CRNN, in Python",
            f"{learning:.1f}",
            f"{finding:.1f}",
            scored(arguments.data, "events", folder / "test.csv", rows)["f1"],
        )


def memory(arguments):
    heading("One recording of ten hours, with steps of 10 ms", "Seconds", "MiB", "Rows")
    folder = arguments.data / "birdsong"
    samples = np.concatenate(
        [block for each in whole_recordings(folder / "test.csv") for block in stream_audio(each, 16_000)]
    )
    with tempfile.TemporaryDirectory() as scratch:
        audiolect.train(folder / "train.csv", model := f"{scratch}/model", method="detector")
        with wave.open(long := f"{scratch}/long.wav", "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            for _ in range(10):
                file.writeframes(
                    np.resize((samples.clip(-1, 1) * 32767).astype("<i2"), 3600 * 16_000).tobytes()
                )
        seconds, peak = run_audiolect(
            "segment",
            model,
            long,
            "-o",
            found := Path(scratch, "found.csv"),
            AUDIOLECT_CACHE=f"{scratch}/cache",
        )
        row(f"{seconds:.0f}", f"{peak:.0f}", len(found.read_text().splitlines()) - 1)


def paper_scores(arguments):
    """Whether units and domains can tell right rows from wrong ones any better than the detector's own score.

    A regression is cross-validated over the test recordings, so only the differences between the rows mean anything.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import GroupKFold, cross_val_predict

    heading("Rescoring the candidates of `soundscapes`", "Inputs", "Area under the ROC curve", "Best F1")
    folder = arguments.corpora / "soundscapes"
    detector = audiolect.train(folder / "train.csv", method="detector")
    cuts, right, inputs, n_events = [], [], {"detector": []}, 0
    for each in annotated_recordings(audiolect.read_corpus(folder / "test.csv"), "label"):
        found = [
            one
            for one in audiolect.segment(detector, each.recording, threshold=0)
            if one.end - one.start > 0.1
        ]
        n_events += len(each.annotation)
        for label in EVENTS:
            own = [one for one in found if one.label == label]
            true, spans = (
                np.reshape(side, (-1, 2))
                for side in ([e[:2] for e in each.annotation if e[2] == label], [one[1:3] for one in own])
            )
            right += list(matched_overlaps(true, spans, np.array([one.score for one in own])) > 0)
            inputs["detector"] += [one.score for one in own]
            cuts += [
                replace(each.recording, start=one.start, end=one.end, columns={"label": label}) for one in own
            ]
    events = [
        each for each in audiolect.read_corpus(folder / "train.csv").recordings if each.columns["label"]
    ]
    for method, system in (("units", "units-mira"), ("domains", "domains-svm")):
        model = audiolect.train(events, method=system)
        places = model.classes_.searchsorted([each.columns["label"] for each in cuts])
        inputs[method] = model.predict_proba(cuts)[np.arange(len(cuts)), places]
    for names in (["detector"], ["detector", "units"], ["detector", "domains"], list(inputs)):
        odds = np.column_stack(
            [np.log((np.array(inputs[name]) + 0.01) / (1.01 - np.array(inputs[name]))) for name in names]
        )
        groups = [each.name for each in cuts]
        scores = cross_val_predict(
            LogisticRegression(), odds, right, groups=groups, cv=GroupKFold(5), method="decision_function"
        )
        hits = np.array(right)[np.argsort(-scores)].cumsum()
        row(
            " + ".join(names),
            f"{roc_auc_score(right, scores):.3f}",
            f"{(2 * hits / (n_events + np.arange(1, len(hits) + 1))).max():.3f}",
        )


PARTS = [accuracy, false_alarms, calibration, paper_scores, speed, memory]
