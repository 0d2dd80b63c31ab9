"""The `discover` command."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles
from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.core.timeline import Segment, to_seconds
from audiolect.domains import AcousticDomains, Discovery
from audiolect.domains.acoustic import TASK_FRAMES
from audiolect.domains.pictures import plot_spread
from audiolect.domains.summary import EXCERPTS, DomainSummary
from audiolect.features import DEFAULT_FRONT_END, Band, Clip, choose_front_end
from audiolect.io import Corpus, column_key
from audiolect.io.pictures import PICTURE_ENDINGS
from audiolect.io.tables.writing import output_ending
from audiolect.models.ngram import write_arpa
from audiolect.models.topics import LatentDirichletAllocation, check_topic_count
from audiolect.pipeline.inputs import (
    OnError,
    Source,
    advise_on_cache,
    all_readable,
    as_corpus,
    readable_clips,
    warn,
)
from audiolect.pipeline.loop import resumable
from audiolect.pipeline.options import feature_settings, given
from audiolect.pipeline.outputs import guard, guard_model
from audiolect.runtime import parallel
from audiolect.runtime.cluster import Cluster, clustered
from audiolect.units import AcousticUnits
from audiolect.units.excerpts import named_excerpts
from audiolect.units.settings import check_unit_count


class Discovered(NamedTuple):
    model: Discovery
    summary: DomainSummary


@clustered
def discover(
    corpus: Source,
    output: PathName | None = None,
    *,
    units: int | str | None = None,
    order: int | None = None,
    domains: int | str | None = None,
    symbols: int | None = None,
    named_units: Source | None = None,
    features: str = "mfcc",
    encoder: PathName | None = None,
    layer: int | None = None,
    speech: str = "keep",
    band: Band | None = None,
    learn_prior: bool = False,
    batch_size: int | None = None,
    arpa: PathName | None = None,
    plot: PathName | None = None,
    by: str | None = None,
    only: Sequence[str] = (),
    cluster: Cluster = None,
    seed: int = 0,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> Discovered:
    """Learn units and domains without labels, and describe the domains.

    Parameters
    ----------
    corpus : path, Corpus, DataFrame or list
        The recordings.
    output : path, optional
        Where to save the model.
    units : int or "auto", default=64
        The number of acoustic units.
    order : {1, 2, 3}, default=2
        The order of their n-gram model.
    domains : int or "auto", default=16
        The number of latent domains.
    symbols : int, default=1024
        The Gaussians that turn frames into symbols.
    named_units : corpus, optional
        Labelled excerpts that seed named units.
    features, encoder, layer, speech
        As for `train`, and with its defaults.
    band : str or (float, float), default=(20, 8000)
        The frequencies to hear, in hertz, such as "20k-120k".
    learn_prior : bool, default=False
        Whether LDA learns its Dirichlet prior too.
    batch_size : int, optional
        With a number, LDA learns online, from that many segments at a time.
    arpa : path, optional
        Where to save the units' language model.
    plot : path, optional
        A picture of the domains' shares in each recording.
    by : str, optional
        A column. The picture then has a row for each of its values.
    only : sequence of str, default=()
        Values of `by`. The picture then has a row for each recording that has one of them.
    cluster, seed, jobs, on_error
        As for `train`.

    Returns
    -------
    model : Discovery
    summary : DomainSummary
        Each domain's share of each recording, and its most typical excerpts.

    Examples
    --------
    >>> audiolect.discover("new", units=8, domains=4, symbols=32).summary.names
    ['d0', 'd1', 'd2', 'd3']
    """
    corpus, seeds = as_corpus(corpus), Corpus(()) if named_units is None else as_corpus(named_units)
    if units is not None:
        check_unit_count(units, order)
    if domains is not None:
        check_topic_count(domains)
    require(plot is not None or by is None, "--by goes with --plot")
    require(by is not None or not only, "--only goes with --by")
    if plot is not None:
        output_ending(plot, PICTURE_ENDINGS)
    guard_model(output)
    for each in (corpus, seeds):
        guard([output, arpa, plot], each)
    front_end = DEFAULT_FRONT_END if band is None else choose_front_end(corpus.recordings, band, jobs)
    settings = feature_settings(features, encoder, layer, speech, front_end)
    cells = [each.name for each in corpus.recordings] if by is None else corpus.labels(by)
    wanted = {column_key(value) for value in only}
    for missing in wanted - set(map(column_key, cells)):
        require(False, f"no recording has {missing!r} in column {by!r}")

    places, clips = all_readable(
        readable_clips(corpus.recordings, front_end=front_end, jobs=jobs, on_error=on_error)
    )
    lda = LatentDirichletAllocation(learn_prior=learn_prior, batch_size=batch_size)
    model = Discovery(
        AcousticUnits(features=settings, **given(n_units=units, order=order)),
        AcousticDomains(
            features=replace(settings, speech="keep"), lda=lda, **given(n_domains=domains, n_symbols=symbols)
        ),
        random_state=seed,
        n_jobs=jobs,
    )
    named, choices = (
        named_excerpts(seeds, front_end, jobs, on_error),
        [units, order, domains, symbols, learn_prior, batch_size],
    )
    advise_on_cache(clips)
    read = [*(clip.recording for clip in clips), *seeds.recordings]
    with resumable("discover", [*choices, settings, settings.revision, seed, len(clips), len(named)], read):
        model.fit(clips, named=named)
        summary = summarise_domains(model.domains_, clips, jobs)
        if output is not None:
            model.save(output)
    if arpa is not None:
        language = model.units_.language_model_
        write_arpa(replace(language, words=["_".join(word.split()) for word in language.words]), arpa)
    if plot is not None:
        values = [cells[place] for place in places]
        if wanted:
            values = [
                f"{value}: {clip.recording.name}" if column_key(value) in wanted else ""
                for value, clip in zip(values, clips, strict=True)
            ]
        rows, shares = summary.spread(values)
        skip = int(bool(wanted) and rows[0] == "")
        plot_spread(
            rows[skip:],
            shares[skip:],
            summary.names,
            f"Domains by {'recording' if wanted or not by else by}",
            plot,
        )
    return Discovered(model, summary)


def summarise_domains(
    domains: AcousticDomains, clips: Sequence[Clip], jobs: int | None = None
) -> DomainSummary:
    """Each domain's share of each recording, and its most typical excerpts."""
    lengths = [clip.n_frames for clip in clips]
    found = parallel.map_in_batches(
        partial(_describe, domains), clips, lengths, TASK_FRAMES, jobs, "Describing domains", saved=True
    )
    frames, peaks, starts, stops = np.concatenate(list(found)).transpose(1, 2, 0)
    excerpts = [
        [
            Segment.of_frames(
                clips[i].recording.name, clips[i].recording.start, starts[k, i], stops[k, i], name
            )
            for i in np.argsort(-peaks[k], kind="stable")[:EXCERPTS]
        ]
        for k, name in enumerate(domains.names)
    ]
    return DomainSummary(domains.names, frames.T * to_seconds(1), excerpts)


def _describe(domains: AcousticDomains, clips: Sequence[Clip]) -> Doubles:
    """(clips, 4, domains): each domain's frames, its highest posterior, and the first and last frame of that."""
    rows = []
    for ends, posteriors in map(domains.segment_posteriors, clips):
        edges, best = np.append(0, ends), posteriors.argmax(axis=0)
        rows.append([np.diff(edges) @ posteriors, posteriors.max(axis=0), edges[best], edges[best + 1]])
    return np.array(rows)
