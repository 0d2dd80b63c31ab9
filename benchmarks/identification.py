"""The slides' identification results on the `shows` corpus and on speechocean's speakers, and domain discovery."""

import numpy as np
from common import heading, percent, row
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.model_selection import PredefinedSplit, cross_val_score

import audiolect as al

SIZES = (8, 32, 128, 512)


def on_shows(args, **options):
    table = args.data / "shows/episodes.csv"
    return [
        percent(al.evaluate(table, folds="fold", label=label, **options).accuracy)
        for label in ("genre", "show")
    ]


def acoustic(args):
    heading("Accuracy in % from the audio alone", "System", "Genre", "Show", "125 speakers")
    systems = {"one mixture a class": {"method": "class-gmm"}}
    systems |= {f"{count} acoustic domains": {"method": "domains-svm", "domains": count} for count in SIZES}
    for name, options in systems.items():
        speakers = al.evaluate(
            args.data / "speechocean/train.csv", folds=2, label="speaker", use="audio", **options
        )
        row(name, *on_shows(args, use="audio", **options), percent(speakers.accuracy))


def text(args):
    corpus = al.read_corpus(args.data / "shows/episodes.csv")
    folds = PredefinedSplit(np.array(corpus.column("fold"), int))
    heading("Accuracy in % from the subtitles alone", "Text topics", "Genre", "Show")
    for count in (*SIZES, 2048):
        model = al.SvmClassifier(al.TextTopics(count))
        scores = (
            cross_val_score(model, list(corpus.recordings), corpus.labels(label), cv=folds)
            for label in ("genre", "show")
        )
        row(count, *(percent(each.mean()) for each in scores))


def sources(args):
    heading(
        "`--method domains-svm`, accuracy in %. The channel and the time are simulated",
        "`--use`",
        "Genre",
        "Show",
    )
    metadata = ("audio", "channel,broadcast", "audio,channel", "audio,broadcast", "audio,channel,broadcast")
    for use in (*metadata, "text", "audio,text", "audio,text,channel,broadcast"):
        row(use, *on_shows(args, method="domains-svm", use=use))


def discovery(args):
    corpora = {
        name: al.read_corpus(args.data / name / "train.csv") for name in ("speechocean", "an4", "telephone")
    }
    recordings = [each for corpus in corpora.values() for each in corpus.recordings]
    sources = [name for name, corpus in corpora.items() for _ in corpus.recordings]
    named = [each.columns.get("domain", "an4") for each in recordings]
    heading(
        "Each utterance's leading domain against the 6 named domains and the 3 corpora",
        "Domains",
        "NMI",
        "Purity",
        "Purity by corpus",
    )
    for count in (4, 8, 16, 64):
        found = al.AcousticDomains(count).fit_transform(recordings).argmax(axis=1)
        purities = (
            contingency_matrix(truth, found).max(axis=0).sum() / len(found) for truth in (named, sources)
        )
        row(count, f"{normalized_mutual_info_score(named, found):.2f}", *map(percent, purities))


PARTS = [acoustic, text, sources, discovery]
