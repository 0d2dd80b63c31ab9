"""Viterbi through a fully connected loop of 5-state Bakis units under an n-gram model.

Tokens are kept as `[history, state, unit]`, with the units along the lanes. A bigram needs one history.
A trigram has one for each previous unit, and only those with a token inside the beam are stepped.
Each token names a link, the end of its previous unit. Links that no token reaches are collected, so memory
follows the length of the transcript and a recording can be fed in blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from audiolect.arrays import Doubles, Floats, Integers
from audiolect.errors import require
from audiolect.simd import (
    LANES,
    aligned,
    bits,
    first_lane,
    inlined,
    kernel,
    largest,
    load,
    maximum,
    splat,
    store,
    where,
    whole_vectors,
)

STATES = 5
STEPS = 3
"""A state stays, moves on, or skips one state. Passing the last state leaves the unit."""
MIN_UNIT_FRAMES = 3
_UNIT, _END, _PREVIOUS = range(3)


class Transcript(NamedTuple):
    """Units in order, and the frame after the last one of each."""

    units: Integers
    ends: Integers

    @property
    def lengths(self) -> Integers:
        return np.diff(self.ends, prepend=0)

    @classmethod
    def joined(cls, transcripts: Sequence["Transcript"]) -> "Transcript":
        """That of the recordings one after another."""
        offsets = np.cumsum([0, *(each.ends[-1] for each in transcripts[:-1])])
        ends = [each.ends + offset for each, offset in zip(transcripts, offsets, strict=True)]
        return cls(np.concatenate([each.units for each in transcripts]), np.concatenate(ends))


@dataclass(frozen=True, eq=False)
class LoopGrammar:
    """An n-gram model as tables, for K units.

    `rows[r, v]` is the score of unit v in context r, and column K is that of ending there. Row 0 is the start.
    `contexts[h, u]` is the context after unit u that followed h, where h = K means the start.
    With a single row of `contexts`, h does not matter.
    """

    rows: Doubles
    contexts: Integers

    def __post_init__(self) -> None:
        count = self.contexts.shape[1]
        require(
            len(self.contexts) in (1, count + 1)
            and self.rows.shape[1] == count + 1
            and 0 <= self.contexts.min() <= self.contexts.max() < len(self.rows)
            and np.isfinite(self.rows).all(),
            "the tables of a grammar do not fit each other",
        )

    def score(self, units: Integers) -> float:
        """Of a whole transcript, with its start and its end."""
        count = self.contexts.shape[1]
        histories = np.append(count, units[:-1]) if len(self.contexts) > 1 else 0
        return float(self.rows[np.append(0, self.contexts[histories, units]), np.append(units, count)].sum())

    @cached_property
    def padded(self) -> tuple[Floats, Integers, Floats]:
        """The rows, the contexts, and the least and most by which each context's row exceeds the mean row."""
        count = self.contexts.shape[1]
        rows = aligned((len(self.rows), whole_vectors(count)), -np.inf)
        rows[:, :count] = self.rows[:, :count]
        excess = self.rows[:, :count] - self.rows[:, :count].mean(axis=0)
        bounds = aligned((2, len(self.contexts), rows.shape[1]))
        bounds[:, :, :count] = excess.min(axis=1)[self.contexts], excess.max(axis=1)[self.contexts]
        return rows, np.ascontiguousarray(self.contexts), bounds


def pad_transitions(log_transitions: Doubles) -> Floats:
    """(units, STATES, STEPS) log probabilities as `LoopSearch` takes them."""
    padded: Floats = aligned((STATES, STEPS, whole_vectors(len(log_transitions))), -np.inf)
    padded[:, :, : len(log_transitions)] = log_transitions.transpose(1, 2, 0)
    return padded


def score_width(n_units: int) -> int:
    """Columns of a block of scores. State s of unit u is column s × n_units + u; the rest must be zero."""
    return (STATES - 1) * n_units + whole_vectors(n_units)


