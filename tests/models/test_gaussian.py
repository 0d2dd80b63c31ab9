import numpy as np
import pytest
from planted import random_mixtures
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from audiolect import UsageError
from audiolect.models.gaussian import (
    Mixtures,
    MixtureStatistics,
    grow_mixture,
    maximum_likelihood,
    split,
)
from audiolect.models.gaussian.training import expectation, in_batches


def naive_scores(model, frames):
    densities = norm.logpdf(frames[:, None].astype(float), model.means, np.sqrt(model.variances))
    return densities.sum(axis=2) + np.log(model.weights)


@pytest.mark.parametrize("sizes", [[1], [1] * 9, [3, 1, 8, 2, 5, 13], [200]])
@pytest.mark.parametrize("count", [1, 32, 77])
def test_scores_winners_and_statistics_equal_the_naive_ones(sizes, count, rng):
    model, frames = random_mixtures(rng, sizes), (3 * rng.normal(size=(count, 6))).astype(np.float32)
    naive = naive_scores(model, frames)
    by_state = np.split(naive, model.offsets[1:-1], axis=1)
    expected = np.column_stack([logsumexp(each, axis=1) for each in by_state])
    np.testing.assert_allclose(model.score(frames), expected, atol=1e-4)
    np.testing.assert_array_equal(model.best_gaussians(frames), naive.argmax(axis=1))

    occupancy = rng.random((count, len(sizes)), np.float32)
    posteriors = np.hstack([softmax(each, axis=1) for each in by_state]) * occupancy.repeat(sizes, axis=1)
    posteriors[posteriors < 1e-5] = 0
    statistics = MixtureStatistics.zeros(model)
    statistics.accumulate(frames, occupancy)
    for ours, powers in ((statistics.counts[:, None], 0), (statistics.sums, 1), (statistics.squares, 2)):
        np.testing.assert_allclose(
            np.broadcast_to(ours, model.means.shape), posteriors.T @ frames**powers, rtol=1e-4, atol=5e-4
        )
    assert statistics.log_likelihood == pytest.approx((occupancy * expected).sum(), rel=1e-5)


def test_spans_score_only_what_they_name(rng):
    model, frames = random_mixtures(rng, [2, 3, 1, 6]), rng.normal(size=(100, 6)).astype(np.float32)
    spans = np.array([[3, 0, 0, 45], [1, 1, 10, 90], [2, 0, 45, 70], [0, 0, 80, 100]])
    expected, full = np.zeros((100, 2), np.float32), model.score(frames)
    for state, column, start, stop in spans:
        expected[start:stop, column] = full[start:stop, state]
    np.testing.assert_array_equal(model.score(frames, spans=spans, out=np.zeros_like(expected)), expected)


def test_scores_stay_accurate_far_from_the_origin():
    model = Mixtures.of_single_gaussians(np.full((1, 39), 300.0), np.full((1, 39), 0.25))
    frames = np.full((1, 39), 300.5, np.float32)
    assert model.score(frames)[0, 0] == pytest.approx(naive_scores(model, frames)[0, 0], abs=5e-3)


@pytest.mark.filterwarnings("ignore:Best performing")
def test_one_em_pass_equals_scikit_learns(rng):
    model, frames = random_mixtures(rng, [5], spread=1), (2 * rng.normal(size=(20000, 6))).astype(np.float32)
    ours = maximum_likelihood(expectation(model, in_batches(frames), 2), np.zeros(6))
    start = {"weights_init": model.weights, "means_init": model.means, "precisions_init": 1 / model.variances}
    peer = GaussianMixture(5, covariance_type="diag", max_iter=1, reg_covar=0, **start).fit(
        frames.astype(float)
    )
    np.testing.assert_allclose(ours.weights, peer.weights_, atol=1e-5)
    np.testing.assert_allclose(ours.means, peer.means_, atol=1e-4)
    np.testing.assert_allclose(ours.variances, peer.covariances_, rtol=1e-4)


def test_growing_finds_planted_gaussians(rng):
    means = np.array([[-9.0, -9], [-4, -4], [4, 4], [9, 9]])
    frames = rng.normal(means[rng.integers(4, size=8000)]).astype(np.float32)
    found = grow_mixture(frames, 4, variance_floor=np.full(2, 0.01), rng=rng, passes=60)
    np.testing.assert_allclose(found.means[found.means[:, 0].argsort()], means, atol=0.1)
    np.testing.assert_allclose(found.variances, 1, atol=0.15)


def test_variances_are_floored_and_starved_gaussians_give_way(rng):
    model = Mixtures(np.array([0.5, 0.5]), np.array([[0.0], [99]]), np.ones((2, 1)), np.array([0, 2]))
    statistics = expectation(model, in_batches(np.ones((50, 1), np.float32)), 1)
    updated = maximum_likelihood(statistics, np.array([0.3]))
    np.testing.assert_allclose(updated.variances[:, 0], [0.3, 1])
    regrown = split(updated, statistics.counts, np.array([2]), rng)
    assert regrown.weights.tolist() == [0.5, 0.5]
    assert regrown.means.mean() == pytest.approx(1)
    assert regrown.means[0] != regrown.means[1]


def test_frames_of_another_dimension_are_refused(rng):
    with pytest.raises(UsageError, match="6 numbers"):
        random_mixtures(rng, [2]).score(np.zeros((4, 5), np.float32))
