"""The options of every command that reads a corpus. Each is a keyword of `read_corpus`."""

from typing import Annotated

import typer


def reading_options(
    *,
    track: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The audio track, from 1. [default: the file's own]"),
    ] = None,
) -> None: ...
