"""The recogniser as an estimator: its settings, and the order in which its parts are trained."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from audiolect.core import progress
from audiolect.core.arrays import Doubles
from audiolect.core.errors import FileError, import_extra, require
from audiolect.core.migrations import Migration, Parts
from audiolect.core.store import stored
from audiolect.core.timeline import to_seconds
from audiolect.domains import AcousticDomains
from audiolect.features import Audio, Clip, FeatureSettings, as_clip, as_list
from audiolect.models.estimator import Model
from audiolect.models.gaussian import Mixtures
from audiolect.models.ngram import NgramModel
from audiolect.models.protocol import check_is_fitted
from audiolect.models.topics import check_topic_count
from audiolect.runtime import parallel, resume
from audiolect.speech import training
from audiolect.speech.acoustics import CODES, Acoustics, DomainFinder
from audiolect.speech.aligning.text import TypedText
from audiolect.speech.alignment import least_frames
from audiolect.speech.batches import Batch, in_batches, map_batches
from audiolect.speech.decoder import Decoder, DecodingGraph, Search, vocabulary
from audiolect.speech.discriminative import BoostedMmi, train_discriminatively
from audiolect.speech.domain_mixtures import adapt_to_domains, check_room
from audiolect.speech.encoded import encoder_settings, with_encoder
from audiolect.speech.hmms import PhoneHmms
from audiolect.speech.hybrid import Size, train_perceptron
from audiolect.speech.language import estimate_language_model
from audiolect.speech.lexicon import Lexicon, report_missing
from audiolect.speech.perceptron import Perceptron
from audiolect.speech.pieces import is_detected
from audiolect.speech.recognition import Recognition
from audiolect.speech.scoring import count_errors
from audiolect.speech.spelling import AlignedWord, Word
from audiolect.speech.transcribed import Aligned, TranscribedSpeech
from audiolect.speech.utterances import cell, speakers_of, with_warped_copies

ADAPTATIONS = ("none", "speaker", "domain", "speaker,domain")
FEATURES = FeatureSettings(range_db=None)
"""Taking out the mean removes the volume already."""
WARPS = (0.93, 1.07)
MOST_GAUSSIANS = 50_000
"""A model has no more than this, unless more are asked for."""
LATENT_DOMAINS = {"gmm": 16, "dnn": 64}
"""For each acoustic model, unless others are asked for."""


def _with_later_parts(parts: Parts) -> Parts:
    return {
        "detects_speech_": True,
        "perceptron_": None,
        "domain_names_": [],
        "domain_transforms_": {},
        "encoder_": None,
    } | parts


@stored("speech-recogniser", Migration(2, convert=_with_later_parts))
class SpeechRecogniser(Model):
    """A recogniser of tied triphones, which Gaussian mixtures or a network score.

    X is a list of recordings, and y their transcripts. A recording's speaker is its `speaker` column.

    Parameters
    ----------
    lexicon : Lexicon
        The words that can be trained on, aligned and recognised.
    language_model : NgramModel, default=None
        By default it is estimated from the transcripts. It may be changed after fitting.
    order : int, default=3
        The order of that estimate, from 1 to 4.
    whole_lexicon : bool, default=False
        Whether that estimate also has the lexicon's words that the transcripts lack.
    acoustic : {"gmm", "dnn"}, default="gmm"
        With "dnn", a network learns from the mixtures' alignment.
    layers, width, epochs : int, default=None
        The network's hidden layers, the units in each, and its most passes. By default they suit the corpus.
    encoder : str, default=None
        The name or the folder of a Hugging Face audio model on this computer, whose frames the network hears too.
    encoder_layer : int, default=None
        Its layer, from 1. By default it is five sixths of the way up.
    n_states, n_gaussians : int, default=None
        The most tied states, and about how many Gaussians they share. By default they suit the corpus.
        With no more states than three a phone, the phones are monophones.
    warp : bool, default=False
        Whether to train also on two copies of each speaker, with a longer and a shorter vocal tract.
    adapt : {"none", "speaker", "domain", "speaker,domain"}, default="none"
        What the model adapts to.
    domains : AcousticDomains or str, default=None
        What finds latent domains, or a column of named ones. By default there are 16, or 64 for a network.
    code : {"pooled", "soft", "one-hot"}, default="pooled"
        How a network is told the latent domain: the root of the mean posterior of the speaker's segments, the root
        of the segment's own, or its most probable domain.
    relevance : float, default=40.0
        MAP's τ: the frames that the shared mixtures count as, for each Gaussian.
    mmi_passes : int, default=0
        The passes of boosted MMI, after maximum likelihood.
    boost : float, default=0.1
        MMI's boost for each frame in a wrong phone.
    mllr : bool, default=False
        Whether decoding ends with a pass under each speaker's mean MLLR. This and the next four may be changed
        after fitting.
    lm_weight : float, default=13.0
        The weight of the language model's log probabilities.
    word_penalty : float, default=20.0
        The cost of a word.
    beam : float, default=200.0
        Paths this far below the best are dropped.
    max_active : int, default=2000
        The most phones that stay open at a frame.
    features : FeatureSettings, default=None
        By default they are MFCCs.
    random_state : int, default=0
        The same seed gives the same model.
    n_jobs : int, default=None
        The number of threads. By default all cores are used.

    Attributes
    ----------
    projection_ : ndarray of shape (39, 118)
        From the cepstra of neighbouring frames to the mixtures' features.
    hmms_, mixtures_
        The tree with the transitions, and the pooled mixtures.
    first_pass_mixtures_ : Mixtures or None
        With speaker adaptation, those for frames without CMLLR.
    domain_transforms_, domain_mixtures_ : dict
        By its name, each domain's (39, 40) transform of the frames, and its mixtures.
    perceptron_, encoder_
        The network, and the settings of its encoder; or None.
    domain_names_ : list of str
        The domains, in the order of the network's codes.
    latent_domains_ : AcousticDomains or None
        What finds the latent domains.
    transcript_language_model_ : NgramModel
        The estimate from the transcripts.
    detects_speech_ : bool
        Whether only speech is decoded. It is false if the detector hears none in the training recordings.
    missing_words_ : dict
        How often the transcripts have each word that the lexicon lacks.

    Examples
    --------
    >>> train, test = (audiolect.read_corpus(f"speech/{name}.csv").recordings for name in ("train", "test"))
    >>> model = audiolect.SpeechRecogniser(audiolect.Lexicon.read("speech/lexicon.txt"), n_states=1).fit(train)
    >>> model.score(test) > 0.8
    True
    """

    reads = "audio"
    perceptron_: Perceptron | None
    domain_names_: Sequence[str]
    _graph: DecodingGraph | None = None
    _graph_sources: tuple[Any, ...] = ()

    def __init__(
        self,
        lexicon: Lexicon,
        language_model: NgramModel | None = None,
        *,
        order: int = 3,
        whole_lexicon: bool = False,
        acoustic: str = "gmm",
        layers: int | None = None,
        width: int | None = None,
        epochs: int | None = None,
        encoder: str | None = None,
        encoder_layer: int | None = None,
        n_states: int | None = None,
        n_gaussians: int | None = None,
        warp: bool = False,
        adapt: str = "none",
        domains: AcousticDomains | str | None = None,
        code: str = "pooled",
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
        self.acoustic = acoustic
        self.layers = layers
        self.width = width
        self.epochs = epochs
        self.encoder = encoder
        self.encoder_layer = encoder_layer
        self.n_states = n_states
        self.n_gaussians = n_gaussians
        self.warp = warp
        self.adapt = adapt
        self.domains = domains
        self.code = code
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

    @parallel.one_blas_thread()
    def fit(self, X: Iterable[Audio], y: Iterable[str] | None = None) -> Self:
        """Without y, the transcripts are the recordings' own `text` or subtitles."""
        self.check_settings(training=True)
        clips, sentences = self._transcribed(X, y)
        self.features_ = self.features or FEATURES
        self.detects_speech_ = is_detected(clips)
        self.missing_words_ = self.lexicon.missing(sentences)
        report_missing(self.missing_words_)
        if unheard := self.lexicon.unused_phones(sentences):
            progress.say(f"No transcript has these phones, so they stay untrained: {' '.join(unheard)}")
        self.transcript_language_model_ = estimate_language_model(
            sentences, self.lexicon, self.order, whole_lexicon=self.whole_lexicon
        )
        speech, rng = self._training_speech(clips, sentences), self._rng()
        n_states = self.n_states or round(sum(clip.n_frames for clip in clips) ** 0.5 / 2)
        n_gaussians = self.n_gaussians or min(sum(speech.sizes) // 100, MOST_GAUSSIANS)
        self._check_room(clips, max(n_states, n_gaussians))
        self.projection_, self.hmms_, self.mixtures_, aligned = training.train_pooled(
            speech, len(self.lexicon.phones), n_states, n_gaussians, rng
        )
        self.first_pass_mixtures_: Mixtures | None = None
        if "speaker" in self.adapt:
            self.first_pass_mixtures_ = self.mixtures_
            self.mixtures_, aligned = training.train_speaker_adaptively(
                aligned, self.hmms_, self.mixtures_, rng
            )
        if self.mmi_passes:
            mmi = BoostedMmi(aligned.states, self.hmms_, self.boost)
            self.mixtures_ = train_discriminatively(mmi, self.mixtures_, aligned, self.mmi_passes)
        self._fit_last_stage(clips, aligned)
        return self

    @parallel.one_blas_thread()
    def fit_domains(self, X: Iterable[Audio], y: Iterable[str] | None = None) -> Self:
        """Keep the fitted pooled mixtures, and learn the domains and any network afresh, as the settings now say."""
        check_is_fitted(self)
        self.check_settings(training=True)
        require(
            ("speaker" in self.adapt) == bool(self.first_pass_mixtures_),
            "only `fit` can add or remove speaker adaptation",
        )
        clips, sentences = self._transcribed(X, y)
        self._check_room(clips, len(self.mixtures_.weights))
        speech = self._training_speech(clips, sentences).projected(self.projection_)
        with resume.section("First pass"):
            states = speech.align(self.hmms_, self.first_pass_mixtures_ or self.mixtures_)
        if self.first_pass_mixtures_:
            speech = speech.normalised(training.speaker_transforms(Aligned(speech, states), self.mixtures_))
            states = speech.align(self.hmms_, self.mixtures_)
        self._fit_last_stage(clips, Aligned(speech, states))
        return self

    def predict(self, X: Iterable[Audio]) -> list[str]:
        """Return each recording's words as text."""
        return list(
            map(" ".join, self.recognition().words(_clips(X), self.decoder(), mllr=self.mllr, timed=False))
        )

    def transcribe(self, X: Iterable[Audio]) -> list[list[Word]]:
        """Return each recording's words, with their frames."""
        return self.recognition().words(_clips(X), self.decoder(), mllr=self.mllr, timed=True)

    def align(
        self, X: Iterable[Audio], y: Iterable[str] | None = None, *, phones: bool = False
    ) -> list[list[AlignedWord]]:
        """Return the frames and the `confidence` of each transcript's words that are found, or of their phones."""
        clips = _clips(X)
        texts = [TypedText.of(text.splitlines()) for text in _transcripts(clips, y)]
        return [
            [
                AlignedWord(phone or text.words[place], start, stop, sure)
                for place, start, stop, sure, phone in placed
            ]
            for text, placed in zip(texts, self.recognition().align(clips, texts, phones=phones), strict=True)
        ]

    def score(self, X: Iterable[Audio], y: Iterable[str] | None = None) -> float:
        """1 − the word error rate."""
        clips = _clips(X)
        counts = count_errors(_transcripts(clips, y), self.predict(clips))
        return float(1 - counts[:, 1:].sum() / max(counts[:, 0].sum(), 1))

    def predict_domains(self, X: Iterable[Audio]) -> list[str]:
        """Each recording's domain. A latent one comes from the sound alone."""
        return self.recognition().acoustics.domains.names_of(_clips(X))

    def recognition(self) -> Recognition:
        """Return the fitted parts that decode and align."""
        check_is_fitted(self)
        acoustics = Acoustics(
            self.features_, self.projection_, self.hmms_, self.mixtures_, self.first_pass_mixtures_,
            self.domain_transforms_, self.domain_mixtures_, self.perceptron_, self.encoder_,
            self._domain_finder(),
        )  # fmt: skip
        return Recognition(acoustics, self.lexicon, self.detects_speech_, self.n_jobs)

    def decoder(self) -> Decoder:
        """Return the search under the present settings. Its graph is kept until what it was made from changes."""
        self.check_settings()
        if self._graph is None or any(map(operator.is_not, self._graph_sources, self._sources())):
            self.use_graph(DecodingGraph.of(*self._sources()), self.lexicon)
        assert self._graph is not None
        return Decoder(self._graph, self._search())

    def use_graph(self, graph: DecodingGraph, lexicon: Lexicon) -> None:
        """Decode with a graph that was made elsewhere, and with a lexicon that has its words."""
        self.lexicon = lexicon
        self._graph, self._graph_sources = graph, self._sources()

    def _sources(self) -> tuple[PhoneHmms, Lexicon, NgramModel]:
        return self.hmms_, self.lexicon, self.language_model or self.transcript_language_model_

    def check_settings(self, *, training: bool = False) -> None:
        """Raise now what `predict`, or with `training` what `fit`, would raise later."""
        require(
            isinstance(self.lexicon, Lexicon), "the lexicon must be a Lexicon; make one with Lexicon.read"
        )
        require(self.adapt in ADAPTATIONS, f"adapt is one of {' | '.join(ADAPTATIONS)}, not {self.adapt!r}")
        require(self.acoustic in LATENT_DOMAINS, f"the acoustic model is gmm or dnn, not {self.acoustic!r}")
        require(self.code in CODES, f"a domain's code is one of {' | '.join(CODES)}, not {self.code!r}")
        require(
            self.acoustic == "gmm" or not (self.mllr or self.mmi_passes),
            "MLLR and MMI change Gaussians, so they cannot be used with a network",
        )
        require(
            self.acoustic == "dnn" or not self.encoder, "an encoder's frames go only into a network: use dnn"
        )
        require(self.encoder or self.encoder_layer is None, "a layer needs its encoder")
        require(0 < self.relevance < np.inf, "the relevance must be a positive number")
        require(
            self.mmi_passes >= 0 and 0 <= self.boost <= 10,
            "MMI needs 0 or more passes, and a boost from 0 to 10",
        )
        require(
            all(size is None or size > 0 for size in (self.n_states, self.n_gaussians)),
            "sizes must be positive",
        )
        Size(self.layers, self.width, self.epochs).check()
        self._search().check()
        if isinstance(self.domains, AcousticDomains):
            check_topic_count(self.domains.n_domains)
        if training and self.language_model:
            vocabulary(self.lexicon, self.language_model)
        if training and self.acoustic == "dnn":
            import_extra("torch", "neural")

    def checked_words(self, clip: Clip, text: str) -> list[str]:
        """A transcript's words. Raises a `FileError` if they cannot be aligned with the recording."""
        if not (words := self.lexicon.words_of(text)):
            raise FileError(clip.recording.name, "has no transcript: give it a text column or subtitles")
        if (least := least_frames(words, self.lexicon)) > clip.n_frames:
            raise FileError(
                clip.recording.name, f"is too short for its transcript, which needs {to_seconds(least)} s"
            )
        return words

    def _transcribed(self, X: Iterable[Audio], y: Iterable[str] | None) -> tuple[list[Clip], list[list[str]]]:
        clips = _clips(X)
        pairs = list(zip(clips, _transcripts(clips, y), strict=True))
        return clips, self._each(lambda pair: self.checked_words(*pair), pairs)

    def _training_speech(self, clips: list[Clip], sentences: list[list[str]]) -> TranscribedSpeech:
        heard, speakers = with_warped_copies(clips, WARPS if self.warp else ())
        batches, sentences = in_batches(heard, speakers), sentences * (len(heard) // len(clips))
        return TranscribedSpeech.of(batches, sentences, self.lexicon, self.features_, self.n_jobs)

    def _check_room(self, clips: list[Clip], n_gaussians: int) -> None:
        if "domain" not in self.adapt or self.acoustic != "gmm":
            return
        if isinstance(self.domains, str):
            check_room(len({cell(clip, self.domains) for clip in clips}), n_gaussians)
        elif not isinstance(asked := self._latent_template().n_domains, str):
            check_room(min(asked, len(clips)), n_gaussians)

    def _fit_last_stage(self, clips: list[Clip], aligned: Aligned) -> None:
        """The domains, and then the network or each domain's mixtures."""
        self.domain_transforms_: dict[str, Doubles] = {}
        self.domain_mixtures_: dict[str, Mixtures] = {}
        self.latent_domains_: Any = None
        self.encoder_: FeatureSettings | None = None
        self.perceptron_, self.domain_names_ = None, []
        if "domain" in self.adapt and isinstance(self.domains, str):
            self.domain_names_ = sorted({cell(clip, self.domains) for clip in clips})
        elif "domain" in self.adapt:
            self.latent_domains_ = self._fit_part(self._latent_template(), clips)
            self.domain_names_ = self.latent_domains_.names
        if self.acoustic == "dnn":
            self._fit_network(clips, aligned)
        elif self.domain_names_:
            self._fit_domain_mixtures(clips, aligned)

    def _fit_network(self, clips: list[Clip], aligned: Aligned) -> None:
        n_states = self.mixtures_.n_states
        if self.encoder:
            settings = encoder_settings(self.encoder, self.encoder_layer)
            self.encoder_, aligned = with_encoder(aligned, clips, settings, n_states)
        codes = np.array(self._of_each_clip(self._domain_finder().codes_of, clips))
        size = Size(self.layers, self.width, self.epochs)
        train = partial(train_perceptron, aligned, speakers_of(clips), codes, n_states, size, self._rng())
        self.perceptron_ = resume.step("Network", train)

    def _fit_domain_mixtures(self, clips: list[Clip], aligned: Aligned) -> None:
        finder, n_states = self._domain_finder(), self.mixtures_.n_states
        mmi = BoostedMmi(aligned.states, self.hmms_, self.boost) if self.mmi_passes else None
        names = self._of_each_clip(lambda batch: finder.names_of(batch.clips), clips)
        n_gaussians = self.n_gaussians or len(self.mixtures_.weights) // 2
        self.domain_transforms_, self.domain_mixtures_ = adapt_to_domains(
            aligned, names, n_states, n_gaussians, self.relevance, mmi, self.mmi_passes, self._rng()
        )

    def _of_each_clip(self, find: Callable[[Batch], Any], clips: list[Clip]) -> list[Any]:
        title = "Finding domains" if self.latent_domains_ else ""
        return map_batches(find, in_batches(clips, speakers_of(clips)), self.n_jobs, title)

    def _latent_template(self) -> AcousticDomains:
        if isinstance(self.domains, AcousticDomains):
            return self.domains
        return AcousticDomains(LATENT_DOMAINS[self.acoustic])

    def _domain_finder(self) -> DomainFinder:
        latent = self.latent_domains_
        column = self.domains if isinstance(self.domains, str) else None
        return DomainFinder(latent.names if latent else self.domain_names_, latent, column, self.code)

    def _search(self) -> Search:
        return Search(self.lm_weight, self.word_penalty, self.beam, self.max_active)


def _clips(X: Iterable[Audio]) -> list[Clip]:
    return [as_clip(item) for item in as_list(X)]


def _transcripts(clips: Sequence[Clip], y: Iterable[str] | None) -> list[str]:
    texts = [clip.text for clip in clips] if y is None else list(y)
    require(len(texts) == len(clips), f"there are {len(clips)} recordings, but {len(texts)} transcripts")
    return texts
