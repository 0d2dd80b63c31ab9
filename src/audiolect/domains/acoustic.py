"""Acoustic LDA (Doulaty, Saz, Ng and Hain, 2016): frames become symbols, and bags of symbols become domains."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.core.timeline import FRAMES_PER_SECOND, Timeline, even_ends, to_frame
from audiolect.features import (
    AudioOrFrames,
    FeatureSettings,
    Piece,
    Rows,
    Spans,
    as_list,
    by_blocks,
    learn_features,
    open_all_frames,
    open_frames,
    sample_frames,
    variance_floor,
    with_omitted_speech,
)
from audiolect.models.estimator import Model
from audiolect.models.gaussian import Mixtures, MixtureStatistics, grow_mixture, mean_and_variance
from audiolect.models.protocol import TransformerMixin, check_is_fitted
from audiolect.models.topics import LatentDirichletAllocation, check_topic_count, learn_topics
from audiolect.models.trellis import smoothest_path
from audiolect.runtime import parallel, resume

MAX_SYMBOLS = 8192
FRAMES_PER_SYMBOL = 150
"""The tokeniser is trained on a sample of about this many frames for each Gaussian."""
SAMPLE_FRAMES = to_frame(40 * 3600)
LEAST_SAMPLED_SEGMENTS = 2000
"""LDA learns from this much of a larger corpus, whichever is more."""
TASK_FRAMES = 1 << 14
STEPS_AT_ONCE = 2048
STEP = FRAMES_PER_SECOND // 2
"""The resolution of a timeline. Each step is judged with the `CONTEXT` steps on either side."""
CONTEXT = 2
CHANGE_COST = 1.0
"""A new domain must gain this much posterior, summed over its steps, to start."""


@stored("acoustic-domains", constants={"step": STEP, "context": CONTEXT, "change_cost": CHANGE_COST})
class AcousticDomains(TransformerMixin, Model):
    """Latent domains, learned without labels.

    Parameters
    ----------
    n_domains : int or "auto", default=16
        From 2 to 2,048, or "auto" to choose by held-out completion.
    n_symbols : int, default=1024
        The tokeniser's Gaussians, up to 8,192. Little audio gets fewer.
    segment_seconds : float, default=10.0
        Longer recordings are cut into equal segments, which are LDA's documents.
    static_floor : float, default=0.0
        The least variance of the static cepstra, as a share of the corpus's.
    lda : LatentDirichletAllocation, optional
        One with other settings, such as online learning.
    features : FeatureSettings, optional
        How audio becomes frames. The default is MFCC.
    random_state : int or None, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Attributes
    ----------
    tokeniser_ : Mixtures
        One mixture. A frame's symbol is its most probable Gaussian.
    topics_ : WeightedTopics
        The idf weights and the fitted LDA.

    Examples
    --------
    >>> audiolect.AcousticDomains(4, n_symbols=32).fit_transform(audiolect.read_corpus("new")).shape
    (12, 4)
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
        """Learn the symbols and the domains of the recordings `X`. `y` is not used."""
        self._fit(as_list(X))
        return self

    def fit_transform(self, X: Iterable[AudioOrFrames], y: Any = None) -> Any:
        """`fit` and `transform`, without reading the recordings again."""
        recordings = as_list(X)
        counts, sizes = self._fit(recordings)
        whole = counts.shape[0] == sizes.sum()
        return self._output(self._pool(counts, sizes) if whole else np.asarray(self.transform(recordings)), X)

    def transform(self, X: Iterable[AudioOrFrames]) -> Any:
        """(recordings, domains) posteriors: those of a recording's segments, averaged."""
        check_is_fitted(self)
        sources = open_all_frames(as_list(X), self.features_, self.n_jobs)

        def pooled(some: Sequence[Rows]) -> Doubles:
            counts = list(map(self._segment_counts, some))
            return self._pool(
                sparse.vstack(counts, format="csr"), np.array([each.shape[0] for each in counts])
            )

        found = parallel.map_in_batches(
            pooled,
            sources,
            list(map(len, sources)),
            TASK_FRAMES,
            self.n_jobs,
            "Inferring domains",
            saved=True,
        )
        return self._output(np.vstack(list(found)), X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the domains, which are the columns of `transform`."""
        check_is_fitted(self)
        return np.array(self.names, object)

    def segment_posteriors(self, audio: AudioOrFrames) -> tuple[Integers, Doubles]:
        """The frame at which each segment of a recording ends, and the (segments, domains) posteriors."""
        check_is_fitted(self)
        counts = self._segment_counts(open_frames(audio, self.features_))
        return counts.sum(axis=1).cumsum().astype(np.int64), self.posteriors(counts)

    def statistics(self, audio: AudioOrFrames) -> tuple[MixtureStatistics, Doubles]:
        """Those of the frames of each symbol in a recording; and its row of `transform`."""
        check_is_fitted(self)
        total = MixtureStatistics.zeros(self.tokeniser_)
        counts = self._segment_counts(open_frames(audio, self.features_), total)
        return total, self.posteriors(counts).mean(axis=0)

    def timeline(self, audio: AudioOrFrames) -> Timeline:
        """The leading domain through time, smoothed."""
        symbols = self.symbols(audio)
        ends = even_ends(len(symbols), STEP)
        edges, posteriors = np.append(0, ends), np.empty((len(ends), len(self.names)))
        for start in range(0, len(ends), STEPS_AT_ONCE):
            steps = np.arange(start, min(start + STEPS_AT_ONCE, len(ends)))
            firsts = edges[np.maximum(steps - CONTEXT, 0)]
            lasts = ends[np.minimum(steps + CONTEXT, len(ends) - 1)]
            around = [
                symbols[first:last] for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)
            ]
            posteriors[steps] = self.posteriors(_count(self.tokeniser_, around))
        path = smoothest_path(posteriors, CHANGE_COST)
        return with_omitted_speech(Timeline.of_steps(ends, path, self.names), audio, self.features_)

    def symbols(self, audio: AudioOrFrames) -> np.ndarray:
        """Each frame's symbol."""
        check_is_fitted(self)
        return np.asarray(by_blocks(open_frames(audio, self.features_), self.tokeniser_.best_gaussians))

    @property
    def names(self) -> list[str]:
        count = len(self.topics_.lda.prior_)
        return [f"d{domain:0{len(str(count - 1))}}" for domain in range(count)]

    def _fit(self, recordings: Sequence[AudioOrFrames]) -> tuple[Any, Integers]:
        """The counts of the segments that were learned from, and the number of segments in each recording."""
        check_topic_count(self.n_domains)
        require(2 <= self.n_symbols <= MAX_SYMBOLS, f"the number of symbols must be from 2 to {MAX_SYMBOLS}")
        require(self.segment_seconds >= 0.1, "segments must last at least 0.1 s")
        self.features_ = learn_features(self.features, recordings, self.n_jobs)
        rng, sources = self._rng(), open_all_frames(recordings, self.features_, self.n_jobs)
        self.tokeniser_ = resume.step("Tokeniser", partial(self._learn_tokeniser, sources, rng), rng)

        longest = to_frame(self.segment_seconds)
        spans = Spans.cut(list(map(len, sources)), longest)
        sampled = spans.sample(max(SAMPLE_FRAMES, LEAST_SAMPLED_SEGMENTS * longest), rng)
        pieces, work = sampled.pieces(sources), partial(_tokenise, self.tokeniser_)
        found = parallel.map_in_batches(
            work, pieces, list(map(len, pieces)), TASK_FRAMES, self.n_jobs, "Tokenising", saved=True
        )
        width = len(self.tokeniser_.weights)
        counts = sparse.vstack(
            [sparse.csr_array(tuple(each), (len(each[2]) - 1, width)) for each in found], format="csr"
        )
        self.topics_ = learn_topics(
            counts, self.n_domains, self._inner(self.lda or LatentDirichletAllocation())
        )
        return counts, np.bincount(spans.owners)

    def _learn_tokeniser(self, sources: Sequence[Rows], rng: np.random.Generator) -> Mixtures:
        sample = sample_frames(sources, FRAMES_PER_SYMBOL * self.n_symbols, rng, self.n_jobs)
        floor = variance_floor(mean_and_variance([sample])[1], self.static_floor)
        return grow_mixture(sample, self.n_symbols, variance_floor=floor, rng=rng, jobs=self.n_jobs)

    def _segment_counts(self, frames: Rows, statistics: MixtureStatistics | None = None) -> Any:
        def tokenise(block: Floats) -> np.ndarray:
            symbols: Any = self.tokeniser_.best_gaussians(block)
            if statistics:
                statistics.add_assigned(block, symbols)
            return np.asarray(symbols)

        symbols = by_blocks(frames, tokenise)
        return _count(
            self.tokeniser_, np.split(symbols, even_ends(len(symbols), to_frame(self.segment_seconds))[:-1])
        )

    def posteriors(self, counts: Any) -> Doubles:
        """(documents, domains) from (documents, symbols) counts."""
        # Without the prior's share, which would tell a short segment from a long one of the same sound.
        explained = self.topics_.expected_counts(counts)
        return np.asarray(explained / explained.sum(axis=1, keepdims=True))

    def _pool(self, counts: Any, sizes: Integers) -> Doubles:
        posteriors = self.posteriors(counts)
        return np.asarray(np.add.reduceat(posteriors, sizes.cumsum() - sizes) / sizes[:, None])


def _count(tokeniser: Mixtures, documents: Sequence[np.ndarray]) -> Any:
    """(documents, symbols) counts, from each document's symbols."""
    symbols, starts = np.concatenate(documents), np.cumsum([0, *map(len, documents)], dtype=np.int32)
    counts = sparse.csr_array(
        (np.ones(len(symbols), np.float32), symbols, starts), (len(documents), len(tokeniser.weights))
    )
    counts.sum_duplicates()
    return counts


def _tokenise(tokeniser: Mixtures, segments: Sequence[Piece]) -> list[np.ndarray]:
    """The arrays of the segments' CSR counts."""
    counts = _count(tokeniser, [tokeniser.best_gaussians(segment.read()) for segment in segments])
    return [counts.data.copy(), counts.indices.copy(), counts.indptr]


def identification_domains() -> AcousticDomains:
    """Many soft domains over broad symbols: worse to browse than the defaults, and better to classify by."""
    lda = LatentDirichletAllocation(prior=1.0, n_passes=20)
    return AcousticDomains(128, n_symbols=512, segment_seconds=5.0, static_floor=0.5, lda=lda)
