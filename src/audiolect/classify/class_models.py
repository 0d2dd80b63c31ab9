"""The papers' baselines: one ergodic HMM, or one Gaussian mixture, for each class."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from audiolect.classify.generative import GenerativeClassifier, tempered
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

    def fit(self, X: Iterable[AudioOrFrames], y: Any) -> Self:
        self.models_, labels, rows, held_out = self._fit_with_held_out_scores(X, y, self._train, self._scores)
        self._calibrate(rows, tempered(np.reshape(held_out, (len(rows), len(self.classes_)))), labels)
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

    def _scores(self, models: list[Any], audio: AudioOrFrames) -> Doubles:
        frames, totals = stream_frames(audio, self.features_), np.log(self.priors_)
        for _, start, stop in np.transpose(Spans.cut([len(frames)], PIECE_FRAMES)).tolist():
            totals += [self._log_likelihood(model, frames[start:stop]) for model in models]
        return np.asarray(totals / len(frames))

    def _class_scores(self, audio: AudioOrFrames) -> Doubles:
        return self._scores(self.models_, audio)

    def _train_class(self, pieces: list[Floats], floor: Doubles, rng: np.random.Generator) -> Any:
        raise NotImplementedError

    def _log_likelihood(self, model: Any, frames: Floats) -> float:
        raise NotImplementedError


def _moments(pieces: list[Piece]) -> Doubles:
    return moments(piece.frames for piece in pieces)


@stored("class-hmm")
class ClassHmmClassifier(_ClassModels):
    """One fully connected HMM a class, of `n_states` states with up to `n_gaussians` Gaussians each."""

    def __init__(
        self,
        n_states: int = 8,
        *,
        n_gaussians: int = 4,
        features: FeatureSettings | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_states = n_states
        self.n_gaussians = n_gaussians
        self.features = features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _train_class(self, pieces: list[Floats], floor: Doubles, rng: np.random.Generator) -> ErgodicHmm:
        require(min(self.n_states, self.n_gaussians) > 0, "an HMM needs at least one state and one Gaussian")
        return train_ergodic(pieces, self.n_states, self.n_gaussians, floor, rng)

    def _log_likelihood(self, model: ErgodicHmm, frames: Floats) -> float:
        return model.log_likelihood(frames)


@stored("class-gmm")
class ClassGmmClassifier(_ClassModels):
    """One mixture a class, of up to `n_gaussians` Gaussians."""

    def __init__(
        self,
        n_gaussians: int = 32,
        *,
        features: FeatureSettings | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_gaussians = n_gaussians
        self.features = features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _train_class(self, pieces: list[Floats], floor: Doubles, rng: np.random.Generator) -> Mixtures:
        require(self.n_gaussians > 0, "a mixture needs at least one Gaussian")
        return grow_mixture(
            np.concatenate(pieces), self.n_gaussians, variance_floor=floor, rng=rng, jobs=self.n_jobs
        )

    def _log_likelihood(self, model: Mixtures, frames: Floats) -> float:
        return float(model.score(frames).sum(dtype=np.float64))
