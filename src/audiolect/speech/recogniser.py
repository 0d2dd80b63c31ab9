"""The GMM-HMM recogniser, with its adaptation to speakers and to domains."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from audiolect import progress
from audiolect.arrays import Floats
from audiolect.domains import AcousticDomains
from audiolect.errors import FileError, require
from audiolect.estimator import Model
from audiolect.features import Audio, Clip, FeatureSettings, as_clip, as_list
from audiolect.gaussian import Mixtures
from audiolect.gaussian.aligned import AlignedFrames
from audiolect.gaussian.updates import maximum_a_posteriori
from audiolect.ngram import NgramModel
from audiolect.speech import training
from audiolect.speech.alignment import least_frames
from audiolect.speech.decoder import Decoder, Search, vocabulary
from audiolect.speech.discriminative import BoostedMmi
from audiolect.speech.language import estimate_language_model
from audiolect.speech.lexicon import Lexicon
from audiolect.speech.passes import Passes, Word
from audiolect.speech.projection import DIMENSIONS, projected
from audiolect.speech.scoring import count_errors
from audiolect.speech.training import TranscribedSpeech
from audiolect.speech.utterances import cell, cut_at_pauses, normalised_frames, places_by, speakers_of, warped
from audiolect.store import MAX_UNPACKED_BYTES, stored
from audiolect.timeline import to_seconds
from audiolect.topics import check_topic_count

ADAPTATIONS = ("none", "speaker", "domain", "speaker,domain")
FEATURES = FeatureSettings(range_db=None)
"""Taking out the mean removes the volume already."""
DECODING_PASSES = 2
"""With speaker adaptation, after the first."""
WARPS = (0.93, 1.07)
MOST_GAUSSIANS = 50_000
"""Unless more are asked for."""
MOST_WORDS_LISTED = 20


@stored("speech-recogniser")
class SpeechRecogniser(Model):
    """Tied triphones with Gaussian mixtures. X is a list of recordings, and y their transcripts.

    A recording's speaker is its `speaker` column. One without it is its own speaker.

    Parameters
    ----------
    lexicon : The words that can be trained on, aligned and recognised.
    language_model : By default, the one estimated from the transcripts.
    order, whole_lexicon : Of that estimate: 1 to 4, and whether words outside the transcripts get a place.
    n_states, n_gaussians : The most tied states, and about how many Gaussians they share. None suits them to
        the amount of audio. With no more states than three a phone, the phones are monophones.
    warp : Whether to train also on two copies of each speaker, with a longer and a shorter vocal tract.
    adapt : "none", "speaker", "domain" or "speaker,domain".
    domains : The `AcousticDomains` that finds latent domains, or the name of a column of named ones.
    relevance : MAP's τ: the frames that the pooled model counts as, for each Gaussian.
    mmi_passes, boost : Of boosted MMI, after maximum likelihood.
    mllr : Whether decoding ends with a pass under each speaker's mean MLLR.
    lm_weight, word_penalty, beam, max_active : Of the search. Like `mllr` and `language_model`, they may be
        changed after fitting.

    Attributes
    ----------
    projection_ : From the cepstra of neighbouring frames to the mixtures' features.
    hmms_, mixtures_ : The tree with the transitions, and the pooled mixtures.
    first_pass_mixtures_ : Those for frames without CMLLR, or None without speaker adaptation.
    domain_mixtures_ : The adapted mixtures by the name of their domain.
    latent_domains_ : The fitted `AcousticDomains`, or None.
    transcript_language_model_ : The estimate from the transcripts.
    missing_words_ : How often the transcripts have each word that the lexicon lacks.
    """

    reads = "audio"

    def __init__(
        self,
        lexicon: Lexicon,
        language_model: NgramModel | None = None,
        *,
        order: int = 3,
        whole_lexicon: bool = False,
        n_states: int | None = None,
        n_gaussians: int | None = None,
        warp: bool = False,
        adapt: str = "none",
        domains: AcousticDomains | str | None = None,
        relevance: float = 40.0,
        mmi_passes: int = 0,
        boost: float = 0.1,
        mllr: bool = False,
        lm_weight: float = 13.0,
        word_penalty: float = 20.0,
        beam: float = 200.0,
        max_active: int = 2000,
        features: FeatureSettings | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.lexicon = lexicon
        self.language_model = language_model
        self.order = order
        self.whole_lexicon = whole_lexicon
        self.n_states = n_states
        self.n_gaussians = n_gaussians
        self.warp = warp
        self.adapt = adapt
        self.domains = domains
        self.relevance = relevance
        self.mmi_passes = mmi_passes
        self.boost = boost
        self.mllr = mllr
        self.lm_weight = lm_weight
        self.word_penalty = word_penalty
        self.beam = beam
        self.max_active = max_active
        self.features = features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Audio], y: Iterable[str] | None = None) -> Self:
        """Without y, the transcripts are the recordings' own `text` or subtitles."""
        self.check_settings()
        clips, sentences = self._transcribed(X, y)
        self.features_ = self.features or FEATURES
        self.missing_words_ = self.lexicon.missing(sentences)
        report_missing(self.missing_words_)
        if unheard := self.lexicon.unused_phones(sentences):
            progress.say(f"No transcript has these phones, so they stay untrained: {' '.join(unheard)}")
        self.transcript_language_model_ = estimate_language_model(
            sentences, self.lexicon, self.order, whole_lexicon=self.whole_lexicon
        )
        speech, speakers = self._training_speech(clips, sentences)
        rng = self._rng()
        n_states = self.n_states or round(speech.lengths[: len(clips)].sum() ** 0.5 / 2)
        n_gaussians = self.n_gaussians or min(len(speech.frames) // 100, MOST_GAUSSIANS)
        self._check_room(clips, max(n_states, n_gaussians))
        self.projection_, self.hmms_, self.mixtures_ = training.train_pooled(
            speech, n_states, n_gaussians, rng
        )
        self.first_pass_mixtures_: Mixtures | None = None
        if "speaker" in self.adapt:
            self.first_pass_mixtures_ = self.mixtures_
            self.mixtures_ = training.train_speaker_adaptively(
                speech, speakers, self.hmms_, self.mixtures_, rng
            )
        for number in range(self.mmi_passes):
            mmi = BoostedMmi(speech, self.hmms_, self.boost)
            self.mixtures_, objective = mmi.step(self.mixtures_, range(len(speakers)))
            progress.say(f"Boosted MMI pass {number + 1}: the objective was {objective:.4f} a frame")
        self._fit_domains(clips, speech)
        return self

    def fit_domains(self, X: Iterable[Audio], y: Iterable[str] | None = None) -> Self:
        """Adapt the fitted pooled model afresh, as `adapt`, `domains` and `relevance` now say."""
        check_is_fitted(self)
        self.check_settings()
        require(
            ("speaker" in self.adapt) == bool(self.first_pass_mixtures_),
            "only `fit` can add or remove speaker adaptation",
        )
        clips, sentences = self._transcribed(X, y)
        self._check_room(clips, len(self.mixtures_.weights))
        speech = TranscribedSpeech(
            self._frames(clips, speakers_of(clips)), sentences, self.lexicon, self.n_jobs
        )
        speech.align(self.hmms_, self.first_pass_mixtures_ or self.mixtures_)
        if self.first_pass_mixtures_:
            groups = places_by(speakers_of(clips))
            training.normalise_speakers(speech, speech.frames, groups, [None] * len(groups), self.mixtures_)
        self._fit_domains(clips, speech)
        return self

    def predict(self, X: Iterable[Audio]) -> list[str]:
        """Each recording's words."""
        passes, owners, _ = self._recognise(X)
        return [" ".join(word for place in places for word in passes.sentences[place]) for places in owners]

    def transcribe(self, X: Iterable[Audio]) -> list[list[Word]]:
        """Each recording's words, with their frames."""
        passes, owners, starts = self._recognise(X)
        timed = passes.timed_words()
        return [[word.later(starts[place]) for place in places for word in timed[place]] for places in owners]

    def align(
        self, X: Iterable[Audio], y: Iterable[str] | None = None, *, phones: bool = False
    ) -> list[list[Word]]:
        """The frames of each transcript's words, or of their phones. The list is empty if no path fits."""
        check_is_fitted(self)
        clips, sentences = self._transcribed(X, y)
        passes = self._passes(clips, speakers_of(clips))
        passes.sentences = sentences
        if self.first_pass_mixtures_:
            passes.normalise_speakers(self.mixtures_, self._mixtures_for(clips))
        return passes.timed_words(phones=phones)

    def score(self, X: Iterable[Audio], y: Iterable[str] | None = None) -> float:
        """1 − the word error rate."""
        clips = as_list(X)
        counts = count_errors([clip.text for clip in clips] if y is None else list(y), self.predict(clips))
        return float(1 - counts[:, 1:].sum() / max(counts[:, 0].sum(), 1))

    def predict_domains(self, X: Iterable[Audio]) -> list[str]:
        """The domain whose mixtures suit each recording. A latent one comes from the sound alone."""
        check_is_fitted(self)
        clips = as_list(X)
        if self.latent_domains_ is None:
            return [cell(clip, self.domains) if isinstance(self.domains, str) else "" for clip in clips]
        names = self.latent_domains_.names
        return [names[best] for best in self.latent_domains_.transform(clips).argmax(axis=1)]

    def check_settings(self) -> None:
        """Raise now what `fit` or `predict` would raise later."""
        require(
            isinstance(self.lexicon, Lexicon), "the lexicon must be a Lexicon; make one with Lexicon.read"
        )
        require(self.adapt in ADAPTATIONS, f"adapt is one of {' | '.join(ADAPTATIONS)}, not {self.adapt!r}")
        require(0 < self.relevance < np.inf, "the relevance must be a positive number")
        require(
            self.mmi_passes >= 0 and 0 <= self.boost <= 10,
            "MMI needs 0 or more passes, and a boost from 0 to 10",
        )
        require(
            all(size is None or size > 0 for size in (self.n_states, self.n_gaussians)),
            "sizes must be positive",
        )
        self._search().check()
        if isinstance(self.domains, AcousticDomains):
            check_topic_count(self.domains.n_domains)
        if self.language_model:
            vocabulary(self.lexicon, self.language_model)

    def checked_words(self, clip: Clip, text: str) -> list[str]:
        """A transcript's words. Raises a `FileError` if they cannot be aligned with the recording."""
        if not (words := self.lexicon.words_of(text)):
            raise FileError(clip.recording.name, "has no transcript: give it a text column or subtitles")
        if (least := least_frames(words, self.lexicon)) > len(clip.energies):
            raise FileError(
                clip.recording.name, f"is too short for its transcript, which needs {to_seconds(least)} s"
            )
        return words

    def _transcribed(self, X: Iterable[Audio], y: Iterable[str] | None) -> tuple[list[Clip], list[list[str]]]:
        clips = [as_clip(item) for item in as_list(X)]
        texts = [clip.text for clip in clips] if y is None else list(y)
        require(len(texts) == len(clips), f"there are {len(clips)} recordings, but {len(texts)} transcripts")
        return clips, self._each(lambda pair: self.checked_words(*pair), list(zip(clips, texts, strict=True)))

    def _training_speech(
        self, clips: list[Clip], sentences: list[list[str]]
    ) -> tuple[TranscribedSpeech, list[Hashable]]:
        """The recordings and then their warped copies, and the speaker of each."""
        own = speakers_of(clips)
        frames, speakers = self._cepstra(clips, own), list(own)
        for factor in WARPS if self.warp else ():
            frames += self._cepstra([warped(clip, factor) for clip in clips], own)
            speakers += [(speaker, factor) for speaker in own]
        return TranscribedSpeech(
            frames, sentences * (len(frames) // len(clips)), self.lexicon, self.n_jobs
        ), speakers

    def _cepstra(self, clips: Sequence[Clip], speakers: Sequence[Hashable]) -> list[Floats]:
        return normalised_frames(clips, speakers, self.features_, self.n_jobs)

    def _frames(self, clips: Sequence[Clip], speakers: Sequence[Hashable]) -> list[Floats]:
        return self._each(lambda frames: projected(frames, self.projection_), self._cepstra(clips, speakers))

    def _check_room(self, clips: list[Clip], n_gaussians: int) -> None:
        """Each domain has all the Gaussians, and the model's file must still open."""
        if isinstance(self.domains, str):
            count = len({cell(clip, self.domains) for clip in clips})
        else:
            asked = (self.domains or AcousticDomains()).n_domains
            count = 1 if isinstance(asked, str) else min(asked, len(clips))
        size = count * n_gaussians * (2 * DIMENSIONS + 1) * 8
        require(
            "domain" not in self.adapt or size < 0.9 * MAX_UNPACKED_BYTES,
            f"{count} domains of {n_gaussians} Gaussians would take {size / 2**30:.1f} GiB; ask for fewer of either",
        )

    def _fit_domains(self, clips: list[Clip], speech: TranscribedSpeech) -> None:
        self.domain_mixtures_: dict[str, Mixtures] = {}
        self.latent_domains_: Any = None
        if "domain" not in self.adapt:
            return
        if not isinstance(self.domains, str):
            self.latent_domains_ = self._inner(self.domains or AcousticDomains()).fit(clips)
        names = self.predict_domains(clips)
        mmi = BoostedMmi(speech, self.hmms_, self.boost) if self.mmi_passes else None
        groups = places_by(names)
        for places in progress.track(groups, len(groups), "Adapting to domains"):
            rows = speech.frames_of(places)
            statistics = AlignedFrames(speech.frames[rows], speech.states[rows]).statistics(
                self.mixtures_, self.n_jobs
            )
            adapted = maximum_a_posteriori(statistics, self.relevance)
            # MAP draws the mixtures back towards maximum likelihood, so MMI has the last word.
            self.domain_mixtures_[names[places[0]]] = mmi.step(adapted, places)[0] if mmi else adapted

    def _mixtures_for(self, clips: Sequence[Clip]) -> list[Mixtures]:
        if not self.domain_mixtures_:
            return [self.mixtures_] * len(clips)
        return [self.domain_mixtures_.get(name, self.mixtures_) for name in self.predict_domains(clips)]

    def _passes(self, clips: Sequence[Clip], speakers: Sequence[Hashable]) -> Passes:
        frames = self._frames(clips, speakers)
        first = self.first_pass_mixtures_
        mixtures = [first] * len(clips) if first else self._mixtures_for(clips)
        return Passes(frames, speakers, mixtures, self.hmms_, self.lexicon, self.n_jobs)

    def _search(self) -> Search:
        return Search(self.lm_weight, self.word_penalty, self.beam, self.max_active)

    def _recognise(self, X: Iterable[Audio]) -> tuple[Passes, list[list[int]], Sequence[int]]:
        """The decoded pieces, the places of each recording's pieces, and each piece's first frame."""
        check_is_fitted(self)
        clips = [as_clip(item) for item in as_list(X)]
        language_model = self.language_model or self.transcript_language_model_
        decoder = Decoder(self.hmms_, self.lexicon, language_model, self._search())
        cuts = [
            (owner, *piece)
            for owner, pieces in enumerate(self._each(cut_at_pauses, clips))
            for piece in pieces
        ]
        owners, starts, pieces = zip(*cuts, strict=True)
        speakers = speakers_of(clips)
        passes = self._passes(pieces, [speakers[owner] for owner in owners])
        passes.decode(decoder)
        if self.first_pass_mixtures_:
            mixtures = self._mixtures_for(pieces)
            for _ in range(DECODING_PASSES):
                passes.normalise_speakers(self.mixtures_, mixtures)
                passes.decode(decoder)
        if self.mllr:
            passes.decode_with_mllr(decoder)
        return passes, places_by(owners), starts


def report_missing(counts: dict[str, int]) -> None:
    if counts:
        listed = ", ".join(f"{word} ({count})" for word, count in list(counts.items())[:MOST_WORDS_LISTED])
        more = f", and {len(counts) - MOST_WORDS_LISTED} more" if len(counts) > MOST_WORDS_LISTED else ""
        progress.say(
            f"The lexicon lacks {len(counts)} words, said {sum(counts.values())} times. "
            f"A garbage phone stands in for them: {listed}{more}"
        )
