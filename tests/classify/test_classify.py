from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import audiolect as al
from audiolect.classify import machines, related_groups, stratified_folds
from audiolect.classify.fusion import fit_fusion
from audiolect.classify.mira import train_mira

CLASSIFIERS = [
    al.AutoClassifier(events=False),
    al.SupervectorClassifier(al.AcousticUnits(16, order=3, n_gaussians=2, n_rounds=2)),
    al.SupervectorClassifier(al.AcousticDomains(8, n_symbols=32)),
    al.UnitClassifier(16),
    al.UnitClassifier(16, decision="viterbi", order=3),
    al.ClassHmmClassifier(3),
    al.ClassGmmClassifier(4),
    al.SvmClassifier(al.AcousticDomains(8, n_symbols=32, features=al.FeatureSettings("plp"))),
]


def examples(folder):
    corpus = al.read_corpus(folder)
    return [each.name for each in corpus.recordings], corpus.labels()


@pytest.mark.parametrize("template", CLASSIFIERS, ids=lambda each: type(each).__name__)
def test_a_classifier_learns_is_stored_and_ignores_the_thread_count(template, archive, tmp_path):
    models = [clone(template).set_params(n_jobs=jobs).fit(*examples(archive / "train")) for jobs in (1, 3)]
    for number, model in enumerate(models):
        model.save(tmp_path / str(number))
    assert (tmp_path / "0").read_bytes() == (tmp_path / "1").read_bytes()
    paths, labels = examples(archive / "new")
    assert models[0].score(paths, labels) == 1
    np.testing.assert_array_equal(
        al.load_model(tmp_path / "1").predict_proba(paths), models[0].predict_proba(paths)
    )


@pytest.mark.parametrize("template", CLASSIFIERS, ids=lambda each: type(each).__name__)
def test_one_example_a_class_is_enough(template, archive):
    paths, labels = examples(archive / "train")
    assert clone(template).fit(paths[::8], [3, 1, 4, 2]).predict(paths[::8]).tolist() == [3, 1, 4, 2]
    model = clone(template).fit(paths[:25], labels[:25])
    assert model.predict(paths[24:25]) == ["siren"]


@pytest.mark.parametrize(
    "pipeline",
    [
        make_pipeline(al.Cepstra(), al.UnitClassifier(16)),
        make_pipeline(al.AcousticUnits(16, n_rounds=2), LogisticRegression(C=100)),
        make_pipeline(al.AcousticDomains(6, n_symbols=32), LogisticRegression(C=100)),
    ],
)
def test_estimators_work_in_pipelines_and_cross_validation(pipeline, archive):
    assert cross_val_score(pipeline, *examples(archive / "train"), cv=2, error_score="raise").mean() > 0.9


@pytest.mark.parametrize("cap", [np.inf, 0.2])
def test_a_mira_step_is_the_smallest_change_that_gives_a_margin(cap, rng):
    for _ in range(20):
        features, start = rng.normal(size=(1, 5, 3)), rng.normal(size=(5, 3))

        def margins(x, features=features):
            scores = (x[:-1].reshape(5, 3) * features[0]).sum(axis=1)
            return np.append(scores[0] - scores[1:] - 1 + x[-1], x[-1])

        def cost(x, start=start):
            return ((x[:-1] - start.ravel()) ** 2).sum() / 2 + min(cap, 100) * x[-1]

        best = minimize(cost, np.append(start, 0), constraints={"type": "ineq", "fun": margins}, tol=1e-12)
        ours = train_mira(features, np.array([0]), start, rng, largest_step=np.array([cap]), epochs=1)
        np.testing.assert_allclose(ours.ravel(), best.x[:-1], atol=1e-4)


def test_mira_learns_to_ignore_a_misleading_score(rng):
    labels = rng.integers(3, size=400)
    features = rng.normal(size=(400, 3, 2)) * [5, 0.2]
    features[np.arange(400), labels, 1] += 2
    weights = train_mira(features[:200], labels[:200], np.ones((3, 2)), rng, largest_step=np.full(200, 0.1))
    assert np.mean(features[200:].sum(axis=2).argmax(axis=1) == labels[200:]) < 0.6
    assert np.mean((features[200:] * weights).sum(axis=2).argmax(axis=1) == labels[200:]) == 1


def test_fusion_recovers_planted_weights(rng):
    scores = rng.normal(size=(8000, 4, 3)) * [1, 10, 1]
    labels = np.array([rng.choice(4, p=row) for row in softmax(scores @ [2, 0.05, 0], axis=1)])
    np.testing.assert_allclose(fit_fusion(scores, labels), [2, 0.05, 0], atol=0.03, rtol=0.05)


def test_stored_svms_equal_scikit_learns_and_their_approximation_agrees(rng, monkeypatch):
    labels = rng.integers(3, size=400)
    vectors = rng.normal(size=(400, 3)) + 3 * np.eye(3)[labels]
    ours = machines.train_svms(vectors[:300], labels[:300], 1.0, 2.0, rng, 2)
    peer = OneVsRestClassifier(SVC(gamma=ours.gamma)).fit(vectors[:300], labels[:300])
    np.testing.assert_allclose(ours.scores(vectors[300:]), peer.decision_function(vectors[300:]), atol=5e-3)
    monkeypatch.setattr(machines, "MOST_EXACT", 100)
    monkeypatch.setattr(machines, "LANDMARKS", 40)
    approximate = machines.train_svms(vectors[:300], labels[:300], 1.0, 2.0, rng, 2)
    assert np.mean(approximate.scores(vectors[300:]).argmax(axis=1) == peer.predict(vectors[300:])) > 0.96


@pytest.mark.parametrize(("apart", "cost"), [(0.5, 0.1), (2, 10), (30, 10)])
def test_linear_svms_equal_liblinears(apart, cost, rng):
    labels = rng.choice(4, 600, p=[0.6, 0.3, 0.09, 0.01])
    features = (rng.normal(size=(600, 12)) + apart * np.eye(12)[labels] + 1).astype(np.float32)
    peer = LinearSVC(C=cost, dual=False, fit_intercept=False, tol=1e-10).fit(features, labels)
    np.testing.assert_allclose(machines.train_linear_svms(features, labels, cost, 2).T, peer.coef_, atol=2e-3)


def test_copies_cuts_and_groups_stay_in_one_fold(archive, tmp_path):
    paths = list(map(Path, examples(archive / "train")[0]))
    (tmp_path / "copy.wav").write_bytes(paths[0].read_bytes())
    recordings = [al.Recording(each) for each in [paths[0], paths[1], tmp_path / "copy.wav", *paths[2:5]]]
    recordings += [
        al.Recording(paths[1], end=1),
        al.Recording(paths[5], end=1),
        al.Recording(paths[5], start=1),
    ]
    groups = related_groups([al.Clip(each) for each in recordings], ["", "", "", "x", "", "x", "", "", ""])
    assert groups.tolist() == [0, 1, 0, 2, 3, 2, 1, 4, 4]


def test_folds_are_stratified_and_keep_groups_whole(rng):
    groups = np.arange(180) // 2
    labels = np.repeat([0, 1, 2], [120, 50, 10])
    folds = stratified_folds(labels, groups, 5, rng)
    assert (folds[::2] == folds[1::2]).all()
    assert all(np.bincount(labels[folds == fold]).tolist() == [24, 10, 2] for fold in range(5))
