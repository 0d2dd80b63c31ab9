"""The aligner. Anchors cut a programme into sections, and an exact search then aligns each section."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from audiolect.core.arrays import Floats, Integers
from audiolect.models.trellis.chain import chain_path
from audiolect.speech.aligning.anchors import Anchors, find_anchors
from audiolect.speech.aligning.chains import Chain, with_fillers
from audiolect.speech.pieces import label_runs, unbroken
from audiolect.speech.spelling import Word

STRONG_BITS = 40
EASY_CELLS, MOST_CELLS = 600_000, 6_000_000
"""Steps × letters. Strong anchors cut a section down to the first size, and any anchors to the second."""
MOST_LETTERS = 4000
LEAST_CONFIDENCE = 0.005
"""A word below this was squeezed in where it is not said."""
NEIGHBOURHOOD = (1, 1, 2, 1, 1)
"""One word is too short to judge, so its neighbours count too."""
BREAK_SHARE = 0.3
"""A filler has this share of its cost where a sentence, a line or a subtitle ends."""


class Placed(NamedTuple):
    """A transcript's word, or one of its phones, in a recording's frames."""

    place: int
    start: int
    stop: int
    confidence: float
    phone: str = ""


class Costs(NamedTuple):
    """What a path pays, in the units of a model's scores, and how scores become confidences."""

    filler: float
    skip: float
    """Each run of words that are not found costs this."""
    skipped: float
    """Each word of such a run costs this too."""
    even: float
    """Words that beat the filler by this much a step are as likely right as wrong."""
    slope: float
    """The log odds that they are right rise by this much for each unit more."""


class Evidence:
    """What an acoustic model makes of one recording. The arrays of its pieces wait in a temporary file."""

    step_frames: ClassVar[int]
    costs: Costs
    sound_names: Sequence[str]

    def __init__(self) -> None:
        self.pieces: list[slice] = []
        self.heard: list[Word] = []
        """A rough recognition, in the recording's frames."""
        self._file, self._offsets = tempfile.SpooledTemporaryFile(1 << 22), [0]  # noqa: SIM115

    def chain(self, words: Sequence[str]) -> Chain:
        """Return the states of the words, as they are typed."""
        raise NotImplementedError

    def scores(self, piece: int) -> Floats:
        """Return (steps, columns) scores, less the filler's. So the first column, which is the filler, is zero."""
        raise NotImplementedError

    def close(self) -> None:
        self._file.close()

    def _keep(self, piece: slice, array: np.ndarray) -> None:
        self.pieces.append(piece)
        np.save(self._file, array)
        self._offsets.append(self._file.tell())

    def _kept(self, piece: int) -> np.ndarray:
        self._file.seek(self._offsets[piece])
        return np.asarray(np.load(self._file))


def place_words(
    evidence: Evidence, words: Sequence[str], breaks: Sequence[bool], *, phones: bool = False
) -> list[Placed]:
    """Return the words that are found, or their phones. `breaks` says after which words a sentence ends."""
    if not evidence.pieces or not words:
        return []
    steps = [np.arange(piece.start, piece.stop, evidence.step_frames) for piece in evidence.pieces]
    frames, edges = np.concatenate(steps), np.cumsum([0, *map(len, steps)])
    anchors = find_anchors(evidence.heard, words)
    anchors = anchors._replace(frames=frames.searchsorted(anchors.frames))
    openings = evidence.costs.filler * np.where([True, *breaks[:-1], True], BREAK_SHARE, 1.0)
    scores, placed = lru_cache(2)(evidence.scores), []
    for span, places in sections(anchors, len(frames), np.cumsum([0, *(len(word) + 1 for word in words)])):
        pieces = range(edges.searchsorted(span.start, "right") - 1, edges.searchsorted(span.stop))
        blocks = (scores(n)[max(span.start - edges[n], 0) : span.stop - edges[n]] for n in pieces)
        chain = evidence.chain(words[places])
        chain = with_fillers(
            chain, openings[places.start : places.stop + 1], evidence.costs.skip, evidence.costs.skipped
        )
        path, margins = _best_path(chain, blocks)
        runs = label_runs(chain.owners[path])
        for own, confidence in zip(runs, _confidences(margins, runs, evidence.costs), strict=True):
            if confidence < LEAST_CONFIDENCE:
                continue
            place = int(chain.owners[path[own.start]])
            for part in label_runs(chain.units[path[own]]) if phones else [slice(0, None)]:
                start, stop = unbroken(frames[span][own][part], evidence.step_frames)
                phone = evidence.sound_names[chain.sounds[path[own][part.start]]] if phones else ""
                placed.append(Placed(places.start + place, start, stop, confidence, phone))
    return placed


def sections(anchors: Anchors, n_steps: int, letters: Integers) -> Iterator[tuple[slice, slice]]:
    """Yield the steps and the words of each section. `letters` counts those before each word, and then all."""
    waiting = [(0, n_steps, 0, len(letters) - 1)]
    while waiting:
        start, stop, first, last = waiting.pop()
        size = letters[last] - letters[first]
        cells, too_large = (stop - start) * size, (stop - start) * size > MOST_CELLS or size > MOST_LETTERS
        inside = slice(*anchors.places.searchsorted([first + 1, last]))
        strengths = (
            anchors.strengths[inside] * (anchors.frames[inside] > start) * (anchors.frames[inside] < stop)
        )
        if cells > EASY_CELLS and strengths.max(initial=0) > (0 if too_large else STRONG_BITS):
            # Of the strongest anchors, the one nearest the middle.
            offsets = abs(anchors.places[inside] - (first + last) / 2) / (last - first)
            best = inside.start + (np.minimum(strengths, 2 * STRONG_BITS) - offsets).argmax()
            step, place = int(anchors.frames[best]), int(anchors.places[best])
            waiting += [(step, stop, place, last), (start, step, first, place)]
        elif too_large and last - first > 1:
            # Nothing in it matches, so only its two ends, which adjoin matches, are searched.
            steps = min((stop - start) // 2, int(MOST_CELLS**0.5) * 2)
            room = min(size // 2, MOST_LETTERS, MOST_CELLS // max(steps, 1))
            head = int(letters.searchsorted(letters[first] + room, "right")) - 1
            tail = int(letters.searchsorted(letters[last] - room))
            waiting += [(stop - steps, stop, tail, last), (start, start + steps, first, head)]
        elif start < stop and first < last and size <= MOST_LETTERS:
            yield slice(start, stop), slice(first, last)


def _best_path(chain: Chain, blocks: Iterator[Floats]) -> tuple[Integers, Floats]:
    """Return each step's state, and by how much that state beats the filler there."""
    needed, columns = np.unique(chain.graph.columns, return_inverse=True)
    kept = [np.ascontiguousarray(block[:, needed]) for block in blocks]
    path = chain_path(replace(chain.graph, columns=columns), kept, widest=2 * len(columns))
    assert path is not None  # Any steps fit one filler.
    return path, np.concatenate(kept)[np.arange(len(path)), columns[path]]


def _confidences(margins: Floats, runs: Sequence[slice], costs: Costs) -> list[float]:
    if not runs:
        return []
    columns = [margins[run].sum() for run in runs], [run.stop - run.start for run in runs]
    totals, steps = (np.convolve(each, NEIGHBOURHOOD)[2:-2] for each in columns)
    return list((0.5 + 0.5 * np.tanh(costs.slope * (totals / steps - costs.even) / 2)).round(3).tolist())
