"""The papers' baselines: one ergodic HMM, or one Gaussian mixture, for each class."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from audiolect.arrays import Doubles, Floats, Integers
from audiolect.classify.generative import GenerativeClassifier, tempered
from audiolect.errors import require
from audiolect.features import AudioOrFrames, FeatureSettings, pieces_of, variance_floor
from audiolect.gaussian import Mixtures, grow_mixture, mean_and_variance
from audiolect.hmm import ErgodicHmm, train_ergodic
from audiolect.store import stored

STATIC_FLOOR = 0.2


class _ClassModels(GenerativeClassifier):
    """Bayes's rule over a separate model of each class's frames."""

    def fit(self, X: Iterable[AudioOrFrames], y: Any) -> Self:
        self.models_, labels, rows, held_out = self._fit_with_held_out_scores(X, y, self._train, self._scores)
        self._calibrate(rows, tempered(np.reshape(held_out, (len(rows), len(self.classes_)))), labels)
        return self

    def _train(self, recordings: list[Floats], labels: Integers) -> list[Any]:
        floor = variance_floor(mean_and_variance(recordings)[1], STATIC_FLOOR)
        rngs = self._rng().spawn(len(self.classes_))

        def train(label: int) -> Any:
            pieces = [piece for i in np.flatnonzero(labels == label) for piece in pieces_of(recordings[i])]
            return self._train_class(pieces, floor, rngs[label])

        return self._each(train, range(len(self.classes_)), "Training the classes")

    def _scores(self, models: list[Any], frames: Floats) -> Doubles:
        totals = [sum(self._log_likelihood(model, piece) for piece in pieces_of(frames)) for model in models]
        return np.asarray((totals + np.log(self.priors_)) / len(frames))

    def _class_scores(self, frames: Floats) -> Doubles:
        return self._scores(self.models_, frames)

    def _train_class(self, pieces: list[Floats], floor: Doubles, rng: np.random.Generator) -> Any:
        raise NotImplementedError

    def _log_likelihood(self, model: Any, frames: Floats) -> float:
        raise NotImplementedError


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
