"""Algorithm 1 of the units paper: decode, re-estimate the HMMs, re-estimate the language models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from audiolect import ngram, parallel, progress
from audiolect.arrays import Doubles, Floats, Integers
from audiolect.errors import require
from audiolect.features import pieces_of, variance_floor
from audiolect.gaussian import (
    BATCH_FRAMES,
    Mixtures,
    MixtureStatistics,
    maximum_likelihood,
    mean_and_variance,
)
from audiolect.hmm import BakisHmms, BakisStatistics, loop_grammar, transitions_from_counts
from audiolect.trellis import STATES, STEPS, LoopGrammar, Transcript
from audiolect.units.growth import grow
from audiolect.units.initial import initial_transcripts
from audiolect.units.reserved import Reserved, only

MAX_UNITS = 1024
MAX_TRIGRAM_UNITS = 256


@dataclass(frozen=True)
class UnitSettings:
    """The parameters of `AcousticUnits`, checked."""

    n_units: int
    order: int
    n_gaussians: int
    n_rounds: int
    language_weight: float
    static_floor: float
    beam: float

    def __post_init__(self) -> None:
        require(self.order in (1, 2, 3), f"the n-gram order must be 1, 2 or 3, not {self.order}")
        most = MAX_TRIGRAM_UNITS if self.order == 3 else MAX_UNITS
        require(
            2 <= self.n_units <= most, f"the number of units must be from 2 to {most}, not {self.n_units}"
        )
        require(
            min(self.n_gaussians, self.n_rounds, self.language_weight, self.beam) > 0,
            "the Gaussians, the rounds, the language weight and the beam must be positive",
        )


@dataclass(frozen=True)
class LearnedUnits:
    hmms: BakisHmms
    pooled_model: ngram.NgramModel
    class_models: list[ngram.NgramModel]
    objective: Doubles
    """Equation 2 at each round, as a log probability a frame."""


def learn_units(
    recordings: Sequence[Floats],
    classes: Integers,
    settings: UnitSettings,
    reserved: Reserved,
    rng: np.random.Generator,
    jobs: int | None,
) -> LearnedUnits:
    """`classes` numbers each recording's class from 0. All zeros learns a single language model.

    Recordings past the end of `classes` are unlabelled, and get a language model that is not returned.
    """
    n_labelled = classes.max() + 1
    classes = np.append(classes, np.full(len(recordings) - len(classes), n_labelled))
    n_classes = classes.max() + 1
    for number, excerpts in enumerate(reserved.named.values(), n_classes):
        recordings, classes = [*recordings, *excerpts], np.append(classes, [number] * len(excerpts))
    cut = [pieces_of(frames) for frames in recordings]
    pieces = [piece for each in cut for piece in each]
    classes = np.repeat(classes, [len(each) for each in cut])
    batches = parallel.batches(map(len, pieces), BATCH_FRAMES)
    n_frames = sum(map(len, pieces))
    mean, variance = mean_and_variance(pieces)
    floor = variance_floor(variance, settings.static_floor)

    transcripts, n_ordinary, n_speech = initial_transcripts(
        pieces, classes, n_labelled, settings.n_units, reserved, np.sqrt(variance), rng, jobs
    )
    names = reserved.names(n_ordinary, n_speech)
    n_units = len(names)
    anchors = [only(unit, n_units) for unit in range(n_ordinary + n_speech, n_units)]
    flat = Mixtures.of_single_gaussians(*(np.tile(x, (STATES * n_units, 1)) for x in (mean, variance)))
    even = parallel.map_reduce(partial(_divide_evenly, flat, pieces, transcripts), batches, jobs)
    stays = max(1.0, n_frames / sum(len(each.units) for each in transcripts) / STATES - 1)
    steps = np.broadcast_to([10 * stays, 10.0, 1.0], (n_units, STATES, STEPS))
    hmms = BakisHmms(maximum_likelihood(even, floor), transitions_from_counts(steps))

    def language_models(owners: Integers) -> list[ngram.NgramModel]:
        """Equation 5."""
        members = (np.flatnonzero(owners == label) for label in range(min(owners.max() + 1, n_classes)))
        return [
            ngram.estimate([transcripts[i].units for i in each], names, settings.order) for each in members
        ]

    objective = []
    for number in range(1, settings.n_rounds + 1):
        grammars = [
            loop_grammar(model, settings.language_weight) for model in language_models(classes)
        ] + anchors
        hmms = reserved.confined(hmms, n_ordinary, n_speech)
        work = partial(_decode_and_count, hmms, pieces, [grammars[label] for label in classes], settings.beam)
        found = parallel.map_reduce(work, batches, jobs, f"Round {number} of {settings.n_rounds}")
        objective.append(found.score / n_frames)
        progress.say(
            f"Round {number}: objective {objective[-1]:.4f} a frame, {len(hmms.emissions.weights)} Gaussians"
        )

        transcripts, hmms = found.transcripts, found.statistics.update(floor)
        if number < settings.n_rounds:
            size = round(settings.n_gaussians ** min(1, number / (0.6 * settings.n_rounds)))
            hmms, transcripts = grow(
                hmms, found.statistics.emissions.counts, transcripts, size, n_ordinary, rng
            )
            # Growth costs some likelihood. Baum-Welch wins it back before the next decoding.
            hmms = parallel.map_reduce(partial(_count, hmms, pieces, transcripts), batches, jobs).update(
                floor
            )
    return LearnedUnits(
        reserved.confined(hmms, n_ordinary, n_speech),
        language_models(0 * classes)[0],
        language_models(classes)[:n_labelled],
        np.array(objective),
    )


@dataclass
class _Decoded:
    statistics: BakisStatistics
    transcripts: list[Transcript]
    score: float

    def __add__(self, other: "_Decoded") -> "_Decoded":
        return _Decoded(
            self.statistics + other.statistics, self.transcripts + other.transcripts, self.score + other.score
        )


def _decode_and_count(
    hmms: BakisHmms, pieces: Sequence[Floats], grammars: Sequence[LoopGrammar], beam: float, batch: slice
) -> _Decoded:
    """Equation 3, and the statistics for equation 4."""
    decoded = [hmms.decode(pieces[i], [grammars[i]], beam)[0] for i in range(len(pieces))[batch]]
    transcripts = [transcript for _, transcript in decoded]
    return _Decoded(hmms.count(pieces[batch], transcripts), transcripts, sum(score for score, _ in decoded))


def _count(
    hmms: BakisHmms, pieces: Sequence[Floats], transcripts: Sequence[Transcript], batch: slice
) -> BakisStatistics:
    return hmms.count(pieces[batch], transcripts[batch])


def _divide_evenly(
    flat: Mixtures, pieces: Sequence[Floats], transcripts: Sequence[Transcript], batch: slice
) -> MixtureStatistics:
    """The statistics of giving each state a fifth of its unit's segments."""
    joined, fifths = Transcript.joined(transcripts[batch]), np.arange(STATES)
    states = (joined.units[:, None] + flat.n_states // STATES * fifths).ravel()
    stops = (joined.ends[:, None] - joined.lengths[:, None] * fifths[::-1] // STATES).ravel()
    statistics = MixtureStatistics.zeros(flat)
    spans = np.column_stack([states, 0 * states, np.append(0, stops[:-1]), stops])
    statistics.accumulate(np.concatenate(pieces[batch]), spans=spans)
    return statistics
