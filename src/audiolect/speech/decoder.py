"""From frames × states scores to words. Nothing here knows where the scores come from."""

from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import AudiolectError, require
from audiolect.models.ngram import NgramModel
from audiolect.models.ngram.automaton import as_automaton
from audiolect.models.trellis.words import HIGH, LOW, WordGrammar, search_words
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
    """The language model's words that can be pronounced, by their numbers."""
    spellings = enumerate(map(lexicon.spelling, language_model.words))
    words = {number: word for number, word in spellings if word}
    if not words:
        raise AudiolectError("none of the language model's words is in the lexicon")
    return words


class Decoder:
    def __init__(self, hmms: PhoneHmms, lexicon: Lexicon, language_model: NgramModel, search: Search) -> None:
        search.check()
        words = vocabulary(lexicon, language_model)
        entries = sorted((way, number) for number, word in words.items() for way in lexicon.ways_to_say(word))
        self._words = [words[number] for _, number in entries]
        self._network = build_network([way for way, _ in entries], hmms)
        self._search = search
        self._grammar = self._weigh(language_model, [number for _, number in entries])
        cheapest = -self._grammar.weights[: len(entries)].max()
        require(
            search.beam > cheapest,
            f"at this weight and penalty the likeliest word costs {cheapest:.0f}, so the beam must be wider",
        )

    def decode(self, scores: Floats) -> tuple[float, list[str]]:
        """The best path's score and words."""
        require(
            scores.ndim == 2 and len(scores) and scores.shape[1] == len(self._network.stay),
            f"the decoder takes scores for {len(self._network.stay)} states, not {scores.shape}",
        )
        scores = np.require(scores, np.float32, ["C", "W"])
        total, labels = search_words(
            self._network, self._grammar, scores, float(self._search.beam), int(self._search.max_active)
        )
        return total, [self._words[label] for label in labels]

    def _weigh(self, model: NgramModel, spoken: list[int]) -> WordGrammar:
        """Give each arc of the model one copy for each pronunciation of its word."""
        automaton, words = as_automaton(model), np.array([*spoken, model.end])
        by_word, counts = np.argsort(words, kind="stable"), np.bincount(words, minlength=model.n_symbols)
        copies = counts[automaton.words]
        arcs = np.repeat(np.arange(len(copies)), copies)
        labels = by_word[np.arange(len(arcs)) + (counts.cumsum()[automaton.words] - copies.cumsum())[arcs]]
        order = np.lexsort((labels, automaton.sources[arcs]))
        arcs, labels, weight = arcs[order], labels[order], float(self._search.lm_weight)
        weights = weight * automaton.weights[arcs] - self._search.word_penalty * (labels < len(spoken))
        unigrams = np.append(weights[: len(words)], 0)
        return WordGrammar(
            np.searchsorted(automaton.sources[arcs], np.arange(len(automaton.shorter) + 1)),
            labels,
            weights,
            automaton.targets[arcs],
            automaton.shorter,
            weight * automaton.backoffs,
            automaton.start,
            weight * automaton.start_weight,
            _best_ahead(unigrams, self._network.branches),
            _best_ahead(unigrams, self._network.junctions),
        )


def _best_ahead(weights: Doubles, ranges: Integers) -> Doubles:
    return np.maximum.reduceat(weights, ranges[:, [LOW, HIGH]].ravel())[::2].copy()
