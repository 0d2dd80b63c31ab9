"""The units paper's Tables 1 to 3 on ESC-10, units against phones, and the search errors of the trigram beam."""

import csv
import tempfile
from dataclasses import replace

import numpy as np
from common import heading, main, percent, row, run_audiolect, timed
from sklearn.metrics import normalized_mutual_info_score

import audiolect as al
from audiolect.features import load_all_frames
from audiolect.hmm import loop_grammar
from audiolect.units import DEFAULT_BEAM

THREE = ("clock_tick", "dog_bark", "sea_waves")
SEEDS = range(3)


def tables(args):
    ten = al.read_corpus(args.data / "esc10/clips.csv")
    renamed = [
        each if each.columns["label"] in THREE else replace(each, columns={**each.columns, "label": "other"})
        for each in ten.recordings
    ]
    three = al.Corpus(tuple(each for each in renamed if each.columns["label"] in THREE))
    corpora = [ten, three, al.Corpus(tuple(renamed))]
    systems = {"one ergodic HMM a class": {"method": "class-hmm"}}
    for name, method in (("Viterbi", "units-viterbi"), ("MIRA", "units")):
        for units in (64, 200):
            for order in (1, 2, 3):
                systems[f"{name}, {units} units, {order}-gram"] = {
                    "method": method,
                    "units": units,
                    "order": order,
                }

    heading(
        "Tables 1 and 2: accuracy in %", "System", "10 classes", "3 classes", "3 + other", "its mean recall"
    )
    skewed = {}
    for name, options in systems.items():
        results = [al.evaluate(corpus, folds="fold", **options) for corpus in corpora]
        skewed[name] = results[-1].recall
        row(name, *(percent(result.accuracy) for result in results), percent(results[-1].mean_recall))
    heading("Table 3: recall in %, 3 + other", "System", *THREE, "other")
    for name in (name for name in systems if "HMM" in name or "2-gram" in name):
        row(name, *(percent(skewed[name][label]) for label in (*THREE, "other")))


def default(args):
    table = args.data / "esc10/clips.csv"
    heading("`--method units` on ESC-10", "Seed", "Accuracy", "Folds 4 and 5")
    for seed in SEEDS:
        result = al.evaluate(table, folds="fold", method="units", seed=seed)
        row(seed, percent(result.accuracy), percent(result.correct[np.isin(result.folds, ["4", "5"])].mean()))
    with tempfile.TemporaryDirectory() as empty:
        seconds, peak = run_audiolect(
            "train", table, "-o", f"{empty}/model", "--method", "units", AUDIOLECT_CACHE=empty
        )
    print(
        f"\n`train`, empty cache: {seconds:.1f} s, {peak:.0f} MiB. `--help`: {run_audiolect('--help')[0]:.2f} s"
    )


def boundary_hits(found, true, tolerance=0.02):
    """Boundaries are paired in order, each at most once."""
    hits = i = j = 0
    while i < len(found) and j < len(true):
        paired = abs(found[i] - true[j]) <= tolerance + 1e-9
        hits += paired
        i, j = i + (paired or found[i] < true[j]), j + (paired or found[i] > true[j])
    return hits


def phones(args):
    corpus, truth = al.read_corpus(args.data / "phones-ru/recordings.csv"), {}
    with (args.data / "phones-ru/phones.csv").open() as file:
        for phone in csv.DictReader(file):
            truth.setdefault(phone["path"], []).append((float(phone["end"]), phone["label"]))
    heading("64 units against phones", "Seed", "Frame NMI", "Boundary precision", "Recall", "F1")
    for seed in SEEDS:
        model = al.AcousticUnits(64, random_state=seed).fit(corpus.recordings)
        units, labels, counts = [], [], np.zeros(3)
        for recording in corpus.recordings:
            found, (ends, names) = (
                model.transcribe(recording),
                map(np.array, zip(*truth[recording.name], strict=True)),
            )
            units.append(found.units.repeat(found.lengths))
            labels.append(names[ends[:-1].searchsorted((np.arange(found.ends[-1]) + 0.5) / 100)])
            counts += boundary_hits(found.ends[:-1] / 100, ends[:-1]), len(found.ends) - 1, len(ends) - 1
        scores = counts[0] / counts[1], counts[0] / counts[2], 2 * counts[0] / counts[1:].sum()
        nmi = normalized_mutual_info_score(np.concatenate(labels), np.concatenate(units))
        row(seed, *(f"{score:.3f}" for score in (nmi, *scores)))


def beam(args):
    corpus = al.read_corpus(args.data / "esc10/clips.csv")
    frames = load_all_frames(corpus.recordings, al.FeatureSettings(), None)
    train, test = (
        [x for x, fold in zip(frames, corpus.column("fold"), strict=True) if (fold == "5") == side]
        for side in (False, True)
    )
    heading(
        "Trigram search, 80 held-out clips",
        "Units",
        "Beam",
        "Clips with a search error",
        "Frames changed",
        "Seconds",
    )
    for count in (64, 200):
        model = al.AcousticUnits(count, order=3).fit(train)
        grammars, exact = [loop_grammar(model.language_model_, model.language_weight)], None
        for width in (np.inf, DEFAULT_BEAM, DEFAULT_BEAM / 2):
            seconds, found = timed(
                lambda m=model, g=grammars, w=width: [m.hmms_.decode(x, g, w)[0] for x in test], 1
            )
            scores = np.array([score for score, _ in found])
            path = np.concatenate([each.units.repeat(each.lengths) for _, each in found])
            exact = exact or (scores, path)
            row(
                count,
                width,
                (scores < exact[0] - 0.01).sum(),
                f"{np.mean(path != exact[1]):.2%}",
                f"{seconds:.2f}",
            )


if __name__ == "__main__":
    main(__doc__, [default, tables, phones, beam])
