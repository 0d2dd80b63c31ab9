"""A set of 5-state Bakis HMMs: decoding in a loop, and Baum-Welch along a transcript."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.features import Rows
from audiolect.kernels.simd import LaidOutPerMachine, aligned
from audiolect.models.gaussian import Mixtures, MixtureStatistics, maximum_likelihood
from audiolect.models.ngram import NgramModel
from audiolect.models.trellis import (
    STATES,
    STEPS,
    Graph,
    LoopGrammar,
    LoopSearch,
    Transcript,
    forward_backward,
    pad_transitions,
    score_width,
)
from audiolect.runtime.locks import cached_property

ALLOWED_STEPS = np.add.outer(np.arange(STATES), np.arange(STEPS)) <= STATES
BLOCK_FRAMES = 512
BOUNDARY_SLACK = 4
"""Frames by which Baum-Welch may move a boundary of the transcript, either way."""

# The arcs of one unit in the order of their targets: first the two that enter it from the unit before.
_ARC_STATE, _ARC_STEP = np.array(
    sorted(np.argwhere(ALLOWED_STEPS).tolist(), key=lambda arc: (sum(arc) % STATES, sum(arc) < STATES))
).T
_ARC_ENTERS = _ARC_STATE + _ARC_STEP == STATES
_LEAVERS = _ARC_STATE[_ARC_ENTERS]

_grammars: WeakKeyDictionary[NgramModel, dict[float, LoopGrammar]] = WeakKeyDictionary()


@dataclass(eq=False)
class BakisStatistics:
    emissions: MixtureStatistics
    transitions: Doubles
    log_likelihood: float

    def __add__(self, other: "BakisStatistics") -> "BakisStatistics":
        return BakisStatistics(
            self.emissions + other.emissions,
            self.transitions + other.transitions,
            self.log_likelihood + other.log_likelihood,
        )

    def update(self, variance_floor: Doubles) -> "BakisHmms":
        """The M step of Baum-Welch."""
        return BakisHmms(
            maximum_likelihood(self.emissions, variance_floor), transitions_from_counts(self.transitions)
        )


@stored("bakis-hmms")
@dataclass(frozen=True, eq=False)
class BakisHmms(LaidOutPerMachine):
    """State s of unit u is mixture s × n_units + u. `transitions[u, s]` is P(stay, move on, skip)."""

    emissions: Mixtures
    transitions: Doubles

    def __post_init__(self) -> None:
        require(
            self.transitions.shape[1:] == (STATES, STEPS)
            and self.emissions.n_states == STATES * self.n_units
            and ((self.transitions > 0) == ALLOWED_STEPS).all(),
            "the transitions are not those of these Bakis units",
        )

    @property
    def n_units(self) -> int:
        return len(self.transitions)

    @cached_property
    def log_transitions(self) -> Doubles:
        return np.log(self.transitions, out=np.full(self.transitions.shape, -np.inf), where=ALLOWED_STEPS)

    def decode(
        self, frames: Rows, grammars: Sequence[LoopGrammar], beam: float = np.inf
    ) -> list[tuple[float, Transcript]]:
        """The best path and its score under each grammar. The frames are scored once for all of them."""
        searches = [LoopSearch(self._padded_transitions, grammar, len(frames), beam) for grammar in grammars]
        paths: list[list[Transcript]] = [[] for _ in searches]
        for scores in self._score_blocks(frames):
            for search, path in zip(searches, paths, strict=True):
                path += search.advance(scores)
        return [
            (search.score, Transcript(*map(np.concatenate, zip(*path, strict=True))) if path[1:] else path[0])
            for search, path in zip(searches, paths, strict=True)
        ]

    def best_scores(self, frames: Rows, grammars: Sequence[LoopGrammar], beam: float = np.inf) -> Doubles:
        """(grammars, 2): the acoustic and the language score of the paths of `decode`, which are not kept."""
        searches = [LoopSearch(self._padded_transitions, grammar, len(frames), beam) for grammar in grammars]
        for scores in self._score_blocks(frames):
            for search in searches:
                search.advance(scores)
        return np.array([(each.score - each.language_score, each.language_score) for each in searches])

    def count(self, recordings: Sequence[Floats], transcripts: Sequence[Transcript]) -> BakisStatistics:
        """The Baum-Welch statistics of a batch of recordings, given their units."""
        frames, joined = np.concatenate(recordings), Transcript.joined(transcripts)
        # The batch is one chain, whose boundaries may move everywhere but between recordings.
        limits = np.cumsum([0, *map(len, recordings)])
        owner = np.repeat(np.arange(len(recordings)), [len(each.units) for each in transcripts])
        starts = np.maximum(joined.ends - joined.lengths - BOUNDARY_SLACK, limits[owner])
        stops = np.minimum(joined.ends + BOUNDARY_SLACK, limits[owner + 1])
        begun, over = (
            np.bincount(times, minlength=len(frames) + 1)[:-1].cumsum() for times in (starts, stops)
        )
        window = STATES * np.column_stack([over, begun])

        # Few units are open at once, so their scores share a few columns in turn.
        graph = self.chain(joined.units)
        columns = np.arange(len(graph.columns)) % (STATES * (begun - over).max())
        spans = np.column_stack([graph.columns, columns, starts.repeat(STATES), stops.repeat(STATES)])
        posteriors = forward_backward(
            replace(graph, columns=columns), self.emissions.score(frames, spans=spans), window
        )

        emissions, transitions = MixtureStatistics.zeros(self.emissions), np.zeros(self.transitions.shape)
        emissions.accumulate(frames, posteriors.occupancy, spans)
        place, state = np.divmod(graph.sources, STATES)
        np.add.at(
            transitions, (joined.units[place], state, graph.targets - graph.sources), posteriors.arc_counts
        )
        leaving = posteriors.occupancy[-1, columns[_LEAVERS - STATES]]
        transitions[joined.units[-1], _LEAVERS, STATES - _LEAVERS] += leaving
        return BakisStatistics(emissions, transitions, posteriors.log_likelihood)

    def chain(self, units: Integers) -> Graph:
        """The units one after another."""
        first = STATES * np.arange(len(units))[:, None]
        sources = (first + _ARC_STATE - STATES * _ARC_ENTERS).ravel()[len(_LEAVERS) :]
        steps = np.tile(_ARC_STEP, len(units))[len(_LEAVERS) :]
        weights = self.log_transitions[units[sources // STATES], sources % STATES, steps]
        initial, final = np.full((2, STATES * len(units)), -np.inf)
        initial[0] = 0.0
        final[_LEAVERS - STATES] = self.log_transitions[units[-1], _LEAVERS, STATES - _LEAVERS]
        columns = (units[:, None] + self.n_units * np.arange(STATES)).ravel()
        return Graph(columns, initial, final, sources, sources + steps, weights)

    @cached_property
    def _padded_transitions(self) -> Floats:
        return pad_transitions(self.log_transitions)

    def _score_blocks(self, frames: Rows) -> Iterator[Floats]:
        block = aligned((min(BLOCK_FRAMES, len(frames)), score_width(self.n_units)), None)
        block[:, self.emissions.n_states :] = 0.0
        for start in range(0, len(frames), BLOCK_FRAMES):
            yield self.emissions.score(frames[start : start + BLOCK_FRAMES], out=block)


def transitions_from_counts(counts: Doubles) -> Doubles:
    """Half a count for every allowed step keeps each path open."""
    smoothed = (counts + 0.5) * ALLOWED_STEPS
    return np.asarray(smoothed / smoothed.sum(axis=-1, keepdims=True))


def loop_grammar(model: NgramModel, weight: float = 1.0) -> LoopGrammar:
    """The tables of an n-gram model over units, with its log probabilities times `weight`."""
    made = _grammars.setdefault(model, {})
    if weight not in made:
        made[weight] = _tabulate(model, weight)
    return made[weight]


def _tabulate(model: NgramModel, weight: float) -> LoopGrammar:
    require(model.order <= 3, f"units are decoded with orders 1 to 3, not {model.order}")
    count = len(model.words)
    histories = np.column_stack([np.full(count + 1, -1), np.append(model.start, np.arange(count))])
    contexts = np.arange(1, count + 1)[None]
    if model.order == 3:
        # Only pairs that the model has seen need a row of their own. The others back off to a bigram's row.
        pairs = model.ngrams(2)
        pairs = pairs[(pairs[:, 0] != model.end) & (pairs[:, 1] < count)]
        contexts = np.tile(contexts, (count + 1, 1))
        contexts[np.minimum(pairs[:, 0], count), pairs[:, 1]] = len(histories) + np.arange(len(pairs))
        histories = np.vstack([histories, pairs])
    return LoopGrammar(weight * model.next_word_table(histories), contexts)
