"""Classifiers on ten unlike tasks. Designs are chosen on folds 1 to 3; the others stay untouched."""

import itertools
from functools import cache

import numpy as np
from common import heading, percent, row
from suite_tasks import TASKS, task

import audiolect as al
from audiolect.classify.accuracy import Evaluation
from audiolect.classify.augmentation import is_narrowband
from audiolect.classify.methods import Training
from audiolect.classify.ridge import fit_ridge
from audiolect.classify.silence import audible
from audiolect.classify.views import AUDIO_VIEWS

FAMILIES = {
    "patches": ["patches-160ms", "local-patches-60ms", "local-patches-320ms"],
    "texture": ["texture"],
    "Fisher vectors": [name for name in AUDIO_VIEWS if "fisher" in name],
    "correlations": ["correlations"],
    "contour and symbols": ["contour", "symbols"],
}
BASELINES = {
    "units": "class-hmm",
    "units-mira": "class-hmm",
    "domains": "class-gmm",
    "domains-svm": "class-gmm",
}
STAGES = {
    method: [(own,), ("shares",), ("shifts",), ("shares", "shifts"), ("shares", "shifts", "spreads", own)]
    for method, own in (("units", "n-grams"), ("domains", "domains"))
}


class KeptViews:
    """Fitted views that describe any set of clips once, so that other heads over them cost almost nothing."""

    def __init__(self, views):
        self.views, self.names_, self.kept = views, views.names_, {}

    def transform(self, clips, names):
        key = len(clips), clips[0].part(slice(50)).energies.tobytes()
        if key not in self.kept:
            self.kept[key] = self.views.transform(clips, self.views.names_)
        return {name: self.kept[key][name].copy() for name in names}


class OverKeptViews(al.AutoClassifier):
    """Takes its views from `store`, which is a dict for one training set and seed."""

    def _fit_part(self, template, *data):
        if not self.store:
            self.store["views"] = KeptViews(self._inner(template).set_params(names=AUDIO_VIEWS).fit(*data))
        self.store["views"].names_ = list(self.audio)
        return self.store["views"]

    def parts(self):
        yield from (self, self.store["views"].views) if self.store else (self,)


@cache
def store(name, fold, seed):
    return {}


@cache
def front_end(name, fold, *folders):
    clips, labels, folds, _ = task(name, *folders)
    return al.choose_front_end(list(clips[folds != fold]), labels=labels[folds != fold])


def cross_validated(name, args, fit):
    """`fit` is given the name of the task to train on, the fold, its features, and the clips and labels."""
    _, labels, folds, tested = task(name, args.data, args.corpora)
    trained_on = name.removesuffix(", another microphone")
    clips, predicted, confidence = (
        task(trained_on, args.data, args.corpora).clips,
        labels.copy(),
        np.zeros(len(labels)),
    )
    for fold in np.unique(folds).tolist():
        features = al.FeatureSettings(front_end=front_end(trained_on, fold, args.data, args.corpora))
        model = fit(trained_on, fold, features, clips[folds != fold], labels[folds != fold])
        chances = model.predict_proba(tested[folds == fold])
        predicted[folds == fold], confidence[folds == fold] = (
            model.classes_[chances.argmax(axis=1)],
            chances.max(axis=1),
        )
    return Evaluation([], labels.tolist(), predicted.tolist(), confidence, folds.astype(str).tolist())


def auto(name, args, seed=0, views=AUDIO_VIEWS):
    # The narrow head changes no other recording's answer, so it is learned only where it is used.
    narrowband = any(map(is_narrowband, task(name, args.data, args.corpora).tested))

    def fit(trained_on, fold, features, clips, labels):
        model = OverKeptViews(
            views, events=False, narrowband=narrowband, features=features, random_state=seed
        )
        model.store = store(trained_on, fold, seed)
        return model.fit(clips, labels)

    return cross_validated(name, args, fit)


def accuracies(result):
    late = np.array(result.folds) >= "4"
    return result.accuracy, result.correct[~late].mean(), result.correct[late].mean()


