"""Every way of saying a transcript, as a graph, and the path through it that fits the frames."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Floats, Integers
from audiolect.models.trellis import Graph
from audiolect.models.trellis.chain import chain_path
from audiolect.models.trellis.words import PHONE_STATES
from audiolect.speech.hmms import Emissions, PhoneHmms
from audiolect.speech.lexicon import SILENCE, Lexicon, Pronunciation
from audiolect.speech.tree import BEGINS, ENDS

BEAMS = (200.0, 1000.0, np.inf)
"""Tried in turn, until a path reaches the end."""
BLOCK_FRAMES = 1024
PAUSE_CONTEXT = (SILENCE, SILENCE, SILENCE, 0)
_START = -1
Ways = Sequence[Sequence[Pronunciation]]
"""The pronunciations of each word of a transcript."""


class Alignment(NamedTuple):
    path: Integers
    """Each frame's state of the graph: three times the phone's row, plus the position within it."""
    states: Integers
    """Each frame's tied state."""


def least_frames(words: Sequence[str], lexicon: Lexicon) -> int:
    """The shortest recording that can hold the words."""
    return PHONE_STATES * sum(min(map(len, lexicon.ways_to_say(word))) for word in words)


class TranscriptGraph:
    """Any pronunciation of each word, with an optional pause around it. Contexts cross word boundaries.

    Row i of `contexts` is a phone in context, and `owners[i]` is the place of its word, or -1 for a pause.
    """

    def __init__(self, ways: Ways) -> None:
        phones: list[tuple[int, ...]] = []
        arcs: list[tuple[int, int]] = []

        def add(context: tuple[int, ...], owner: int, sources: list[int]) -> int:
            arcs.extend((source, len(phones)) for source in sources)
            phones.append((*context, owner))
            return len(phones) - 1

        openings = [[SILENCE, *dict.fromkeys(way[0] for way in each)] for each in [*ways, []]]
        # The phones that may come just before, by the phone that they expect next and then by their own.
        ends = {first: {SILENCE: [_START]} for first in openings[0]}
        for place, each in enumerate([*ways, []]):
            before_pause = [node for nodes in ends[SILENCE].values() for node in nodes]
            pause = add(PAUSE_CONTEXT, -1, before_pause)
            for first in openings[place][1:]:
                ends[first].setdefault(SILENCE, []).append(pause)
            following: dict[int, dict[int, list[int]]] = defaultdict(dict)
            for way in each:
                before = ends[way[0]]
                for index, phone in enumerate(way):
                    last = index == len(way) - 1
                    edges = BEGINS * (index == 0) + ENDS * last
                    for right in openings[place + 1] if last else [way[index + 1]]:
                        made = [
                            add((left, phone, right, edges), place, nodes) for left, nodes in before.items()
                        ]
                        if last:
                            following[right].setdefault(phone, []).extend(made)
                    before = {phone: made}
            ends = following

        table = np.array(phones)
        self.contexts, self.owners = np.ascontiguousarray(table[:, :-1]), table[:, -1].copy()
        self._expand(np.array(arcs), np.array([pause, *(node for node in before_pause if node != _START)]))

    @classmethod
    def of(cls, words: Sequence[str], lexicon: Lexicon) -> "TranscriptGraph":
        return cls([lexicon.ways_to_say(word) for word in words])

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in vars(self).values())

    def weighted(self, hmms: PhoneHmms, states: Integers, columns: Integers) -> Graph:
        """Return the graph whose states are the tied `states`, and emit by the `columns`."""
        leaving = states[self._sources]
        weights = np.where(self._sources == self._targets, hmms.log_stay[leaving], hmms.log_leave[leaving])
        final = self._final + hmms.log_leave[states]
        return Graph(columns, self._initial, final, self._sources, self._targets, weights)

    def align(self, hmms: PhoneHmms, emissions: Emissions, frames: Floats) -> Alignment | None:
        """None if the frames are too few for the words."""
        states = hmms.tree.states(self.contexts).ravel()
        needed, columns = np.unique(states, return_inverse=True)
        spans = np.zeros((len(needed), 4), np.int64)
        spans[:, 0], spans[:, 1], spans[:, 3] = needed, np.arange(len(needed)), BLOCK_FRAMES
        graph = self.weighted(hmms, states, columns)
        for beam in BEAMS:
            starts = range(0, len(frames), BLOCK_FRAMES)
            blocks = (emissions.score(frames[start : start + BLOCK_FRAMES], spans=spans) for start in starts)
            if (path := chain_path(graph, blocks, beam)) is not None:
                return Alignment(path, states[path])
        return None

    def _expand(self, arcs: Integers, finals: Integers) -> None:
        """From arcs between phones to arcs between their states."""
        states = np.arange(PHONE_STATES * len(self.contexts))
        inner, opening = states[states % PHONE_STATES > 0], arcs[:, 0] == _START
        sources = np.concatenate([states, inner - 1, PHONE_STATES * (arcs[~opening, 0] + 1) - 1])
        targets = np.concatenate([states, inner, PHONE_STATES * arcs[~opening, 1]])
        order = np.argsort(targets, kind="stable")
        self._sources, self._targets = sources[order], targets[order]
        self._initial, self._final = np.full((2, len(states)), -np.inf)
        self._initial[PHONE_STATES * arcs[opening, 1]] = 0.0
        self._final[PHONE_STATES * (finals + 1) - 1] = 0.0
