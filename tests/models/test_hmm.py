import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from planted import random_mixtures, random_units, speak

from audiolect.models.gaussian import Mixtures, MixtureStatistics
from audiolect.models.hmm import BakisHmms, ErgodicHmm, bakis, transitions_from_counts
from audiolect.models.trellis import forward_backward


def test_an_ergodic_round_equals_hmmlearns(rng):
    model = ErgodicHmm(
        random_mixtures(rng, [1] * 3, spread=1), rng.dirichlet([3] * 3), rng.dirichlet([3] * 3, 3)
    )
    recordings = [(1.5 * rng.normal(size=(length, 6))).astype(np.float32) for length in (300, 50, 411)]
    peer = GaussianHMM(3, n_iter=1, init_params="", startprob_prior=1.1, transmat_prior=1.1, covars_prior=0)
    peer.startprob_, peer.transmat_ = model.initial, model.transitions
    peer.means_, peer.covars_ = model.emissions.means, model.emissions.variances
    assert model.log_likelihood(recordings[0]) == pytest.approx(peer.score(recordings[0]), rel=1e-6)

    peer.fit(np.concatenate(recordings).astype(float), list(map(len, recordings)))
    ours, _ = model.reestimated(recordings, np.zeros(6))
    np.testing.assert_allclose(ours.initial, peer.startprob_, atol=1e-5)
    np.testing.assert_allclose(ours.transitions, peer.transmat_, atol=1e-5)
    np.testing.assert_allclose(ours.emissions.means, peer.means_, atol=1e-4)
    np.testing.assert_allclose(ours.emissions.variances, peer.covars_.diagonal(0, 1, 2), rtol=1e-4)


def test_a_batch_with_free_boundaries_equals_baum_welch_on_each_recording(rng, monkeypatch):
    monkeypatch.setattr(bakis, "BOUNDARY_SLACK", 1000)
    hmms = random_units(rng, 3, spread=0.4)
    spoken = [speak(hmms, units, rng) for units in ([0, 0, 2], [1], [2, 1, 0, 1])]
    expected, likelihood = MixtureStatistics.zeros(hmms.emissions), 0
    for frames, transcript in spoken:
        posteriors = forward_backward(hmms.chain(transcript.units), hmms.emissions.score(frames))
        expected.accumulate(frames, posteriors.occupancy)
        likelihood += posteriors.log_likelihood
    batch = hmms.count(*zip(*spoken, strict=True))
    assert batch.log_likelihood == pytest.approx(likelihood)
    np.testing.assert_allclose(batch.emissions.moments, expected.moments, atol=1e-3)
    np.testing.assert_allclose(batch.transitions.sum(axis=2).T.ravel(), expected.counts, atol=1e-3)


def test_baum_welch_climbs_to_planted_units(rng):
    truth = random_units(rng, 3, spread=3)
    spoken = list(zip(*(speak(truth, rng.integers(3, size=50), rng) for _ in range(40)), strict=True))
    blurred = truth.emissions.means + rng.normal(size=(15, 6))
    hmms = BakisHmms(
        Mixtures.of_single_gaussians(blurred, np.full((15, 6), 4.0)),
        transitions_from_counts(np.ones((3, 5, 3))),
    )
    likelihoods = []
    for _ in range(3):
        statistics = hmms.count(*spoken)
        likelihoods.append(statistics.log_likelihood)
        hmms = statistics.update(np.full(6, 0.01))
    assert likelihoods == sorted(likelihoods)
    np.testing.assert_allclose(hmms.emissions.means, truth.emissions.means, atol=0.12)
    np.testing.assert_allclose(hmms.transitions, truth.transitions, atol=0.04)
