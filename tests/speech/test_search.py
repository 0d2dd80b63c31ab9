"""The recursions of the recogniser, against exhaustive search and the general trellis."""

import itertools

import numpy as np
import pytest

from audiolect.models.ngram import estimate, read_arpa
from audiolect.models.ngram.automaton import as_automaton
from audiolect.models.trellis import Graph, forward_backward, viterbi
from audiolect.models.trellis.chain import chain_path
from audiolect.models.trellis.pruned import PrunedSum
from audiolect.speech import Lexicon
from audiolect.speech.alignment import PAUSE_CONTEXT, TranscriptGraph
from audiolect.speech.decoder import Decoder, DecodingGraph, Search
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.tree import PhoneTree, grow_tree

LEXICON = Lexicon({"A": ["a"], "AB": ["a b", "b"], "ABC": ["a b c"], "CA": ["c a"], "KA": ["c a"]})


def random_hmms(rng, n_phones, n_states):
    """A tree grown on noise asks about every part of the context."""
    grid = np.column_stack([rng.integers(size, size=3000) for size in (n_phones, n_phones, n_phones, 4, 3)])
    means = rng.standard_normal((len(grid), 2))
    moments = 100 * np.column_stack([means, means**2 + 1, np.ones(len(grid))])
    tree = grow_tree(grid[:, :4], grid[:, 4], moments, n_phones, n_states, np.full(2, 0.01))
    return PhoneHmms(tree, rng.uniform(0.2, 0.8, tree.n_states))


def sayings(words):
    """The phones in context of each choice of pronunciations and pauses."""
    for ways in itertools.product(*map(LEXICON.ways_to_say, words)):
        for pauses in itertools.product([[], [(0, 0)]], repeat=len(words) + 1):
            marked = list(pauses[0])
            for way, pause in zip(ways, pauses[1:], strict=True):
                marked += [(phone, (i == 0) + 2 * (i == len(way) - 1)) for i, phone in enumerate(way)] + pause
            phones = [0, *(phone for phone, _ in marked), 0]
            yield [
                (*phones[i : i + 3], edges) if phone else PAUSE_CONTEXT
                for i, (phone, edges) in enumerate(marked)
            ]


def best_saying(words, hmms, scores):
    best = -np.inf
    for contexts in sayings(words):
        if 0 < 3 * len(contexts) <= len(scores):
            states = hmms.tree.states(np.array(contexts)).ravel()
            alpha = np.append(scores[0, states[0]], np.full(len(states) - 1, -np.inf))
            for frame in scores[1:]:
                moved = np.append(-np.inf, (alpha + hmms.log_leave[states])[:-1])
                alpha = np.maximum(alpha + hmms.log_stay[states], moved) + frame[states]
            best = max(best, alpha[-1] + hmms.log_leave[states[-1]])
    return best


class GivenScores:
    """Stands where a network would: the frames are the scores."""

    def score(self, frames, *, spans=None):
        return np.ascontiguousarray(frames[:, spans[:, 0]])


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_the_search_finds_the_best_of_all_sentences(order):
    rng, words = np.random.default_rng(order), list(LEXICON.pronunciations)
    hmms = random_hmms(rng, len(LEXICON.phones), 80)
    model = estimate([rng.integers(5, size=rng.integers(1, 5)) for _ in range(12)], words, order)
    decoder = Decoder(DecodingGraph.of(hmms, LEXICON, model), Search(1.5, -2.0, np.inf, 10_000))
    for _ in range(3):
        scores = 3 * rng.standard_normal((14, hmms.tree.n_states)).astype(np.float32)
        totals = {
            each: best_saying(each, hmms, scores) + 1.5 * model.score(np.array(numbers, int)) + 2 * len(each)
            for length in range(5)
            for numbers in itertools.product(range(5), repeat=length)
            for each in [tuple(words[number] for number in numbers)]
            if sum(min(map(len, LEXICON.ways_to_say(word))) for word in each) <= 4
        }
        total, found = decoder.decode(scores)
        assert total == pytest.approx(max(totals.values()), abs=1e-4)
        assert totals[tuple(found)] == pytest.approx(total, abs=1e-4)


def test_alignment_finds_the_best_way_of_saying_a_transcript(rng):
    hmms = random_hmms(rng, len(LEXICON.phones), 80)
    for words in [[], ["A"], ["AB", "A", "CA"], ["ABC", "AB", "AB"], ["A", "UNKNOWN"]]:
        scores = 3 * rng.standard_normal((40, hmms.tree.n_states)).astype(np.float32)
        path, states = TranscriptGraph.of(words, LEXICON).align(hmms, GivenScores(), scores)
        steps = np.where(np.diff(path, append=-1), hmms.log_leave[states], hmms.log_stay[states])
        total = scores[np.arange(40), states].sum() + steps.sum()
        assert total == pytest.approx(best_saying(words, hmms, scores), abs=1e-3)
    assert TranscriptGraph.of(["ABC"], LEXICON).align(hmms, GivenScores(), scores[:8]) is None


