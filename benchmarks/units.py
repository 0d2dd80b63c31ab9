"""The units paper's Tables 1 to 3 on ESC-10, units against phones, and the search errors of the trigram beam."""

import csv
from functools import partial

import numpy as np
from common import heading, percent, row, timed
from sklearn.base import clone
from sklearn.metrics import normalized_mutual_info_score

import audiolect as al
from audiolect.models.hmm import loop_grammar
from audiolect.units import DEFAULT_BEAM

THREE = ("clock_tick", "dog_bark", "sea_waves")
SEEDS = range(3)


def cross_validated(template, clips, labels, folds):
    """Each rule's labels. The Viterbi rule is applied to MIRA's units, which are the ones that it would train."""
    found = {}
    for fold in np.unique(folds):
        model, tested = clone(template).fit(clips[folds != fold], labels[folds != fold]), folds == fold
        rules = {"MIRA" if hasattr(model, "units_") else "Bayes": model.predict(clips[tested])}
        if "MIRA" in rules:
            totals = [
                model.units_.class_scores(clip).sum(axis=1) * len(clip.energies) for clip in clips[tested]
            ]
            rules["Viterbi"] = model.classes_[np.argmax(totals + np.log(model.priors_), axis=1)]
        for rule, decided in rules.items():
            found.setdefault(rule, labels.copy())[tested] = decided
    return found


def tables(args):
    corpus = al.read_corpus(args.data / "esc10/clips.csv")
    clips = np.fromiter(map(al.Clip, corpus.recordings), object)
    ten, folds = np.array(corpus.labels()), np.array(corpus.column("fold"))
    three = np.isin(ten, THREE)
    skewed = np.where(three, ten, "other")
    tasks = [(clips, ten, folds), (clips[three], ten[three], folds[three]), (clips, skewed, folds)]
    systems = {"One HMM a class": al.ClassHmmClassifier(trim_silence=False)}
    systems |= {
        f"{k} units, {n}-gram": al.UnitClassifier(k, order=n, trim_silence=False)
        for k in (64, 200)
        for n in (1, 2, 3)
    }

    title = 'Accuracy in % (Tables 1 and 2), then each class\'s recall with "other" (Table 3)'
    heading(title, "System", "Rule", "10 classes", "3 classes", "3 + other", *THREE, "other")
    for name, template in systems.items():
        results = [cross_validated(template, *task) for task in tasks]
        for rule in reversed(results[0]):
            scores = [np.mean(found[rule] == task[1]) for found, task in zip(results, tasks, strict=True)]
            recalls = [np.mean(results[-1][rule][skewed == label] == label) for label in (*THREE, "other")]
            row(name, rule, *map(percent, scores + recalls))


def beside_baseline(args):
    heading(
        "`evaluate` on `soundtracks`, once decoded, on one thread",
        "Method",
        "Accuracy",
        "Seconds",
    )
    table = args.corpora / "soundtracks/tracks.csv"
    al.Cepstra().transform(al.read_corpus(table).recordings)
    for method in ("class-hmm", "units"):
        seconds, result = timed(partial(al.evaluate, table, folds="fold", method=method, jobs=1), 1)
        row(method, percent(result.accuracy), f"{seconds:.0f}")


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


def counts(args):
    heading("Frame NMI with `--units auto`, and with 64", "Truth", "Units chosen", "NMI", "NMI with 64")
    for name, table in (("birdsong", "test.csv"), ("phones-ru", "phones.csv")):
        stretches = {}
        for each in al.read_corpus(args.data / name / table).recordings:
            stretches.setdefault(each.path, []).append(each)
        frames, truth = al.Cepstra().transform(list(stretches)), []
        for own, rows in zip(frames, stretches.values(), strict=True):
            truth.append(np.full(len(own), "", object))
            for each in rows:
                truth[-1][round(100 * each.start) : round(100 * each.end)] = each.columns["label"]
        labels, scores = np.concatenate(truth).astype(str), {}
        for count in (64, "auto"):
            model = al.AcousticUnits(count).fit(frames)
            units = np.concatenate(
                [each.units.repeat(each.lengths) for each in map(model.transcribe, frames)]
            )
            scores[count] = f"{normalized_mutual_info_score(labels[labels != ''], units[labels != '']):.3f}"
        row(f"`{name}`", model.hmms_.n_units, scores["auto"], scores[64])


def beam(args):
    corpus = al.read_corpus(args.data / "esc10/clips.csv")
    frames = al.Cepstra().transform(corpus.recordings)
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


PARTS = [beside_baseline, tables, phones, counts, beam]
