"""A vocabulary's pronunciations as one tree of tied triphones, with contexts across word boundaries."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby

import numpy as np

from audiolect.models.trellis.lookahead import INSIDE, PAUSE, WORD, WordNetwork
from audiolect.speech.alignment import PAUSE_CONTEXT
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.lexicon import SILENCE, Pronunciation
from audiolect.speech.tree import BEGINS, ENDS

Branch = tuple[int, int, int, int, int]
States = tuple[int, ...]


def build_network(ways: Sequence[Pronunciation], hmms: PhoneHmms) -> WordNetwork:
    """`ways` must be sorted, so that those with a common beginning are neighbours."""
    return _Builder(ways, hmms).network()


class _Builder:
    """Junctions are named while the HMMs are made, and numbered at the end."""

    def __init__(self, ways: Sequence[Pronunciation], hmms: PhoneHmms) -> None:
        self.ways, self.hmms = ways, hmms
        self.firsts = sorted({way[0] for way in ways})
        self.lasts = [SILENCE, *sorted({way[-1] for way in ways})]
        self.columns: list[States] = []
        self.exits: list[list[Hashable]] = []
        self.junctions: dict[Hashable, tuple[int, int, list[Branch]]] = {}
        self.endings: dict[tuple[int, int, int], tuple[int, int]] = {}

    def network(self) -> WordNetwork:
        end = len(self.ways)
        after_pause: list[Hashable] = [("between", SILENCE, first) for first in self.firsts]
        pause = self._add(self._tie([PAUSE_CONTEXT])[0], [*after_pause, "end"])
        self.junctions["end"] = end, end + 1, []
        self.junctions["pause"] = 0, end + 1, [(0, end + 1, pause, pause + 1, PAUSE)]
        for first, low, high in self._groups(0, end, 0):
            self._add_beginnings(first, low, high)

        number = {name: index for index, name in enumerate(self.junctions)}
        exits = [*self.exits, [*after_pause, "pause"]]
        ranges = np.array([(low, high, len(branches)) for low, high, branches in self.junctions.values()])
        stops = ranges[:, 2].cumsum()
        return WordNetwork(
            np.array(self.columns, np.int32),
            np.cumsum([0, *map(len, exits)], dtype=np.int32),
            np.array([number[name] for names in exits for name in names], np.int32),
            np.column_stack([ranges[:, :2], stops - ranges[:, 2], stops]).astype(np.int32),
            np.array([branch for *_, branches in self.junctions.values() for branch in branches], np.int32),
            self.hmms.log_stay,
            self.hmms.log_leave,
        )

    def _add_beginnings(self, first: int, low: int, high: int) -> None:
        """The words that start with one phone, after each phone that can end a word."""
        branches: dict[int, list[Branch]] = {left: [] for left in self.lasts}
        for second, start, stop in self._groups(low, high, 1):
            if second < 0:
                for left in self.lasts:
                    branches[left] += self._words(start, stop, left, first, BEGINS + ENDS)
                continue
            onward = self._add_inside(start, stop, 2)
            tied = self._tie([(left, first, second, BEGINS) for left in self.lasts])
            made = {states: self._add(states, [onward]) for states in dict.fromkeys(tied)}
            for left, states in zip(self.lasts, tied, strict=True):
                branches[left].append((start, stop, made[states], made[states] + 1, INSIDE))
        self.junctions.update({("between", left, first): (low, high, branches[left]) for left in self.lasts})

    def _add_inside(self, low: int, high: int, depth: int) -> Hashable:
        """The junction before the last of the `depth` phones that these pronunciations share."""
        left, phone = self.ways[low][depth - 2 : depth]
        branches = []
        for right, start, stop in self._groups(low, high, depth):
            if right < 0:
                branches += self._words(start, stop, left, phone, ENDS)
            else:
                onward = self._add_inside(start, stop, depth + 1)
                hmm = self._add(self._tie([(left, phone, right, 0)])[0], [onward])
                branches.append((start, stop, hmm, hmm + 1, INSIDE))
        self.junctions["inside", low, depth] = low, high, branches
        return "inside", low, depth

    def _words(self, low: int, high: int, left: int, phone: int, edges: int) -> list[Branch]:
        """Branches into a last phone, which has an HMM for each way that the next word can colour it."""
        if (left, phone, edges) not in self.endings:
            rights = [SILENCE, *self.firsts]
            exits: dict[States, list[Hashable]] = defaultdict(list)
            for right, states in zip(
                rights, self._tie([(left, phone, r, edges) for r in rights]), strict=True
            ):
                exits[states].append("pause" if right == SILENCE else ("between", phone, right))
            made = [self._add(states, names) for states, names in exits.items()]
            self.endings[left, phone, edges] = made[0], made[-1] + 1
        return [(label, label + 1, *self.endings[left, phone, edges], WORD) for label in range(low, high)]

    def _groups(self, low: int, high: int, depth: int) -> Iterable[tuple[int, int, int]]:
        """Each phone at `depth` with its range of pronunciations. Those that have ended come first, as -1."""
        phones = (way[depth] if depth < len(way) else -1 for way in self.ways[low:high])
        for phone, members in groupby(phones):
            start, low = low, low + len(list(members))
            yield phone, start, low

    def _tie(self, contexts: Sequence[tuple[int, ...]]) -> list[States]:
        return list(map(tuple, self.hmms.tree.states(np.array(contexts)).tolist()))

    def _add(self, states: States, exits: list[Hashable]) -> int:
        self.columns.append(states)
        self.exits.append(exits)
        return len(self.columns) - 1
