"""Beam search for words: tokens pass through a tree of pronunciations, each with its own n-gram history.

A token is one phone's HMM under one history. It carries the best language score that it can still reach, so
that pruning is fair. It forgets as much of its history as no word ahead of it depends on, and then merges with
other tokens. Neither step changes the score of a finished path.
"""

from typing import NamedTuple, cast

import numpy as np
from numba.extending import register_jitable

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.kernels.compiling import Function, kernel

PHONE_STATES = 3
LOW, HIGH, FIRST, STOP, KIND = range(5)
INSIDE, WORD, PAUSE = range(3)
"""A branch leads on through the tree, into the last phone of a word that is now known, or into a pause."""
WORD_END_SHARE = 0.7
"""Of the beam, for leaving a word: every word may follow, so this is where tokens multiply."""
_BINS = 256
_PLACE, _HISTORY, _TRAIL = 0, 1, 2
_AHEAD = PHONE_STATES


class WordNetwork(NamedTuple):
    """HMMs lead to junctions, junctions to branches, and branches to HMMs.

    Pronunciations are numbered in the order of the tree, so those ahead of any point run from LOW to below
    HIGH. The number after the last stands for the end of the sentence.
    """

    columns: Integers
    """(HMMs, 3): the column of the scores by which each state emits."""
    first_exit: Integers
    """HMM h leads to junctions `exits[first_exit[h] : first_exit[h + 1]]`. One more entry starts the search."""
    exits: Integers
    junctions: Integers
    """Rows of LOW, HIGH, and the FIRST and STOP of the branches."""
    branches: Integers
    """Rows of LOW, HIGH, the FIRST and STOP of the HMMs, and KIND."""
    stay: Doubles
    """The log probabilities of staying in and of leaving a state, by column."""
    leave: Doubles


class WordGrammar(NamedTuple):
    """A back-off automaton over pronunciations. History 0 is the empty one, and has an arc for every label."""

    first_arc: Integers
    labels: Integers
    weights: Doubles
    targets: Integers
    shorter: Integers
    backoffs: Doubles
    start: int
    start_weight: float
    best_at_branches: Doubles
    """The best weight from history 0 among the pronunciations ahead."""
    best_at_junctions: Doubles


def _uncounted(function: Function) -> Function:
    """A helper that allocates nothing. Counting references to the arrays in its tuples would take most of its time."""
    return cast(Function, register_jitable(error_model="numpy", forceinline=True, _nrt=False)(function))


@_uncounted
def _first_from(grammar: WordGrammar, history: int, label: int) -> int:
    low, high = grammar.first_arc[history], grammar.first_arc[history + 1]
    while low < high:
        middle = (low + high) >> 1
        if grammar.labels[np.uint64(middle)] < label:
            low = middle + 1
        else:
            high = middle
    return int(low)


@_uncounted
def _back_off(grammar: WordGrammar, history: int, low: int, high: int) -> tuple[int, int, float]:
    """The longest history with an arc in the range of labels, that arc, and the cost of getting there."""
    cost = 0.0
    while history:
        arc = _first_from(grammar, history, low)
        if arc < grammar.first_arc[history + 1] and grammar.labels[arc] < high:
            return history, arc, cost
        cost += grammar.backoffs[history]
        history = grammar.shorter[history]
    return 0, low, cost


@_uncounted
def _look_ahead(grammar: WordGrammar, history: int, arc: int, low: int, high: int, unigram: float) -> float:
    best, cost = -np.inf, 0.0
    while history:
        while arc < grammar.first_arc[history + 1] and grammar.labels[arc] < high:
            best = max(best, cost + grammar.weights[arc])
            arc += 1
        cost += grammar.backoffs[history]
        history = grammar.shorter[history]
        arc = _first_from(grammar, history, low) if history else 0
    return float(max(best, cost + unigram))


@_uncounted
def _slot(table: Integers, stamp: int, place: int, history: int) -> int:
    """The row of an open hash table for a key. Rows are a stamp, a key and a value; other stamps mean free."""
    key, mask = (history << 32) | place, len(table) - 1
    slot = ((place * 40503 + history * 2654435761) >> 3 ^ place) & mask
    while table[slot, 0] == stamp and table[slot, 1] != key:
        slot = (slot + 1) & mask
    table[slot, 1] = key
    return int(slot)


class _Tokens(NamedTuple):
    scores: Doubles
    """For each state, and then the look-ahead that those include."""
    links: Integers
    """The HMM, the history, and each state's place in the trail of words."""
    tops: Doubles


class _Arrivals(NamedTuple):
    scores: Doubles
    hopes: Doubles
    """The best language score ahead."""
    links: Integers
    """The junction, the history, and the place in the trail."""