class LoopSearch:
    """One search in progress. It is exact for one history, and for more when `beam` is infinite."""

    def __init__(
        self, transitions: Floats, grammar: LoopGrammar, n_frames: int, beam: float = np.inf
    ) -> None:
        histories, self._n_units = grammar.contexts.shape
        width = whole_vectors(self._n_units)
        require(transitions.shape == (STATES, STEPS, width), "the transitions and the grammar disagree")
        require(n_frames >= MIN_UNIT_FRAMES, f"a unit takes at least {MIN_UNIT_FRAMES} frames")
        self._transitions, self._grammar, self._n_frames = transitions, grammar, n_frames
        self._beam = beam if histories > 1 else np.inf
        # Beyond the states, one row holds the tokens about to enter and one those that have just left.
        self._tokens = aligned((histories, STATES + 2, width), -np.inf)
        self._origins = aligned(self._tokens.shape, -1, np.int32)
        self._tokens[-1, STATES] = grammar.padded[0][0]
        self._peaks = np.full(histories, -np.inf, np.float32)
        self._peaks[-1] = 0.0
        self._links = np.empty((4096 + 2 * grammar.contexts.size, 3), np.int32)
        self._needed = aligned((width,))
        self._frame, self._n_links, self._total = 0, 0, 0.0

    def advance(self, scores: Floats) -> None:
        """Take the next (frames, `score_width`) block of emission scores."""
        require(
            scores.shape[1] == score_width(self._n_units) and self._frame + len(scores) <= self._n_frames,
            "the scores do not fit this search",
        )
        while len(scores):
            done, self._n_links, gain = _advance(
                scores, self._transitions, *self._grammar.padded, self._tokens, self._origins, self._peaks,
                self._needed, self._links, self._n_links, self._frame, self._n_frames, self._beam,
            )  # fmt: skip
            self._frame += done
            self._total += gain
            scores = scores[done:]
            if len(scores):
                self._collect_links()

    def finish(self) -> tuple[float, Transcript]:
        """The best path that leaves a unit at the last frame: its score, with the grammar's, and its units."""
        require(self._frame == self._n_frames, "the search has not seen every frame")
        leaving = (
            self._tokens[:, STATES + 1, : self._n_units] + self._grammar.rows[self._grammar.contexts, -1]
        )
        history, unit = divmod(int(leaving.argmax()), self._n_units)
        self._links[self._n_links] = unit, self._n_frames, self._origins[history, STATES + 1, unit]
        reached = np.zeros(self._n_links + 1, np.bool_)
        _mark_reached(self._links, np.array([self._n_links], np.int32), reached)
        path = self._links[: len(reached)][reached].astype(np.int64)
        return self._total + float(leaving[history, unit]), Transcript(path[:, _UNIT], path[:, _END])

    def _collect_links(self) -> None:
        alive = self._tokens > -np.inf
        reached = np.zeros(self._n_links, np.bool_)
        _mark_reached(self._links, self._origins[alive], reached)
        renumbered = np.append(reached.cumsum() - 1, -1).astype(np.int32)
        kept = self._links[: self._n_links][reached]
        kept[:, _PREVIOUS] = renumbered[kept[:, _PREVIOUS]]
        self._origins[alive] = renumbered[self._origins[alive]]
        self._n_links = len(kept)
        if 4 * len(kept) > len(self._links):
            self._links = np.empty((4 * len(self._links), 3), np.int32)
        self._links[: len(kept)] = kept


@kernel
def _mark_reached(links: Any, roots: Any, reached: Any) -> None:
    for link in roots:
        while link >= 0 and not reached[link]:
            reached[link] = True
            link = links[link, _PREVIOUS]


@inlined
def _better(score: Any, origin: Any, rival: Any, rival_origin: Any) -> tuple[Any, Any]:
    wins = rival > score
    return where(wins, rival, score), where(wins, rival_origin, origin)


