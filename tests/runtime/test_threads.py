import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import audiolect as al
from audiolect.report.simulation import SOUNDS, simulate
from audiolect.runtime.parallel import one_blas_thread

THREADS = 4


@pytest.mark.parametrize(
    "template",
    [
        al.AutoClassifier(n_units=8, n_domains=4, events=False, narrowband=False),
        al.UnitClassifier(8, order=3, n_rounds=2),
        al.ClassHmmClassifier(3, n_gaussians=2),
        al.SvmClassifier(al.AcousticDomains(4, n_symbols=32)),
    ],
    ids=lambda template: type(template).__name__,
)
def test_threads_that_share_a_model_get_the_answers_of_one_thread(template, rng):
    labels = [*SOUNDS] * 3
    clips = [al.Clip.from_samples(simulate(label, rng.uniform(1, 3), rng)) for label in labels]
    # The copy has yet to lay out its parameters, so the threads also race to do that.
    shared = pickle.loads(pickle.dumps(template.fit(clips, labels)))
    expected = np.vstack([template.predict_proba([clip]) for clip in clips])
    start = threading.Barrier(THREADS)

    def predict(order):
        start.wait()
        return np.vstack([shared.predict_proba([clips[i]]) for i in order])[order.argsort()]

    with ThreadPoolExecutor(THREADS) as pool:
        for found in pool.map(predict, [rng.permutation(len(clips)) for _ in range(THREADS)]):
            np.testing.assert_array_equal(found, expected)


def test_any_thread_can_hold_blas_to_one_thread_and_give_it_back():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    def held():
        with one_blas_thread():
            return counts()

    before = counts()
    assert held() == {1}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(held).result() == {1}
        assert held() == {1}
    assert counts() == before
