"""Latent Dirichlet allocation by variational EM (Blei, Ng and Jordan, 2003), for real-valued counts."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import digamma, polygamma

from audiolect.core.arrays import Doubles, Floats
from audiolect.core.errors import require
from audiolect.core.store import stored
from audiolect.kernels.simd import aligned, whole_vectors
from audiolect.models.estimator import Model
from audiolect.models.protocol import TransformerMixin, check_is_fitted
from audiolect.models.topics.batches import Current, DocumentBatch
from audiolect.runtime import resume
from audiolect.runtime.locks import cached_property

MAX_TOPICS = 2048
INFERENCE_STEPS = 100


def as_counts(X: Any) -> Any:
    """X as a float32 CSR array in canonical form, so that equal documents give equal sums."""
    # scikit-learn's checks of an estimator ask for some of these words.
    X = X if sparse.issparse(X) else np.asarray(X)
    require(X.ndim == 2, "Reshape your data: counts must be a documents × words array")
    require(X.dtype.kind != "c", "Complex data not supported")
    require(X.shape[0], "there are no documents")
    require(X.shape[1], f"there are 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    counts = sparse.csr_array(X.astype(np.float32))
    counts.sum_duplicates()
    counts.eliminate_zeros()
    require(np.isfinite(counts.data).all(), "counts must be finite, not NaN or inf")
    require((counts.data > 0).all(), "Negative values in data cannot be counts")
    require(counts.nnz < 2**31, "there are more than 2,000 million non-zero counts")
    counts.indices, counts.indptr = (
        counts.indices.astype(np.int32, copy=False),
        counts.indptr.astype(np.int32),
    )
    return counts


@stored("lda")
class LatentDirichletAllocation(TransformerMixin, Model):
    """Topics of a (documents, words) array of counts or weights, dense or sparse.

    Each document's topic shares have a variational Dirichlet posterior γ. The topics β are smoothed point
    estimates: a Dirichlet posterior over them too shuts rare words out early, and predicts held-out text worse.

    Parameters
    ----------
    n_topics : int, default=64
        K, from 2 to 2,048.
    prior : float, default=0.1
        α, the Dirichlet prior of a document's shares.
    learn_prior : bool, default=False
        Whether each topic's α is re-estimated in each pass.
    smoothing : float, default=0.01
        η, the count added to every word of every topic.
    n_passes : int, default=40
        The passes over the documents.
    n_steps : int, default=10
        The most for each document in a pass. Each pass starts it flat, so it never sticks to early topics.
    batch_size : int, optional
        With a number, it learns online, from that many documents at a time.
    random_state : int or None, default=0
        The seed.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.

    Attributes
    ----------
    components_ : ndarray of shape (topics, words)
        β. Each row sums to 1.
    prior_ : ndarray of shape (topics,)
        α.
    n_features_in_ : int
        The number of words.

    Examples
    --------
    >>> counts = [[9, 8, 0, 0], [7, 9, 0, 0], [0, 0, 9, 8], [0, 0, 8, 9]]
    >>> topics = audiolect.LatentDirichletAllocation(2).fit_transform(counts).argmax(axis=1)
    >>> (topics == topics[0]).tolist()
    [True, True, False, False]
    """

    def __init__(
        self,
        n_topics: int = 64,
        *,
        prior: float = 0.1,
        learn_prior: bool = False,
        smoothing: float = 0.01,
        n_passes: int = 40,
        n_steps: int = 10,
        batch_size: int | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_topics = n_topics
        self.prior = prior
        self.learn_prior = learn_prior
        self.smoothing = smoothing
        self.n_passes = n_passes
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the topics of `X`, of shape (documents, words). `y` is not used."""
        count = self.n_topics
        require(
            2 <= count <= MAX_TOPICS, f"the number of domains must be from 2 to {MAX_TOPICS}, not {count}"
        )
        require(
            min(self.prior, self.smoothing, self.n_passes, self.n_steps) > 0
            and (self.batch_size is None or self.batch_size > 0),
            "the prior, the smoothing, the passes, the steps and the batch size must be positive",
        )
        counts, rng = as_counts(X), self._rng()
        require(counts.nnz, "every document is empty")
        n_documents, size = counts.shape[0], self.batch_size or counts.shape[0]
        batches = [DocumentBatch(counts)]
        if size < n_documents:
            shuffled = np.array_split(rng.permutation(n_documents), -(-n_documents // size))
            batches = [DocumentBatch(counts[rows]) for rows in shuffled]

        topics = _first_topics(counts, count, self.smoothing, rng)
        weights = aligned(topics.shape)

        def learn(state: Sequence[Any], number: int) -> list[Any]:
            (topics, sums, prior), batch = state, batches[(number - 1) % len(batches)]
            # Online, the step falls to one batch's share of the corpus, and the start is forgotten on the way.
            rate = max((number + 1) ** -0.5, 1 / len(batches))
            np.multiply(
                topics, np.where(np.arange(len(sums)) < count, 1 / np.maximum(sums, 1e-30), 0), out=weights
            )
            # Before the third step the topics are alike, and so are all documents.
            current = Current(weights, prior, self.n_steps, self.learn_prior and number > 2)
            blend = 1 - rate, rate * self.smoothing, rate * n_documents / batch.counts.shape[0]
            sums, logs = batch.learn(current, topics, blend, self.n_jobs)
            if current.with_logs:
                prior = prior + rate * (_likeliest_prior(logs / batch.counts.shape[0], prior) - prior)
            return [topics, sums, prior]

        first = [topics, topics.sum(axis=0), np.full(count, float(self.prior))]
        topics, sums, prior = resume.rounds(
            "Learning topics", first, learn, self.n_passes * len(batches), shown=True
        )
        self.components_, self.prior_ = np.ascontiguousarray((topics / sums)[:, :count].T), prior
        self._weights = self._laid_out()
        return self

    @property
    def n_features_in_(self) -> int:
        return int(self.components_.shape[1])

    def transform(self, X: Any) -> Any:
        """(documents, topics) posterior mean shares. A row does not depend on the other rows."""
        gammas = self.expected_counts(X) + self.prior_
        return self._output(gammas / gammas.sum(axis=1, keepdims=True), X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `transform`."""
        check_is_fitted(self)
        return np.array([f"topic{number}" for number in range(len(self.prior_))], object)

    def expected_counts(self, X: Any, weights: Doubles | None = None) -> Doubles:
        """(documents, topics): how much of each document each topic explains, γ − α. `weights` scale the words."""
        check_is_fitted(self)
        counts, (count, n_words) = as_counts(X), self.components_.shape
        require(
            counts.shape[1] == n_words,
            f"X has {counts.shape[1]} features, but {type(self).__name__} is expecting {n_words} features as input",
        )
        if weights is not None:
            counts.data *= weights[counts.indices]
        gammas = DocumentBatch(counts).infer(self._weights, self.prior_, INFERENCE_STEPS, self.n_jobs)[0]
        return np.asarray(gammas[:, :count] - self.prior_.astype(np.float32), np.float64)

    def completion_perplexity(self, seen: Any, unseen: Any) -> float:
        """How well the shares inferred from one part of each held-out document predict its other part."""
        shares, rest = np.asarray(self.transform(seen)), as_counts(unseen)
        total = sum(
            rest.data[low:high] @ np.log(self._weights[rest.indices[low:high], : shares.shape[1]] @ row)
            for row, low, high in zip(shares, rest.indptr, rest.indptr[1:], strict=False)
        )
        return float(np.exp(-total / rest.sum(dtype=np.float64)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    @cached_property
    def _weights(self) -> Floats:
        """Only a model from a file lacks these. `fit` sets them, so that `transform` changes nothing."""
        return self._laid_out()

    def _laid_out(self) -> Floats:
        count, n_words = self.components_.shape
        weights: Floats = aligned((n_words, whole_vectors(count)))
        weights[:, :count] = self.components_.T
        return weights


def _first_topics(counts: Any, count: int, smoothing: float, rng: np.random.Generator) -> Floats:
    """(words, topics in whole vectors): the corpus's frequencies with some noise, plus one document each."""
    topics: Floats = aligned((counts.shape[1], whole_vectors(count)), 1.0)
    topics[:, :count] = rng.random((len(topics), count), np.float32) * 0.4 + 0.8
    topics *= (counts.sum(axis=0) / count + smoothing)[:, None]
    seeds = counts[np.resize(rng.permutation(counts.shape[0]), count)].tocoo()
    topics[seeds.col, seeds.row] += seeds.data
    return topics


def _likeliest_prior(target: Doubles, prior: Doubles) -> Doubles:
    """The α that maximises the bound for these mean log shares, by Newton steps that use the Hessian's form."""
    for _ in range(8):
        gradient, curvature = digamma(prior.sum()) - digamma(prior) + target, -polygamma(1, prior)
        common = (gradient / curvature).sum() / (1 / polygamma(1, prior.sum()) + (1 / curvature).sum())
        prior = np.clip(prior - (gradient - common) / curvature, np.maximum(prior / 2, 1e-3), 2 * prior)
    return prior
