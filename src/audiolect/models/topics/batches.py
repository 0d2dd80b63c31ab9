"""LDA's E and M steps on a batch of documents, in threads or in shards."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import digamma

from audiolect.core.arrays import Doubles, Floats
from audiolect.kernels.simd import aligned
from audiolect.models.topics import kernels
from audiolect.runtime import parallel
from audiolect.runtime.locks import cached_property

TOLERANCE = 2e-3
_TASK_WORK = 1 << 21
"""Non-zero counts × topics in one task."""
SHARD_COUNTS = 1 << 17
LEAST_SHARDS = 8
"""A batch with this many shards of non-zero counts is a map and a reduce, which a cluster can run."""


@dataclass(frozen=True)
class Current:
    """What the E step needs of the model."""

    weights: Floats
    prior: Doubles
    steps: int
    with_logs: bool


@dataclass
class _Expected:
    topics: Floats
    logs: Doubles

    def __add__(self, other: "_Expected") -> "_Expected":
        return _Expected(self.topics + other.topics, self.logs + other.logs)


@dataclass
class DocumentBatch:
    """Documents by row for the E step, and by word for the M step. No task writes where another does."""

    counts: Any

    def learn(
        self, model: Current, topics: Floats, blend: tuple[float, float, float], jobs: int | None
    ) -> tuple[Floats, Doubles]:
        """Make `topics` keep × itself + base + gain × the expected counts, by the three numbers of `blend`.

        Returns each topic's sum, and the sum of the documents' expected log shares if the model wants them.
        """
        if not self._shards:
            return self._learn_here(model, topics, blend, jobs)
        found = parallel.map_reduce(partial(_expect, model), self._shards, jobs, portable=True)
        topics[:] = blend[0] * topics + blend[1] + blend[2] * found.topics
        return topics.sum(axis=0), found.logs

    def _learn_here(
        self, model: Current, topics: Floats, blend: tuple[float, float, float], jobs: int | None
    ) -> tuple[Floats, Doubles]:
        gammas, thetas, ratios = self.infer(model.weights, model.prior, model.steps, jobs)
        shares = gammas[: len(gammas) * model.with_logs, : len(model.prior)]
        logs = (
            digamma(shares).sum(axis=0, dtype=np.float64)
            - digamma(shares.sum(axis=1, dtype=np.float64)).sum()
        )
        return self.update(topics, (ratios, thetas, model.weights, *blend), jobs), logs

    def infer(self, weights: Floats, prior: Doubles, steps: int, jobs: int | None) -> Sequence[Floats]:
        counts, width = self.counts, weights.shape[1]
        gammas, thetas = aligned((2, counts.shape[0], width))
        ratios, padded = np.empty(counts.nnz, np.float32), aligned((width,), 1.0)
        padded[: len(prior)] = prior

        def work(rows: slice) -> None:
            kernels.infer(
                counts.indptr[rows.start : rows.stop + 1], counts.indices, counts.data, weights, padded,
                steps, TOLERANCE, gammas[rows], thetas[rows], ratios, aligned((width,)),
            )  # fmt: skip

        list(parallel.map_in_order(work, _tasks(counts.indptr, width), jobs))
        return gammas, thetas, ratios

    def update(
        self, topics: Floats, step: tuple[Floats, Floats, Floats, float, float, float], jobs: int | None
    ) -> Floats:
        """Update `topics` in place, and return each topic's sum."""
        by_word, (ratios, thetas, weights, keep, base, gain) = self._by_word, step

        def work(words: slice) -> Floats:
            sums: Floats = aligned((topics.shape[1],))
            kernels.update_topics(
                by_word.indptr[words.start : words.stop + 1], by_word.indices, by_word.data,
                ratios, thetas, weights[words], keep, base, gain, topics[words], sums,
            )  # fmt: skip
            return sums

        return parallel.map_reduce(work, _tasks(by_word.indptr, topics.shape[1] // 8), jobs)

    @cached_property
    def _shards(self) -> list[parallel.Resident["DocumentBatch"]]:
        # A shard's statistics are as large as the model, so it must hold much more than one count a word.
        runs = parallel.batches(
            np.diff(self.counts.indptr).tolist(), max(SHARD_COUNTS, 32 * self.counts.shape[1])
        )
        return (
            [parallel.Resident(DocumentBatch(self.counts[run])) for run in runs]
            if len(runs) >= LEAST_SHARDS
            else []
        )

    @cached_property
    def _by_word(self) -> Any:
        entries = np.arange(self.counts.nnz, dtype=np.int32)
        return sparse.csr_array((entries, self.counts.indices, self.counts.indptr), self.counts.shape).tocsc()


def _expect(model: Current, shard: parallel.Resident[DocumentBatch]) -> _Expected:
    counts: Floats = aligned(model.weights.shape)
    return _Expected(counts, shard.value._learn_here(model, counts, (0.0, 0.0, 1.0), 1)[1])


def _tasks(starts: np.ndarray, cost: int) -> list[slice]:
    """Runs of rows of about equal work, which depend on the data alone."""
    work = (starts.astype(np.int64) + np.arange(len(starts))) * cost // _TASK_WORK
    edges = sorted({0, *np.flatnonzero(work[1:] != work[:-1]).tolist(), len(starts) - 1})
    return list(map(slice, edges[:-1], edges[1:]))
