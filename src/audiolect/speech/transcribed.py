"""Transcribed speech that streams: frames and graphs are made when needed, and kept only while there is room."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from audiolect.core.arrays import Doubles, Flags, Floats, Integers
from audiolect.features import FeatureSettings, variance_floor
from audiolect.models.gaussian import Mixtures, MixtureStatistics, from_moments, moments
from audiolect.models.gaussian.aligned import AlignedFrames
from audiolect.models.gaussian.transforms import transformed
from audiolect.runtime import parallel
from audiolect.runtime.memory import Lazy, budget
from audiolect.speech.alignment import TranscriptGraph, Ways
from audiolect.speech.batches import Batch, runs_of
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.lexicon import Lexicon
from audiolect.speech.projection import DIMENSIONS, projected

Result = TypeVar("Result")
Labels = list[Integers]
"""For each part, a number for each frame: its tied state or its context, or -1 where no path fits."""

_FRAME_BYTES = 4 * DIMENSIONS
_FRAMES_A_GAUSSIAN = 8
"""In one task at least, so that gathering its statistics outweighs adding and sending them."""


class _Graphs(list[TranscriptGraph]):
    @property
    def nbytes(self) -> int:
        return sum(graph.nbytes for graph in self)


@dataclass(frozen=True, eq=False)
class Part:
    """A batch's utterances, with their frames end to end. `speakers` are runs of utterances."""

    places: Integers
    lengths: Integers
    speakers: list[slice]
    transcripts: list[Ways]
    frames: Lazy[Floats]
    graphs: Lazy[_Graphs]

    @property
    def rows(self) -> list[slice]:
        """Return where each utterance's frames are."""
        return runs_of(self.lengths)

    @property
    def speaker_rows(self) -> list[slice]:
        return runs_of([self.lengths[run].sum() for run in self.speakers])

    def only(self, chosen: Flags) -> "Part":
        """Some of the utterances, without their speakers."""
        transcripts = [ways for ways, kept in zip(self.transcripts, chosen, strict=True) if kept]
        frames = Lazy(partial(_chosen_frames, self.frames, chosen, self.lengths))
        graphs = Lazy(partial(_graphs_of, transcripts))
        return Part(self.places[chosen], self.lengths[chosen], [], transcripts, frames, graphs)


class TranscribedSpeech:
    """A corpus in parts. It never changes: other features or fewer utterances make a new one."""

    def __init__(self, parts: Sequence[Part], jobs: int | None, spread: Sequence[Doubles] = ()) -> None:
        self.sizes = [int(part.lengths.sum()) for part in parts]
        if budget() / 2 < sum(self.sizes) * _FRAME_BYTES < budget():
            # These frames fit the memory, unless what they are made from pushes them out again at each pass.
            parts = [replace(part, frames=Lazy(partial(_without_sources, part.frames))) for part in parts]
        self.parts, self.jobs, self._spread = parts, jobs, spread
        self.n_utterances = sum(len(part.places) for part in parts)
        self._residents = list(map(parallel.Resident, parts))

    @classmethod
    def of(
        cls,
        batches: Sequence[Batch],
        sentences: Sequence[Sequence[str]],
        lexicon: Lexicon,
        settings: FeatureSettings,
        jobs: int | None,
    ) -> "TranscribedSpeech":
        """Return the speech as cepstra. There is a sentence for each place of the batches."""
        ways_to_say, parts = cache(lexicon.ways_to_say), []
        for batch in batches:
            transcripts: list[Ways] = [list(map(ways_to_say, sentences[place])) for place in batch.places]
            frames, graphs = Lazy(partial(_cepstra, batch, settings)), Lazy(partial(_graphs_of, transcripts))
            parts.append(
                Part(np.array(batch.places), batch.lengths, batch.speakers, transcripts, frames, graphs)
            )
        return cls(parts, jobs)

    @property
    def spread(self) -> Sequence[Doubles]:
        """The mean and the variance of the frames. A selection or a speaker's transform does not change them."""
        if not self._spread:
            self._spread = from_moments(self.total(_moments))
        return self._spread

    @property
    def floor(self) -> Doubles:
        return variance_floor(self.spread[1])

    def map(
        self, work: Callable[..., Result], *columns: Sequence[Any], description: str = ""
    ) -> list[Result]:
        """`work(part, *entries)` for each part, with its entry of each column. It may run on a cluster."""
        items = list(zip(self._residents, *columns, strict=True))
        return list(
            parallel.map_in_order(
                partial(_on_part, work),
                items,
                self.jobs,
                description,
                portable=True,
                saved=bool(description),
                frames=self.sizes,
            )
        )

    def total(self, work: Callable[..., Result], *columns: Sequence[Any]) -> Result:
        """The sum of what `map` would give."""
        items = list(zip(self._residents, *columns, strict=True))
        return parallel.map_reduce(partial(_on_part, work), items, self.jobs, portable=True)

    def statistics(self, mixtures: Mixtures, states: Labels) -> MixtureStatistics:
        items = list(zip(self._residents, states, strict=True))
        tasks = [
            items[run] for run in parallel.batches(self.sizes, _FRAMES_A_GAUSSIAN * len(mixtures.weights))
        ]
        return parallel.map_reduce(partial(_statistics, mixtures), tasks, self.jobs, portable=True)

    def align(self, hmms: PhoneHmms, mixtures: Mixtures, *, contexts: bool = False) -> Labels:
        """Each frame's tied state, or with `contexts` the number that any tree can tie."""
        return self.map(partial(_align, hmms, mixtures, contexts), description="Aligning")

    def projected(self, projection: Doubles) -> "TranscribedSpeech":
        """From cepstra to the mixtures' features."""
        recipes = (partial(_projected, part.frames, part.lengths, projection) for part in self.parts)
        return TranscribedSpeech(self._with_frames(recipes), self.jobs)

    def normalised(self, transforms: Sequence[Floats]) -> "TranscribedSpeech":
        """Return the speech under a transform for each speaker of each part."""
        recipes = (
            partial(_normalised, part.frames, part.speaker_rows, own)
            for part, own in zip(self.parts, transforms, strict=True)
        )
        return TranscribedSpeech(self._with_frames(recipes), self.jobs, self.spread)

    def beside(self, more: Sequence[Callable[[], Floats]]) -> "TranscribedSpeech":
        """Return the speech with the columns that `more` makes for each part."""
        recipes = (partial(_beside, part.frames, make) for part, make in zip(self.parts, more, strict=True))
        return TranscribedSpeech(self._with_frames(recipes), self.jobs)

    def by_groups(self, groups: Integers, transforms: Doubles) -> "TranscribedSpeech":
        """Return the speech under the transform of each utterance's group."""
        recipes = (
            partial(_grouped, part.frames, part.rows, groups[part.places], transforms) for part in self.parts
        )
        return TranscribedSpeech(self._with_frames(recipes), self.jobs, self.spread)

    def only(self, chosen: Flags) -> "TranscribedSpeech":
        """The utterances at whose places `chosen` is true."""
        parts = [part.only(kept) for part in self.parts if (kept := chosen[part.places]).any()]
        return TranscribedSpeech(parts, self.jobs, self.spread)

    def sample(self, frames: int, rng: np.random.Generator) -> "TranscribedSpeech":
        """Random parts with about this many frames. If there are no more, this, and nothing is drawn."""
        if sum(self.sizes) <= frames:
            return self
        order = rng.permutation(len(self.parts))
        drawn = order[: np.cumsum(np.array(self.sizes)[order]).searchsorted(frames) + 1]
        return TranscribedSpeech([self.parts[place] for place in sorted(drawn)], self.jobs)

    def _with_frames(self, recipes: Iterable[Callable[[], Floats]]) -> list[Part]:
        return [replace(part, frames=Lazy(make)) for part, make in zip(self.parts, recipes, strict=True)]


