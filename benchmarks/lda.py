"""LDA beside tomotopy, scikit-learn and gensim on one thread, and its memory at the slides' scale.

One routine judges every model's topics: shares are fitted to half of each held-out document's words, and
scored on the other half. Each model gets the best of a few priors for that, including its own.
"""

import ast
import multiprocessing
import resource
import sysconfig
from functools import partial
from pathlib import Path

import gensim
import numpy as np
import tomotopy
from common import clock, heading, row
from scipy import sparse
from sklearn import decomposition
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

import audiolect as al

BUDGET = 20
"""Seconds of training after which a peer is stopped."""


def acoustic_documents(data):
    recordings = al.read_corpus(data / "speechocean/train.csv").recordings
    model = al.AcousticDomains(2, n_symbols=1024, static_floor=0).fit(recordings)
    return sparse.csr_matrix([np.bincount(model.symbols(each), minlength=1024) for each in recordings])


def text_documents():
    """Real, sparse English that every installation has: the docstrings of four libraries."""
    texts = set()
    for package in ("numpy", "scipy", "sklearn", "matplotlib"):
        for path in Path(sysconfig.get_path("purelib"), package).rglob("*.py"):
            nodes = () if "tests" in path.parts else ast.walk(ast.parse(path.read_bytes()))
            texts |= {
                ast.get_docstring(n) or "" for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)
            }
    words = CountVectorizer(token_pattern="[a-z]{3,}", stop_words="english", min_df=3)
    return words.fit_transform(sorted(text for text in texts if len(text) > 300))


def held_out(counts, n_held):
    """The documents to train on, and two halves of the words of the others."""
    rng = np.random.default_rng(1)
    held, kept = np.split(rng.permutation(counts.shape[0]), [n_held])
    seen = counts[held]
    seen.data = rng.binomial(seen.data, 0.5)
    return counts[kept], seen, counts[held] - seen


def perplexity(topics, own_prior, seen, unseen):
    by_word = np.ascontiguousarray((topics / topics.sum(axis=1, keepdims=True)).T, np.float32)

    def with_prior(prior):
        total = 0.0
        for first, second in zip(seen, unseen, strict=True):
            weights, shares = by_word[first.indices], np.ones(len(topics), np.float32)
            counts = first.data.astype(np.float32)
            for _ in range(30):
                shares = prior + shares * (counts / (weights @ shares) @ weights)
            total += second.data @ np.log(by_word[second.indices] @ shares / shares.sum())
        return np.exp(-total / unseen.sum())

    return min(with_prior(np.float32(prior)) for prior in (own_prior, 3 / len(topics), 10 / len(topics)))


def ours(counts, k, **options):
    """Like the peers: yields the seconds so far, the topics and the prior, after more and more training."""
    for passes in (1, 2, 3, 5, 7, 10, 14, 20, 28, 40)[: 3 if k > 1000 else None]:
        start = clock()
        model = al.LatentDirichletAllocation(k, n_passes=passes, n_jobs=1, **options).fit(counts)
        yield clock() - start, model.components_, model.prior_


def stepped(step, read):
    seconds = 0.0
    while seconds < BUDGET:
        checkpoint = 1.3 * seconds + 0.3
        while seconds < checkpoint:
            start = clock()
            step()
            seconds += clock() - start
        yield seconds, *read()


def with_tomotopy(counts, k):
    model = tomotopy.LDAModel(k=k, seed=0, alpha=min(0.1, 20 / k))
    for document in counts:
        model.add_doc(np.repeat(document.indices, document.data).astype(str).tolist())

    def read():
        known = np.array([model.get_topic_word_dist(topic) for topic in range(k)])
        topics = np.repeat(known.min(axis=1, keepdims=True), counts.shape[1], axis=1)
        topics[:, np.array(list(model.used_vocabs), int)] = known
        return topics, np.array(model.alpha)

    return stepped(lambda: model.train(10, workers=1), read)


def with_scikit_learn(counts, k):
    model = decomposition.LatentDirichletAllocation(k, total_samples=counts.shape[0], random_state=0)
    return stepped(lambda: model.partial_fit(counts), lambda: (model.components_, 1 / k))


def with_gensim(counts, k):
    corpus = list(gensim.matutils.Sparse2Corpus(counts, documents_columns=False))
    words = {word: str(word) for word in range(counts.shape[1])}
    model = gensim.models.LdaModel(
        num_topics=k, id2word=words, chunksize=256, eval_every=None, random_state=0
    )
    return stepped(lambda: model.update(corpus), lambda: (model.get_topics(), model.alpha))


def peers(args):
    systems = {
        "audiolect": ours,
        "online": partial(ours, batch_size=256, n_steps=20, learn_prior=True),
        "tomotopy": with_tomotopy,
        "scikit-learn": with_scikit_learn,
        "gensim": with_gensim,
    }
    heading(
        "Seconds to within 1% of the best peer's perplexity (and each one's own best)",
        "Documents",
        "Topics",
        *systems,
    )
    for name, counts, sizes in (
        ("acoustic", acoustic_documents(args.data), (64, 256)),
        ("text", text_documents(), (64, 256, 2048)),
    ):
        kept, seen, unseen = held_out(counts, 300)
        for k in sizes:
            with threadpool_limits(1):
                curves = [
                    [(seconds, perplexity(*model, seen, unseen)) for seconds, *model in system(kept, k)]
                    for system in systems.values()
                ]
            target = 1.01 * min(value for curve in curves[2:] for _, value in curve)
            cells = []
            for curve in curves:
                reached = next(
                    (f"{t:.2f}" for t, value in curve if value <= target), f"not in {curve[-1][0]:.0f}"
                )
                cells.append(f"{reached} ({min(value for _, value in curve):.0f})")
            row(name, k, *cells)


def _train_at_scale():
    rng = np.random.default_rng(0)
    topics = rng.dirichlet(np.full(4096, 0.1), 256)
    counts = rng.poisson(360_000 * rng.dirichlet(np.full(256, 0.1), 1500) @ topics)
    start = clock()
    al.LatentDirichletAllocation(256).fit(counts)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\n1,500 simulated hours, 4,096 symbols, 256 domains: {clock() - start:.0f} s, {peak:.0f} MiB")


def scale(args):
    process = multiprocessing.get_context("spawn").Process(target=_train_at_scale)
    process.start()
    process.join()


PARTS = [scale, peers]
