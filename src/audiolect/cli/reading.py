"""The options of every command that reads a corpus. Each is a keyword of `read_corpus`."""

from typing import Annotated

import typer


def reading_options(
    *,
    audio: Annotated[
        str | None,
        typer.Option(
            "--audio",
            metavar="FOLDER",
            help="Find a table's recordings by name below this. [default: beside the table]",
        ),
    ] = None,
    path: Annotated[
        str | None,
        typer.Option(
            "--path", metavar="COLUMN", help="The column that names the recordings. [default: path, file...]"
        ),
    ] = None,
    annotations: Annotated[
        bool,
        typer.Option("--annotations", help="Take the stretches of the annotation files beside recordings."),
    ] = False,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of tables and subtitles, such as cp1252. [default: detected]"),
    ] = None,
    track: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The audio track, from 1. [default: the file's own]"),
    ] = None,
) -> None: ...
