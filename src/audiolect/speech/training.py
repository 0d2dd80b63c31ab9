"""Viterbi training from a flat start: monophones, tied triphones, and speaker-adaptive training.

Each stage starts from the alignment of the last, and is a step that a stopped run need not repeat.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.models.gaussian import FRAMES_PER_GAUSSIAN, Mixtures, maximum_likelihood, split
from audiolect.models.gaussian.aligned import AlignedFrames
from audiolect.models.gaussian.transforms import semi_tied
from audiolect.models.trellis.words import PHONE_STATES
from audiolect.runtime import resume
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.lexicon import SILENCE
from audiolect.speech.projection import DIMENSIONS, discriminants, scatter_of, spliced
from audiolect.speech.speakers import FIRST_SPEECH_STATE, SpeakerFitter
from audiolect.speech.transcribed import Aligned, Labels, Part, TranscribedSpeech, compact
from audiolect.speech.tree import ContextMoments, PhoneTree, grow_tree

SAMPLE_FRAMES = 2_000_000
SAMPLE_FRAMES_A_STATE = 2000
"""The tree and the projection are learned from a sample: the larger of these two."""
MONOPHONE_FRAMES = 200_000
"""Monophones only have to give a first alignment, for which a smaller sample is enough."""
MONOPHONE_SIZES = (1, 1, 1, 1, 1.5, 2, 2, 3, 4, 4, 6, 6)
"""Gaussians a state, on average, at each alignment."""
TRIPHONE_SHARES = (0.3, 0.65, 1.0, 1.0)
"""Each alignment has this share of the final number of Gaussians."""
MLLT_FRAMES = 100_000
MLLT_ROUNDS = 3
SPEAKER_ROUNDS = 3
PASSES = 2
"""So many passes of EM follow each split."""
SIZE_POWER = 0.25
"""A state's share of the Gaussians goes as this power of its frames."""


