"""The `select` command."""

import math
from collections.abc import Sequence
from pathlib import Path

from audiolect.core import progress
from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.domains import AcousticDomains
from audiolect.domains.coding import domains_of, infer_domains
from audiolect.domains.selection import domain_shares, matching_order, shared_part
from audiolect.io import Corpus, Recording
from audiolect.io.listing import as_table
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table
from audiolect.models.estimator import Model
from audiolect.models.topics import check_topic_count
from audiolect.pipeline.inputs import OnError, Source, all_readable, as_corpus, readable_clips, warn
from audiolect.pipeline.loop import resumable
from audiolect.pipeline.outputs import guard
from audiolect.pipeline.sample import sample_clips
from audiolect.runtime import resume
from audiolect.runtime.cluster import Cluster, clustered

DOMAINS = 64
POOL_SAMPLE_SECONDS = 40 * 60
TARGET_SAMPLE_SECONDS = 10 * 60


@clustered
def select(
    pool: Source,
    output: PathName | None = None,
    *,
    like: Source,
    hours: float,
    model: PathName | Model | None = None,
    domains: int | str | None = None,
    seed: int = 0,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> Corpus:
    """The `hours` of a pool whose mix of latent domains is nearest to that of `like`, the best first.

    Parameters
    ----------
    pool : path, Corpus, DataFrame or list
        The segments to choose from.
    output : path, optional
        A table to write, which training reads.
    like : path, Corpus, DataFrame or list
        The audio to match. It needs no words.
    hours : float
        How much to choose.
    model : path or estimator, optional
        A model whose domains to use. By default they are learned from samples of both corpora.
    domains : int or "auto", default=64
        The number of domains to learn.
    seed : int, default=0
        The same seed gives the same choice.
    cluster : str or dask.distributed.Client, optional
        A Dask scheduler to run on.
    jobs : int, optional
        The number of threads. By default there is one for each core.
    on_error : callable, default=warn
        Is given the `FileError` of each recording that is passed over.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> chosen = audiolect.select("sounds", like="new/rain", hours=4 / 3600, model="discovery.model")
    >>> set(chosen.labels())
    {'rain'}
    """
    require(0 < hours < math.inf, "--hours must be a positive number")
    require(model is None or domains is None, "a model has its own domains: give --model or --domains")
    check_topic_count(count := DOMAINS if domains is None else domains)
    if output is not None:
        output_ending(output, TABLE_ENDINGS)
    pool, like = as_corpus(pool), as_corpus(like)
    for corpus in (pool, like):
        require(corpus.recordings, "there are no recordings")
        guard([output], corpus, model)
    with resumable("select", [count, seed, len(like.recordings)], like.recordings + pool.recordings, model):
        if model is None:
            latent = _learn_domains(pool.recordings, like.recordings, count, seed, jobs, on_error)
        else:
            latent = domains_of(model, jobs)
        with resume.section("Target"):
            wanted = infer_domains(latent, like.recordings, jobs, on_error)
        places, seconds, posteriors = infer_domains(latent, pool.recordings, jobs, on_error)
    target = domain_shares(wanted.posteriors, wanted.seconds)
    order = matching_order(posteriors, seconds, target, hours * 3600)
    chosen = Corpus(tuple(pool.recordings[places[row]] for row in order), pool.files)
    if output is not None:
        write_table(*as_table(chosen.recordings, Path(output).parent), output)
    taken, whole = (
        shared_part(domain_shares(posteriors[rows], seconds[rows]), target) for rows in (order, ...)
    )
    progress.say(
        f"Chose {len(order):,} of {len(places):,} segments, {seconds[order].sum() / 3600:,.3f} of "
        f"{seconds.sum() / 3600:,.3f} hours. Their mix of domains has {taken:.0%} in common with the target's, "
        f"and the whole pool's has {whole:.0%}"
    )
    return chosen


def _learn_domains(
    pool: Sequence[Recording],
    target: Sequence[Recording],
    count: int | str,
    seed: int,
    jobs: int | None,
    on_error: OnError,
) -> AcousticDomains:
    """The target has a sample of its own, so that it gets domains however rare it is in the pool."""
    clips = []
    for recordings, seconds in ((target, TARGET_SAMPLE_SECONDS), (pool, POOL_SAMPLE_SECONDS)):
        # A sample passes over bad files in silence. If all are bad, reading them says why.
        clips += (
            sample_clips(recordings, seconds, seed, jobs)
            or all_readable(readable_clips(recordings, jobs=jobs, on_error=on_error))[1]
        )
    return AcousticDomains(count, random_state=seed, n_jobs=jobs).fit(clips)
