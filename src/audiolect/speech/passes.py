"""Decoding in passes: the words of each pass supervise the adaptation for the next."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.models.gaussian.transforms import transformed
from audiolect.models.trellis.words import PHONE_STATES
from audiolect.runtime import parallel
from audiolect.speech.acoustics import Acoustics, Blend, Scorer
from audiolect.speech.alignment import TranscriptGraph
from audiolect.speech.batches import Batch
from audiolect.speech.decoder import Decoder
from audiolect.speech.lexicon import Lexicon
from audiolect.speech.pieces import label_runs
from audiolect.speech.projection import projected
from audiolect.speech.speakers import SpeakerFitter, with_speaker_means
from audiolect.speech.spelling import Word
from audiolect.speech.utterances import is_mute, places_by

SUPERVISING_PASSES = 2
"""With speaker adaptation, before the last."""
CMLLR_ROUNDS = 2


class Passes:
    """A batch's utterances, each with its present frames, mixtures and words."""

    def __init__(self, batch: Batch, acoustics: Acoustics, lexicon: Lexicon, jobs: int | None) -> None:
        self.sentences: list[list[str]] = [[] for _ in batch.clips]
        self._batch, self._acoustics, self._lexicon, self._jobs = batch, acoustics, lexicon, jobs
        self._original = [projected(each, acoustics.projection) for each in batch.cepstra(acoustics.features)]
        self._frames, self._final = list(self._original), acoustics.blends_for(batch.clips)
        first = acoustics.first_pass_mixtures
        self._mixtures = [Blend.of(first)] * len(batch.clips) if first else self._final
        self._speakers = [range(run.start, run.stop) for run in batch.speakers]
        self._transforms: dict[range, Doubles] = {}

    def decode(self, decoder: Decoder, scorers: Sequence[Scorer] = ()) -> None:
        """With a scorer for each utterance, or else with its mixtures."""
        scorers = scorers or [each.score for each in self._mixtures]
        self.sentences = self._map(lambda place: self._words(decoder, scorers[place], place))

    def learn_speakers(self, decoder: Decoder) -> None:
        """The passes that come before the last, if the model adapts to speakers."""
        for _ in range(SUPERVISING_PASSES if self._acoustics.first_pass_mixtures else 0):
            self.decode(decoder)
            self.normalise_speakers()

    def normalise_speakers(self) -> None:
        """Fit each speaker to the pooled mixtures by CMLLR, and go on with those that expect it."""
        fitter, states = SpeakerFitter(self._acoustics.mixtures), self._map(self._states)

        def fit(speaker: range) -> None:
            frames = np.concatenate([self._original[place] for place in speaker])
            known = np.concatenate([states[place] for place in speaker])
            for _ in range(CMLLR_ROUNDS):
                self._transforms[speaker] = fitter.transform(frames, known, self._transforms.get(speaker))
            for place in speaker:
                self._frames[place] = transformed(self._original[place], self._transforms[speaker])

        self._map(fit, self._speakers)
        # Without speaker-adaptive training, the domains have not learned from such frames.
        pooled = [Blend.of(self._acoustics.mixtures)] * len(self._frames)
        self._mixtures = self._final if self._acoustics.first_pass_mixtures else pooled

    def decode_with_mllr(self, decoder: Decoder) -> None:
        """Each speaker's means are used at once and dropped, since all of them would fill the memory."""

        def decode_group(places: list[int]) -> None:
            blend, states = (
                self._mixtures[places[0]],
                np.concatenate([self._states(place) for place in places]),
            )
            frames = blend.seen_by(0, np.concatenate([self._frames[place] for place in places]))
            adapted = Blend(
                [1.0], blend.transforms[:1], [with_speaker_means(blend.mixtures[0], frames, states)]
            )
            for place in places:
                self.sentences[place] = self._words(decoder, adapted.score, place)

        groups = places_by(
            (run, self._mixtures[place].mixtures[0]) for run in self._speakers for place in run
        )
        self._map(decode_group, groups)

    def heard(self, place: int) -> tuple[Floats, Blend]:
        """Return an utterance's present frames, and the mixtures that suit them."""
        return self._frames[place], self._mixtures[place]

    def timed_words(self) -> list[list[Word]]:
        def time(place: int) -> list[Word]:
            words = self.sentences[place]
            graph = TranscriptGraph.of(words, self._lexicon)
            found = graph.align(self._acoustics.hmms, self._mixtures[place], self._frames[place])
            if found is None:
                return []
            owners = graph.owners[found.path // PHONE_STATES]
            return [Word(words[owners[run.start]], run.start, run.stop) for run in label_runs(owners)]

        return self._map(time)

    def _words(self, decoder: Decoder, scorer: Scorer, place: int) -> list[str]:
        frames = self._frames[place]
        return [] if is_mute(frames) else decoder.decode(scorer(frames))[1]

    def _states(self, place: int) -> Integers:
        frames = self._frames[place]
        found = TranscriptGraph.of(self.sentences[place], self._lexicon).align(
            self._acoustics.hmms, self._mixtures[place], frames
        )
        return found.states if found and not is_mute(frames) else np.full(len(frames), -1)

    def _map(self, work: Callable[[Any], Any], items: Sequence[Any] = ()) -> list[Any]:
        """Over the places of the utterances, unless there are other items."""
        return list(parallel.map_in_order(work, items or range(len(self._frames)), self._jobs))
