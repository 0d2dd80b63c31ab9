"""Beam search for words: tokens pass through a tree of pronunciations, each with its own n-gram history.

A token is one phone's HMM under one history. It carries the best language score that it can still reach, so
that pruning is fair. It forgets as much of its history as no word ahead of it depends on, and then merges with
other tokens. Neither step changes the score of a finished path. A token leaves its phone at many frames in a row,
so what the language model says of the branches beyond is worked out once, and kept.
"""

from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.kernels.compiling import inlined, kernel
from audiolect.models.trellis.lookahead import (
    AHEAD,
    BRANCH,
    COLUMN,
    FIRST,
    GAIN,
    HIGH,
    HISTORY,
    KIND,
    LOW,
    STOP,
    WORD,
    Indices,
    WordGrammar,
    WordNetwork,
    end_weight,
    weigh_branches,
)

PHONE_STATES = 3
WORD_END_SHARE = 0.7
"""Of the beam, for leaving a word: every word may follow, so this is where tokens multiply."""
_BINS = 256
_HMM, _HISTORY, _TRAIL, _COLUMNS = 0, 1, 2, 2 + PHONE_STATES
_HOPE = PHONE_STATES
_STAMP, _KEY, _VALUE = 0, 1, 3


class _Tokens(NamedTuple):
    scores: Doubles
    """For each state, and then the look-ahead that those include."""
    links: Indices
    """The HMM, the history, each state's place in the trail of words, and each state's column."""
    tops: Doubles
    table: Indices
    """Finds a token by its HMM and its history."""


class _Exits(NamedTuple):
    """The tokens that have left their HMMs: the score without its look-ahead; the HMM, history and trail."""

    scores: Doubles
    links: Indices


class _Memo(NamedTuple):
    """The rows of `weigh_branches`, and a table that finds them by the junction and the history."""

    table: Indices
    best: Doubles
    links: Indices
    gains: Doubles
    use: Integers
    """The table's stamp, its entries, and the rows in use."""


@inlined
def _slot(table: Indices, stamp: int, place: int, history: int) -> int:
    """Return the row of an open hash table for a key. Rows are a stamp, a key and a value; other stamps mean free."""
    mask = len(table) - 1
    slot = ((place * 2246822519 + history * 2654435761) >> 13) & mask
    while table[np.uint64(slot), _STAMP] == stamp and (
        table[np.uint64(slot), _KEY] != place or table[np.uint64(slot), _KEY + 1] != history
    ):
        slot = (slot + 1) & mask
    return slot


@inlined
def _hash_table(entries: int) -> Indices:
    size = 16
    while size < 2 * entries:
        size *= 2
    return np.zeros((size, 4), np.int32)


@kernel
def search_words(
    network: WordNetwork,
    grammar: WordGrammar,
    scores: Floats,
    scale: float,
    penalty: float,
    beam: float,
    most_active: int,
) -> tuple[float, Integers]:
    """Return the best path's score and pronunciations. If no path ends in time, the best so far, with -inf.

    A path scores its log-likelihood + `scale` × its language score − `penalty` × its words.
    """
    histories = len(grammar.shorter)
    room = min(6 * most_active + 4096, len(network.columns) * histories) + 1
    remembered = min(16 * most_active, len(network.junctions) * histories)
    rows = 8 * remembered + (network.junctions[:, STOP] - network.junctions[:, FIRST]).max()
    tokens = _Tokens(
        np.empty((room, _HOPE + 1)),
        np.empty((room, _COLUMNS + PHONE_STATES), np.int32),
        np.empty(room),
        _hash_table(room),
    )
    exits, bins = (
        _Exits(np.empty(room), np.empty((room, _TRAIL + 1), np.int32)),
        np.empty(_BINS + 1, np.int64),
    )
    memo = _Memo(
        _hash_table(remembered),
        np.empty(rows),
        np.empty((rows, 3), np.int32),
        np.empty((rows, 2)),
        np.ones(3, np.int64),
    )
    # Each row of the trail is a pronunciation and the row before it.
    trail, written = np.empty((2 * room, 2), np.int32), 1
    exits.scores[0] = scale * grammar.start_weight
    exits.links[0, _HMM], exits.links[0, _HISTORY], exits.links[0, _TRAIL] = (
        len(network.columns),
        grammar.start,
        0,
    )
    count, waiting = 0, 1
    for t in range(len(scores)):
        best = _advance(network.stay, network.leave, tokens, count, scores[t])
        floor = best - beam
        if count > most_active:
            floor = max(floor, _floor_for(tokens.tops[:count], best, most_active, bins))
        count = _prune(tokens, count, floor, t + 1)
        if written + room > len(trail):
            trail = np.concatenate((trail, trail))
        count, written = _enter(
            network, grammar, scale, penalty, memo, exits, waiting, scores[t], floor, t + 1,
            tokens, count, trail, written,
        )  # fmt: skip
        is_narrowed = best > floor > -np.inf and t + 1 < len(scores)
        word_floor = best - WORD_END_SHARE * (best - floor) if is_narrowed else floor
        waiting = _leave(network.leave, tokens, count, floor, word_floor, exits)

    total, last = _finish(network, grammar, scale, exits, waiting)
    if total == -np.inf and count:
        token, state = divmod(tokens.scores[:count, :PHONE_STATES].argmax(), PHONE_STATES)
        last = tokens.links[token, _TRAIL + state]
    spoken = []
    while last:
        spoken.append(trail[last, 0])
        last = trail[last, 1]
    return total, np.array(spoken[::-1], np.int64)


