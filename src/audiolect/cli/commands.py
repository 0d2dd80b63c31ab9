"""All the commands under one name."""

from typing import Annotated

import typer

import audiolect
from audiolect.cli import (
    archive,
    classification,
    codes,
    exploring,
    identifying,
    inspecting,
    speech,
    structure,
)
from audiolect.cli.common import group
from audiolect.cli.help import GroupedCommands

app = group("Learn the structure of an audio or video archive from the archive itself.", GroupedCommands)
app.add_typer(classification.app)
app.add_typer(structure.app)
app.add_typer(archive.app)
app.add_typer(identifying.app)
app.add_typer(exploring.app)
app.add_typer(codes.app)
app.add_typer(inspecting.app)
app.add_typer(speech.app, name="speech")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"audiolect {audiolect.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None: ...
