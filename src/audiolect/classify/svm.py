"""Identification as in the slides: support vector machines on posteriors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from audiolect import parallel, progress
from audiolect.arrays import Doubles, Integers
from audiolect.classify.base import Classifier
from audiolect.classify.folds import ENOUGH_HELD_OUT, inner_splits, related_groups
from audiolect.domains import identification_domains
from audiolect.estimator import Model
from audiolect.features import AudioOrFrames, as_list
from audiolect.store import stored

MOST_EXACT = 5000
"""With more recordings than this, the kernel is approximated from `LANDMARKS` of them."""
LANDMARKS = 1000


@stored("kernel-machine")
@dataclass(frozen=True, eq=False)
class KernelMachine:
    """One function a class: Σ `coefficients[i]` exp(−`gamma` |x − `points[i]`|²) + `intercepts`."""

    points: Doubles
    gamma: float
    coefficients: Doubles
    intercepts: Doubles

    def scores(self, vectors: Doubles) -> Doubles:
        blocks = np.array_split(vectors, len(vectors) // 1024 + 1)
        return (
            np.vstack([_gaussian(block, self.points, self.gamma) @ self.coefficients for block in blocks])
            + self.intercepts
        )


def _gaussian(a: Doubles, b: Doubles, gamma: float) -> Doubles:
    return np.asarray(np.exp(-gamma * ((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T)))


def train_svms(
    vectors: Doubles, labels: Integers, cost: float, width: float, rng: np.random.Generator, jobs: int | None
) -> KernelMachine:
    """One class against the rest. The kernel falls to 1/e at `width` × the mean squared distance."""
    from sklearn.svm import SVC, LinearSVC

    gamma = 1 / (width * 2 * vectors.var(axis=0).sum() + 1e-9)
    exact, seed = len(vectors) <= MOST_EXACT, int(rng.integers(2**31))
    points = vectors if exact else vectors[rng.permutation(len(vectors))[:LANDMARKS]]
    inputs = _gaussian(vectors, points, gamma)
    if not exact:  # Nyström's map turns the kernel into features for a linear machine.
        values, axes = np.linalg.eigh(_gaussian(points, points, gamma))
        whitening = axes / np.sqrt(np.maximum(values, 1e-6))
        inputs = inputs @ whitening

    def train(label: int) -> Doubles:
        if not exact:
            linear = LinearSVC(C=cost, dual=False, random_state=seed).fit(inputs, labels == label)
            return np.append(whitening @ linear.coef_[0], linear.intercept_)
        machine = SVC(C=cost, kernel="precomputed").fit(inputs, labels == label)
        return np.append(
            np.bincount(machine.support_, machine.dual_coef_[0], len(points)), machine.intercept_
        )

    solved = np.transpose(list(parallel.map_in_order(train, range(labels.max() + 1), jobs)))
    used = solved[:-1].any(axis=1)
    return KernelMachine(points[used], float(gamma), solved[:-1][used], solved[-1])


@stored("svm-classifier")
class SvmClassifier(Classifier):
    """SVMs with a Gaussian kernel on the square roots of a view of each recording.

    Parameters
    ----------
    view : `AcousticDomains` (the default), `TextTopics` or `Metadata`. It never sees the labels.
    cost : The SVMs' C.
    width : Of the kernel, relative to the mean squared distance between recordings.

    Attributes
    ----------
    view_ : The fitted view.
    machine_ : The support vectors and their coefficients.
    sharpness_ : Turns scores into calibrated log probabilities.
    """

    def __init__(
        self,
        view: Model | None = None,
        *,
        cost: float = 10.0,
        width: float = 2.0,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.view = view
        self.cost = cost
        self.width = width
        self.random_state = random_state
        self.n_jobs = n_jobs

    @parallel.one_blas_thread()
    def fit(self, X: Iterable[AudioOrFrames], y: Any, unlabelled: Sequence[AudioOrFrames] = ()) -> Self:
        """`unlabelled` recordings join in the learning of the view."""
        recordings, rng = as_list(X), self._rng()
        labels = self._encode(y, len(recordings))
        self.view_ = self._inner(self.view or identification_domains())
        vectors = np.sqrt(self.view_.fit_transform([*recordings, *unlabelled])[: len(recordings)])
        self.machine_ = train_svms(vectors, labels, self.cost, self.width, rng, self.n_jobs)

        groups = related_groups(recordings, audio=self.view_.reads == "audio")
        scores = np.full((len(labels), len(self.classes_)), np.nan)
        for held in inner_splits(labels, groups, 5, ENOUGH_HELD_OUT):
            seen = vectors
            if self.view_.reads == "text":  # Topics learn short texts by heart, so they are held out too.
                with progress.showing(None):
                    seen = np.sqrt(
                        self._inner(self.view_)
                        .fit([recordings[i] for i in np.flatnonzero(~held)])
                        .transform(recordings)
                    )
            scores[held] = train_svms(
                seen[~held], labels[~held], self.cost, self.width, rng, self.n_jobs
            ).scores(seen[held])
        rows = np.flatnonzero(~np.isnan(scores[:, 0]))
        self._calibrate(rows, scores[rows], labels)
        return self

    def has_input(self, recording: Any) -> bool:
        return self.view is None or self.view.has_input(recording)

    @parallel.one_blas_thread()
    def _logits(self, recordings: Sequence[AudioOrFrames]) -> Doubles:
        return self.sharpness_ * self.machine_.scores(np.sqrt(self.view_.transform(recordings)))
