"""Viterbi through a fully connected loop of 5-state Bakis units under an n-gram model.

A search is fed a recording in blocks, and hands over each unit as soon as all its paths agree on it.
So its memory does not grow with the recording.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.kernels.simd import aligned, whole_vectors
from audiolect.models.trellis import tokens
from audiolect.models.trellis.grammar import LoopGrammar, score_units
from audiolect.models.trellis.tokens import MIN_UNIT_FRAMES, STATES, STEPS

SPARE_LINKS = 4096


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


def pad_transitions(log_transitions: Doubles) -> Floats:
    """(units, STATES, STEPS) log probabilities as `LoopSearch` takes them."""
    padded: Floats = aligned((STATES, STEPS, whole_vectors(len(log_transitions))), -np.inf)
    padded[:, :, : len(log_transitions)] = log_transitions.transpose(1, 2, 0)
    return padded


def score_width(n_units: int) -> int:
    """Columns of a block of scores. State s of unit u is column s × n_units + u; the rest must be zero."""
    # An odd number of cache lines, or else a column's cells would all compete for one set of the cache.
    return 16 * (-(-((STATES - 1) * n_units + whole_vectors(n_units)) // 16) | 1)


class LoopSearch:
    """One search in progress. It is exact for one history, and for more when `beam` is infinite.

    Once it has been given `n_frames`, `score` is the best path's, and `language_score` the grammar's part of that.
    """

    def __init__(
        self, transitions: Floats, grammar: LoopGrammar, n_frames: int, beam: float = np.inf
    ) -> None:
        histories, self._n_units = grammar.contexts.shape
        width = whole_vectors(self._n_units)
        require(transitions.shape == (STATES, STEPS, width), "the transitions and the grammar disagree")
        require(n_frames >= MIN_UNIT_FRAMES, f"a unit takes at least {MIN_UNIT_FRAMES} frames")
        self._transitions, self._grammar, self._n_frames = transitions, grammar, n_frames
        self._beam = float(beam) if histories > 1 else np.inf
        memory = aligned((2 * histories + 1, tokens.ROWS, width), None)
        self._state = memory[:histories], memory[histories:-1].view(np.int32), memory[-1]
        self._peaks = np.empty(histories, np.float32)
        self._links = np.empty((SPARE_LINKS + 2 * grammar.contexts.size, tokens.LINK_FIELDS), np.int32)
        self._frame, self._n_links, self._last_unit, self._context = 0, 0, -1, 0
        self.score, self.language_score = 0.0, 0.0

    def advance(self, scores: Floats) -> list[Transcript]:
        """Take the next (frames, `score_width`) block of emission scores, and return the units that are settled.

        Their ends count from the start of the recording. The last block settles them all.
        """
        require(
            scores.shape[1] == score_width(self._n_units) and self._frame + len(scores) <= self._n_frames,
            "the scores do not fit this search",
        )
        settled = []
        while len(scores):
            done, self._n_links, gain = tokens.advance(
                scores, self._transitions, *self._grammar.padded, *self._state, self._peaks,
                self._links, self._n_links, self._frame, self._n_frames, self._beam,
            )  # fmt: skip
            self._frame += done
            self.score += gain
            scores = scores[done:]
            if len(scores):
                settled.append(self._collect_links())
            elif self._frame == self._n_frames:
                settled.append(self._finish())
        return settled

    def _collect_links(self) -> Transcript:
        first, self._n_links = tokens.collect(*self._state[:2], self._peaks, self._links, self._n_links)
        settled, kept = self._hand_over(first), self._links[first : first + self._n_links]
        if 4 * len(kept) > len(self._links):
            self._links = np.empty((2 * len(self._links), tokens.LINK_FIELDS), np.int32)
        self._links[: len(kept)] = kept
        return settled

    def _finish(self) -> Transcript:
        """The best path that leaves a unit at the last frame."""
        rows, contexts = self._grammar.rows, self._grammar.contexts
        gain, count = tokens.finish(
            *self._state[:2], self._peaks, rows, contexts, self._links, self._n_links, self._n_frames
        )
        settled = self._hand_over(count)
        self.score += gain
        self.language_score += float(rows[self._context, -1])
        return settled

    def _hand_over(self, count: int) -> Transcript:
        """The first links, which are a stretch of the best path."""
        fields = self._links[:count].T.astype(np.int64, order="C")
        settled = Transcript(fields[tokens.UNIT], fields[tokens.END])
        gain, self._context = score_units(
            self._grammar.rows, self._grammar.contexts, settled.units, self._last_unit, self._context
        )
        self.language_score += gain
        self._last_unit = int(settled.units[-1]) if count else self._last_unit
        return settled
