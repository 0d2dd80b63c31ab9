"""The commands for people who train their recognisers elsewhere."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

import audiolect
from audiolect.cli.common import Cluster, Domains, Inputs, ModelFile, Output, command, number_or_word
from audiolect.cli.reading import reading_options
from audiolect.cli.terminal import Run

app = typer.Typer()


@command(app, reading_options)
def codes(
    run: Run,
    model: ModelFile,
    inputs: Inputs,
    output: Output = None,
    one_hot: Annotated[
        bool, typer.Option("--one-hot", help="Write codes instead of posteriors to .ark, .scp or .npy.")
    ] = False,
    cluster: Cluster = None,
) -> None:
    """Export each segment's domain posteriors and code.

    The output may also be .npy, .npz, Kaldi's .ark and .scp, or .jsonl.gz: a Lhotse input with custom fields.

    Example: audiolect codes archive.model data/train -o codes.ark
    """
    corpus = run.read(*inputs)
    found = audiolect.domain_codes(
        model, corpus, output, one_hot=one_hot, cluster=cluster, jobs=run.jobs, on_error=run.fail
    )
    if output is None:
        columns, rows = found.table()
        with run.showing(columns) as show:
            while some := list(islice(rows, 4096)):
                show(some)


@command(app, reading_options)
def select(
    run: Run,
    pool: Annotated[list[str], typer.Argument(metavar="POOL...", help="The corpora to choose from.")],
    like: Annotated[
        list[str], typer.Option(metavar="TARGET", help="Audio to match; it needs no words. May be repeated.")
    ],
    hours: Annotated[float, typer.Option(metavar="N", help="How much audio to choose.")],
    output: Output = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="Use this model's domains. [default: learn them]"),
    ] = None,
    domains: Domains = None,
    cluster: Cluster = None,
) -> None:
    """Choose the training data whose domains best match a target.

    Example: audiolect select pool.csv --like target/ --hours 10 -o chosen.csv
    """
    from audiolect.io.listing import as_table

    chosen = audiolect.select(
        run.read(*pool), output, like=run.read(*like),
        hours=hours, model=model, domains=number_or_word(domains), cluster=cluster, seed=run.seed,
        jobs=run.jobs, on_error=run.fail,
    )  # fmt: skip
    if output is None:
        run.show(*as_table(chosen.recordings, Path()))
