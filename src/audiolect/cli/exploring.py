"""The commands that show an archive to people, and take their labels out of it."""

from typing import Annotated

import typer

import audiolect
from audiolect.cli.archive import ArchiveFolder
from audiolect.cli.common import Output, command
from audiolect.cli.terminal import Run

app = typer.Typer()


@command(app)
def serve(
    run: Run,
    archive: ArchiveFolder,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8750,
    open_browser: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    key: Annotated[
        bool,
        typer.Option(help="Put a key in the address. Without one, every user of this computer has access."),
    ] = True,
) -> None:
    """Explore and label an archive in a browser, on this computer.

    Example: audiolect serve archive --open
    """

    def announce(address: str) -> None:
        print(address, flush=True)
        run.say("The explorer is at this address. Ctrl+C stops it")

    audiolect.serve(
        archive,
        port=port,
        open_browser=open_browser,
        key=key,
        seed=run.seed,
        jobs=run.jobs,
        on_ready=announce,
    )


@command(app)
def export(
    run: Run,
    archive: ArchiveFolder,
    output: Output = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="Also train a classifier, or a detector of stretches."),
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(metavar="recordings|stretches", help="Which labels. [default: the kind that was typed]"),
    ] = None,
) -> None:
    """Write an archive's labels as a table, and as a model.

    Example: audiolect export archive -o labels.csv --model labels.model
    """
    table = audiolect.export(
        archive, output, model=model, labels=labels, seed=run.seed, jobs=run.jobs, on_error=run.fail
    )
    if output is None and model is None:
        run.show(*table)


@command(app)
def report(
    run: Run,
    subject: Annotated[
        str,
        typer.Argument(
            metavar="ARCHIVE|EVALUATION|DETECTIONS",
            help="An archive, the JSON that `evaluate` wrote, or a table of events from `segment`.",
        ),
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE.html", help="The file to write.")
    ] = "report.html",
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The heading.")] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Colour the map and compare the domains by this.")
    ] = None,
    audio: Annotated[bool, typer.Option(help="Put excerpts of the recordings in the file.")] = True,
) -> None:
    """Write one HTML file of an archive, an evaluation, or events by hour and day.

    Example: audiolect report archive -o report.html --by genre
    """
    audiolect.write_report(subject, output, title=title, by=by, audio=audio, on_error=run.fail)
    run.say(f"Wrote {output}")
