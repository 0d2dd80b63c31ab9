"""Classifiers on ten unlike tasks. Designs are chosen on folds 1 to 3; the others stay untouched."""

from functools import cache

import numpy as np
from common import heading, main, percent, row
from sklearn.base import clone
from suite_tasks import TASKS, task

import audiolect as al
from audiolect.classify.accuracy import Evaluation
from audiolect.classify.augmentation import is_narrowband
from audiolect.classify.views import AUDIO_VIEWS
from audiolect.domains import identification_domains

FAMILIES = {
    "patches": [name for name in AUDIO_VIEWS if "patches" in name],
    "texture": ["texture"],
    "Fisher vectors": [name for name in AUDIO_VIEWS if "fisher" in name],
    "contours": [name for name in AUDIO_VIEWS if "contour" in name],
    "covariance and symbols": ["covariance", "symbols"],
}
PAPERS = {
    "`class-hmm`": al.ClassHmmClassifier(),
    "`units`": al.UnitClassifier(),
    "`class-gmm`": al.ClassGmmClassifier(),
    "`domains`": al.SvmClassifier(),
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
    _, labels, folds, tested = task(name, args.data, args.built)
    trained_on = name.removesuffix(", another microphone")
    clips, predicted, confidence = (
        task(trained_on, args.data, args.built).clips,
        labels.copy(),
        np.zeros(len(labels)),
    )
    for fold in np.unique(folds).tolist():
        features = al.FeatureSettings(front_end=front_end(trained_on, fold, args.data, args.built))
        model = fit(trained_on, fold, features, clips[folds != fold], labels[folds != fold])
        chances = model.predict_proba(tested[folds == fold])
        predicted[folds == fold], confidence[folds == fold] = (
            model.classes_[chances.argmax(axis=1)],
            chances.max(axis=1),
        )
    return Evaluation([], labels.tolist(), predicted.tolist(), confidence, folds.astype(str).tolist())


def auto(name, args, seed=0, views=AUDIO_VIEWS):
    # The narrow head changes no other recording's answer, so it is learned only where it is used.
    narrowband = any(map(is_narrowband, task(name, args.data, args.built).tested))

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
    heading("The papers' methods, accuracy in %", "Task", *PAPERS)
    models, figures = {}, []
    for name in TASKS:
        figures.append([])
        for method, template in PAPERS.items():

            def fit(trained_on, fold, features, clips, labels, method=method, template=template):
                if (trained_on, fold, method) not in models:
                    own = (
                        {"view": identification_domains().set_params(features=features)}
                        if method == "`domains`"
                        else {"features": features}
                    )
                    models[trained_on, fold, method] = clone(template).set_params(**own).fit(clips, labels)
                return models[trained_on, fold, method]

            figures[-1].append(cross_validated(name, args, fit).accuracy)
        row(name, *map(percent, figures[-1]))
    row("mean", *map(percent, np.mean(figures, axis=0)))


if __name__ == "__main__":
    main(__doc__, [default, ablation, papers], built="the folder of the built corpora")
