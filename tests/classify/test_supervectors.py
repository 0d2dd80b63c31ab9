import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

import audiolect as al
from audiolect.classify import supervectors
from audiolect.units.estimator import N_GRAM_BINS

CENTRES = 12 * np.eye(13)[:4]


def recording(rng, shift=0.0, sounds=None):
    """Runs of four planted sounds. A shift moves every frame by less than would change its sound."""
    sounds = rng.integers(4, size=30) if sounds is None else sounds
    return (rng.normal(CENTRES[np.repeat(sounds, 10)]) + shift * np.eye(13)[12]).astype(np.float32)


@pytest.mark.parametrize(
    "view", [al.AcousticUnits(4, n_gaussians=1), al.AcousticDomains(2, n_symbols=4)], ids=repr
)
@pytest.mark.parametrize("most_values", [10**8, 2000])
def test_a_shift_within_the_sounds_is_found_where_their_shares_show_nothing(
    view, most_values, rng, monkeypatch
):
    monkeypatch.setattr(supervectors, "MOST_VALUES", most_values)
    labels = np.arange(120) % 2
    recordings = [recording(rng, 0.5 * label) for label in labels]
    model = al.SupervectorClassifier(view).fit(recordings[:80], labels[:80])
    assert model.score(recordings[80:], labels[80:]) >= 0.95
    shares = model.view_.transform(recordings)
    assert abs(shares[::2].mean(axis=0) - shares[1::2].mean(axis=0)).max() < 0.1


def test_the_statistics_of_domains_are_those_of_each_symbols_frames(rng):
    frames = recording(rng, sounds=rng.integers(4, size=2000))
    domains = al.AcousticDomains(2, n_symbols=4).fit([recording(rng, 1.0) for _ in range(4)])
    (statistics, posteriors), symbols, mixture = (
        domains.statistics(frames),
        domains.symbols(frames),
        domains.tokeniser_,
    )
    scores = (frames - mixture.means[symbols]) / np.sqrt(mixture.variances[symbols])
    expected = [
        [each[symbols == symbol].sum(axis=0) for symbol in range(4)] for each in (scores, scores**2 - 1)
    ]
    np.testing.assert_allclose(statistics.deviations(), expected, rtol=1e-3, atol=0.5)
    np.testing.assert_allclose(posteriors, domains.transform([frames])[0])


def test_the_statistics_of_units_count_every_frame_and_n_gram(rng):
    units = al.AcousticUnits(4, n_gaussians=1).fit([recording(rng) for _ in range(8)])
    frames = recording(rng, sounds=[0, 1, 2, 1, 2, 3])
    (statistics, shares), found = units.statistics(frames), units.transcribe(frames).units + 1
    expected = np.bincount([*found, *(5 * found[:-1] + found[1:])], minlength=N_GRAM_BINS)
    np.testing.assert_allclose(shares, expected / expected.sum())
    assert statistics.counts.sum() == pytest.approx(60, abs=0.01)


@pytest.mark.parametrize("method", ["units", "units-mira", "units-viterbi", "domains", "domains-svm"])
def test_a_model_names_its_method(method, archive):
    assert al.inspect(al.train(archive / "new", method=method))["method"] == method


def test_a_view_by_name_is_that_of_the_method(archive):
    corpus = al.read_corpus(archive / "new")
    by_name = al.SupervectorClassifier("units").fit(corpus, corpus.labels())
    np.testing.assert_allclose(
        by_name.predict_proba(corpus), al.train(corpus, method="units").predict_proba(corpus)
    )
    with pytest.raises(al.UsageError, match="units or domains"):
        al.SupervectorClassifier("symbols").fit(corpus, corpus.labels())
    with pytest.raises(NotFittedError):
        al.SupervectorClassifier().predict(corpus)


def test_inspect_shows_the_options_of_the_view(archive):
    facts = al.inspect(al.train(archive / "new", method="units", units=8, order=3, speech="omit"))
    assert (facts["speech"], facts["settings"]["order"], facts["units"]) == ("omit", 3, 8)
