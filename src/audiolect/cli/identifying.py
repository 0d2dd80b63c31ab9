"""The commands that find known or repeated audio."""

from typing import Annotated

import typer

from audiolect.cli.archive import ArchiveFolder
from audiolect.cli.common import Cluster, Inputs, Output, command
from audiolect.cli.reading import reading_options
from audiolect.cli.terminal import Run

app = typer.Typer()


@command(app, reading_options)
def identify(
    run: Run, archive: ArchiveFolder, inputs: Inputs, output: Output = None, cluster: Cluster = None
) -> None:
    """List where an archive's recordings are played: a cue sheet.

    A play may lie under speech, and be up to 10% faster or slower, with or without a change of pitch.

    Example: audiolect identify music-archive programmes/ -o cues.csv
    """
    from audiolect.archive.identifying import COLUMNS, play_rows, stream_plays
    from audiolect.io import Identifiers

    corpus = run.read(*inputs)
    if output is not None:
        stream_plays(archive, corpus, output, cluster=cluster, jobs=run.jobs, on_error=run.fail)
        return
    identifiers = Identifiers(corpus.recordings)
    with run.showing([*COLUMNS, *identifiers.columns]) as show:
        stream_plays(
            archive,
            corpus,
            take=lambda recording, plays: show(play_rows(identifiers, recording, plays)),
            cluster=cluster,
            jobs=run.jobs,
            on_error=run.fail,
        )


@command(app)
def repeats(
    run: Run,
    archive: ArchiveFolder,
    shortest: Annotated[float, typer.Option(metavar="SECONDS", help="Of a recurring stretch.")] = 2,
    output: Output = None,
) -> None:
    """List duplicate recordings and recurring stretches.

    Example: audiolect repeats archive --shortest 5 -o repeats.csv
    """
    from audiolect.archive.repeats import repeat_table, repeats

    found = repeats(archive, output, shortest=shortest, jobs=run.jobs)
    if output is None:
        run.show(*repeat_table(found))
