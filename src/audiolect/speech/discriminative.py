"""Boosted MMI (Povey and others, 2008), without lattices: the rivals are all paths through a bigram of states."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from audiolect.core import progress
from audiolect.core.arrays import Floats, Integers
from audiolect.features import pieces_of
from audiolect.models.gaussian import Mixtures, MixtureStatistics
from audiolect.models.gaussian.aligned import AlignedFrames
from audiolect.models.gaussian.updates import extended_baum_welch
from audiolect.models.trellis import Graph
from audiolect.models.trellis.pruned import PrunedSum
from audiolect.models.trellis.words import PHONE_STATES
from audiolect.runtime import resume
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.transcribed import Aligned, Labels, Part

ACOUSTIC_SCALE = 0.1
SMOOTHING_FRAMES = 100.0
BEAM = 10.0
LEAST_OCCUPANCY = 0.01


@dataclass(eq=False)
class MmiStatistics:
    numerator: MixtureStatistics
    denominator: MixtureStatistics
    objective: float
    """The scaled log-likelihood of the alignment, less the log of the boosted sum over all paths."""

    def __add__(self, other: "MmiStatistics") -> "MmiStatistics":
        return MmiStatistics(
            self.numerator + other.numerator,
            self.denominator + other.denominator,
            self.objective + other.objective,
        )


class BoostedMmi:
    """A rival path gains `boost` for each frame at which it is in another phone than the alignment."""

    def __init__(self, states: Labels, hmms: PhoneHmms, boost: float) -> None:
        self._rivals = PrunedSum(state_bigram(states, hmms), BEAM)
        self._phones = hmms.tree.root_of_states // PHONE_STATES
        self._boosts = np.float32(boost) * (np.arange(self._phones.max() + 1)[:, None] != self._phones)

    def step(self, mixtures: Mixtures, aligned: Aligned) -> tuple[Mixtures, float]:
        """Better mixtures for this speech, and the objective a frame of the old ones."""
        speech, states = aligned
        total = speech.total(partial(self._gather, mixtures), states)
        updated = extended_baum_welch(total.numerator, total.denominator, speech.floor, SMOOTHING_FRAMES)
        return updated, total.objective / sum(speech.sizes)

    def _gather(self, mixtures: Mixtures, part: Part, states: Integers) -> MmiStatistics:
        total = MmiStatistics(MixtureStatistics.zeros(mixtures), MixtureStatistics.zeros(mixtures), 0.0)
        frames = part.frames.get()
        for rows in part.rows:
            for piece, known in zip(pieces_of(frames[rows]), pieces_of(states[rows]), strict=True):
                if known[0] >= 0:
                    self._add(total, piece, known)
        return total

    def _add(self, total: MmiStatistics, frames: Floats, states: Integers) -> None:
        scores = total.numerator.mixtures.score(frames) * np.float32(ACOUSTIC_SCALE)
        times = np.arange(len(frames))
        rivals, occupancy = self._rivals.occupancy(scores + self._boosts[self._phones[states]])
        total.objective += float(scores[times, states].sum(dtype=np.float64)) - rivals
        # What the alignment and its rivals agree on cancels, so that it does not slow the update.
        occupancy[times, states] = 0.0
        when, rival = np.nonzero(occupancy > LEAST_OCCUPANCY)
        shares = occupancy[when, rival]
        missed = np.bincount(when, shares, len(frames)).astype(np.float32)
        AlignedFrames(frames, np.where(missed > 0, states, -1)).add_to(total.numerator, missed)
        AlignedFrames(frames[when], rival).add_to(total.denominator, shares)


def train_discriminatively(mmi: BoostedMmi, mixtures: Mixtures, aligned: Aligned, passes: int) -> Mixtures:
    def advance(mixtures: Mixtures, number: int) -> Mixtures:
        mixtures, objective = mmi.step(mixtures, aligned)
        progress.say(f"Boosted MMI pass {number}: the objective was {objective:.4f} a frame")
        return mixtures

    return resume.rounds("Boosted MMI", mixtures, advance, passes, shown=True)


def state_bigram(alignment: Labels, hmms: PhoneHmms) -> Graph:
    """Tied states follow each other as often as they do in the alignment."""
    count, last = hmms.tree.n_states, -1
    moves, frames = sparse.csr_array((count, count)), np.ones(count)
    for states in alignment:
        earlier, last = np.append(last, states[:-1]), states[-1]
        moved = (earlier != states) & (np.minimum(earlier, states) >= 0)
        moves += sparse.csr_array((np.ones(moved.sum()), (earlier[moved], states[moved])), (count, count))
        frames += np.bincount(states[states >= 0], minlength=count)
    pairs = moves.tocoo()
    before, after, counts = pairs.row, pairs.col, pairs.data
    onward = np.log(counts / np.bincount(before, counts)[before]) + ACOUSTIC_SCALE * hmms.log_leave[before]
    own = np.arange(count)
    sources, targets = np.append(own, before), np.append(own, after)
    weights, order = np.append(ACOUSTIC_SCALE * hmms.log_stay, onward), np.argsort(targets, kind="stable")
    initial = np.log(frames / (sum(map(len, alignment)) + count))
    return Graph(own, initial, np.zeros(count), sources[order], targets[order], weights[order])