@kernel
def search_words(
    network: WordNetwork, grammar: WordGrammar, scores: Floats, beam: float, most_active: int
) -> tuple[float, Integers]:
    """The best path's score and pronunciations. If no path ends in time, the best so far, with a score of -inf."""
    room, size = 3 * most_active + len(network.columns) // 4 + 1024, 16
    while size < 2 * room:
        size *= 2
    table, bins = np.zeros((size, 3), np.int64), np.empty(_BINS + 1, np.int64)
    tokens = _Tokens(
        np.zeros((room, _AHEAD + 1)), np.zeros((room, _TRAIL + PHONE_STATES), np.int64), np.empty(room)
    )
    arrivals = _Arrivals(np.empty(room), np.empty(room), np.empty((room, _TRAIL + 1), np.int64))
    # Each row of the trail is a pronunciation and the row before it.
    trail, written = np.empty((2 * room, 2), np.int64), 1
    tokens.scores[0, PHONE_STATES - 1] = grammar.start_weight
    tokens.links[0, _PLACE], tokens.links[0, _HISTORY] = len(network.columns), grammar.start
    count, waiting, best = (
        0,
        _leave(network, grammar, tokens, 1, -np.inf, -np.inf, table, 1, arrivals),
        -np.inf,
    )
    for t in range(len(scores)):
        best = _advance(network, tokens, count, scores[t])
        floor = best - beam
        if count > most_active:
            floor = max(floor, _floor_for(tokens.tops[:count], best, most_active, bins))
        count = _prune(tokens, count, floor, table, 2 * t + 2)
        if written + room > len(trail):
            trail = np.concatenate((trail, trail))
        count, written = _enter(
            network,
            grammar,
            arrivals,
            waiting,
            scores[t],
            floor,
            table,
            2 * t + 2,
            tokens,
            count,
            trail,
            written,
        )
        word_floor = (
            best - WORD_END_SHARE * (best - floor)
            if best > floor > -np.inf and t + 1 < len(scores)
            else floor
        )
        waiting = _leave(network, grammar, tokens, count, floor, word_floor, table, 2 * t + 3, arrivals)

    total, last = _finish(network, grammar, arrivals, waiting)
    if total == -np.inf and count:
        token, state = divmod(tokens.scores[:count, :PHONE_STATES].argmax(), PHONE_STATES)
        last = tokens.links[token, _TRAIL + state]
    spoken = []
    while last:
        spoken.append(trail[last, 0])
        last = trail[last, 1]
    return total, np.array(spoken[::-1], np.int64)


@_uncounted
def _advance(network: WordNetwork, tokens: _Tokens, count: int, frame: Floats) -> float:
    """Viterbi's step within each HMM. Returns the best score."""
    scores, links, best = tokens.scores, tokens.links, -np.inf
    for token in range(count):
        hmm, top = np.uint64(links[token, _PLACE]), -np.inf
        for state in range(PHONE_STATES - 1, -1, -1):
            column = np.uint64(network.columns[hmm, state])
            score = scores[token, state] + network.stay[column]
            if state:
                moved = scores[token, state - 1] + network.leave[np.uint64(network.columns[hmm, state - 1])]
                links[token, _TRAIL + state] = links[token, _TRAIL + state - (moved > score)]
                score = max(score, moved)
            scores[token, state] = score + frame[column]
            top = max(top, scores[token, state])
        tokens.tops[token], best = top, max(best, top)
    return best


@_uncounted
def _floor_for(tops: Doubles, best: float, wanted: int, bins: Integers) -> float:
    """A score that about `wanted` tokens reach, by a histogram."""
    width = 1e-6
    for top in tops:
        width = max(width, (best - top) / _BINS)
    for place in range(len(bins)):
        bins[place] = 0
    for top in tops:
        bins[int(min(_BINS, (best - top) / width))] += 1
    place, reached = 0, bins[0]
    while place < _BINS and reached + bins[place + 1] <= wanted:
        place += 1
        reached += bins[place]
    return float(best - (place + 1) * width)


@_uncounted
def _prune(tokens: _Tokens, count: int, floor: float, table: Integers, stamp: int) -> int:
    """Close up the tokens that reach the floor, and enter them in the table."""
    kept = 0
    for token in range(count):
        if tokens.tops[token] >= floor:
            for part in range(_AHEAD + 1):
                tokens.scores[kept, part] = tokens.scores[token, part]
            for part in range(_TRAIL + PHONE_STATES):
                tokens.links[kept, part] = tokens.links[token, part]
            slot = _slot(table, stamp, tokens.links[kept, _PLACE], tokens.links[kept, _HISTORY])
            table[slot, 0], table[slot, 2] = stamp, kept
            kept += 1
    return kept


