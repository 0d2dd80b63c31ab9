"""From frames × states scores to words. Nothing here knows where the scores come from."""

from typing import Any, NamedTuple

import numpy as np

from audiolect.core.arrays import Floats, Integers
from audiolect.core.errors import AudiolectError, require
from audiolect.models.ngram import NgramModel
from audiolect.models.ngram.automaton import as_automaton
from audiolect.models.trellis.lookahead import HIGH, LOW, WordGrammar, WordNetwork
from audiolect.models.trellis.words import search_words
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.lexicon import Lexicon
from audiolect.speech.network import build_network


class Search(NamedTuple):
    """A path scores its log-likelihood + `lm_weight` × its language score − `word_penalty` × its words."""

    lm_weight: float
    word_penalty: float
    beam: float
    max_active: int

    def check(self) -> None:
        require(0 < self.lm_weight < np.inf, "the language model's weight must be a positive number")
        require(np.isfinite(self.word_penalty), "the word penalty must be a number")
        require(self.beam > 0, "the beam must be positive")
        require(10 <= self.max_active <= 1_000_000, "the most active phones must be from 10 to 1,000,000")


def vocabulary(lexicon: Lexicon, language_model: NgramModel) -> dict[int, str]:
    """Return the language model's words that can be pronounced, by their numbers."""
    spellings = enumerate(map(lexicon.spelling, language_model.words))
    words = {number: word for number, word in spellings if word}
    if not words:
        raise AudiolectError("none of the language model's words is in the lexicon")
    return words


class DecodingGraph(NamedTuple):
    """A lexicon and a language model as the search reads them. `words` has the word of each pronunciation."""

    words: list[str]
    network: WordNetwork
    grammar: WordGrammar

    @classmethod
    def of(cls, hmms: PhoneHmms, lexicon: Lexicon, language_model: NgramModel) -> "DecodingGraph":
        words = vocabulary(lexicon, language_model)
        entries = sorted((way, number) for number, word in words.items() for way in lexicon.ways_to_say(word))
        network, spoken = build_network([way for way, _ in entries], hmms), [number for _, number in entries]
        return cls([words[number] for number in spoken], network, _grammar(language_model, spoken, network))


class Decoder:
    def __init__(self, graph: DecodingGraph, search: Search) -> None:
        search.check()
        self._graph, self._search = graph, search
        cheapest = search.word_penalty - search.lm_weight * graph.grammar.weights[: len(graph.words)].max()
        require(
            search.beam > cheapest,
            f"at this weight and penalty the likeliest word costs {cheapest:.0f}, so the beam must be wider",
        )

    def decode(self, scores: Floats) -> tuple[float, list[str]]:
        """Return the best path's score and words."""
        (words, network, grammar), (*weights, most_active) = self._graph, self._search
        require(
            scores.ndim == 2 and len(scores) and scores.shape[1] == len(network.stay),
            f"the decoder takes scores for {len(network.stay)} states, not {scores.shape}",
        )
        scores, (scale, penalty, beam) = np.require(scores, np.float32, ["C", "W"]), map(float, weights)
        total, labels = search_words(network, grammar, scores, scale, penalty, beam, int(most_active))
        return total, [words[label] for label in labels]


def _grammar(model: NgramModel, spoken: list[int], network: WordNetwork) -> WordGrammar:
    """Give each arc of the model one copy for each pronunciation of its word."""
    automaton, words = as_automaton(model), np.array([*spoken, model.end])
    arcs, labels = _copies(automaton.words, words, model.n_symbols)
    order = np.argsort(automaton.sources[arcs].astype(np.int64) * len(words) + labels, kind="stable")
    arcs, labels = arcs[order], labels[order]
    weights = automaton.weights[arcs]
    ranges = network.branches[:, [LOW, HIGH]].ravel()
    return WordGrammar(
        np.searchsorted(automaton.sources[arcs], np.arange(len(automaton.shorter) + 1)).astype(np.int32),
        labels,
        weights,
        automaton.targets[arcs],
        automaton.shorter,
        automaton.backoffs,
        np.maximum.reduceat(np.append(weights[: len(words)], np.float32(0)), ranges)[::2].copy(),
        automaton.start,
        automaton.start_weight,
    )


def _copies(arc_words: Integers, label_words: Integers, n_symbols: int) -> tuple[Any, Any]:
    """Return each pair of an arc and a label that have the same word."""
    by_word = np.argsort(label_words, kind="stable").astype(np.int32)
    counts = np.bincount(label_words, minlength=n_symbols).astype(np.int32)
    copies = counts[arc_words]
    arcs = np.arange(len(copies), dtype=np.int32).repeat(copies)
    shifts = counts.cumsum(dtype=np.int32)[arc_words] - copies.cumsum(dtype=np.int32)
    return arcs, by_word[np.arange(len(arcs), dtype=np.int32) + shifts[arcs]]
