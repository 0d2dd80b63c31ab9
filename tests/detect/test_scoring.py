import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from audiolect.core.timeline import Detections, runs_of
from audiolect.detect.accuracy import DetectionEvaluation, compare
from audiolect.detect.calibration import HeldOutScene, choose_rules
from audiolect.detect.decoding import Runs, rivals_of
from audiolect.detect.matching import matched_overlaps


def stretches(rng, count, span, longest):
    starts = rng.integers(span, size=count)
    return np.column_stack([starts, starts + rng.integers(1, longest, size=count)])


def overlap(one, other):
    return (min(one[1], other[1]) - max(one[0], other[0])) / (max(one[1], other[1]) - min(one[0], other[0]))


@given(st.integers(0, 10**6), st.integers(0, 12), st.integers(0, 12))
def test_above_any_threshold_as_many_are_matched_as_could_be(seed, n_true, n_found):
    rng = np.random.default_rng(seed)
    true, found, scores = stretches(rng, n_true, 40, 20), stretches(rng, n_found, 40, 20), rng.random(n_found)
    right = matched_overlaps(true, found, scores) > 0
    fits = np.array([[overlap(one, other) >= 0.3 for other in found] for one in true]).reshape(
        n_true, n_found
    )
    for threshold in scores:
        some = fits[:, scores >= threshold]
        assert right[scores >= threshold].sum() == some[linear_sum_assignment(some, maximize=True)].sum()


def test_the_rates_are_sed_evals(rng):
    sed_eval = pytest.importorskip("sed_eval")

    class ByOverlap(sed_eval.sound_event.EventBasedMetrics):
        @staticmethod
        def validate_onset(reference_event, estimated_event, t_collar):
            spans = (
                (each["event_onset"], each["event_offset"]) for each in (reference_event, estimated_event)
            )
            return overlap(*spans) >= 0.3

    names, results = ["owl", "frog", "car"], []
    peer = ByOverlap(names, evaluate_offset=False)
    for _ in range(5):
        true, classes = stretches(rng, 40, 6000, 300), rng.integers(3, size=40)
        spans = np.vstack([true[:30] + rng.integers(60, size=(30, 1)), stretches(rng, 25, 6000, 300)])
        found = Detections(*spans.T, np.append(classes[:30], rng.integers(3, size=25)), rng.random(55), names)
        events = [
            (start, stop, names[number]) for (start, stop), number in zip(true.tolist(), classes, strict=True)
        ]
        results += compare(events, found, [0.2, 0.2, 0.2])
        kept = [
            (start, stop, names[number])
            for start, stop, number, score in zip(*found[:4], strict=True)
            if score >= 0.2
        ]
        keys = "event_onset", "event_offset", "event_label"
        peer.evaluate(
            *(
                [dict(zip(keys, (float(a), float(b), label), strict=True)) for a, b, label in side]
                for side in (events, kept)
            )
        )
    theirs = {"(all)": peer.results_overall_metrics(), **peer.results_class_wise_metrics()}
    rows = DetectionEvaluation(results, 5 * 6000).table()[1]
    assert 0.3 < rows[0].f1 < 0.9
    assert rows[0].false_alarms_an_hour == 12 * (peer.overall["Nsys"] - peer.overall["Ntp"])
    for row in rows:
        expected = [theirs[row.label]["f_measure"][name] for name in ("precision", "recall", "f_measure")]
        assert [row.precision, row.recall, row.f1] == pytest.approx(expected, abs=1e-4)


def test_a_class_that_the_detector_lacks_is_missed():
    found = Detections(*np.array([[0], [100], [0]]), np.array([0.9]), ["owl"])
    rows = DetectionEvaluation(compare([(0, 100, "owl"), (0, 100, "bat")], found, [0.5]), 6000).table()[1]
    assert [(row.label, row.precision, row.recall) for row in rows] == [
        ("(all)", 1, 0.5),
        ("bat", None, 0),
        ("owl", 1, 1),
    ]


@given(st.lists(st.booleans(), max_size=30), st.integers(0, 3))
def test_runs_are_joined_across_short_gaps(flags, gap):
    expected = []
    for place in np.flatnonzero(flags).tolist():
        if expected and place - expected[-1][1] <= gap:
            expected[-1][1] = place + 1
        else:
            expected.append([place, place + 1])
    assert runs_of(np.array(flags, bool), gap).tolist() == expected


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_runs_found_a_block_at_a_time_are_those_of_the_whole(seed, size):
    own, rival = np.random.default_rng(seed).random((2, 60), np.float32)
    blocks = [Runs.find(own[at : at + size], rival[at : at + size], 0.3, at) for at in range(0, 60, size)]
    expected = [[a, b, own[a:b].sum(), rival[a:b].sum(), own[a:b].max()] for a, b in runs_of(own > 0.3)]
    np.testing.assert_allclose(np.transpose(Runs.joined(blocks)), expected, rtol=1e-5)


def test_a_rival_is_the_likeliest_other_class():
    assert rivals_of(np.array([[0.5, 0.25, 0], [0.5, 0.5, 1]])).tolist() == [[0.25, 0.5, 0.5], [1, 1, 0.5]]
    assert rivals_of(np.array([[0.5]])).tolist() == [[0]]


def test_scores_are_the_chance_of_being_right(rng):
    """The planted network is far too sure of itself."""

    def recording(count):
        heights = rng.uniform(0.55, 1, count)
        probabilities = np.zeros((count, 60), np.float32)
        probabilities[:, 20:40] = heights[:, None]
        real = rng.random(count) < ((heights - 0.55) / 0.45) ** 2
        starts = 60.0 * np.flatnonzero(real) + 20
        return HeldOutScene(
            probabilities.reshape(-1, 1), np.column_stack([starts, starts + 20, 0 * starts])
        ), real

    [rule] = choose_rules([recording(2000)[0]], np.array([[np.log(20), 0.5]]), np.array([False]))
    fresh, real = recording(4000)
    scores = rule.scores(rule.runs(fresh.probabilities[:, 0], 0 * fresh.probabilities[:, 0]))
    for some in np.array_split(np.argsort(scores), 5):
        assert scores[some].mean() == pytest.approx(real[some].mean(), abs=0.1)


def test_the_timeline_of_overlapping_detections_has_the_best_at_each_time():
    found = Detections(
        *np.array([[0, 20, 70], [50, 30, 80], [0, 1, 1]]), np.array([0.6, 0.9, 0.5]), ["a", "b"]
    )
    ends, labels = found.timeline(100)
    assert (ends.tolist(), labels) == ([20, 30, 50, 70, 80, 100], ["a", "b", "a", "", "b", ""])