def test_twenty_thousand_words_fit_the_search(rng):
    phones = [f"p{number}" for number in range(30)]
    ways = {" ".join(rng.choice(phones, rng.integers(3, 8))): None for _ in range(21_000)}
    lexicon = Lexicon({f"w{number}": [way] for number, way in enumerate(list(ways)[:20_000])})
    words, hmms = list(lexicon.pronunciations), random_hmms(rng, 32, 400)
    model = estimate([rng.zipf(1.2, 10) % 20_000 for _ in range(3000)], words, 4)
    spoken = [words[number] for number in rng.integers(20_000, size=8)]
    graph = TranscriptGraph.of(spoken, lexicon)
    states = graph.align(hmms, GivenScores(), rng.standard_normal((400, 400)).astype(np.float32)).states
    scores = rng.normal(-8, 2, (400, 400)).astype(np.float32)
    scores[np.arange(400), states] = 0
    assert len(words) == 20_000
    assert Decoder(DecodingGraph.of(hmms, lexicon, model), Search(1, 0, 60, 2000)).decode(scores)[1] == spoken


def test_a_crowded_search_still_gives_words(rng):
    hmms = random_hmms(rng, len(LEXICON.phones), 80)
    model = estimate([rng.integers(5, size=6) for _ in range(50)], list(LEXICON.pronunciations), 4)
    _, words = Decoder(DecodingGraph.of(hmms, LEXICON, model), Search(1, -5, np.inf, 10)).decode(
        np.zeros((200, 80), np.float32)
    )
    assert words
    assert set(words) <= set(LEXICON.pronunciations)


def test_the_automaton_scores_as_a_pruned_arpa_model_does(tmp_path):
    (tmp_path / "lm").write_text(
        "\\data\\\n\\1-grams:\n-1 </s> -99\n-99 <s> -0.3\n-0.5 x -0.2\n-0.6 y -0.4\n\\2-grams:\n-0.1 x y -0.7\n"
        "-0.3 x x -0.1\n\\3-grams:\n-0.2 x x y\n-0.3 y x </s>\n\\end\\\n"
    )
    model = read_arpa(tmp_path / "lm")
    automaton = as_automaton(model)
    arcs = {(source, word): rest for source, word, *rest in zip(*automaton[:4], strict=True)}
    for sentence in itertools.product(range(2), repeat=4):
        state, total = automaton.start, automaton.start_weight
        for word in [*sentence, model.end]:
            while (state, word) not in arcs:
                state, total = automaton.shorter[state], total + automaton.backoffs[state]
            weight, state = arcs[state, word]
            total += weight
        assert total == pytest.approx(model.score(np.array(sentence)))


def random_graph(rng, allowed):
    targets, sources = np.nonzero(allowed)
    count = len(allowed)
    return Graph(
        rng.integers(6, size=count),
        np.zeros(count),
        np.zeros(count),
        sources,
        targets,
        -rng.random(len(sources)),
    )


def test_a_chain_in_blocks_agrees_with_viterbi(rng):
    graph = random_graph(rng, np.tril(rng.random((20, 20)) < 0.3) | np.eye(20, dtype=bool))
    graph.initial[2:] = graph.final[:-2] = -np.inf
    scores = rng.standard_normal((50, 6)).astype(np.float32)
    assert (chain_path(graph, np.array_split(scores, 4)) == viterbi(graph, scores)[1]).all()


def test_the_pruned_sum_agrees_with_forward_backward(rng):
    graph = random_graph(rng, (rng.random((20, 20)) < 0.2) | np.eye(20, dtype=bool))
    scores = 3 * rng.standard_normal((50, 6)).astype(np.float32)
    exact = forward_backward(graph, scores)
    for beam, tolerance in [(60, 1e-4), (12, 0.05)]:
        total, occupancy = PrunedSum(graph, beam).occupancy(scores)
        assert total == pytest.approx(exact.log_likelihood, abs=tolerance)
        assert occupancy == pytest.approx(exact.occupancy, abs=tolerance)


def test_the_tree_finds_the_context_that_matters(rng):
    grid = np.array(list(itertools.product(range(6), range(6), range(6), range(4), range(3))))
    coloured = (grid[:, 1] == 2) & (grid[:, 4] == 0) & (grid[:, 0] >= 4)
    means = np.column_stack([np.where(grid[:, 1] >= 4, 10, 0) + grid[:, 1] / 10, 3.0 * coloured])
    moments = 10 * np.column_stack([means, means**2 + 1, np.ones(len(grid))])
    tree = grow_tree(grid[:, :4], grid[:, 4], moments, 6, 19, np.full(2, 0.01))
    states = tree.states(np.ascontiguousarray(grid[:, :4]))[np.arange(len(grid)), grid[:, 4]]
    assert len(set(states[coloured])) == 1
    assert set(states[coloured]).isdisjoint(states[~coloured])
    assert (tree.root_of_states[states] == 3 * grid[:, 1] + grid[:, 4]).all()
    assert PhoneTree.of_monophones(6).states(np.array([[5, 2, 4, 1]])).tolist() == [[6, 7, 8]]
