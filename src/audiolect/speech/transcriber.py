"""From recordings of any length and number to their words, a batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

from audiolect.features import Clip
from audiolect.runtime import parallel
from audiolect.speech.acoustics import Acoustics
from audiolect.speech.batches import Batch, in_batches, map_batches
from audiolect.speech.decoder import Decoder
from audiolect.speech.lexicon import Lexicon
from audiolect.speech.passes import Passes, Word
from audiolect.speech.utterances import cut_at_pauses, speakers_of


@dataclass(frozen=True, eq=False)
class Pieces:
    """Recordings cut at pauses. A piece has the place of its recording in `owners`, and its first frame there."""

    batches: list[Batch]
    owners: list[int]
    starts: list[int]

    @classmethod
    def cut(cls, clips: Sequence[Clip], jobs: int | None) -> "Pieces":
        speakers, pieces, owners, starts = speakers_of(clips), [], [], []
        for owner, edges in enumerate(parallel.map_in_order(cut_at_pauses, clips, jobs)):
            whole = clips[owner]
            pieces += [whole.part(slice(*span)) for span in pairwise(edges)] if len(edges) > 2 else [whole]
            owners += [owner] * (len(edges) - 1)
            starts += edges[:-1]
        return cls(in_batches(pieces, [speakers[owner] for owner in owners]), owners, starts)

    def by_recording(self, pieces: Sequence[list[Any]]) -> list[list[Any]]:
        """Each piece's list, joined to those of the same recording."""
        joined: list[list[Any]] = [[] for _ in range(self.owners[-1] + 1)]
        for owner, items in zip(self.owners, pieces, strict=True):
            joined[owner] += items
        return joined


@dataclass(frozen=True, eq=False)
class Transcriber:
    """It holds no recordings, so a cluster can be sent it with any batch."""

    acoustics: Acoustics
    lexicon: Lexicon
    jobs: int | None

    def words(self, clips: Sequence[Clip], decoder: Decoder, *, mllr: bool) -> list[list[str]]:
        pieces = Pieces.cut(clips, self.jobs)
        return pieces.by_recording(
            map_batches(partial(self._decode, decoder, mllr, False), pieces.batches, self.jobs, "Decoding")
        )

    def timed_words(self, clips: Sequence[Clip], decoder: Decoder, *, mllr: bool) -> list[list[Word]]:
        pieces = Pieces.cut(clips, self.jobs)
        found = map_batches(partial(self._decode, decoder, mllr, True), pieces.batches, self.jobs, "Decoding")
        return pieces.by_recording(
            [
                [Word(*word).later(start) for word in words]
                for words, start in zip(found, pieces.starts, strict=True)
            ]
        )

    def align(
        self, clips: Sequence[Clip], sentences: Sequence[list[str]], *, phones: bool
    ) -> list[list[Word]]:
        batches = in_batches(clips, speakers_of(clips))
        transcripts = [[sentences[place] for place in batch.places] for batch in batches]
        found = map_batches(partial(self._align, phones), batches, self.jobs, "Aligning", transcripts)
        return [[Word(*word) for word in words] for words in found]

    def passes(self, batch: Batch) -> Passes:
        return Passes(batch, self.acoustics, self.lexicon, self.jobs)

    def _decode(self, decoder: Decoder, mllr: bool, timed: bool, batch: Batch) -> list[Any]:
        passes = self.passes(batch)
        passes.learn_speakers(decoder)
        passes.decode(decoder, self.acoustics.networks_for(batch))
        if mllr:
            passes.decode_with_mllr(decoder)
        return passes.timed_words() if timed else passes.sentences

    def _align(self, phones: bool, batch: Batch, sentences: list[list[str]]) -> list[list[Word]]:
        passes = self.passes(batch)
        passes.sentences = sentences
        if self.acoustics.first_pass_mixtures:
            passes.normalise_speakers()
        return passes.timed_words(phones=phones)
