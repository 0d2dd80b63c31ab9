"""The papers' baselines: one ergodic HMM, or one Gaussian mixture, for each class."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from audiolect.classify.generative import GenerativeClassifier, tempered
from audiolect.classify.single import TO_FORMAT_2
from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.features import (
    PIECE_FRAMES,
    AudioOrFrames,
    FeatureSettings,
    Piece,
    Spans,
    open_all_frames,
    stream_frames,
    variance_floor,
)
from audiolect.models.gaussian import Mixtures, from_moments, grow_mixture, moments
from audiolect.models.hmm import ErgodicHmm, train_ergodic
from audiolect.runtime import parallel

STATIC_FLOOR = 0.2
ENOUGH_FRAMES_PER_GAUSSIAN = 10_000
"""A class with more audio is learned from a sample."""


class _ClassModels(GenerativeClassifier):
    """Bayes's rule over a separate model of each class's frames."""

    n_gaussians: int

    def fit(self, X: Iterable[AudioOrFrames], y: Any) -> Self:
        """Learn a model of each class from the recordings `X` and their labels `y`."""
        training = self._training_set(X, y)
        self.models_, rows, held_out = self._fit_with_held_out_scores(
            *training, self._train, self._likelihoods
        )
        self._calibrate(*training, rows, tempered(np.reshape(held_out, (len(rows), len(self.classes_)))))
        return self

    def _train(self, recordings: list[Any], labels: Integers) -> list[Any]:
        sources, rng = open_all_frames(recordings, self.features_, self.n_jobs), self._rng()
        rngs, spans = rng.spawn(len(self.classes_)), Spans.cut(list(map(len, sources)), PIECE_FRAMES)
        enough = ENOUGH_FRAMES_PER_GAUSSIAN * max(self.n_gaussians * getattr(self, "n_states", 1), 1)
        members = (np.flatnonzero(labels[spans.owners] == label) for label in range(len(rngs)))
        samples = [spans.at(places).sample(enough, rng).pieces(sources) for places in members]
        sums = parallel.map_reduce(_moments, samples, self.n_jobs, portable=True)
        floor = variance_floor(from_moments(sums)[1], STATIC_FLOOR)

        def train(item: tuple[list[Piece], np.random.Generator]) -> Any:
            return self._train_class([piece.frames for piece in item[0]], floor, item[1])

        work = list(zip(samples, rngs, strict=True))
        return self._each(train, work, "Training the classes", portable=True, saved=True)

    def _likelihoods(self, models: list[Any], audio: AudioOrFrames) -> Doubles:
        frames, totals = stream_frames(audio, self.features_), np.log(self.priors_)
        for _, start, stop in np.transpose(Spans.cut([len(frames)], PIECE_FRAMES)).tolist():
            totals += [self._log_likelihood(model, frames[start:stop]) for model in models]
        return np.asarray(totals / len(frames))

    def _class_scores(self, audio: AudioOrFrames) -> Doubles:
        return self._likelihoods(self.models_, audio)

    def _train_class(self, pieces: list[Floats], floor: Doubles, rng: np.random.Generator) -> Any:
        raise NotImplementedError

    def _log_likelihood(self, model: Any, frames: Floats) -> float:
        raise NotImplementedError


def _moments(pieces: list[Piece]) -> Doubles:
    return moments(piece.frames for piece in pieces)


@stored("class-hmm", TO_FORMAT_2)
class ClassHmmClassifier(_ClassModels):
    """One fully connected HMM for each class: the baseline of the units paper.

    Parameters
    ----------
    n_states : int, default=8
        The states of each HMM.
    n_gaussians : int, default=4
        The most Gaussians in a state.
    features : FeatureSettings, optional
        How audio becomes frames. The default is MFCC.
    trim_silence : bool, default=True
        Whether silence at a recording's ends is left out, so that padding cannot decide a label.
    random_state : int or None, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Examples
    --------
    >>> corpus = audiolect.read_corpus("new")
    >>> model = audiolect.ClassHmmClassifier(3).fit(corpus, corpus.labels())
    >>> model.predict(["sounds/rain/rain-01.wav"]).tolist()
    ['rain']
    """

    def __init__(
        self,
        n_states: int = 8,
        *,
        n_gaussians: int = 4,
        features: FeatureSettings | None = None,
        trim_silence: bool = True,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_states = n_states
        self.n_gaussians = n_gaussians
        self.features = features
        self.trim_silence = trim_silence
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _train_class(self, pieces: list[Floats], floor: Doubles, rng: np.random.Generator) -> ErgodicHmm:
        require(min(self.n_states, self.n_gaussians) > 0, "an HMM needs at least one state and one Gaussian")
        return train_ergodic(pieces, self.n_states, self.n_gaussians, floor, rng)

    def _log_likelihood(self, model: ErgodicHmm, frames: Floats) -> float:
        return model.log_likelihood(frames)


@stored("class-gmm", TO_FORMAT_2)
class ClassGmmClassifier(_ClassModels):
    """One Gaussian mixture for each class: the baseline of acoustic LDA.

    Parameters
    ----------
    n_gaussians : int, default=32
        The most Gaussians in a mixture.
    features : FeatureSettings, optional
        How audio becomes frames. The default is MFCC.
    trim_silence : bool, default=True
        Whether silence at a recording's ends is left out, so that padding cannot decide a label.
    random_state : int or None, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Examples
    --------
    >>> corpus = audiolect.read_corpus("new")
    >>> model = audiolect.ClassGmmClassifier(4).fit(corpus, corpus.labels())
    >>> model.predict(["sounds/rain/rain-01.wav"]).tolist()
    ['rain']
    """

    def __init__(
        self,
        n_gaussians: int = 32,
        *,
        features: FeatureSettings | None = None,
        trim_silence: bool = True,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_gaussians = n_gaussians
        self.features = features
        self.trim_silence = trim_silence
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _train_class(self, pieces: list[Floats], floor: Doubles, rng: np.random.Generator) -> Mixtures:
        require(self.n_gaussians > 0, "a mixture needs at least one Gaussian")
        return grow_mixture(
            np.concatenate(pieces), self.n_gaussians, variance_floor=floor, rng=rng, jobs=self.n_jobs
        )

    def _log_likelihood(self, model: Mixtures, frames: Floats) -> float:
        return float(model.score(frames).sum(dtype=np.float64))