@_uncounted
def _leave(
    network: WordNetwork,
    grammar: WordGrammar,
    tokens: _Tokens,
    count: int,
    floor: float,
    word_floor: float,
    table: Integers,
    stamp: int,
    arrivals: _Arrivals,
) -> int:
    """Keep the best arrival at each junction under each history, and return how many there are."""
    waiting = 0
    for token in range(count):
        hmm, score, ahead = (
            tokens.links[token, _PLACE],
            tokens.scores[token, PHONE_STATES - 1],
            tokens.scores[token, _AHEAD],
        )
        if hmm < len(network.columns):
            score += network.leave[network.columns[hmm, PHONE_STATES - 1]]
        if score <= (floor if ahead else word_floor):
            continue
        for way in range(network.first_exit[hmm], network.first_exit[hmm + 1]):
            junction = network.exits[way]
            low, high = network.junctions[junction, LOW], network.junctions[junction, HIGH]
            history, arc, cost = _back_off(grammar, tokens.links[token, _HISTORY], low, high)
            hope = np.inf  # A pause, or the end, is always worth a try.
            if high < grammar.first_arc[1]:
                hope = _look_ahead(grammar, history, arc, low, high, grammar.best_at_junctions[junction])
            if score - ahead + cost + hope < floor:
                continue
            slot = _slot(table, stamp, junction, history)
            if table[slot, 0] != stamp:
                if waiting == len(arrivals.scores):
                    continue
                table[slot, 0], table[slot, 2], arrivals.scores[waiting] = stamp, waiting, -np.inf
                arrivals.links[waiting, _PLACE], arrivals.links[waiting, _HISTORY] = junction, history
                arrivals.hopes[waiting] = hope
                waiting += 1
            if score - ahead + cost > arrivals.scores[table[slot, 2]]:
                arrivals.scores[table[slot, 2]] = score - ahead + cost
                arrivals.links[table[slot, 2], _TRAIL] = tokens.links[token, _TRAIL + PHONE_STATES - 1]
    return waiting


@_uncounted
def _enter(
    network: WordNetwork,
    grammar: WordGrammar,
    arrivals: _Arrivals,
    waiting: int,
    frame: Floats,
    floor: float,
    table: Integers,
    stamp: int,
    tokens: _Tokens,
    count: int,
    trail: Integers,
    written: int,
) -> tuple[int, int]:
    """Take the arrivals along their branches into first states. Returns the new `count` and `written`."""
    branches = network.branches
    for place in range(waiting):
        junction = arrivals.links[place, _PLACE]
        for branch in range(network.junctions[junction, FIRST], network.junctions[junction, STOP]):
            low, high, kind = branches[branch, LOW], branches[branch, HIGH], branches[branch, KIND]
            hope = (
                arrivals.hopes[place] if arrivals.links[place, _HISTORY] else grammar.best_at_branches[branch]
            )
            if (
                kind == INSIDE
                and arrivals.scores[place] + hope + frame[network.columns[branches[branch, FIRST], 0]] < floor
            ):
                continue
            history, arc, cost = _back_off(grammar, arrivals.links[place, _HISTORY], low, high)
            ahead, behind, unwritten = 0.0, arrivals.links[place, _TRAIL], kind == WORD
            if kind == WORD:
                history, cost = grammar.targets[arc], cost + grammar.weights[arc]
            elif kind == INSIDE:
                ahead = _look_ahead(grammar, history, arc, low, high, grammar.best_at_branches[branch])
            for hmm in range(branches[branch, FIRST], branches[branch, STOP]):
                score = arrivals.scores[place] + cost + ahead + frame[network.columns[hmm, 0]]
                if score < floor or (unwritten and written == len(trail)):
                    continue
                slot = _slot(table, stamp, hmm, history)
                if table[slot, 0] != stamp:
                    if count == len(tokens.tops):
                        continue
                    table[slot, 0], table[slot, 2] = stamp, count
                    for state in range(PHONE_STATES):
                        tokens.scores[count, state], tokens.links[count, _TRAIL + state] = -np.inf, 0
                    tokens.scores[count, _AHEAD] = ahead
                    tokens.links[count, _PLACE], tokens.links[count, _HISTORY] = hmm, history
                    count += 1
                token = table[slot, 2]
                if score > tokens.scores[token, 0]:
                    if unwritten:
                        trail[written, 0], trail[written, 1] = low, behind
                        behind, written, unwritten = written, written + 1, False
                    tokens.scores[token, 0], tokens.links[token, _TRAIL] = score, behind
    return count, written


@_uncounted
def _finish(
    network: WordNetwork, grammar: WordGrammar, arrivals: _Arrivals, waiting: int
) -> tuple[float, int]:
    """The best score with the end of the sentence added, and its place in the trail."""
    total, last, end = -np.inf, 0, grammar.first_arc[1] - 1
    for place in range(waiting):
        if network.junctions[arrivals.links[place, _PLACE], HIGH] > end:
            _, arc, cost = _back_off(grammar, arrivals.links[place, _HISTORY], end, end + 1)
            if arrivals.scores[place] + cost + grammar.weights[arc] > total:
                total, last = (
                    arrivals.scores[place] + cost + grammar.weights[arc],
                    arrivals.links[place, _TRAIL],
                )
    return total, last