def default(args):
    heading(
        "`auto`, accuracy in %", "Task", "All folds", "Folds 1 to 3", "Untouched folds", "Calibration error"
    )
    figures = []
    for name in TASKS:
        results = [auto(name, args, seed) for seed in range(3 if name == "`esc10`" else 1)]
        figures.append(np.mean([[*accuracies(each), each.calibration_error] for each in results], axis=0))
        row(name, *map(percent, figures[-1][:3]), f"{figures[-1][3]:.3f}")
    mean = np.mean(figures, axis=0)
    row("mean", *map(percent, mean[:3]), f"{mean[3]:.3f}")


def ablation(args):
    heading("`auto` without a family of views, accuracy in %", "Without", "Mean", "The task that loses most")
    whole = np.array([auto(name, args).accuracy for name in TASKS])
    row("", percent(whole.mean()), "")
    for family, names in FAMILIES.items():
        rest = [name for name in AUDIO_VIEWS if name not in names]
        scores = np.array([auto(name, args, views=rest).accuracy for name in TASKS])
        row(
            family,
            percent(scores.mean()),
            f"{list(TASKS)[np.argmax(whole - scores)]}, by {percent(max(whole - scores))}",
        )


def papers(args):
    """A gain's interval is from 2,000 resamplings of each task's recordings."""
    methods = ["class-hmm", "units", "units-mira", "class-gmm", "domains", "domains-svm"]
    heading("The papers' methods, accuracy in %", "Task", *(f"`{each}`" for each in methods))
    models, results = {}, {method: [] for method in methods}
    for name in TASKS:
        for method in methods:

            def fit(trained_on, fold, features, clips, labels, method=method):
                if (trained_on, fold, method) not in models:
                    template = Training(method=method).classifier(None, features.front_end, has_text=False)
                    models[trained_on, fold, method] = template.fit(clips, labels)
                return models[trained_on, fold, method]

            results[method].append(cross_validated(name, args, fit))
        row(name, *(percent(results[method][-1].accuracy) for method in methods))
    means = np.array([np.mean(list(map(accuracies, each)), axis=0) for each in results.values()])
    row("mean", *map(percent, means[:, 0]))
    row("mean of the untouched folds", *map(percent, means[:, 2]))

    heading("Gains over the baselines, in points", "Method", "Mean", "95% interval")
    rng = np.random.default_rng(0)
    for method, baseline in BASELINES.items():
        pairs = zip(results[method], results[baseline], strict=True)
        gains = [ours.correct.astype(int) - theirs.correct for ours, theirs in pairs]
        drawn = np.mean([rng.choice(each, (2000, len(each))).mean(axis=1) for each in gains], axis=0)
        row(
            method,
            percent(np.mean(list(map(np.mean, gains)))),
            " to ".join(map(percent, np.quantile(drawn, [0.025, 0.975]))),
        )


def stages(args):
    """One ridge regression on what each stage keeps of a recording, by cross-validation within folds 1 to 3."""
    heading("What each stage keeps, mean accuracy in %", "Method", "Statistics", "Accuracy")
    for method, choices in STAGES.items():
        right = {names: {name: [] for name in TASKS} for names in choices}
        for name, fold in itertools.product(TASKS, (1, 2, 3)):
            clips, labels, folds, tested = task(name, args.data, args.corpora)
            training = (folds <= 3) & (folds != fold)
            model = Training(method=method).classifier(None, al.FrontEnd(), has_text=False)
            model.fit(clips[training], labels[training])
            known, new = (
                model.statistics(list(map(audible, each)))
                for each in (clips[training], tested[folds == fold])
            )
            for names in choices:
                weights = {each: 1 / len(names) for each in names}
                ridge = fit_ridge(known, 1.0 * (labels[training, None] == model.classes_), weights, 0.1)
                right[names][name] += list(
                    model.classes_[ridge.scores(new).argmax(axis=1)] == labels[folds == fold]
                )
        for names, by_task in right.items():
            row(method, ", ".join(names), percent(np.mean(list(map(np.mean, by_task.values())))))


PARTS = [default, ablation, papers, stages]