class Aligned(NamedTuple):
    """Speech in the features that some mixtures expect, and its tied states."""

    speech: TranscribedSpeech
    states: Labels

    def only(self, chosen: Flags) -> "Aligned":
        states = [
            own[kept.repeat(part.lengths)]
            for part, own in zip(self.speech.parts, self.states, strict=True)
            if (kept := chosen[part.places]).any()
        ]
        return Aligned(self.speech.only(chosen), states)


def compact(labels: Integers, count: int) -> Integers:
    """In the smallest type that holds -1 and all numbers below `count`."""
    return labels.astype(np.min_scalar_type(-count))


def _on_part(work: Callable[..., Result], item: tuple[Any, ...]) -> Result:
    return work(item[0].value, *item[1:])


def _without_sources(frames: Lazy[Floats]) -> Floats:
    """A copy has only the recipe, and takes with it all that it kept on the way."""
    return deepcopy(frames).get()


def _cepstra(batch: Batch, settings: FeatureSettings) -> Floats:
    return np.concatenate(batch.cepstra(settings))


def _graphs_of(transcripts: Sequence[Ways]) -> _Graphs:
    return _Graphs(map(TranscriptGraph, transcripts))


def _chosen_frames(source: Lazy[Floats], chosen: Flags, lengths: Integers) -> Floats:
    return source.get()[chosen.repeat(lengths)]


def _projected(source: Lazy[Floats], lengths: Integers, projection: Doubles) -> Floats:
    cepstra = source.get()
    return np.concatenate([projected(cepstra[rows], projection) for rows in runs_of(lengths)])


def _normalised(source: Lazy[Floats], speakers: list[slice], transforms: Floats) -> Floats:
    frames = source.get()
    return np.concatenate(
        [transformed(frames[rows], own) for rows, own in zip(speakers, transforms, strict=True)]
    )


def _beside(source: Lazy[Floats], more: Callable[[], Floats]) -> Floats:
    return np.hstack([source.get(), more()])


def _grouped(source: Lazy[Floats], rows: list[slice], groups: Integers, transforms: Doubles) -> Floats:
    return _normalised(source, rows, transforms[groups].astype(np.float32))


def _moments(part: Part) -> Doubles:
    return moments([part.frames.get()])


def _statistics(
    mixtures: Mixtures, task: Sequence[tuple[parallel.Resident[Part], Integers]]
) -> MixtureStatistics:
    statistics = MixtureStatistics.zeros(mixtures)
    for part, states in task:
        AlignedFrames(part.value.frames.get(), states).add_to(statistics)
    return statistics


def _align(hmms: PhoneHmms, mixtures: Mixtures, contexts: bool, part: Part) -> Integers:
    frames, tree = part.frames.get(), hmms.tree
    labels = np.full(len(frames), -1)
    for graph, rows in zip(part.graphs.get(), part.rows, strict=True):
        if found := graph.align(hmms, mixtures, frames[rows]):
            labels[rows] = tree.numbers(graph.contexts).ravel()[found.path] if contexts else found.states
    return compact(labels, tree.n_numbers if contexts else tree.n_states)
