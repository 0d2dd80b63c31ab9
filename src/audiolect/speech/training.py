"""Viterbi training from a flat start: monophones, tied triphones, and speaker-adaptive training."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from audiolect import parallel, progress
from audiolect.arrays import Doubles, Floats, Integers
from audiolect.features import variance_floor
from audiolect.gaussian import (
    BATCH_FRAMES,
    FRAMES_PER_GAUSSIAN,
    Mixtures,
    maximum_likelihood,
    mean_and_variance,
    split,
)
from audiolect.gaussian.aligned import TASK_FRAMES, AlignedFrames
from audiolect.gaussian.transforms import semi_tied, transformed
from audiolect.speech.alignment import TranscriptGraph
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.lexicon import SILENCE, Lexicon
from audiolect.speech.projection import DIMENSIONS, discriminants, projected, spliced, sums_by
from audiolect.speech.speakers import FIRST_SPEECH_STATE, SpeakerFitter
from audiolect.speech.tree import PhoneTree, grow_tree
from audiolect.speech.utterances import places_by
from audiolect.trellis.words import PHONE_STATES

MONOPHONE_FRAMES = 200_000
"""Monophones only have to give a first alignment, for which a sample is enough."""
MONOPHONE_SIZES = (1, 1, 1, 1, 1.5, 2, 2, 3, 4, 4, 6, 6)
"""Gaussians a state, on average, at each alignment."""
TRIPHONE_SHARES = (0.3, 0.65, 1.0, 1.0)
"""Of the final number of Gaussians, at each alignment."""
MLLT_FRAMES = 100_000
MLLT_ROUNDS = 3
SPEAKER_ROUNDS = 3
PASSES = 2
"""Of EM after each split."""
SIZE_POWER = 0.25
"""A state's share of the Gaussians goes as this power of its frames."""


class TranscribedSpeech:
    """Utterances with their transcripts, and the latest alignment: `states` and `paths` have one entry a frame."""

    def __init__(
        self, frames: Sequence[Floats], sentences: Sequence[Sequence[str]], lexicon: Lexicon, jobs: int | None
    ) -> None:
        self.sentences, self.lexicon, self.jobs = sentences, lexicon, jobs
        self.hold(np.concatenate(frames))
        self.lengths = np.array([len(each) for each in frames])
        self.rows = [
            slice(stop - size, stop) for stop, size in zip(self.lengths.cumsum(), self.lengths, strict=True)
        ]
        self.graphs = [TranscriptGraph(words, lexicon) for words in sentences]
        self.states, self.paths = np.full((2, len(self.frames)), -1)

    def hold(self, frames: Floats) -> None:
        self.frames, self.floor = frames, variance_floor(mean_and_variance([frames])[1])

    def align(self, hmms: PhoneHmms, mixtures: Mixtures, places: Sequence[int] | None = None) -> None:
        def align_one(place: int) -> None:
            rows = self.rows[place]
            found = self.graphs[place].align(hmms, mixtures, self.frames[rows])
            self.paths[rows], self.states[rows] = found or (-1, -1)

        list(parallel.map_in_order(align_one, range(len(self.rows)) if places is None else places, self.jobs))

    def frames_of(self, places: Sequence[int]) -> Integers:
        return np.concatenate([np.arange(self.rows[place].start, self.rows[place].stop) for place in places])


def train_monophones(speech: TranscribedSpeech, rng: np.random.Generator) -> None:
    tree = PhoneTree.of_monophones(len(speech.lexicon.phones))
    # Short utterances are the ones that an even split nearly fits.
    order = np.argsort(speech.lengths * rng.uniform(1, 4, len(speech.lengths)))
    sample = order[: np.searchsorted(speech.lengths[order].cumsum(), MONOPHONE_FRAMES) + 1].tolist()
    for place in sample:
        rows = speech.rows[place]
        phones = [phone for word in speech.sentences[place] for phone in speech.lexicon.ways_to_say(word)[0]]
        speech.states[rows] = _even_states(phones, speech.frames[rows, 0])
    mixtures = _flat(speech, tree.n_states)
    for number, size in enumerate(progress.track(MONOPHONE_SIZES, len(MONOPHONE_SIZES), "Monophones"), 1):
        mixtures = reestimate(speech, mixtures, round(size * tree.n_states), rng)
        hmms = PhoneHmms.from_alignment(tree, speech.states)
        speech.align(hmms, mixtures, sample if number < len(MONOPHONE_SIZES) else None)


