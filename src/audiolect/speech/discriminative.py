"""Boosted MMI (Povey and others, 2008), without lattices: the rivals are all paths through a bigram of states."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audiolect import parallel
from audiolect.arrays import Floats, Integers
from audiolect.features import pieces_of
from audiolect.gaussian import Mixtures, MixtureStatistics
from audiolect.gaussian.aligned import TASK_FRAMES, AlignedFrames
from audiolect.gaussian.updates import extended_baum_welch
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.training import TranscribedSpeech
from audiolect.trellis import Graph
from audiolect.trellis.pruned import PrunedSum
from audiolect.trellis.words import PHONE_STATES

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

    def __init__(self, speech: TranscribedSpeech, hmms: PhoneHmms, boost: float) -> None:
        self._speech, self._boost = speech, boost
        self._rivals = PrunedSum(state_bigram(speech.states, hmms), BEAM)
        phones = hmms.tree.root_of_states() // PHONE_STATES
        self._phones, self._boosts = (
            phones,
            np.float32(boost) * (np.arange(phones.max() + 1)[:, None] != phones),
        )

    def step(self, mixtures: Mixtures, places: Sequence[int]) -> tuple[Mixtures, float]:
        """Better mixtures for these utterances, and the objective a frame of the old ones."""
        speech = self._speech
        tasks = parallel.batches(speech.lengths[list(places)], TASK_FRAMES // 4)
        total = parallel.map_reduce(lambda task: self._gather(mixtures, places[task]), tasks, speech.jobs)
        updated = extended_baum_welch(total.numerator, total.denominator, speech.floor, SMOOTHING_FRAMES)
        return updated, total.objective / float(speech.lengths[list(places)].sum())

    def _gather(self, mixtures: Mixtures, places: Sequence[int]) -> MmiStatistics:
        speech = self._speech
        total = MmiStatistics(MixtureStatistics.zeros(mixtures), MixtureStatistics.zeros(mixtures), 0.0)
        for rows in (speech.rows[place] for place in places):
            for frames, states in zip(
                pieces_of(speech.frames[rows]), pieces_of(speech.states[rows]), strict=True
            ):
                if states[0] >= 0:
                    self._add(total, frames, states)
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


def state_bigram(states: Integers, hmms: PhoneHmms) -> Graph:
    """Tied states follow each other as often as they do in the alignment."""
    count = hmms.tree.n_states
    moves = (states[:-1] != states[1:]) & (np.minimum(states[:-1], states[1:]) >= 0)
    pairs, counts = np.unique(states[:-1][moves] * count + states[1:][moves], return_counts=True)
    before, after = np.divmod(pairs, count)
    onward = np.log(counts / np.bincount(before, counts)[before]) + ACOUSTIC_SCALE * hmms.log_leave[before]
    own = np.arange(count)
    sources, targets = np.append(own, before), np.append(own, after)
    weights, order = np.append(ACOUSTIC_SCALE * hmms.log_stay, onward), np.argsort(targets, kind="stable")
    initial = np.log((np.bincount(states[states >= 0], minlength=count) + 1) / (len(states) + count))
    return Graph(own, initial, np.zeros(count), sources[order], targets[order], weights[order])
