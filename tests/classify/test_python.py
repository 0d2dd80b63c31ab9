"""The classifiers as a researcher uses them from Python, and sounds outside the default band."""

import wave

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

import audiolect as al
from audiolect.classify import heads
from audiolect.classify.embedding import embed
from audiolect.classify.views import sketch

QUICK = al.AutoClassifier(["texture", "covariance"], events=False, narrowband=False, n_units=4, n_domains=2)


@pytest.fixture(scope="module")
def corpora(archive):
    return al.read_corpus(archive / "train"), al.read_corpus(archive / "new")


@pytest.fixture(scope="module")
def model(corpora):
    return clone(QUICK).fit(corpora[0], corpora[0].labels())


def test_embeddings_serve_another_classifier_and_are_saved(model, corpora, tmp_path):
    train, new = corpora
    peer = KNeighborsClassifier(1).fit(model.transform(train), train.labels())
    assert peer.predict(model.transform(new)).tolist() == new.labels()
    with pytest.warns(UserWarning, match="lost.wav"):
        embed(model, [tmp_path / "lost.wav", new], tmp_path / "vectors.npy")
    saved = np.load(tmp_path / "vectors.npy")
    assert np.isnan(saved[0]).all()
    np.testing.assert_allclose(saved[1:], model.transform(new), atol=1e-5)


def test_a_sketch_keeps_products(rng):
    views = {"a": rng.normal(1, 1, (6, 3000)) / 77, "b": rng.normal(1, 1, (6, 700)) / 37}
    found = sketch(views, {"a": 3, "b": 1})
    exact = 0.75 * views["a"] @ views["a"].T + 0.25 * views["b"] @ views["b"].T
    np.testing.assert_allclose(found @ found.T, exact, atol=0.12)


@pytest.mark.parametrize(
    "transformer", [QUICK, al.AcousticUnits(4, n_rounds=1), al.AcousticDomains(3, n_symbols=8)]
)
def test_transformers_name_their_columns(transformer, corpora):
    pytest.importorskip("pandas")
    fitted = clone(transformer).set_output(transform="pandas")
    table = fitted.fit_transform(corpora[1], corpora[1].labels())
    assert list(table.columns) == fitted.get_feature_names_out().tolist()
    assert len(table) == 12


def test_the_decision_function_of_two_classes_is_the_log_odds(corpora):
    recordings, labels = corpora[0].recordings[:16], corpora[0].labels()[:16]
    model = al.ClassGmmClassifier(2).fit(recordings, labels)
    assert ((model.decision_function(recordings) > 0) == (np.array(labels) == "engine")).all()


def test_an_indicator_matrix_comes_back_as_one(corpora):
    def indicators(corpus):
        labels = np.array(corpus.labels())
        return (
            np.column_stack([labels == "birds", np.isin(labels, ["engine", "siren"]), labels == "siren"]) * 1
        )

    model = clone(QUICK).fit(corpora[0], indicators(corpora[0]))
    np.testing.assert_array_equal(model.predict(corpora[1]), indicators(corpora[1]))
    assert model.score(corpora[1], indicators(corpora[1])) == 1


@pytest.mark.parametrize(("weights", "expected"), [((5, 1), "a"), ((1, 5), "b"), ((0, 1), "b")])
def test_sample_weights_settle_a_contradiction(weights, expected, corpora):
    birds, rain = corpora[0].recordings[:8], corpora[0].recordings[16:24]
    siren = corpora[0].recordings[24:]
    labels = np.repeat(["a", "b", "a", "b"], 8)
    model = clone(QUICK).fit(
        [*birds, *birds, *rain, *siren], labels, sample_weight=np.repeat([*weights, 1, 1], 8)
    )
    assert model.predict(corpora[1].recordings[:3]).tolist() == [expected] * 3


@pytest.mark.parametrize("label", ["", " ", float("nan"), None])
def test_a_missing_label_is_refused(label, corpora):
    with pytest.raises(al.UsageError, match="leave such recordings out"):
        clone(QUICK).fit(corpora[1], [label, *corpora[1].labels()[1:]])


@pytest.mark.filterwarnings("ignore")
def test_lda_passes_scikit_learns_checks():
    check_estimator(al.LatentDirichletAllocation(3, n_passes=3))


def test_the_searches_do_not_grow_with_the_columns(rng, monkeypatch):
    searches, weigh = [], heads.weigh_blocks
    monkeypatch.setattr(heads, "weigh_blocks", lambda *given: searches.append(1) or weigh(*given))
    labels, names = ["a", "b", "c"] * 6, [f"column {number}" for number in range(90)]
    rows = [
        al.Recording(
            f"{i}", columns={name: str(rng.choice(["x", "y"])) for name in names} | {"column 7": label}
        )
        for i, label in enumerate(labels)
    ]
    assert al.AutoClassifier((), metadata=al.Metadata(names)).fit(rows, labels).score(rows, labels) == 1
    assert len(searches) <= 3


@pytest.fixture(scope="module")
def bats(tmp_path_factory):
    """Simulated calls at 192 kHz, which sweep down to 30, 45 or 60 kHz, over noise."""
    folder, rng, time = tmp_path_factory.mktemp("bats"), np.random.default_rng(0), np.arange(96_000) / 192_000
    for end in (30, 45, 60):
        (folder / f"k{end}").mkdir()
        for number in range(6):
            since = (time + rng.random()) % rng.uniform(0.07, 0.11)
            hertz = 1000 * (end + rng.normal(0, 0.7) + 20 * np.exp(-since / 0.002))
            samples = 0.2 * np.sin(2 * np.pi * hertz.cumsum() / 192_000) * (since < 0.008)
            with wave.open(str(folder / f"k{end}" / f"{number}.wav"), "wb") as file:
                file.setparams((1, 2, 192_000, 0, "NONE", ""))
                file.writeframes(
                    (32767 * (samples + rng.normal(0, 0.005, len(time)))).astype("<i2").tobytes()
                )
    return folder


@pytest.mark.parametrize("method", ["auto", "units", "domains", "class-gmm"])
def test_the_band_is_chosen_for_bats_and_stored(method, bats, cli, tmp_path):
    assert "kHz" in cli("train", bats, "-o", tmp_path / "model", "--method", method).stderr
    rows = cli("predict", tmp_path / "model", bats, "--explain").rows
    assert [row["label"] for row in rows] == al.read_corpus(bats).labels()


def test_evaluate_chooses_the_band_unless_it_is_given(bats):
    assert al.evaluate(bats, folds=2, method="class-gmm").accuracy == 1
    assert al.evaluate(bats, folds=2, method="class-gmm", band="20-8000").accuracy < 0.7


def test_a_detector_is_trained_and_judged_by_the_same_commands(archive, cli, tmp_path):
    model = tmp_path / "model"
    assert (
        "--units"
        in cli("train", archive / "new", "-o", model, "--method", "detector", "--units", 8, status=2).stderr
    )
    al.EventDetector(1, effort=0.3).fit(
        al.read_corpus(archive / "new"), al.read_corpus(archive / "new").labels()
    ).save(model)
    assert "segment" in cli("predict", model, archive / "new", status=2).stderr
    assert "precision" in cli("evaluate", archive / "train", "--model", model).rows[0]
