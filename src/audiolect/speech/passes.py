"""Decoding in passes: the words of each pass supervise the adaptation for the next."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from audiolect import parallel
from audiolect.arrays import Doubles, Floats, Integers
from audiolect.gaussian import Mixtures
from audiolect.gaussian.transforms import transformed
from audiolect.speech.alignment import TranscriptGraph
from audiolect.speech.decoder import Decoder
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.lexicon import Lexicon
from audiolect.speech.speakers import SpeakerFitter, with_speaker_means
from audiolect.speech.tree import PHONE
from audiolect.speech.utterances import is_mute, places_by
from audiolect.trellis.words import PHONE_STATES

CMLLR_ROUNDS = 2


class Word(NamedTuple):
    """A word or a phone, from its first frame to the frame after its last."""

    text: str
    start: int
    stop: int

    def later(self, frames: int) -> "Word":
        return Word(self.text, self.start + frames, self.stop + frames)


class Passes:
    """Utterances, each with its present frames, mixtures and words."""

    def __init__(
        self,
        frames: list[Floats],
        speakers: Sequence[Hashable],
        mixtures: list[Mixtures],
        hmms: PhoneHmms,
        lexicon: Lexicon,
        jobs: int | None,
    ) -> None:
        self.sentences: list[list[str]] = [[] for _ in frames]
        self._original, self._frames, self._mixtures = frames, list(frames), mixtures
        self._speakers, self._hmms, self._lexicon, self._jobs = speakers, hmms, lexicon, jobs
        self._transforms: dict[Hashable, Doubles] = {}

    def decode(self, decoder: Decoder) -> None:
        def decode_one(place: int) -> list[str]:
            return self._words(decoder, self._mixtures[place], place)

        self.sentences = self._map(decode_one, range(len(self._frames)), "Decoding")

    def normalise_speakers(self, pooled: Mixtures, mixtures: list[Mixtures]) -> None:
        """Fit each speaker to the `pooled` model by CMLLR, and go on with `mixtures`, which expect that."""
        fitter, states = SpeakerFitter(pooled), self._map(self._states, range(len(self._frames)))

        def fit(places: list[int]) -> None:
            frames = np.concatenate([self._original[place] for place in places])
            known = np.concatenate([states[place] for place in places])
            speaker = self._speakers[places[0]]
            for _ in range(CMLLR_ROUNDS):
                self._transforms[speaker] = fitter.transform(frames, known, self._transforms.get(speaker))
            for place in places:
                self._frames[place] = transformed(self._original[place], self._transforms[speaker])

        self._map(fit, places_by(self._speakers), "Adapting to speakers")
        self._mixtures = mixtures

    def decode_with_mllr(self, decoder: Decoder) -> None:
        """Each speaker's means are used at once and dropped, since all of them would fill the memory."""

        def decode_group(places: list[int]) -> None:
            frames = np.concatenate([self._frames[place] for place in places])
            states = np.concatenate([self._states(place) for place in places])
            mixtures = with_speaker_means(self._mixtures[places[0]], frames, states)
            for place in places:
                self.sentences[place] = self._words(decoder, mixtures, place)

        self._map(
            decode_group, places_by(zip(self._speakers, self._mixtures, strict=True)), "Decoding with MLLR"
        )

    def timed_words(self, *, phones: bool = False) -> list[list[Word]]:
        def time(place: int) -> list[Word]:
            words = self.sentences[place]
            graph = TranscriptGraph(words, self._lexicon)
            found = graph.align(self._hmms, self._mixtures[place], self._frames[place])
            if found is None:
                return []
            rows = found.path // PHONE_STATES
            starts = np.flatnonzero(np.diff(rows if phones else graph.owners[rows], prepend=-2)).tolist()
            return [
                Word(
                    self._lexicon.phones[graph.contexts[row, PHONE]] if phones else words[owner], start, stop
                )
                for row, start, stop in zip(rows[starts], starts, [*starts[1:], len(rows)], strict=True)
                if (owner := graph.owners[row]) >= 0
            ]

        return self._map(time, range(len(self._frames)), "Aligning")

    def _words(self, decoder: Decoder, mixtures: Mixtures, place: int) -> list[str]:
        frames = self._frames[place]
        return [] if is_mute(frames) else decoder.decode(mixtures.score(frames))[1]

    def _states(self, place: int) -> Integers:
        frames = self._frames[place]
        found = TranscriptGraph(self.sentences[place], self._lexicon).align(
            self._hmms, self._mixtures[place], frames
        )
        return found.states if found and not is_mute(frames) else np.full(len(frames), -1)

    def _map(self, work: Callable[[Any], Any], items: Sequence[Any], description: str = "") -> list[Any]:
        return list(parallel.map_in_order(work, items, self._jobs, description))
