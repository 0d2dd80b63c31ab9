"""The aligner's two kinds of evidence: the mixtures of a recogniser of ours, and a pretrained CTC model."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.models.trellis import Graph
from audiolect.models.trellis.words import PHONE_STATES
from audiolect.speech.aligning.chains import FILLER, Chain
from audiolect.speech.aligning.search import Costs, Evidence
from audiolect.speech.alignment import TranscriptGraph
from audiolect.speech.hmms import Emissions, PhoneHmms
from audiolect.speech.lexicon import GARBAGE, SILENCE, Lexicon
from audiolect.speech.pretrained.base import STEP_FRAMES
from audiolect.speech.pretrained.ctc import Alphabet
from audiolect.speech.spelling import Word, plain_words, word_key
from audiolect.speech.tree import PHONE

MIXTURE_HANDICAP = 8.0
"""The filler scores as the frame's best state does, less this."""
MIXTURE_FLOOR = 20.0
"""No state scores further below the filler, so a few wild frames cannot outweigh a word."""
LINGERING_COST = 0.9
"""In a programme, for each frame that a word stays in a state. It keeps words from stretching over other speech."""
LETTER_HANDICAP, LETTER_FLOOR = 3.25, 5.0
"""As for the mixtures, for a CTC model. Its filler takes a blank for nothing."""
WAITING_COST, PAUSE_COST = 0.17, 0.05
"""For each step that adds no letter, within a word and between words. Else a word could stretch for nothing."""
KEPT_LETTERS = 12
"""Of each step, so that memory does not grow with the alphabet. The others score as the floor."""
_GAP, _FIRST_LETTER = 1, 2


class MixtureEvidence(Evidence):
    step_frames = 1
    costs = Costs(filler=80.0, skip=100.0, skipped=35.0, even=2.2, slope=1.1)

    def __init__(self, hmms: PhoneHmms, lexicon: Lexicon, *, adapted: bool = False) -> None:
        """Frames that are `adapted` to a pass which expected the transcript suit any of its words better."""
        super().__init__()
        self.costs = self.costs._replace(even=3.2) if adapted else self.costs
        self._hmms, self._lexicon, self.sound_names = hmms, lexicon, lexicon.phones
        self._lingering = LINGERING_COST * adapted
        self._mixtures: list[Emissions] = []
        self._phones = hmms.tree.root_of_states // PHONE_STATES

    def add(self, piece: slice, frames: Floats, mixtures: Emissions, heard: Sequence[Word]) -> None:
        """Take the next piece. The words that were `heard` in it are timed from its start."""
        self._keep(piece, frames)
        self._mixtures.append(mixtures)
        self.heard += [word.later(piece.start) for word in heard]

    def scores(self, piece: int) -> Floats:
        scores = self._mixtures[piece].score(self._kept(piece))
        filler = np.maximum(
            scores.max(axis=1) - MIXTURE_HANDICAP, scores[:, self._phones == SILENCE].max(axis=1)
        )
        margins = np.zeros((len(scores), 1 + scores.shape[1]), np.float32)
        np.maximum(scores - filler[:, None], -MIXTURE_FLOOR, out=margins[:, 1:])
        return margins

    def chain(self, words: Sequence[str]) -> Chain:
        """One typed word may be several of the lexicon's. The filler stands in for a word that it lacks."""
        parts = [self._lexicon.words_of(word) for word in words]
        graph = TranscriptGraph.of([part for own in parts for part in own], self._lexicon)
        sizes, states = list(map(len, parts)), self._hmms.tree.states(graph.contexts).ravel()
        owners = np.append(np.arange(len(words)).repeat(sizes), -1)[graph.owners]
        pauses = PHONE_STATES * np.flatnonzero(graph.owners < 0)[np.cumsum([0, *sizes])]
        columns = np.where(self._phones[states] == GARBAGE, FILLER, states + 1)
        rows = np.arange(len(states)) // PHONE_STATES
        ends = np.column_stack([pauses, pauses + PHONE_STATES - 1])
        arcs = graph.weighted(self._hmms, states, columns)
        lingers = (arcs.sources == arcs.targets) & (graph.owners[rows[arcs.sources]] >= 0)
        arcs = replace(arcs, weights=arcs.weights - self._lingering * lingers)
        return Chain(arcs, owners[rows], rows, graph.contexts[rows, PHONE], ends)