def train_pooled(
    cepstra: TranscribedSpeech, n_phones: int, n_states: int, n_gaussians: int, rng: np.random.Generator
) -> tuple[Doubles, PhoneHmms, Mixtures, Aligned]:
    """All stages up to the speaker-independent model. The first result is the projection."""
    sample = cepstra.sample(max(SAMPLE_FRAMES, SAMPLE_FRAMES_A_STATE * n_states), rng)

    def stage(name: str, train: Any, *arguments: Any) -> Any:
        return resume.step(name, partial(train, *arguments, rng), rng)

    monophones = PhoneTree.of_monophones(n_phones)
    contexts = stage("Monophones", train_monophones, sample, monophones)
    hmms, _, contexts = stage(
        "First triphones", train_triphones, sample, monophones, contexts, n_states, [n_gaussians // 3] * 2
    )
    projection = stage("Projection", train_projection, sample, hmms.tree, contexts, n_gaussians // 4)
    speech, sizes = sample.projected(projection), [round(s * n_gaussians) for s in TRIPHONE_SHARES]
    hmms, mixtures, contexts = stage(
        "Triphones", train_triphones, speech, hmms.tree, contexts, n_states, sizes
    )
    if sample is cepstra:
        states = _tied(hmms.tree, contexts)
    else:
        speech = cepstra.projected(projection)
        states = resume.step("Aligning", partial(speech.align, hmms, mixtures))
        mixtures = stage("All speech", reestimate, speech, states, mixtures, n_gaussians)
    return projection, hmms, mixtures, Aligned(speech, states)


def train_monophones(speech: TranscribedSpeech, tree: PhoneTree, rng: np.random.Generator) -> Labels:
    """The context of every frame."""
    places, lengths = (
        np.concatenate([getattr(p, name) for p in speech.parts]) for name in ("places", "lengths")
    )
    # Short utterances are the ones that an even split nearly fits.
    order = np.argsort(lengths * rng.uniform(1, 4, len(lengths)))
    chosen = np.zeros(places.max() + 1, np.bool_)
    chosen[places[order[: np.searchsorted(lengths[order].cumsum(), MONOPHONE_FRAMES) + 1]]] = True
    sample = speech.only(chosen)

    def advance(state: list[Any], number: int) -> list[Any]:
        hmms, mixtures = state
        states = sample.align(hmms, mixtures) if hmms else sample.map(_flat_start)
        size = round(MONOPHONE_SIZES[number - 1] * tree.n_states)
        return [PhoneHmms.from_alignment(tree, states), reestimate(sample, states, mixtures, size, rng)]

    first = [None, flat_mixtures(speech, tree.n_states)]
    hmms, mixtures = resume.rounds("Monophones", first, advance, len(MONOPHONE_SIZES), rng, shown=True)
    return speech.align(hmms, mixtures, contexts=True)


def train_triphones(
    speech: TranscribedSpeech,
    earlier: PhoneTree,
    contexts: Labels,
    n_states: int,
    sizes: Sequence[int],
    rng: np.random.Generator,
) -> list[Any]:
    """The HMMs, the mixtures and the contexts. The frames are realigned at each of the `sizes`, in Gaussians."""
    tree = resume.step("Tree", partial(_tie_states, speech, earlier, contexts, n_states))

    def advance(state: list[Any], number: int) -> list[Any]:
        states = _tied(tree, state[2])
        hmms = PhoneHmms.from_alignment(tree, states)
        mixtures = reestimate(speech, states, state[1], sizes[number - 1], rng)
        return [hmms, mixtures, speech.align(hmms, mixtures, contexts=True)]

    first = [None, flat_mixtures(speech, tree.n_states), contexts]
    hmms, mixtures, contexts = resume.rounds("Triphones", first, advance, len(sizes), rng, shown=True)
    return [hmms, reestimate(speech, _tied(tree, contexts), mixtures, sizes[-1], rng), contexts]


def train_projection(
    cepstra: TranscribedSpeech, tree: PhoneTree, contexts: Labels, size: int, rng: np.random.Generator
) -> Doubles:
    """Linear discriminant analysis, then MLLT."""
    states = _tied(tree, contexts)
    projection = discriminants(cepstra.total(partial(_scatter, tree.n_states), states))
    speech = cepstra.projected(projection)
    mixtures = reestimate(speech, states, flat_mixtures(speech, tree.n_states), size, rng)
    rows = _even_sample([own >= FIRST_SPEECH_STATE for own in states], MLLT_FRAMES)
    known = np.concatenate([own[some] for own, some in zip(states, rows, strict=True)])
    for _ in range(MLLT_ROUNDS if len(known) > FRAMES_PER_GAUSSIAN * DIMENSIONS else 0):
        aligned = AlignedFrames(np.concatenate(speech.map(_frames_at, rows)), known)
        turn = semi_tied(aligned.frames[aligned.order], mixtures, aligned.best_gaussians(mixtures))
        projection = turn @ projection
        speech = cepstra.projected(projection)
        mixtures = reestimate(speech, states, replace(mixtures, means=mixtures.means @ turn.T), 0, rng)
    return projection


def train_speaker_adaptively(
    aligned: Aligned, hmms: PhoneHmms, mixtures: Mixtures, rng: np.random.Generator
) -> tuple[Mixtures, Aligned]:
    """Mixtures for frames that CMLLR has normalised, and those frames."""
    original = aligned.speech

    def advance(state: list[Any], number: int) -> list[Any]:
        mixtures, states, earlier = state
        transforms = speaker_transforms(Aligned(original, states), mixtures, earlier)
        speech = original.normalised(transforms)
        mixtures = reestimate(speech, states, mixtures, 0, rng)
        states = speech.align(hmms, mixtures)
        if number == SPEAKER_ROUNDS:
            mixtures = reestimate(speech, states, mixtures, 0, rng)
        return [mixtures, states, transforms]

    mixtures, states, transforms = resume.rounds(
        "Speaker-adaptive training",
        [mixtures, aligned.states, None],
        advance,
        SPEAKER_ROUNDS,
        rng,
        shown=True,
    )
    return mixtures, Aligned(original.normalised(transforms), states)


def speaker_transforms(
    aligned: Aligned, mixtures: Mixtures, earlier: list[Floats] | None = None
) -> list[Floats]:
    """For each part, the CMLLR transform of each of its speakers."""
    work = partial(_fit_speakers, SpeakerFitter(mixtures))
    before: Sequence[Any] = earlier or [[None] * len(part.speakers) for part in aligned.speech.parts]
    return aligned.speech.map(work, aligned.states, before, description="Adapting to speakers")


def reestimate(
    speech: TranscribedSpeech, states: Labels, mixtures: Mixtures, size: int, rng: np.random.Generator
) -> Mixtures:
    """EM on an alignment, with splits until there are about `size` Gaussians."""
    statistics = speech.statistics(mixtures, states)
    mixtures, frames = maximum_likelihood(statistics, speech.floor), statistics.state_counts
    shares = frames**SIZE_POWER / (frames**SIZE_POWER).sum()
    sizes = np.maximum(np.minimum(np.round(size * shares), frames // FRAMES_PER_GAUSSIAN), 1).astype(np.int64)
    for _ in range(max(1, int(np.ceil(np.log2((sizes / mixtures.sizes).max()))))):
        mixtures = split(mixtures, statistics.counts, sizes, rng)
        for _ in range(PASSES):
            statistics = speech.statistics(mixtures, states)
            mixtures = maximum_likelihood(statistics, speech.floor)
    return mixtures


def flat_mixtures(speech: TranscribedSpeech, n_states: int) -> Mixtures:
    return Mixtures.of_single_gaussians(*(np.tile(each, (n_states, 1)) for each in speech.spread))


def _flat_start(part: Part) -> Integers:
    """The quiet ends of each utterance are pauses, and its phones share the rest equally."""
    frames, spread = part.frames.get(), []
    for rows, transcript in zip(part.rows, part.transcripts, strict=True):
        loudness = frames[rows, 0]
        loud = np.flatnonzero(loudness >= np.percentile(loudness, [5, 95]).mean())
        for phones, count in (
            ([SILENCE], loud[0]),
            ([phone for ways in transcript for phone in ways[0]], loud[-1] + 1 - loud[0]),
            ([SILENCE], len(loudness) - 1 - loud[-1]),
        ):
            states = (PHONE_STATES * np.array(phones)[:, None] + np.arange(PHONE_STATES)).ravel()
            spread.append(states[np.arange(count) * len(states) // max(count, 1)])
    return np.concatenate(spread)


def _tie_states(speech: TranscribedSpeech, earlier: PhoneTree, contexts: Labels, n_states: int) -> PhoneTree:
    seen = speech.total(_context_moments, contexts)
    return grow_tree(
        *earlier.contexts(seen.numbers), seen.moments, len(earlier.roots), n_states, speech.floor
    )


def _tied(tree: PhoneTree, contexts: Labels) -> Labels:
    return [compact(tree.tied(own), tree.n_states) for own in contexts]


def _even_sample(allowed: list[Any], most: int) -> list[Integers]:
    """For each array of flags, the places of every nth true one among them all."""
    counts = [np.count_nonzero(flags) for flags in allowed]
    step = sum(counts) // most + 1
    return [
        np.flatnonzero(flags)[-before % step :: step].copy()
        for flags, before in zip(allowed, np.cumsum([0, *counts[:-1]]), strict=True)
    ]


def _frames_at(part: Part, rows: Integers) -> Floats:
    return part.frames.get()[rows]


def _context_moments(part: Part, contexts: Integers) -> ContextMoments:
    return ContextMoments.of(part.frames.get(), contexts)


def _scatter(n_states: int, part: Part, states: Integers) -> Doubles:
    frames = part.frames.get()
    return scatter_of(np.concatenate([spliced(frames[rows]) for rows in part.rows]), states, n_states)


def _fit_speakers(fitter: SpeakerFitter, part: Part, states: Integers, earlier: Sequence[Any]) -> Floats:
    frames, speakers = part.frames.get(), zip(part.speaker_rows, earlier, strict=True)
    return np.array([fitter.transform(frames[rows], states[rows], own) for rows, own in speakers], np.float32)
