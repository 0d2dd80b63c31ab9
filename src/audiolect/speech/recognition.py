"""A fitted recogniser at work on recordings of any length and number, a batch of pieces at a time."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from audiolect.features import Clip
from audiolect.runtime import parallel
from audiolect.speech.acoustics import Acoustics
from audiolect.speech.aligning.evidence import MixtureEvidence
from audiolect.speech.aligning.search import Placed, place_words
from audiolect.speech.aligning.text import TypedText
from audiolect.speech.batches import Batch, in_batches, map_batches
from audiolect.speech.decoder import Decoder, DecodingGraph, Search
from audiolect.speech.language import estimate_language_model
from audiolect.speech.lexicon import Lexicon
from audiolect.speech.passes import Passes
from audiolect.speech.pieces import LONGEST_FRAMES, find_speech, speaker_pieces, speech_pieces
from audiolect.speech.utterances import cell, speakers_of

SCENE_FRAMES = 800
ROUGH_SEARCH = Search(lm_weight=13.0, word_penalty=10.0, beam=160.0, max_active=500)
"""For anchors, under a language model of the transcript alone."""


class SpeechPiece(NamedTuple):
    owner: int
    """The place of its recording."""
    frames: slice
    clip: Clip
    speaker: Hashable


@dataclass(frozen=True, eq=False)
class Recognition:
    """It holds no recordings, so a cluster can be sent it with any batch."""

    acoustics: Acoustics
    lexicon: Lexicon
    detects_speech: bool
    jobs: int | None

    def words(self, clips: Sequence[Clip], decoder: Decoder, *, mllr: bool, timed: bool) -> list[list[Any]]:
        """Return each recording's words: as `Word`s if `timed`, or else as text."""
        pieces = self.pieces(clips, by_speakers=mllr or self.acoustics.first_pass_mixtures is not None)
        joined = [list[Any]() for _ in clips]
        work = partial(self._decode, decoder, mllr, timed)
        for piece, words in zip(
            pieces, map_batches(work, batches_of(pieces), self.jobs, "Decoding"), strict=True
        ):
            joined[piece.owner] += [word.later(piece.frames.start) for word in words] if timed else words
        return joined

    def align(self, clips: Sequence[Clip], texts: Sequence[TypedText], *, phones: bool) -> list[list[Placed]]:
        """Return the words of each transcript that are found. A speaker's utterances are adapted together."""
        speakers = [
            speaker if clip.n_frames <= LONGEST_FRAMES else ("programme", place)
            for place, (clip, speaker) in enumerate(zip(clips, speakers_of(clips), strict=True))
        ]
        batches = in_batches(clips, speakers)
        transcripts = [[texts[place] for place in batch.places] for batch in batches]
        return map_batches(partial(self._align, phones), batches, self.jobs, "Aligning", transcripts)

    def passes(self, batch: Batch) -> Passes:
        return Passes(batch, self.acoustics, self.lexicon, self.jobs)

    def pieces(self, clips: Sequence[Clip], *, by_speakers: bool = False) -> list[SpeechPiece]:
        """Return the speech in pieces short enough to decode. `by_speakers` finds those that no column names."""
        cuts = parallel.map_in_order(partial(self._cut, by_speakers), clips, self.jobs, portable=True)
        return [
            SpeechPiece(
                owner, span, clip if span == slice(0, clip.n_frames) else clip.part(span), (speaker, voice)
            )
            for owner, (clip, speaker, own) in enumerate(zip(clips, speakers_of(clips), cuts, strict=True))
            for span, voice in own
        ]

    def _cut(self, by_speakers: bool, clip: Clip) -> list[tuple[slice, str]]:
        speech = find_speech(clip) if self.detects_speech else np.ones(clip.n_frames, np.bool_)
        if by_speakers and clip.n_frames > LONGEST_FRAMES and not cell(clip, "speaker") and speech.any():
            return speaker_pieces(clip, speech)
        return [(span, "") for span in speech_pieces(clip, speech=speech)]

    def _decode(self, decoder: Decoder, mllr: bool, timed: bool, batch: Batch) -> list[Any]:
        passes = self.passes(batch)
        passes.learn_speakers(decoder)
        passes.decode(decoder, self.acoustics.networks_for(batch))
        if mllr:
            passes.decode_with_mllr(decoder)
        return passes.timed_words() if timed else passes.sentences

    def _align(self, phones: bool, batch: Batch, texts: list[TypedText]) -> list[list[Placed]]:
        placed = []
        for run in batch.speakers:
            clips, own = batch.clips[run], texts[run]
            is_long = clips[0].n_frames > LONGEST_FRAMES
            heard = [self._programme(clips[0], own[0])] if is_long else self._utterances(clips, own)
            for evidence, text in zip(heard, own, strict=True):
                with closing(evidence):
                    placed.append(place_words(evidence, text.words, text.breaks, phones=phones))
        return placed

    def _utterances(self, clips: list[Clip], texts: list[TypedText]) -> Iterator[MixtureEvidence]:
        """One speaker's utterances need no anchors, and their transcripts supervise the adaptation."""
        passes = self.passes(Batch.of_speaker(clips))
        if self.acoustics.first_pass_mixtures:
            passes.sentences = [self.lexicon.words_of(" ".join(text.words)) for text in texts]
            passes.normalise_speakers()
        for place, clip in enumerate(clips):
            evidence = MixtureEvidence(self.acoustics.hmms, self.lexicon)
            evidence.add(slice(0, clip.n_frames), *passes.heard(place), ())
            yield evidence

    def _programme(self, clip: Clip, text: TypedText) -> MixtureEvidence:
        """A first pass, which expects the transcript, gives the anchors and supervises the adaptation."""
        evidence = MixtureEvidence(self.acoustics.hmms, self.lexicon, adapted=True)
        words = self.lexicon.words_of(" ".join(text.words))
        if not any(map(self.lexicon.spelling, words)):
            return evidence
        graph = DecodingGraph.of(
            self.acoustics.hmms, self.lexicon, estimate_language_model([words], self.lexicon, 3)
        )
        pieces, decoder = _in_scenes(self.pieces([clip])), Decoder(graph, ROUGH_SEARCH)
        for batch in batches_of(pieces):
            passes = self.passes(batch)
            passes.decode(decoder)
            passes.normalise_speakers()
            passes.decode(decoder)
            for number, (place, heard) in enumerate(zip(batch.places, passes.timed_words(), strict=True)):
                evidence.add(pieces[place].frames, *passes.heard(number), heard)
        return evidence


def _in_scenes(pieces: Sequence[SpeechPiece]) -> list[SpeechPiece]:
    """Each few seconds count as a speaker, since the voices and the background change all through a programme."""
    runs = parallel.batches((piece.clip.n_frames for piece in pieces), SCENE_FRAMES)
    return [piece._replace(speaker=scene) for scene, run in enumerate(runs) for piece in pieces[run]]


def batches_of(pieces: Sequence[SpeechPiece]) -> list[Batch]:
    return in_batches([piece.clip for piece in pieces], [piece.speaker for piece in pieces])
