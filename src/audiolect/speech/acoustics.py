"""Which acoustic model, and which domain's version of it, scores each utterance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from audiolect.core.arrays import Doubles, Floats
from audiolect.domains import AcousticDomains
from audiolect.features import Clip, FeatureSettings
from audiolect.models.gaussian import Mixtures
from audiolect.speech.batches import Batch
from audiolect.speech.encoded import encoder_frames
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.perceptron import Perceptron
from audiolect.speech.utterances import cell

CODES = ("pooled", "soft", "one-hot")
Scorer = Callable[[Floats], Floats]
"""From one utterance's frames to the scores of the tied states."""


@dataclass(frozen=True, eq=False)
class DomainFinder:
    """Domains are `latent`, or the values of a `column`. With neither there are no `names`."""

    names: Sequence[str]
    latent: AcousticDomains | None
    column: str | None
    code: str

    def names_of(self, clips: Sequence[Clip]) -> list[str]:
        if self.latent is None:
            return [cell(clip, self.column) if self.column else "" for clip in clips]
        return [self.names[best] for best in self.latent.transform(clips).argmax(axis=1)]

    def codes_of(self, batch: Batch) -> Floats:
        """(clips, domains). A value that training never saw is all domains equally."""
        clips = batch.clips
        if self.latent is not None and self.code != "one-hot":
            posteriors = self.latent.transform(clips)
            for run in batch.speakers if self.code == "pooled" else ():
                posteriors[run] = posteriors[run].mean(axis=0)
            # Like a one-hot code, the roots have a length of 1. The posteriors themselves teach more slowly.
            return np.asarray(np.sqrt(posteriors), np.float32)
        codes = np.array([[name == each for each in self.names] for name in self.names_of(clips)], np.float32)
        codes[~codes.any(axis=1)] = 1 / max(len(self.names), 1)
        return codes


@dataclass(frozen=True, eq=False)
class Acoustics:
    """What a fitted `SpeechRecogniser` knows about sound, under the names of its attributes."""

    features: FeatureSettings
    projection: Doubles
    hmms: PhoneHmms
    mixtures: Mixtures
    first_pass_mixtures: Mixtures | None
    domain_transforms: dict[str, Doubles]
    domain_mixtures: dict[str, Mixtures]
    perceptron: Perceptron | None
    encoder: FeatureSettings | None
    domains: DomainFinder

    def mixtures_for(self, batch: Batch) -> list[tuple[Doubles | None, Mixtures]]:
        """Return each utterance's mixtures, and the transform of the frames that they expect, if there is one."""
        names = self.domains.names_of(batch.clips) if self.domain_mixtures else [""] * len(batch.clips)
        return [
            (self.domain_transforms.get(name), self.domain_mixtures.get(name, self.mixtures))
            for name in names
        ]

    def networks_for(self, batch: Batch) -> list[Scorer]:
        """Empty if there is no network."""
        if self.perceptron is None:
            return []
        codes = zip(batch.clips, self.domains.codes_of(batch), strict=True)
        return [partial(self._network_scores, self.perceptron, clip, code) for clip, code in codes]

    def _network_scores(self, perceptron: Perceptron, clip: Clip, code: Floats, frames: Floats) -> Floats:
        if self.encoder:
            frames = np.hstack([frames, encoder_frames([clip], self.encoder)])
        return perceptron.score(frames, code)
