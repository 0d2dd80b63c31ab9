import numpy as np
import pytest
from sklearn.manifold import TSNE, trustworthiness

from audiolect.archive.indexing.embedding import affinities, embed, gradient


@pytest.fixture
def clusters(rng):
    return (rng.normal(0, 2, (6, 10))[rng.integers(6, size=150)] + rng.normal(size=(150, 10))).astype(
        np.float32
    )


def test_the_gradient_is_that_of_the_divergence(clusters, rng):
    joint, points = affinities(clusters[:40]), rng.normal(size=(2, 40))
    assert joint.sum() == pytest.approx(1) and abs(joint - joint.T).max() < 1e-9

    def divergence(points):
        closeness = 1 / (1 + ((points[:, :, None] - points[:, None]) ** 2).sum(axis=0))
        return -(joint.toarray() * np.log(closeness / (closeness.sum() - 40))).sum()

    nudges = 1e-5 * np.eye(80).reshape(80, 2, 40)
    numerical = [(divergence(points + nudge) - divergence(points - nudge)) / 2e-5 for nudge in nudges]
    np.testing.assert_allclose(gradient(joint, points.astype(np.float32)).ravel(), numerical, atol=1e-6)


def test_neighbours_are_kept_as_well_as_scikit_learn_keeps_them(clusters):
    peer = TSNE(max_iter=500, random_state=0).fit_transform(clusters)
    assert trustworthiness(clusters, embed(clusters)) > trustworthiness(clusters, peer) - 0.005