@inlined
def _step(
    scores: Floats,
    t: int,
    n_units: int,
    transitions: Floats,
    tokens: Floats,
    origins: Any,
    h: int,
    shift: Any,
) -> Any:
    """Move one history's tokens on by a frame, and return the best of them."""
    peak = splat(-np.inf)
    for u in range(0, n_units, LANES):
        for state in range(STATES - 1, -1, -1):
            score = load(tokens, (h, state, u)) + load(transitions, (state, 0, u))
            origin = load(origins, (h, state, u))
            for step in range(1, min(state + 1, STEPS)):
                rival = load(tokens, (h, state - step, u)) + load(transitions, (state - step, step, u))
                score, origin = _better(score, origin, rival, load(origins, (h, state - step, u)))
            if state == 0:
                score, origin = _better(
                    score, origin, load(tokens, (h, STATES, u)), load(origins, (h, STATES, u))
                )
            score = score + (load(scores, (t, state * n_units + u)) - shift)
            store(tokens, (h, state, u), score)
            store(origins, (h, state, u), origin)
            peak = maximum(peak, score)
        score, origin = _better(
            load(tokens, (h, STATES - 1, u)) + load(transitions, (STATES - 1, 1, u)),
            load(origins, (h, STATES - 1, u)),
            load(tokens, (h, STATES - 2, u)) + load(transitions, (STATES - 2, 2, u)),
            load(origins, (h, STATES - 2, u)),
        )
        store(tokens, (h, STATES, u), splat(-np.inf))
        store(tokens, (h, STATES + 1, u), score)
        store(origins, (h, STATES + 1, u), origin)
    return largest(peak)


@kernel
def _advance(
    scores: Floats,
    transitions: Floats,
    rows: Floats,
    contexts: Integers,
    bounds: Floats,
    tokens: Floats,
    origins: Any,
    peaks: Floats,
    needed: Floats,
    links: Any,
    n_links: int,
    frame: int,
    n_frames: int,
    beam: float,
) -> tuple[int, int, float]:
    """Run until the scores end or the links may. Return the frames done, the links in use and the score gained."""
    (histories, n_units), gain = contexts.shape, 0.0
    for t in range(len(scores)):
        if n_links + contexts.size >= len(links):
            return t, n_links, gain
        # Scores are kept relative to the best, so float32 stays exact enough for hours.
        shift = best = np.float32(-np.inf)
        for h in range(histories):
            shift = max(shift, peaks[h])
        gain += np.float64(shift)
        for u in range(0, n_units, LANES):
            store(needed, (u,), splat(-1e30))
        for h in range(histories):
            if peaks[h] > -np.inf:
                peaks[h] = _step(scores, t, n_units, transitions, tokens, origins, h, splat(shift))
                best = max(best, peaks[h])
                for u in range(0, n_units, LANES):
                    at_least = load(tokens, (h, STATES + 1, u)) + load(bounds, (0, h, u))
                    store(needed, (u,), maximum(load(needed, (u,)), at_least))
        if histories == 1:  # All units lead to the same history, so each competes with all.
            overall = splat(-np.inf)
            for u in range(0, n_units, LANES):
                overall = maximum(overall, load(needed, (u,)))
            for u in range(0, n_units, LANES):
                store(needed, (u,), splat(largest(overall)))

        # No pruning in the last frames, so that some token can always leave its unit at the end.
        cutoff = best - beam if frame + t < n_frames - MIN_UNIT_FRAMES else -np.inf
        for h in range(histories):
            if -np.inf < peaks[h] < cutoff:
                peaks[h] = -np.inf
                for state in range(STATES + 2):
                    for u in range(0, n_units, LANES):
                        store(tokens, (h, state, u), splat(-np.inf))
        for h in range(histories):
            for u in range(0, n_units if peaks[h] > -np.inf else 0, LANES):
                # A token that at its best cannot match another at its worst enters nowhere: this is exact.
                leaving = load(tokens, (h, STATES + 1, u))
                live = bits(leaving + load(bounds, (1, h, u)) >= load(needed, (u,)))
                live &= bits(leaving >= splat(cutoff))
                while live:
                    unit = u + first_lane(live)
                    live &= live - 1
                    score, context = tokens[h, STATES + 1, unit], contexts[h, unit]
                    target, won = unit if histories > 1 else 0, 0
                    for v in range(0, n_units, LANES):
                        rival, held = (
                            splat(score) + load(rows, (context, v)),
                            load(tokens, (target, STATES, v)),
                        )
                        won |= bits(rival > held)
                        held, origin = _better(
                            held, load(origins, (target, STATES, v)), rival, splat(n_links)
                        )
                        store(tokens, (target, STATES, v), held)
                        store(origins, (target, STATES, v), origin)
                    links[n_links, _UNIT], links[n_links, _END] = unit, frame + t + 1
                    links[n_links, _PREVIOUS] = origins[h, STATES + 1, unit]
                    n_links += won != 0
                    peaks[target] = max(peaks[target], score)
    return len(scores), n_links, gain
