import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn import decomposition

from audiolect import LatentDirichletAllocation, UsageError
from audiolect.models.topics import Vocabulary, batches, inverse_document_frequency, lda
from audiolect.models.topics.weighted import choose_topic_count


def planted(rng, prior=(0.2,) * 5, documents=600, length=200):
    topics = rng.dirichlet(np.full(120, 0.05), len(prior))
    shares = rng.dirichlet(prior, documents)
    return topics, shares, np.array([rng.multinomial(length, row) for row in shares @ topics])


def matched(found, truth):
    return linear_sum_assignment(abs(truth[:, None] - found).sum(axis=2))[1]


@pytest.mark.parametrize("options", [{}, {"batch_size": 100, "n_passes": 15}])
def test_planted_topics_and_shares_are_found(options, rng):
    topics, shares, counts = planted(rng)
    model = LatentDirichletAllocation(5, **options).fit(counts)
    order = matched(model.components_, topics)
    assert abs(model.components_[order] - topics).sum(axis=1).max() < 0.1
    assert abs(model.transform(counts)[:, order] - shares).mean() < 0.02


def test_a_planted_prior_is_learned(rng):
    prior = np.array([0.1, 0.2, 0.4, 0.8])
    topics, _, counts = planted(rng, prior, documents=2000)
    model = LatentDirichletAllocation(4, learn_prior=True, n_passes=80).fit(counts)
    np.testing.assert_allclose(model.prior_[matched(model.components_, topics)], prior, rtol=0.25)


@pytest.mark.parametrize("n_topics", [3, 40])
def test_inference_on_real_weights_equals_scikit_learns(n_topics, rng, monkeypatch):
    monkeypatch.setattr(batches, "TOLERANCE", 1e-7)
    monkeypatch.setattr(lda, "INFERENCE_STEPS", 3000)
    weights = planted(rng, documents=60)[2] * rng.uniform(0.2, 3, 120)
    model = LatentDirichletAllocation(n_topics, prior=0.6, n_passes=5).fit(weights)
    peer = decomposition.LatentDirichletAllocation(
        n_topics, doc_topic_prior=0.6, mean_change_tol=1e-8, max_doc_update_iter=3000
    )
    peer.components_ = peer.exp_dirichlet_component_ = model.components_.astype(float)
    peer.doc_topic_prior_ = 0.6
    np.testing.assert_allclose(model.transform(weights), peer.transform(weights), atol=1e-3)


def test_a_document_does_not_depend_on_its_batch_the_threads_or_its_format(rng, monkeypatch):
    monkeypatch.setattr(batches, "_TASK_WORK", 1 << 12)
    counts = planted(rng, documents=90)[2]
    counts[3] = 0
    model = LatentDirichletAllocation(7, n_jobs=1).fit(counts)
    threaded = LatentDirichletAllocation(7, n_jobs=3).fit(sparse.coo_array(counts))
    np.testing.assert_array_equal(model.components_, threaded.components_)
    together = threaded.transform(counts)
    np.testing.assert_array_equal(together, np.vstack([model.transform(row[None]) for row in counts]))
    np.testing.assert_allclose(together[3], 1 / 7)


def test_the_number_of_topics_is_chosen_on_held_out_data(rng):
    counts = sparse.csr_array(planted(rng, (0.1,) * 7)[2].astype(np.float32))
    assert choose_topic_count(counts, LatentDirichletAllocation()) == 8


def test_idf_favours_rare_words_and_keeps_the_total():
    counts = sparse.csr_array([[4.0, 1, 0], [4, 0, 0], [4, 0, 0]])
    idf = inverse_document_frequency(counts)
    assert idf[1] / idf[0] == pytest.approx(1 + np.log(2))
    assert (counts @ idf).sum() == pytest.approx(13)


def test_terms_serve_any_script():
    vocabulary, counts = Vocabulary.learn(["Ryby, RYBY!", "天气很好", "हिंदी"], 4, 4)
    assert {" ryb", "ryby", "天气", "हिंद"} <= set(vocabulary.terms)
    assert counts[0, vocabulary.terms.index("ryby")] == 2
    assert (vocabulary.count(["ryba", "今天天气", "zzz"]) @ counts.T > 0).toarray().tolist() == np.diag(
        [1, 1, 0]
    ).tolist()


@pytest.mark.parametrize("counts", [[[-1.0, 2]], [[np.nan, 1]], [[0, 0]], [1, 2]])
def test_impossible_counts_are_refused(counts):
    with pytest.raises(UsageError):
        LatentDirichletAllocation(2).fit(counts)
