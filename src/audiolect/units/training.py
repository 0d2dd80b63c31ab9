"""Algorithm 1 of the units paper: decode, re-estimate the HMMs, re-estimate the language models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from audiolect.core import progress
from audiolect.core.arrays import Doubles, Integers
from audiolect.core.timeline import to_frame
from audiolect.features import PIECE_FRAMES, Rows, Spans, variance_floor
from audiolect.models import ngram
from audiolect.models.gaussian import (
    Mixtures,
    MixtureStatistics,
    from_moments,
    maximum_likelihood,
    moments,
)
from audiolect.models.hmm import BakisHmms, BakisStatistics, loop_grammar, transitions_from_counts
from audiolect.models.trellis import STATES, STEPS, LoopGrammar, Transcript
from audiolect.runtime import resume
from audiolect.units.growth import grow
from audiolect.units.initial import initial_transcripts
from audiolect.units.reserved import Reserved, only
from audiolect.units.sample import Batch, Sample
from audiolect.units.settings import UnitSettings

CLASS_FRAMES = to_frame(30 * 60)
"""Enough for the language model of one class."""


@dataclass(frozen=True)
class LearnedUnits:
    hmms: BakisHmms
    pooled_model: ngram.NgramModel
    class_models: list[ngram.NgramModel]
    objective: Doubles
    """Equation 2 at each round, as a log probability a frame."""


def learn_units(
    recordings: Sequence[Rows],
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
    spans = Spans.cut(list(map(len, recordings)), PIECE_FRAMES)
    sampled = spans.sample(settings.sample_frames, rng, classes)
    sample = Sample(sampled.pieces(recordings), classes[sampled.owners], jobs)

    first = partial(_first_units, sample, int(n_labelled), settings, reserved, rng)
    hmms, packed, floor, n_ordinary, n_speech = resume.step("First units", first, rng)
    names = reserved.names(n_ordinary, n_speech)
    anchors = [only(unit, len(names)) for unit in range(n_ordinary + n_speech, len(names))]

    def language_models(transcripts: list[Transcript], owners: Integers) -> list[ngram.NgramModel]:
        """Equation 5."""
        members = (np.flatnonzero(owners == label) for label in range(min(owners.max() + 1, n_classes)))
        return [
            ngram.estimate([transcripts[i].units for i in each], names, settings.order) for each in members
        ]

    def decoder(hmms: BakisHmms, packed: list[Integers]) -> Callable[[Batch], "_Decoded"]:
        models = language_models(_unpacked(packed), sample.classes)
        grammars = [loop_grammar(model, settings.language_weight) for model in models] + anchors
        return partial(
            _decode_and_count, reserved.confined(hmms, n_ordinary, n_speech), grammars, settings.beam
        )

    def improve(state: list[Any], number: int) -> list[Any]:
        hmms, packed, objective = state
        found = sample.total(decoder(hmms, packed), sample.classes, f"Round {number} of {settings.n_rounds}")
        objective = [*objective, found.score / sum(sample.frames)]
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
            hmms = sample.total(partial(_count, hmms), transcripts).update(floor)
        return [hmms, _packed(transcripts), objective]

    hmms, packed, objective = resume.rounds("Units", [hmms, packed, []], improve, settings.n_rounds, rng)
    transcripts, owners = _unpacked(packed), sample.classes
    if sampled is not spans and n_classes * CLASS_FRAMES > settings.sample_frames:
        # Many classes need more audio for their language models than the HMMs that they share do.
        sampled = spans.sample(n_classes * CLASS_FRAMES, rng, classes)
        owners = classes[sampled.owners]
        wider = Sample(sampled.pieces(recordings), owners, jobs)
        transcripts = wider.total(decoder(hmms, packed), owners, "Transcribing the classes").transcripts
    return LearnedUnits(
        reserved.confined(hmms, n_ordinary, n_speech),
        language_models(transcripts, 0 * owners)[0],
        language_models(transcripts, owners)[:n_labelled],
        np.array(objective),
    )


def _first_units(
    sample: Sample, n_labelled: int, settings: UnitSettings, reserved: Reserved, rng: np.random.Generator
) -> list[Any]:
    """The HMMs, the packed transcripts, the variance floor, and the numbers of ordinary and of speech units."""
    mean, variance = from_moments(sample.total(lambda batch: moments(batch[0]), sample.classes))
    floor = variance_floor(variance, settings.static_floor)
    transcripts, n_ordinary, n_speech = initial_transcripts(
        sample.pieces,
        sample.classes,
        n_labelled,
        settings.n_units,
        reserved,
        np.sqrt(variance),
        rng,
        sample.jobs,
    )
    n_units = n_ordinary + n_speech + len(reserved.named)
    flat = Mixtures.of_single_gaussians(*(np.tile(x, (STATES * n_units, 1)) for x in (mean, variance)))
    even = sample.total(partial(_divide_evenly, flat), transcripts)
    stays = max(1.0, sum(sample.frames) / sum(len(each.units) for each in transcripts) / STATES - 1)
    steps = np.broadcast_to([10 * stays, 10.0, 1.0], (n_units, STATES, STEPS))
    hmms = BakisHmms(maximum_likelihood(even, floor), transitions_from_counts(steps))
    return [hmms, _packed(transcripts), floor, n_ordinary, n_speech]


def _packed(transcripts: list[Transcript]) -> list[Integers]:
    """As three arrays, which are quick to save."""
    return [
        *map(np.concatenate, zip(*transcripts, strict=True)),
        np.cumsum([len(each.units) for each in transcripts]),
    ]


def _unpacked(packed: list[Integers]) -> list[Transcript]:
    return list(map(Transcript, *(np.split(each, packed[2][:-1]) for each in packed[:2])))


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
    hmms: BakisHmms, grammars: Sequence[LoopGrammar], beam: float, batch: Batch
) -> _Decoded:
    """Equation 3, and the statistics for equation 4, given each piece's class."""
    decoded = [hmms.decode(frames, [grammars[label]], beam)[0] for frames, label in zip(*batch, strict=True)]
    transcripts = [transcript for _, transcript in decoded]
    return _Decoded(hmms.count(batch[0], transcripts), transcripts, sum(score for score, _ in decoded))


def _count(hmms: BakisHmms, batch: Batch) -> BakisStatistics:
    return hmms.count(*batch)


def _divide_evenly(flat: Mixtures, batch: Batch) -> MixtureStatistics:
    """The statistics of giving each state a fifth of its unit's segments."""
    joined, fifths = Transcript.joined(batch[1]), np.arange(STATES)
    states = (joined.units[:, None] + flat.n_states // STATES * fifths).ravel()
    stops = (joined.ends[:, None] - joined.lengths[:, None] * fifths[::-1] // STATES).ravel()
    statistics = MixtureStatistics.zeros(flat)
    spans = np.column_stack([states, 0 * states, np.append(0, stops[:-1]), stops])
    statistics.accumulate(np.concatenate(batch[0]), spans=spans)
    return statistics
