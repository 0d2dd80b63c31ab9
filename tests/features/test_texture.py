import numpy as np
import pytest

import audiolect as al
from audiolect.features import cosine_basis
from audiolect.features.texture import textures
from audiolect.report.simulation import SOUNDS, simulate


def by_definition(energies):
    relative = np.maximum(energies.T.astype(float) - energies[:, 40].max(), -14)
    bands, loudness, count = relative[:40], np.exp(relative[40] / 4), len(energies)
    weights = loudness * (relative[40] > -13)
    weights /= weights.sum()

    cepstra = cosine_basis(13).T @ bands
    squares = [(cepstra - (cepstra @ weights)[:, None]) ** 2 @ weights]
    squares += [(cepstra[:, k:] - cepstra[:, :-k]) ** 2 @ (weights[k:] + weights[:-k]) / 2 for k in (2, 8)]

    envelopes = np.exp(0.3 * bands).reshape(8, 5, -1).mean(axis=1)
    means, spreads = envelopes.mean(axis=1), envelopes.std(axis=1)
    powers = abs(np.fft.rfft(envelopes - means[:, None], 512)) ** 2
    rhythm = np.add.reduceat(powers, [1, 3, 6, 12, 24, 48, 96, 160], axis=1).T + 1e-6
    slopes = envelopes[:, 2:] - envelopes[:, :-2]
    slopes /= slopes.std(axis=1, keepdims=True) + 1e-4
    together = np.cov(envelopes, bias=True) / np.outer(spreads + 1e-6, spreads + 1e-6)

    ripple = bands[1:-1] - (bands[2:] + bands[:-2]) / 2
    steady = ripple @ weights
    ripple = (ripple - steady[:, None]) * np.sqrt(weights)
    lasting = [*((ripple[:, k:] * ripple[:, :-k]).sum(axis=1) for k in (1, 3, 10)), steady**2]
    groups = [
        (cepstra @ weights)[1:8],
        np.log(np.sqrt(squares) + 0.05),
        np.quantile(loudness, [0.1, 0.25, 0.5, 0.75, 0.9]),
        np.log(spreads / means + 0.01),
        np.log(rhythm / rhythm.sum(axis=0)),
        np.log(rhythm / means**2 / count + 1e-3),
        np.arcsinh((slopes**3).mean(axis=1)),
        np.log1p((slopes**4).mean(axis=1)),
        together[np.triu_indices(8, 1)],
        np.arcsinh(np.add.reduceat(lasting, [0, 6, 12, 18, 24, 31], axis=1) * 5 / 6),
    ]
    return np.concatenate([each.ravel() for each in groups])


@pytest.mark.parametrize("frames", [32, 33, 63, 64, 257, 500])
def test_textures_equal_their_definition(frames, rng):
    for samples in [*(simulate(label, 5, rng) for label in SOUNDS), np.zeros(80000)]:
        energies = al.Clip.from_samples(samples).energies[:frames]
        np.testing.assert_allclose(textures(energies)[0], by_definition(energies), atol=1e-3)
