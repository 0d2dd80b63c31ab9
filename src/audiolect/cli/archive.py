"""The commands that index, search and explore an archive."""

import typer

app = typer.Typer()
