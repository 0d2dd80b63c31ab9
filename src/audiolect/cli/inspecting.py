"""The command that says what a model or an archive holds."""

import json
from typing import Annotated

import typer

from audiolect.cli.common import command
from audiolect.cli.terminal import Run

app = typer.Typer()


@command(app)
def inspect(
    run: Run,
    subject: Annotated[
        str, typer.Argument(metavar="MODEL|ARCHIVE", help="A model file, or an archive's folder.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say what a model or an archive holds, and how it was made.

    Example: audiolect inspect sounds.model
    """
    from audiolect.report import inspection

    facts = inspection.inspect(subject)
    if as_json:
        print(json.dumps(facts))
    else:
        run.show(*inspection.inspection_table(facts))
