"""Beam search for words: tokens pass through a tree of pronunciations, each with its own n-gram history.

A token is one phone's HMM under one history. It carries the best language score that it can still reach, so
that pruning is fair. It forgets as much of its history as no word ahead of it depends on, and then merges with
other tokens. Neither step changes the score of a finished path.
"""

from typing import NamedTuple

import numpy as np

from audiolect.arrays import Doubles, Floats, Integers
from audiolect.simd import inlined, kernel

PHONE_STATES = 3
LOW, HIGH, FIRST, STOP, KIND = range(5)
INSIDE, WORD, PAUSE = range(3)
"""A branch leads on through the tree, into the last phone of a word that is now known, or into a pause."""
WORD_END_SHARE = 0.7
"""Of the beam, for leaving a word: every word may follow, so this is where tokens multiply."""
_HMM, _HISTORY, _TRAIL = 0, 1, 2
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
    best_unigrams: Doubles
    """The best weight from history 0 among the pronunciations ahead of each branch."""


@inlined
def _first_from(grammar: WordGrammar, history: int, label: int) -> int:
    low, high = grammar.first_arc[history], grammar.first_arc[history + 1]
    while low < high:
        middle = (low + high) >> 1
        if grammar.labels[np.uint64(middle)] < label:
            low = middle + 1
        else:
            high = middle
    return int(low)


@inlined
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


@inlined
def _look_ahead(grammar: WordGrammar, history: int, arc: int, low: int, high: int, branch: int) -> float:
    best, cost = -np.inf, 0.0
    while history:
        while arc < grammar.first_arc[history + 1] and grammar.labels[arc] < high:
            best = max(best, cost + grammar.weights[arc])
            arc += 1
        cost += grammar.backoffs[history]
        history = grammar.shorter[history]
        arc = _first_from(grammar, history, low) if history else 0
    return float(max(best, cost + grammar.best_unigrams[branch]))


@inlined
def _slot(table: Integers, stamp: int, place: int, history: int) -> int:
    """The row of an open hash table for a key. Rows are a stamp, a key and a value; other stamps mean free."""
    key, mask = (history << 32) | place, len(table) - 1
    slot = ((place * 40503 + history * 2654435761) >> 3 ^ place) & mask
    while table[slot, 0] == stamp and table[slot, 1] != key:
        slot = (slot + 1) & mask
    table[slot, 1] = key
    return int(slot)