@inlined
def _advance(stay: Doubles, leave: Doubles, tokens: _Tokens, count: int, frame: Floats) -> float:
    """Take Viterbi's step within each HMM, and return the best score."""
    scores, links, tops, best = tokens.scores, tokens.links, tokens.tops, -np.inf
    for token in range(count):
        top = -np.inf
        for state in range(PHONE_STATES - 1, -1, -1):
            column = np.uint64(links[token, _COLUMNS + state])
            score = scores[token, state] + stay[column]
            if state:
                moved = scores[token, state - 1] + leave[np.uint64(links[token, _COLUMNS + state - 1])]
                links[token, _TRAIL + state] = links[token, np.uint64(_TRAIL + state - (moved > score))]
                score = max(score, moved)
            scores[token, state] = score + frame[column]
            top = max(top, scores[token, state])
        tops[token], best = top, max(best, top)
    return best


@inlined
def _floor_for(tops: Doubles, best: float, wanted: int, bins: Integers) -> float:
    """Return a score that about `wanted` tokens reach, by a histogram."""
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


@inlined
def _prune(tokens: _Tokens, count: int, floor: float, stamp: int) -> int:
    """Close up the tokens that reach the floor, and enter them in the table."""
    (scores, links, tops, table), kept = tokens, 0
    for token in range(count):
        for part in range(_HOPE + 1):
            scores[np.uint64(kept), part] = scores[token, part]
        for part in range(_COLUMNS + PHONE_STATES):
            links[np.uint64(kept), part] = links[token, part]
        kept += tops[token] >= floor
    for token in range(kept):
        hmm, history = links[token, _HMM], links[token, _HISTORY]
        slot = np.uint64(_slot(table, stamp, hmm, history))
        table[slot, _STAMP], table[slot, _KEY], table[slot, _KEY + 1], table[slot, _VALUE] = (
            stamp,
            hmm,
            history,
            token,
        )
    return kept


@inlined
def _leave(
    leave: Doubles, tokens: _Tokens, count: int, floor: float, word_floor: float, exits: _Exits
) -> int:
    """List the tokens that may leave their HMMs, and return how many there are."""
    scores, links, (exit_scores, exit_links), waiting = tokens.scores, tokens.links, exits, 0
    for token in range(count):
        score = scores[token, PHONE_STATES - 1] + leave[np.uint64(links[token, _COLUMNS + PHONE_STATES - 1])]
        place, hope = np.uint64(waiting), scores[token, _HOPE]
        exit_scores[place], exit_links[place, _TRAIL] = score - hope, links[token, _TRAIL + PHONE_STATES - 1]
        exit_links[place, _HMM], exit_links[place, _HISTORY] = links[token, _HMM], links[token, _HISTORY]
        waiting += score > (floor if hope else word_floor)
    return waiting


