"""The updates and transforms, on planted parameters and against direct calculation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

from audiolect.models.gaussian import Mixtures, maximum_likelihood
from audiolect.models.gaussian.aligned import AlignedFrames
from audiolect.models.gaussian.transforms import TransformStatistics, constrained_mllr, mean_mllr, transformed
from audiolect.models.gaussian.updates import extended_baum_welch, maximum_a_posteriori
from audiolect.speech.domain_mixtures import structural_map

PLANTED = np.array([[1.2, 0.2, 0.0, 0.5], [-0.1, 0.8, 0.1, -1.0], [0.0, 0.3, 1.1, 0.2]])
FLOOR = np.full(3, 1e-6)


@pytest.fixture
def mixtures(rng):
    return Mixtures(
        np.full(12, 0.5), rng.normal(0, 5, (12, 3)), rng.uniform(0.5, 2, (12, 3)), np.arange(0, 13, 2)
    )


def draw(mixtures, count, rng):
    gaussians = rng.integers(len(mixtures.weights), size=count)
    return rng.normal(mixtures.means[gaussians], mixtures.variances[gaussians] ** 0.5).astype(
        np.float32
    ), gaussians


def test_aligned_frames_agree_with_scipy(mixtures, rng):
    frames, states = draw(mixtures, 500, rng)[0], rng.integers(-1, 6, size=500)
    joint = stats.norm.logpdf(frames[:, None], mixtures.means, mixtures.variances**0.5).sum(axis=2)
    joint[np.arange(12) // 2 != states[:, None]] = -1e9
    posteriors = np.exp(joint - np.logaddexp.reduce(joint, axis=1, keepdims=True)) * (states >= 0)[:, None]
    aligned = AlignedFrames(frames, states)
    assert aligned.statistics(mixtures).sums == pytest.approx(posteriors.T @ frames, abs=0.02)
    assert (aligned.best_gaussians(mixtures) == joint.argmax(axis=1)[aligned.order]).all()


def test_cmllr_undoes_a_planted_distortion(mixtures, rng):
    frames, gaussians = draw(mixtures, 20_000, rng)
    distorted = transformed(frames, np.linalg.inv(np.vstack([PLANTED, [0, 0, 0, 1]]))[:3])
    found = constrained_mllr(TransformStatistics.of_frames(distorted, mixtures, gaussians))
    assert found == pytest.approx(PLANTED, abs=0.03)


def test_cmllr_reaches_the_optimum_that_scipy_finds(mixtures, rng):
    frames, gaussians = draw(mixtures, 60, rng)

    def cost(flat):
        matrix = flat.reshape(3, 4)
        gaps = frames @ matrix[:, :3].T + matrix[:, 3] - mixtures.means[gaussians]
        return (
            0.5 * (gaps**2 / mixtures.variances[gaussians]).sum() - 60 * np.linalg.slogdet(matrix[:, :3])[1]
        )

    found = constrained_mllr(TransformStatistics.of_frames(frames, mixtures, gaussians))
    assert found.ravel() == pytest.approx(optimize.minimize(cost, np.eye(3, 4).ravel()).x, abs=1e-4)


def test_the_prior_alone_changes_nothing(mixtures):
    assert constrained_mllr(TransformStatistics.of_model(mixtures, 100)) == pytest.approx(
        np.eye(3, 4), abs=1e-8
    )
    nothing = AlignedFrames(np.zeros((1, 3), np.float32), np.array([-1])).statistics(mixtures)
    assert mean_mllr(nothing, 100).means == pytest.approx(mixtures.means)
    assert maximum_a_posteriori(nothing, 10).variances == pytest.approx(mixtures.variances)


def test_mllr_moves_even_unheard_means(mixtures, rng):
    singles = Mixtures.of_single_gaussians(mixtures.means, mixtures.variances)
    moved = replace(singles, means=singles.means @ PLANTED[:, :3].T + PLANTED[:, 3])
    frames, states = draw(moved, 20_000, rng)
    heard = AlignedFrames(frames, np.where(states < 9, states, -1)).statistics(singles)
    assert mean_mllr(heard, 1).means == pytest.approx(moved.means, abs=0.1)


def test_map_lies_between_the_prior_and_the_data(mixtures, rng):
    frames, gaussians = draw(replace(mixtures, means=mixtures.means + 1), 600, rng)
    seen = AlignedFrames(frames, gaussians // 2).statistics(mixtures)
    likeliest, share = maximum_likelihood(seen, FLOOR), (seen.counts / (seen.counts + 20))[:, None]
    adapted = maximum_a_posteriori(seen, 20)
    assert adapted.means == pytest.approx(share * likeliest.means + (1 - share) * mixtures.means)
    gap = (likeliest.means - mixtures.means) ** 2
    assert adapted.variances == pytest.approx(
        share * likeliest.variances + (1 - share) * mixtures.variances + share * (1 - share) * gap
    )
    assert maximum_a_posteriori(seen, 1e-9).weights == pytest.approx(likeliest.weights)


def test_structural_map_moves_a_gaussian_that_only_its_neighbour_speaks_for(mixtures, rng):
    frames, gaussians = draw(replace(mixtures, means=mixtures.means + 0.5), 60_000, rng)
    seen = AlignedFrames(frames, gaussians // 2).statistics(mixtures)
    seen.moments[1::2] = 0
    assert maximum_a_posteriori(seen, 40).means[1::2] == pytest.approx(mixtures.means[1::2])
    assert structural_map(seen, 40).means == pytest.approx(mixtures.means + 0.5, abs=0.15)


def test_mmi_raises_the_posterior_of_the_right_state(rng):
    states = rng.integers(2, size=2000)
    frames = (rng.exponential(1, (2000, 3)) + states[:, None]).astype(np.float32)
    aligned, model = (
        AlignedFrames(frames, states),
        Mixtures.of_single_gaussians(np.zeros((2, 3)), np.ones((2, 3))),
    )
    model, objectives = maximum_likelihood(aligned.statistics(model), FLOOR), []
    for _ in range(6):
        scores = model.score(frames)
        posteriors = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
        objectives.append(posteriors[np.arange(2000), states].mean())
        rivals = type(aligned.statistics(model)).zeros(model)
        rivals.accumulate(frames, np.exp(posteriors))
        model = extended_baum_welch(aligned.statistics(model), rivals, FLOOR, 10)
    assert (np.diff(objectives) > 0).all()
    assert objectives[-1] > objectives[0] + 0.02


def test_mmi_keeps_variances_positive_against_a_far_rival(mixtures, rng):
    frames, gaussians = draw(mixtures, 200, rng)
    right, rivals = (
        AlignedFrames(each, gaussians // 2).statistics(mixtures) for each in (frames, 9 * frames)
    )
    assert extended_baum_welch(right, rivals, FLOOR, 0.1).variances.min() > 0.01
