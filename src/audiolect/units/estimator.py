"""The alphabet of sounds as a scikit-learn transformer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from audiolect.core.arrays import Doubles, Floats
from audiolect.core.store import stored
from audiolect.core.timeline import Timeline
from audiolect.features import (
    PIECE_FRAMES,
    AudioOrFrames,
    Clip,
    FeatureSettings,
    Spans,
    as_list,
    learn_features,
    open_all_frames,
    open_frames,
    stream_frames,
    with_omitted_speech,
)
from audiolect.models.estimator import Model, encode_labels
from audiolect.models.gaussian import MixtureStatistics
from audiolect.models.hmm import loop_grammar
from audiolect.models.protocol import TransformerMixin, check_is_fitted
from audiolect.models.trellis import Transcript
from audiolect.runtime import resume
from audiolect.units.counting import choose_unit_count
from audiolect.units.reserved import Reserved
from audiolect.units.settings import UnitSettings, check_unit_count
from audiolect.units.training import learn_units

DEFAULT_BEAM = 60.0
N_GRAM_BINS = 4093
"""N-grams are folded into this many counts. A recording has few of them, so few collide."""


class Excerpt(NamedTuple):
    """Some frames of a recording, as an example of the unit `name`."""

    name: str
    clip: Clip
    frames: slice


@stored("acoustic-units")
class AcousticUnits(TransformerMixin, Model):
    """Acoustic unit descriptors (Chaudhuri, Harvilla and Raj, 2011), learned with or without labels.

    Parameters
    ----------
    n_units : int or "auto", default=64
        The size K of the alphabet. Very little audio gets fewer. "auto" takes the most, up to 128, that two halves
        of the audio agree on.
    order : {1, 2, 3}, default=2
        The order of the n-gram language models.
    n_gaussians : int, default=4
        The most Gaussians in each of a unit's five states.
    n_rounds : int, default=8
        The rounds of Algorithm 1.
    language_weight : float, default=4.0
        Multiplies the language score. More gives longer units.
    static_floor : float, default=0.2
        The least variance of the static cepstra, as a share of the corpus's.
    beam : float, default=60.0
        For trigrams, in natural log probability. `numpy.inf` is exact. Lower orders are always exact.
    features : FeatureSettings, optional
        How audio becomes frames. The default is MFCC.
    random_state : int or None, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Attributes
    ----------
    hmms_ : BakisHmms
        The units' HMMs, Λ.
    language_model_ : NgramModel
        The n-gram model of all recordings.
    class_language_models_ : list of NgramModel
        H(C) for each sorted class. With no labels there is one.
    objective_ : ndarray of shape (n_rounds,)
        Equation 2, as a log probability a frame.

    Examples
    --------
    >>> units = audiolect.AcousticUnits(8, n_rounds=2).fit(audiolect.read_corpus("new"))
    >>> units.transform(["night.wav"]).shape
    (1, 8)
    """

    reads, tier = "audio", "units"

    def __init__(
        self,
        n_units: int | str = 64,
        *,
        order: int = 2,
        n_gaussians: int = 4,
        n_rounds: int = 8,
        language_weight: float = 4.0,
        static_floor: float = 0.2,
        beam: float = DEFAULT_BEAM,
        features: FeatureSettings | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_units = n_units
        self.order = order
        self.n_gaussians = n_gaussians
        self.n_rounds = n_rounds
        self.language_weight = language_weight
        self.static_floor = static_floor
        self.beam = beam
        self.features = features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Iterable[AudioOrFrames],
        y: Any = None,
        unlabelled: Sequence[AudioOrFrames] = (),
        named: Sequence[Excerpt] = (),
    ) -> Self:
        """`unlabelled` audio trains the HMMs and no class's language model. Each name in `named` gets one more unit."""
        check_unit_count(self.n_units, self.order)
        items = as_list(X)
        self.features_ = learn_features(self.features, items, self.n_jobs)
        recordings = open_all_frames([*items, *unlabelled], self.features_, self.n_jobs)
        if isinstance(count := self.n_units, str):
            choose = partial(choose_unit_count, recordings, self._rough_units, self._rng(), self.n_jobs)
            count = resume.step("Number of units", choose)
        settings = UnitSettings(
            count,
            self.order,
            self.n_gaussians,
            self.n_rounds,
            self.language_weight,
            self.static_floor,
            self.beam,
        )
        classes = np.zeros(len(items), np.int64) if y is None else encode_labels(y, len(items))[1]
        whole = replace(self.features_, speech="keep") if self.features_.speech == "omit" else self.features_
        seeds: dict[str, list[Floats]] = {}
        for name, clip, frames in named:
            seeds.setdefault(name, []).append(open_frames(clip, whole)[frames])
        reserved = Reserved(self.features_.speech == "confine", seeds)
        learned = learn_units(recordings, classes, settings, reserved, self._rng(), self.n_jobs)
        self.hmms_, self.objective_ = learned.hmms, learned.objective
        self.language_model_, self.class_language_models_ = (
            learned.pooled_model,
            learned.class_models,
        )
        return self

    def _rough_units(self, count: int, pieces: list[Floats]) -> "AcousticUnits":
        rough = AcousticUnits(count, n_gaussians=1, n_rounds=3, random_state=self.random_state, n_jobs=1)
        return rough.fit(pieces)

    def transcribe(self, audio: AudioOrFrames) -> Transcript:
        """The most likely units of one recording."""
        check_is_fitted(self)
        grammar = loop_grammar(self.language_model_, self.language_weight)
        return self.hmms_.decode(stream_frames(audio, self.features_), [grammar], self.beam)[0][1]

    def timeline(self, audio: AudioOrFrames) -> Timeline:
        units, ends = self.transcribe(audio)
        timeline = Timeline.of_numbers(ends, units, self.language_model_.words)
        return with_omitted_speech(timeline, audio, self.features_)

    def class_scores(self, audio: AudioOrFrames) -> Doubles:
        """(classes, 2): the acoustic score A(D, C) and the weighted language score L(D, C), both a frame."""
        check_is_fitted(self)
        frames = stream_frames(audio, self.features_)
        grammars = [loop_grammar(model, self.language_weight) for model in self.class_language_models_]
        return self.hmms_.best_scores(frames, grammars, self.beam) / len(frames)

    def statistics(self, audio: AudioOrFrames) -> tuple[MixtureStatistics, Doubles]:
        """Those of a recording's frames along its transcript; and the shares of its n-grams, in `N_GRAM_BINS`."""
        check_is_fitted(self)
        frames, count = open_frames(audio, self.features_), self.hmms_.n_units
        total, bins = MixtureStatistics.zeros(self.hmms_.emissions), np.zeros(N_GRAM_BINS)
        for piece in Spans.cut([len(frames)], PIECE_FRAMES).pieces([frames]):
            found = self.transcribe(some := piece.read())
            total += self.hmms_.count([some], [found]).emissions
            codes = np.zeros(len(found.units), np.int64)
            for order in range(self.order):
                codes = codes[: len(found.units) - order] * (count + 1) + found.units[order:] + 1
                bins += np.bincount(codes % N_GRAM_BINS, minlength=N_GRAM_BINS)
        return total, bins / bins.sum()

    def transform(self, X: Iterable[AudioOrFrames]) -> Any:
        """(recordings, units): the share of each recording's time that each unit takes."""

        def shares(audio: AudioOrFrames) -> Doubles:
            found = self.transcribe(audio)
            return np.asarray(np.bincount(found.units, found.lengths, self.hmms_.n_units) / found.ends[-1])

        return self._output(np.array(self._each(shares, as_list(X), "Transcribing", portable=True)), X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the units, which are the columns of `transform`."""
        check_is_fitted(self)
        return np.array(self.language_model_.words[: self.hmms_.n_units], object)