def train_triphones(
    speech: TranscribedSpeech, n_states: int, sizes: Sequence[int], rng: np.random.Generator
) -> tuple[PhoneHmms, Mixtures]:
    """From any earlier alignment. The frames are realigned at each of the `sizes`, in Gaussians."""
    tree = _tie_states(speech, n_states)
    mixtures = _flat(speech, tree.n_states)
    for size in progress.track(sizes, len(sizes), "Triphones"):
        mixtures = reestimate(speech, mixtures, size, rng)
        hmms = PhoneHmms.from_alignment(tree, speech.states)
        speech.align(hmms, mixtures)
    return hmms, reestimate(speech, mixtures, sizes[-1], rng)


def train_projection(
    speech: TranscribedSpeech, n_states: int, size: int, rng: np.random.Generator
) -> Doubles:
    """Linear discriminant analysis, then MLLT. `speech` is left holding the projected frames."""
    blocks = (
        (
            np.concatenate([spliced(speech.frames[rows]) for rows in speech.rows[batch]]),
            np.concatenate([speech.states[rows] for rows in speech.rows[batch]]),
        )
        for batch in parallel.batches(speech.lengths, BATCH_FRAMES)
    )
    projection = discriminants(blocks, n_states)
    speech.hold(np.concatenate([projected(speech.frames[rows], projection) for rows in speech.rows]))
    mixtures = reestimate(speech, _flat(speech, n_states), size, rng)
    sample = np.flatnonzero(speech.states >= FIRST_SPEECH_STATE)
    sample = sample[:: len(sample) // MLLT_FRAMES + 1]
    for _ in range(MLLT_ROUNDS if len(sample) > FRAMES_PER_GAUSSIAN * DIMENSIONS else 0):
        aligned = AlignedFrames(speech.frames[sample], speech.states[sample])
        turn = semi_tied(aligned.frames[aligned.order], mixtures, aligned.best_gaussians(mixtures))
        projection = turn @ projection
        speech.hold(speech.frames @ turn.T.astype(np.float32))
        mixtures = reestimate(speech, replace(mixtures, means=mixtures.means @ turn.T), 0, rng)
    return projection


def train_pooled(
    speech: TranscribedSpeech, n_states: int, n_gaussians: int, rng: np.random.Generator
) -> tuple[Doubles, PhoneHmms, Mixtures]:
    """All stages up to the speaker-independent model. Each one starts from the alignment of the last."""
    train_monophones(speech, rng)
    hmms, _ = train_triphones(speech, n_states, [n_gaussians // 3] * 2, rng)
    projection = train_projection(speech, hmms.tree.n_states, n_gaussians // 4, rng)
    sizes = [round(share * n_gaussians) for share in TRIPHONE_SHARES]
    return projection, *train_triphones(speech, n_states, sizes, rng)


def train_speaker_adaptively(
    speech: TranscribedSpeech,
    speakers: Sequence[Hashable],
    hmms: PhoneHmms,
    mixtures: Mixtures,
    rng: np.random.Generator,
) -> Mixtures:
    """Mixtures for frames that CMLLR has normalised. `speech` is left holding those frames."""
    original, groups = speech.frames.copy(), places_by(speakers)
    transforms: list[Doubles | None] = [None] * len(groups)
    for _ in progress.track(range(SPEAKER_ROUNDS), SPEAKER_ROUNDS, "Speaker-adaptive training"):
        transforms = normalise_speakers(speech, original, groups, transforms, mixtures)
        mixtures = reestimate(speech, mixtures, 0, rng)
        speech.align(hmms, mixtures)
    return reestimate(speech, mixtures, 0, rng)


def normalise_speakers(
    speech: TranscribedSpeech,
    original: Floats,
    groups: list[list[int]],
    earlier: Sequence[Doubles | None],
    mixtures: Mixtures,
) -> list[Doubles | None]:
    """Fill `speech` with the `original` frames under each group's CMLLR transform, and return the transforms."""
    fitter = SpeakerFitter(mixtures)

    def fit(group: int) -> Doubles:
        rows = speech.frames_of(groups[group])
        transform = fitter.transform(original[rows], speech.states[rows], earlier[group])
        speech.frames[rows] = transformed(original[rows], transform)
        return transform

    return list(parallel.map_in_order(fit, range(len(groups)), speech.jobs))


def reestimate(
    speech: TranscribedSpeech, mixtures: Mixtures, size: int, rng: np.random.Generator
) -> Mixtures:
    """EM on the present alignment, with splits until there are about `size` Gaussians."""
    aligned = AlignedFrames(speech.frames, speech.states)
    statistics = aligned.statistics(mixtures, speech.jobs)
    mixtures, frames = maximum_likelihood(statistics, speech.floor), statistics.state_counts
    shares = frames**SIZE_POWER / (frames**SIZE_POWER).sum()
    sizes = np.maximum(np.minimum(np.round(size * shares), frames // FRAMES_PER_GAUSSIAN), 1).astype(np.int64)
    for _ in range(max(1, int(np.ceil(np.log2((sizes / mixtures.sizes).max()))))):
        mixtures = split(mixtures, statistics.counts, sizes, rng)
        for _ in range(PASSES):
            statistics = aligned.statistics(mixtures, speech.jobs)
            mixtures = maximum_likelihood(statistics, speech.floor)
    return mixtures


def _flat(speech: TranscribedSpeech, n_states: int) -> Mixtures:
    mean, variance = mean_and_variance([speech.frames])
    return Mixtures.of_single_gaussians(np.tile(mean, (n_states, 1)), np.tile(variance, (n_states, 1)))


def _even_states(phones: list[int], loudness: Floats) -> Integers:
    """The quiet ends are pauses, and the phones share the rest equally."""
    loud = np.flatnonzero(loudness >= np.percentile(loudness, [5, 95]).mean())
    parts = (
        ([SILENCE], loud[0]),
        (phones or [SILENCE], loud[-1] + 1 - loud[0]),
        ([SILENCE], len(loudness) - 1 - loud[-1]),
    )
    spread = []
    for part, count in parts:
        states = (PHONE_STATES * np.array(part)[:, None] + np.arange(PHONE_STATES)).ravel()
        spread.append(states[np.arange(count) * len(states) // max(count, 1)])
    return np.concatenate(spread)


def _tie_states(speech: TranscribedSpeech, n_states: int) -> PhoneTree:
    """Grow a tree on the alignment, and rewrite the alignment in its states."""
    every = np.concatenate([graph.contexts for graph in speech.graphs])
    n_phones = len(speech.lexicon.phones)
    _, first, kinds = np.unique(
        np.ravel_multi_index(tuple(every.T), (n_phones, n_phones, n_phones, 4)),
        return_index=True,
        return_inverse=True,
    )
    offsets = np.cumsum([0, *(len(graph.contexts) for graph in speech.graphs[:-1])]).repeat(speech.lengths)
    used = np.flatnonzero(speech.paths >= 0)
    rows, positions = np.divmod(speech.paths[used], PHONE_STATES)
    seen, member = np.unique(kinds[offsets[used] + rows] * PHONE_STATES + positions, return_inverse=True)
    contexts, positions = every[first[seen // PHONE_STATES]], seen % PHONE_STATES

    moments = np.zeros((len(seen), 2 * speech.frames.shape[1] + 1))
    for start in range(0, len(used), TASK_FRAMES):
        block = speech.frames[used[start : start + TASK_FRAMES]].astype(np.float64)
        powers = np.column_stack([block, block**2, np.ones(len(block))])
        moments += sums_by(member[start : start + TASK_FRAMES], powers, len(seen))
    tree = grow_tree(contexts, positions, moments, n_phones, n_states, speech.floor)
    speech.states[used] = tree.states(contexts)[np.arange(len(seen)), positions][member]
    return tree
