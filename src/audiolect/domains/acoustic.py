"""Acoustic LDA (Doulaty, Saz, Ng and Hain, 2016): frames become symbols, and bags of symbols become domains."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from audiolect.arrays import Doubles, Integers
from audiolect.errors import require
from audiolect.estimator import Model
from audiolect.features import (
    AudioOrFrames,
    FeatureSettings,
    as_list,
    learn_features,
    load_frames,
    sample_frames,
    variance_floor,
    with_omitted_speech,
)
from audiolect.gaussian import grow_mixture, mean_and_variance
from audiolect.store import stored
from audiolect.timeline import FRAMES_PER_SECOND, Timeline, even_ends, to_frame
from audiolect.topics import LatentDirichletAllocation, check_topic_count, learn_topics
from audiolect.trellis import smoothest_path

MAX_SYMBOLS = 8192
FRAMES_PER_SYMBOL = 150
"""The tokeniser is trained on a sample of about this many frames for each Gaussian."""
STEP = FRAMES_PER_SECOND // 2
"""The resolution of a timeline. Each step is judged with the `CONTEXT` steps on either side."""
CONTEXT = 2
CHANGE_COST = 1.0
"""A new domain must gain this much posterior, summed over its steps, to start."""


@stored("acoustic-domains")
class AcousticDomains(TransformerMixin, Model):  # type: ignore[misc]
    """Latent domains, learned without labels.

    Parameters
    ----------
    n_domains : From 2 to 2,048, or "auto" to choose by held-out completion.
    n_symbols : The tokeniser's Gaussians, up to 8,192. Little audio gets fewer.
    segment_seconds : Longer recordings are cut into equal segments, which are LDA's documents.
    static_floor : The least variance of the static cepstra, as a share of the corpus's.
    lda : A `LatentDirichletAllocation` with other settings, such as online learning.

    Attributes
    ----------
    tokeniser_ : A one-state bank of mixtures. A frame's symbol is its most probable Gaussian.
    topics_ : The idf weights and the fitted LDA.
    """

    reads, tier = "audio", "domains"

    def __init__(
        self,
        n_domains: int | str = 16,
        *,
        n_symbols: int = 1024,
        segment_seconds: float = 10.0,
        static_floor: float = 0.0,
        lda: LatentDirichletAllocation | None = None,
        features: FeatureSettings | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_domains = n_domains
        self.n_symbols = n_symbols
        self.segment_seconds = segment_seconds
        self.static_floor = static_floor
        self.lda = lda
        self.features = features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[AudioOrFrames], y: Any = None) -> Self:
        self._fit(as_list(X))
        return self

    def fit_transform(self, X: Iterable[AudioOrFrames], y: Any = None) -> Doubles:
        return self._pool(self._fit(as_list(X)))

    def transform(self, X: Iterable[AudioOrFrames]) -> Doubles:
        """(recordings, domains) posteriors: those of a recording's segments, averaged."""
        return self._pool(self._each(self._segment_counts, as_list(X)))

    def segment_posteriors(self, audio: AudioOrFrames) -> tuple[Integers, Doubles]:
        """The frame at which each segment of a recording ends, and the (segments, domains) posteriors."""
        counts = self._segment_counts(audio)
        return counts.sum(axis=1).cumsum().astype(np.int64), self.posteriors(counts)

    def timeline(self, audio: AudioOrFrames) -> Timeline:
        """The leading domain through time, smoothed."""
        symbols = self.symbols(audio)
        ends = even_ends(len(symbols), STEP)
        offsets = [offset for offset in range(-CONTEXT, CONTEXT + 1) if abs(offset) < len(ends)]
        context = sparse.diags_array([1.0] * len(offsets), offsets=offsets, shape=(len(ends), len(ends)))
        path = smoothest_path(self.posteriors(context @ self._count(symbols, ends)), CHANGE_COST)
        return with_omitted_speech(Timeline.of_steps(ends, path, self.names), audio, self.features_)

    def symbols(self, audio: AudioOrFrames) -> np.ndarray:
        """Each frame's symbol."""
        check_is_fitted(self)
        return self.tokeniser_.best_gaussians(load_frames(audio, self.features_))

    @property
    def names(self) -> list[str]:
        count = len(self.topics_.lda.prior_)
        return [f"d{domain:0{len(str(count - 1))}}" for domain in range(count)]

    def _fit(self, recordings: Sequence[AudioOrFrames]) -> list[Any]:
        check_topic_count(self.n_domains)
        require(2 <= self.n_symbols <= MAX_SYMBOLS, f"the number of symbols must be from 2 to {MAX_SYMBOLS}")
        require(self.segment_seconds >= 0.1, "segments must last at least 0.1 s")
        self.features_ = learn_features(self.features, recordings, self.n_jobs)
        rng = self._rng()
        sample = sample_frames(recordings, self.features_, FRAMES_PER_SYMBOL * self.n_symbols, self.n_jobs)
        floor = variance_floor(mean_and_variance([sample])[1], self.static_floor)
        self.tokeniser_ = grow_mixture(
            sample, self.n_symbols, variance_floor=floor, rng=rng, jobs=self.n_jobs
        )
        counts = self._each(self._segment_counts, recordings, "Tokenising")
        lda = self._inner(self.lda or LatentDirichletAllocation())
        self.topics_ = learn_topics(sparse.vstack(counts, format="csr"), self.n_domains, lda)
        return counts

    def _segment_counts(self, audio: AudioOrFrames) -> Any:
        symbols = self.symbols(audio)
        return self._count(symbols, even_ends(len(symbols), to_frame(self.segment_seconds)))

    def _count(self, symbols: np.ndarray, ends: Integers) -> Any:
        rows = np.ones(len(symbols), np.float32), symbols.copy(), np.append(0, ends)
        counts = sparse.csr_array(rows, shape=(len(ends), len(self.tokeniser_.weights)))
        counts.sum_duplicates()
        return counts

    def posteriors(self, counts: Any) -> Doubles:
        """(documents, domains) from (documents, symbols) counts."""
        # Without the prior's share, which would tell a short segment from a long one of the same sound.
        explained = self.topics_.expected_counts(counts)
        return np.asarray(explained / explained.sum(axis=1, keepdims=True))

    def _pool(self, counts: list[Any]) -> Doubles:
        sizes = np.array([each.shape[0] for each in counts])
        posteriors = self.posteriors(sparse.vstack(counts, format="csr"))
        return np.asarray(np.add.reduceat(posteriors, sizes.cumsum() - sizes) / sizes[:, None])


def identification_domains() -> AcousticDomains:
    """Many soft domains over broad symbols: worse to browse than the defaults, and better to classify by."""
    lda = LatentDirichletAllocation(prior=1.0, n_passes=20)
    return AcousticDomains(128, n_symbols=512, segment_seconds=5.0, static_floor=0.5, lda=lda)
