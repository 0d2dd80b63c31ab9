"""The commands that index, search and explore an archive."""

from pathlib import Path
from typing import Annotated

import typer

import audiolect
from audiolect.cli.common import Cluster, Domains, Output, Units, command, number_or_word
from audiolect.cli.reading import reading_options
from audiolect.cli.terminal import Run

app = typer.Typer()

ArchiveFolder = Annotated[str, typer.Argument(metavar="ARCHIVE", help="A folder that `index` made.")]


@command(app, reading_options)
def index(
    run: Run,
    corpus: Annotated[
        list[str], typer.Argument(metavar="CORPUS...", help="Folders, tables, manifests or recordings.")
    ],
    output: Annotated[str, typer.Option("--output", "-o", metavar="ARCHIVE", help="The archive's folder.")],
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="Add this model's events and labels, or use its units and domains.",
        ),
    ] = None,
    transcribe: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="A recogniser or a pretrained model, for recordings with no words. A name is downloaded.",
        ),
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Whisper's language, such as en. [default: detected]")
    ] = None,
    units: Units = None,
    domains: Domains = None,
    sample: Annotated[float, typer.Option(metavar="MINUTES", help="The audio to learn from.")] = 40,
    relearn: Annotated[bool, typer.Option("--relearn", help="Learn the units and domains again.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the analysis of recordings that are not in CORPUS.")
    ] = False,
    cluster: Cluster = None,
) -> None:
    """Make a searchable archive, or bring one up to date.

    It keeps what earlier runs added, and analyses only what is missing.

    Example: audiolect index programmes/ -o archive
    """
    from audiolect.archive.indexing import index

    counts = index(
        run.read(*corpus, on_error=None if prune else run.fail), output, model=model, transcribe=transcribe,
        language=language, units=units, domains=number_or_word(domains), sample_minutes=sample, relearn=relearn,
        prune=prune, seed=run.seed, cluster=cluster, jobs=run.jobs, on_error=run.fail,
    )  # fmt: skip
    run.show(counts._fields, [counts])
    run.say(f"Next: audiolect serve {output}")


@command(app, reading_options)
def search(
    run: Run,
    archive: ArchiveFolder,
    recording: Annotated[
        str | None, typer.Argument(metavar="[RECORDING]", help="An example to look for.")
    ] = None,
    start: Annotated[float | None, typer.Option(metavar="SECONDS", help="Where the example starts.")] = None,
    end: Annotated[float | None, typer.Option(metavar="SECONDS", help="Where the example ends.")] = None,
    elsewhere: Annotated[bool, typer.Option("--elsewhere", help="Leave out the example itself.")] = False,
    text: Annotated[
        str | None, typer.Option(metavar="WORDS", help='Words that are said, a "phrase", or a prefix*.')
    ] = None,
    label: Annotated[
        str | None,
        typer.Option("--class", metavar="NAME", help="A label, an event, speech, music, noise or a domain."),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="Also != < <= > >= and ~ (contains). May be repeated."),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="The most hits to give. [default: 10, or all of a class's detections]"
        ),
    ] = None,
    details: Annotated[bool, typer.Option("--details", help="Add the columns match and text.")] = False,
    output: Output = None,
) -> None:
    """Search an archive by sound, words or class: path, start, end and score.

    A score over 1 is the same audio as the example. Up to 1, it is how alike they sound.

    Example: audiolect search archive --text storm --where 'music<0.2'
    """
    from audiolect.archive.searching import hit_table, search

    example = (
        None
        if recording is None
        else audiolect.Recording(Path(recording), recording, track=run.reading["track"])
    )
    opened = audiolect.Archive(archive)
    hits = search(
        opened, example, start=start, end=end, text=text, label=label, where=where or (), top=top,
        elsewhere=elsewhere, output=output, details=details,
    )  # fmt: skip
    if not hits:
        run.say("Nothing was found")
    elif hits.total and hits.total > len(hits):
        run.say(f"These are the first {len(hits):,} of {hits.total:,} hits; --top gives more")
    if output is None:
        run.show(*hit_table(opened, hits, details=details))