@inlined
def _enter(
    network: WordNetwork,
    grammar: WordGrammar,
    scale: float,
    penalty: float,
    memo: _Memo,
    exits: _Exits,
    waiting: int,
    frame: Floats,
    floor: float,
    stamp: int,
    tokens: _Tokens,
    count: int,
    trail: Indices,
    written: int,
) -> tuple[int, int]:
    """Take the exits along their branches into first states. Return the new `count` and `written`."""
    columns, first_exit, ways, junctions, branches = network[:5]
    (known, bests, rows, gains, use), (scores, links, _, table), (exit_scores, exit_links) = (
        memo,
        tokens,
        exits,
    )
    likeliest = frame.max()
    for place in range(waiting):
        left, before, arriving = exit_links[place, _HMM], exit_links[place, _HISTORY], exit_scores[place]
        for way in range(first_exit[left], first_exit[left + 1]):
            junction = ways[way]
            size = junctions[junction, STOP] - junctions[junction, FIRST]
            if not size:
                continue
            slot = _slot(known, use[0], junction, before)
            if known[slot, _STAMP] != use[0]:
                if 2 * use[1] > len(known) or use[2] + size > len(bests):
                    use[0], use[1], use[2] = use[0] + 1, 1, 0
                    slot = _slot(known, use[0], junction, before)
                bests[use[2]] = weigh_branches(
                    network, grammar, junction, before, scale, penalty, rows, gains, use[2]
                )
                known[slot, _STAMP], known[slot, _VALUE] = use[0], use[2]
                known[slot, _KEY], known[slot, _KEY + 1] = junction, before
                use[1], use[2] = use[1] + 1, use[2] + size
            first = known[slot, _VALUE]
            for row in range(first, first + size if arriving + bests[first] + likeliest >= floor else 0):
                # Few rows pass, so one test is quicker than several. A word's last phone has many HMMs to try.
                reached, heard = (
                    arriving + gains[np.uint64(row), GAIN],
                    frame[np.uint64(rows[np.uint64(row), COLUMN])],
                )
                if reached + (heard if gains[np.uint64(row), AHEAD] else likeliest) < floor:
                    continue
                branch, history = rows[row, BRANCH], rows[row, HISTORY]
                behind, unwritten = exit_links[place, _TRAIL], branches[branch, KIND] == WORD
                for hmm in range(branches[branch, FIRST], branches[branch, STOP]):
                    score = reached + frame[np.uint64(columns[np.uint64(hmm), 0])]
                    if score < floor or (unwritten and written == len(trail)):
                        continue
                    slot = _slot(table, stamp, hmm, history)
                    if table[slot, _STAMP] != stamp:
                        if count == len(scores) - 1:
                            continue
                        table[slot, _STAMP], table[slot, _VALUE] = stamp, count
                        table[slot, _KEY], table[slot, _KEY + 1] = hmm, history
                        for state in range(PHONE_STATES):
                            scores[count, state], links[count, _TRAIL + state] = -np.inf, 0
                            links[count, _COLUMNS + state] = columns[hmm, state]
                        scores[count, _HOPE] = gains[row, AHEAD]
                        links[count, _HMM], links[count, _HISTORY] = hmm, history
                        count += 1
                    token = table[slot, _VALUE]
                    if score > scores[token, 0]:
                        if unwritten:
                            trail[written, 0], trail[written, 1] = branches[branch, LOW], behind
                            behind, written, unwritten = written, written + 1, False
                        scores[token, 0], links[token, _TRAIL] = score, behind
    return count, written


@inlined
def _finish(
    network: WordNetwork, grammar: WordGrammar, scale: float, exits: _Exits, waiting: int
) -> tuple[float, int]:
    """Return the best score with the end of the sentence added, and its place in the trail."""
    total, last = -np.inf, 0
    for place in range(waiting):
        hmm, history, behind = exits.links[place]
        for way in range(network.first_exit[hmm], network.first_exit[hmm + 1]):
            if network.junctions[network.exits[way], HIGH] == grammar.first_arc[1]:
                score = exits.scores[place] + scale * end_weight(grammar, history)
                if score > total:
                    total, last = score, behind
    return total, last