class CtcEvidence(Evidence):
    step_frames = STEP_FRAMES
    costs = Costs(filler=8.0, skip=15.0, skipped=4.0, even=0.45, slope=2.8)

    def __init__(self, alphabet: Alphabet) -> None:
        super().__init__()
        self._alphabet, self.sound_names = alphabet, ["*", "", *alphabet.letters]
        self._columns = {
            word_key(letter): _FIRST_LETTER + n for n, letter in enumerate(alphabet.letters) if letter
        }

    def add(self, piece: slice, log_posteriors: Floats) -> None:
        """Take the next piece."""
        gaps = np.logaddexp.reduce(log_posteriors[:, self._alphabet.gaps], axis=1)
        filler = np.maximum(log_posteriors.max(axis=1) - LETTER_HANDICAP, gaps)
        best = np.argsort(-log_posteriors, axis=1)[:, :KEPT_LETTERS]
        margins = np.column_stack([gaps, np.take_along_axis(log_posteriors, best, 1)]) - filler[:, None]
        columns = np.column_stack([np.full(len(best), _GAP), _FIRST_LETTER + best])
        self._keep(piece, np.array([columns, margins], np.float32))
        self.heard += [
            Word(text, piece.start + STEP_FRAMES * start, piece.start + STEP_FRAMES * stop)
            for text, start, stop in self._alphabet.best_letters(log_posteriors)
        ]

    def scores(self, piece: int) -> Floats:
        columns, kept = self._kept(piece)
        margins = np.full((len(kept), len(self.sound_names)), -LETTER_FLOOR, np.float32)
        np.put_along_axis(margins, columns.astype(np.int64), np.maximum(kept, -LETTER_FLOOR), 1)
        margins[:, FILLER] = 0.0
        return margins

    def chain(self, words: Sequence[str]) -> Chain:
        """Letters and blanks take turns. A blank between two words is their pause."""
        spellings = list(map(self._spelling, words))
        sizes = list(map(len, spellings))
        columns, owners = np.full((2, 2 * sum(sizes) + 1), _GAP)
        columns[1::2], owners[1:] = (
            np.concatenate(spellings),
            np.arange(len(words)).repeat(2 * np.array(sizes)),
        )
        pauses = 2 * np.cumsum([0, *sizes])
        owners[pauses] = -1
        states = np.arange(len(columns))
        leaps = states[3::2][columns[3::2] != columns[1:-2:2]]
        sources, targets = (
            np.concatenate([states, states[:-1], leaps - 2]),
            np.concatenate([states, states[1:], leaps]),
        )
        order, initial = np.argsort(targets, kind="stable"), np.where(states < 2, 0.0, -np.inf)
        weights = -np.where(owners < 0, PAUSE_COST, WAITING_COST)[sources] * (sources == targets)
        graph = Graph(columns, initial, initial[::-1], sources[order], targets[order], weights[order])
        return Chain(
            graph, owners, np.where(states % 2, states, -1), columns, np.column_stack([pauses, pauses])
        )

    def _spelling(self, word: str) -> list[int]:
        """A letter that the model lacks loses its accents. The filler stands in for the rest, such as digits."""
        columns: list[int] = []
        for letter in "".join(plain_words(word)):
            forms = [letter] if letter in self._columns else unicodedata.normalize("NFKD", letter)
            known = [self._columns[form] for form in forms if form in self._columns]
            columns += known or [FILLER] * (letter.isalnum() and columns[-1:] != [FILLER])
        return columns or [FILLER]
