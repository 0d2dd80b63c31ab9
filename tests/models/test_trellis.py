import itertools

import numpy as np
import pytest
from planted import random_units, speak
from scipy.special import logsumexp

from audiolect.models.hmm import loop_grammar
from audiolect.models.ngram import estimate
from audiolect.models.trellis import (
    DenseChain,
    Graph,
    LoopSearch,
    forward_backward,
    loop,
    pad_transitions,
    score_width,
    smoothest_path,
    viterbi,
)


def graph_of(columns, initial, final, arcs):
    sources, targets, weights = map(np.array, zip(*sorted(arcs, key=lambda arc: arc[1]), strict=True))
    return Graph(np.array(columns), np.array(initial), np.array(final), sources, targets, weights)


@pytest.mark.parametrize("window", [None, np.array([[0, 2], [0, 3], [1, 3], [0, 4], [2, 4]])])
def test_recursions_equal_the_enumeration_of_paths(window, rng):
    weights, columns = rng.normal(size=(4, 4)), np.array([0, 1, 2, 1])
    weights[0, 3] = weights[2, 0] = -np.inf
    arcs = [(i, j, weights[i, j]) for i, j in np.argwhere(np.isfinite(weights))]
    graph, scores = (
        graph_of(columns, *rng.normal(size=(2, 4)), arcs),
        rng.normal(size=(5, 3)).astype(np.float32),
    )
    paths = np.array(
        list(itertools.product(*([range(4)] * 5 if window is None else itertools.starmap(range, window))))
    )
    totals = (
        graph.initial[paths[:, 0]]
        + graph.final[paths[:, -1]]
        + weights[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    )
    totals += scores[np.arange(5), columns[paths]].sum(axis=1, dtype=float)

    score, path = viterbi(graph, scores, window)
    assert score == pytest.approx(totals.max())
    np.testing.assert_array_equal(path, paths[totals.argmax()])

    posteriors, shares = forward_backward(graph, scores, window), np.exp(totals - logsumexp(totals))
    assert posteriors.log_likelihood == pytest.approx(logsumexp(totals))
    occupancy = [np.bincount(columns[paths[:, t]], shares, 3) for t in range(5)]
    np.testing.assert_allclose(posteriors.occupancy, occupancy, atol=1e-6)
    counts = np.zeros((4, 4))
    np.add.at(counts, (paths[:, :-1], paths[:, 1:]), shares[:, None])
    np.testing.assert_allclose(posteriors.arc_counts, counts[graph.sources, graph.targets], atol=1e-6)


@pytest.mark.parametrize(("count", "length", "spread"), [(1, 5, 1), (3, 1, 1), (8, 700, 40), (37, 150, 3)])
def test_the_dense_chain_equals_the_general_recursion(count, length, spread, rng):
    initial, *transitions = rng.dirichlet(np.full(count, 0.2), count + 1) + 1e-7
    transitions = np.array(transitions)
    scores = (spread * rng.normal(size=(length, count)) - 80).astype(np.float32)
    arcs = [(i, j, np.log(weight)) for (i, j), weight in np.ndenumerate(transitions)]
    graph = graph_of(range(count), np.log(initial), np.zeros(count), arcs)
    chain, expected = DenseChain(initial, transitions), forward_backward(graph, scores)
    assert chain.log_likelihood(scores) == pytest.approx(expected.log_likelihood, abs=1e-5 * length)
    occupancy, counts = chain.posteriors(scores)
    np.testing.assert_allclose(occupancy, expected.occupancy, atol=2e-5)
    np.testing.assert_allclose(counts[graph.sources, graph.targets], expected.arc_counts, 1e-4, 1e-5)


def spelled_out(hmms, model, weight):
    """The loop as a general graph, with a copy of each unit for every history."""
    count, steps = hmms.n_units, hmms.log_transitions
    copies = list(itertools.product([*range(count), model.start] if model.order == 3 else [-1], range(count)))
    first = {copy: 5 * number for number, copy in enumerate(copies)}
    initial, final = np.full((2, 5 * len(copies)), -np.inf)
    arcs = []
    for (history, unit), base in first.items():
        if history in (-1, model.start):
            initial[base] = weight * model.log_probability(np.array([[model.start, unit]]))[0]
        after = weight * model.log_probability(np.array([[history, unit, word] for word in range(count + 1)]))
        for state, step in np.argwhere(np.isfinite(steps[unit])):
            cost = steps[unit, state, step]
            if state + step < 5:
                arcs.append((base + state, base + state + step, cost))
                continue
            final[base + state] = cost + after[count]
            onward = unit if model.order == 3 else -1
            arcs += [(base + state, first[onward, word], cost + after[word]) for word in range(count)]
    return graph_of([state * count + unit for _, unit in copies for state in range(5)], initial, final, arcs)


def language_model(rng, count, order):
    text = [rng.choice(count, 30, p=rng.dirichlet(np.full(count, 0.5))) for _ in range(6)]
    return estimate(text, [str(unit) for unit in range(count)], order)


@pytest.mark.parametrize(
    ("count", "order", "length"),
    [
        (1, 2, 9),
        (2, 1, 3),
        (5, 1, 200),
        (7, 2, 3),
        (40, 2, 9000),
        (70, 2, 700),
        (4, 3, 4),
        (6, 3, 3000),
        (35, 3, 150),
    ],
)
@pytest.mark.parametrize("spare_links", [1, loop.SPARE_LINKS])
def test_the_unit_loop_equals_the_general_decoder(count, order, length, spare_links, rng, monkeypatch):
    monkeypatch.setattr(loop, "SPARE_LINKS", spare_links)
    hmms, model = random_units(rng, count, spread=0.7), language_model(rng, count, order)
    frames = rng.normal(size=(length, 6)).astype(np.float32)
    graph = spelled_out(hmms, model, 2.0)
    expected, path = viterbi(graph, hmms.emissions.score(frames))
    [(score, transcript)] = hmms.decode(frames, [loop_grammar(model, 2.0)])
    assert score == pytest.approx(expected, rel=1e-6)
    np.testing.assert_array_equal(transcript.units.repeat(transcript.lengths), graph.columns[path] % count)
    language = 2 * model.score(transcript.units)
    assert loop_grammar(model, 2.0).score(transcript.units) == pytest.approx(language)
    np.testing.assert_allclose(
        hmms.best_scores(frames, [loop_grammar(model, 2.0)]), [[score - language, language]]
    )


@pytest.mark.parametrize("order", [2, 3])
def test_a_long_search_hands_over_its_units_as_it_goes(order, rng):
    hmms, grammar = random_units(rng, 6), loop_grammar(language_model(rng, 6, order))
    search = LoopSearch(pad_transitions(hmms.log_transitions), grammar, 100_000, beam=30)
    scores = np.zeros((60_000, score_width(6)), np.float32)
    scores[:, :30] = rng.normal(scale=5, size=(60_000, 30))
    assert max(piece.ends.max(initial=0) for piece in search.advance(scores)) > 50_000


def test_a_beam_never_beats_exact_decoding_and_always_ends(rng):
    hmms, grammar = random_units(rng, 20, spread=1), loop_grammar(language_model(rng, 20, 3))
    frames, _ = speak(hmms, rng.integers(20, size=60), rng)
    narrow, wide, exact = (hmms.decode(frames, [grammar], beam)[0] for beam in (0.5, 60, np.inf))
    assert narrow[0] < exact[0]
    assert narrow[1].ends[-1] == len(frames)
    np.testing.assert_array_equal(wide[1], exact[1])


def test_the_smoothest_path_equals_enumeration(rng):
    paths = np.array(list(itertools.product(range(3), repeat=7)))
    for cost in (0, 0.5, 2, 50):
        scores = rng.normal(size=(7, 3))
        totals = scores[np.arange(7), paths].sum(axis=1) - cost * (np.diff(paths) != 0).sum(axis=1)
        np.testing.assert_array_equal(smoothest_path(scores, cost), paths[totals.argmax()])