@kernel
def search_words(
    network: WordNetwork, grammar: WordGrammar, scores: Floats, beam: float, most_active: int
) -> tuple[float, Integers]:
    """The best path's score and pronunciations. If no path ends in time, the best so far, with a score of -inf."""
    room, size = 4 * most_active, 16
    while size < 2 * room:
        size *= 2
    table = np.zeros((size, 3), np.int64)
    # A token's scores and its look-ahead; its HMM, its history, and the trail of words behind each state.
    values, links = np.empty((room, PHONE_STATES + 1)), np.empty((room, _TRAIL + PHONE_STATES), np.int64)
    arrivals, arrival_links = np.empty(room), np.empty((room, 3), np.int64)
    tops, trail = np.empty(room), [(-1, -1)]
    end = grammar.first_arc[1] - 1
    values[0], links[0] = grammar.start_weight, 0
    values[0, _AHEAD], links[0, _HMM], links[0, _HISTORY] = 0.0, len(network.columns), grammar.start
    count, best, floor = 1, -np.inf, -np.inf

    for t in range(len(scores) + 1):
        stamp, waiting = 2 * t + 1, 0
        for token in range(count):
            hmm, score = links[token, _HMM], values[token, PHONE_STATES - 1]
            score += network.leave[network.columns[hmm, PHONE_STATES - 1]] if t else 0.0
            between_words = values[token, _AHEAD] == 0.0
            if t < len(scores) and score < (
                max(floor, best - WORD_END_SHARE * beam) if between_words else floor
            ):
                continue
            for way in range(network.first_exit[hmm], network.first_exit[hmm + 1]):
                junction = network.exits[way]
                low, high = network.junctions[junction, LOW], network.junctions[junction, HIGH]
                history, _, cost = _back_off(grammar, links[token, _HISTORY], low, high)
                arrival = score - values[token, _AHEAD] + cost
                slot = _slot(table, stamp, junction, history)
                if table[slot, 0] != stamp:
                    if waiting == room:
                        continue
                    table[slot, 0], table[slot, 2], arrivals[waiting] = stamp, waiting, -np.inf
                    arrival_links[waiting, 0], arrival_links[waiting, _HISTORY] = junction, history
                    waiting += 1
                if arrival > arrivals[table[slot, 2]]:
                    arrivals[table[slot, 2]] = arrival
                    arrival_links[table[slot, 2], _TRAIL] = links[token, _TRAIL + PHONE_STATES - 1]
        if t == len(scores):
            break

        frame, stamp, best = scores[t], stamp + 1, -np.inf
        count = count if t else 0
        for token in range(count):
            hmm, top = np.uint64(links[token, _HMM]), -np.inf
            for state in range(PHONE_STATES - 1, -1, -1):
                column = np.uint64(network.columns[hmm, state])
                score = values[token, state] + network.stay[column]
                if state:
                    moved = (
                        values[token, state - 1] + network.leave[np.uint64(network.columns[hmm, state - 1])]
                    )
                    links[token, _TRAIL + state] = links[token, _TRAIL + state - (moved > score)]
                    score = max(score, moved)
                values[token, state] = score + frame[column]
                top = max(top, values[token, state])
            tops[token], best = top, max(best, top)
        floor = best - beam
        if count > most_active:
            floor = max(floor, _floor_for(tops[:count], best, most_active))
        kept = 0
        for token in range(count):
            if tops[token] >= floor:
                for part in range(values.shape[1]):
                    values[kept, part] = values[token, part]
                for part in range(links.shape[1]):
                    links[kept, part] = links[token, part]
                slot = _slot(table, stamp, links[kept, _HMM], links[kept, _HISTORY])
                table[slot, 0], table[slot, 2] = stamp, kept
                kept += 1
        count = kept

        for place in range(waiting):
            junction = arrival_links[place, 0]
            for branch in range(network.junctions[junction, FIRST], network.junctions[junction, STOP]):
                low, high = network.branches[branch, LOW], network.branches[branch, HIGH]
                first, stop, kind = (
                    network.branches[branch, FIRST],
                    network.branches[branch, STOP],
                    network.branches[branch, KIND],
                )
                history, arc, cost = _back_off(grammar, arrival_links[place, _HISTORY], low, high)
                ahead, behind = 0.0, arrival_links[place, _TRAIL]
                if kind == WORD:
                    history, cost = grammar.targets[arc], cost + grammar.weights[arc]
                elif kind == INSIDE:
                    ahead = _look_ahead(grammar, history, arc, low, high, branch)
                unwritten = kind == WORD
                for hmm in range(first, stop):
                    score = arrivals[place] + cost + ahead + frame[network.columns[hmm, 0]]
                    if score < floor:
                        continue
                    slot = _slot(table, stamp, hmm, history)
                    if table[slot, 0] != stamp:
                        if count == room:
                            continue
                        table[slot, 0], table[slot, 2] = stamp, count
                        for state in range(PHONE_STATES):
                            values[count, state], links[count, _TRAIL + state] = -np.inf, 0
                        values[count, _AHEAD], links[count, _HMM], links[count, _HISTORY] = (
                            ahead,
                            hmm,
                            history,
                        )
                        count += 1
                    token = table[slot, 2]
                    if score > values[token, 0]:
                        if unwritten:
                            trail.append((low, behind))
                            behind, unwritten = len(trail) - 1, False
                        values[token, 0], links[token, _TRAIL] = score, behind
                        best, floor = max(best, score), max(floor, score - beam)

    total, last = -np.inf, 0
    for place in range(waiting):
        if network.junctions[arrival_links[place, 0], HIGH] > end:
            _, arc, cost = _back_off(grammar, arrival_links[place, _HISTORY], end, end + 1)
            if arrivals[place] + cost + grammar.weights[arc] > total:
                total, last = arrivals[place] + cost + grammar.weights[arc], arrival_links[place, _TRAIL]
    for token in range(count if total == -np.inf else 0):
        for state in range(PHONE_STATES):
            last = links[token, _TRAIL + state] if values[token, state] == best else last
    spoken = []
    while last:
        label, last = trail[last]
        spoken.append(label)
    return total, np.array(spoken[::-1], np.int64)


@inlined
def _floor_for(tops: Doubles, best: float, wanted: int) -> float:
    """A score that about `wanted` tokens reach, by a histogram."""
    bins = np.zeros(257, np.int64)
    width = max(best - tops.min(), 1e-6) / 256
    for top in tops:
        bins[int(min(256.0, (best - top) / width))] += 1
    place, reached = 0, bins[0]
    while reached + bins[place + 1] <= wanted:
        place += 1
        reached += bins[place]
    return float(best - (place + 1) * width)
