"""Which acoustic model, and which domain's version of it, scores each utterance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.domains import AcousticDomains
from audiolect.features import Clip, FeatureSettings
from audiolect.models.gaussian import Mixtures
from audiolect.models.gaussian.transforms import transformed
from audiolect.speech.batches import Batch
from audiolect.speech.encoded import encoder_frames
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.perceptron import Perceptron
from audiolect.speech.utterances import cell

CODES = ("pooled", "soft", "one-hot")
BLENDED_DOMAINS, LEAST_SHARE = 3, 0.1
"""The most domains that score an utterance, and the least posterior of one, beside that of the best."""
Scorer = Callable[[Floats], Floats]
"""From one utterance's frames to the scores of the tied states."""


class Blend(NamedTuple):
    """The mixtures of an utterance's likeliest domains, best first, each after its transform of the frames."""

    weights: list[float]
    transforms: list[Doubles | None]
    mixtures: list[Mixtures]

    @classmethod
    def of(cls, mixtures: Mixtures) -> "Blend":
        return cls([1.0], [None], [mixtures])

    def seen_by(self, part: int, frames: Floats) -> Floats:
        transform = self.transforms[part]
        return frames if transform is None else transformed(frames, transform)

    def score(self, frames: Floats, *, spans: Integers | None = None) -> Floats:
        """Return the weighted mean of the log-likelihoods. Any `spans` must cover all the frames."""
        first, *others = (
            each.score(self.seen_by(n, frames), spans=spans) for n, each in enumerate(self.mixtures)
        )
        if others:
            first *= self.weights[0]
        for weight, scores in zip(self.weights[1:], others, strict=True):
            first += weight * scores
        return first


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

    def blends_for(self, clips: Sequence[Clip]) -> list[Blend]:
        """Return each utterance's mixtures. Those of a named domain, or of a model of format 1, are not blended."""
        if not self.domain_mixtures:
            return [Blend.of(self.mixtures)] * len(clips)
        if self.domains.latent is None or not self.domain_transforms:
            return [self._blend({name: 1.0}) for name in self.domains.names_of(clips)]
        names, blends = list(self.domain_mixtures), []
        for row in self.domains.latent.transform(clips)[
            :, [self.domains.names.index(name) for name in names]
        ]:
            likeliest = [n for n in np.argsort(-row)[:BLENDED_DOMAINS] if row[n] >= LEAST_SHARE * row.max()]
            blends.append(self._blend({names[n]: float(row[n]) + 1e-9 for n in likeliest}))
        return blends

    def _blend(self, weights: dict[str, float]) -> Blend:
        return Blend(
            [weight / sum(weights.values()) for weight in weights.values()],
            [self.domain_transforms.get(name) for name in weights],
            [self.domain_mixtures.get(name, self.mixtures) for name in weights],
        )

    def networks_for(self, batch: Batch) -> list[Scorer]:
        """Return each utterance's scorer, or nothing if there is no network."""
        if self.perceptron is None:
            return []
        codes = zip(batch.clips, self.domains.codes_of(batch), strict=True)
        return [partial(self._network_scores, self.perceptron, clip, code) for clip, code in codes]

    def _network_scores(self, perceptron: Perceptron, clip: Clip, code: Floats, frames: Floats) -> Floats:
        if self.encoder:
            frames = np.hstack([frames, encoder_frames([clip], self.encoder)])
        return perceptron.score(frames, code)
