"""The commands that learn and use labels."""

import json
import sys
from typing import Annotated, Any

import typer

import audiolect
from audiolect.cli.common import (
    Cluster,
    Corpus,
    Inputs,
    ModelFile,
    NewModel,
    Output,
    Plot,
    command,
    learning_arguments,
    number_or_word,
    sound_options,
)
from audiolect.cli.reading import reading_options
from audiolect.cli.terminal import Run

app = typer.Typer()

Label = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column to learn. [default: label, or the sub-folder]"),
]
Dates = Annotated[str | None, typer.Option(metavar="day-first|month-first", help="How to read 01/02/2024.")]
MOST_CLASSES_SHOWN = 20


def _training_options(
    *,
    label: Label = None,
    method: Annotated[
        str,
        typer.Option(
            "--method", metavar="METHOD", help="auto, units, units-viterbi, class-hmm, domains or class-gmm."
        ),
    ] = "auto",
    use: Annotated[
        str | None,
        typer.Option(
            metavar="audio,text,COLUMN...",
            help="What to learn from. [default: audio, and text if there is any]",
        ),
    ] = None,
    unlabelled: Annotated[
        str | None, typer.Option(metavar="CORPUS", help="More audio to learn sounds from.")
    ] = None,
    dates: Dates = None,
) -> None: ...


@command(app)
def demo(
    run: Run,
    folder: Annotated[
        str | None, typer.Argument(metavar="[DIR]", help="Where to work. [default: a temporary folder]")
    ] = None,
    corpus: Annotated[
        str | None,
        typer.Option("--corpus", metavar="CORPUS", help="Your own files, in place of simulated ones."),
    ] = None,
    label: Label = None,
) -> None:
    """Simulate a small archive, train on it, and label new sounds."""
    run.show(
        *audiolect.demo(
            folder, corpus, label=label or "label", seed=run.seed, jobs=run.jobs, on_error=run.fail
        )
    )


@command(app, _training_options, sound_options, reading_options)
def train(run: Run, corpus: Corpus, output: NewModel, **options: Any) -> None:
    """Learn a classifier from labelled recordings."""
    audiolect.train(output=output, **learning_arguments(run, corpus, options))


@command(app, reading_options)
def predict(
    run: Run,
    model: ModelFile,
    inputs: Inputs,
    output: Output = None,
    unknown: Annotated[
        bool, typer.Option("--unknown", help='Say "unknown" for what is unlike every class.')
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the sources and the stretches that decided.")
    ] = False,
    dates: Dates = None,
    cluster: Cluster = None,
) -> None:
    """Label recordings: path, label and confidence."""
    from audiolect.classify.prediction import prediction_table

    corpus = run.read(*inputs)
    predictions = audiolect.predict(
        model,
        corpus,
        output,
        unknown=unknown,
        explain=explain,
        dates=dates,
        cluster=cluster,
        jobs=run.jobs,
        on_error=run.fail,
    )
    if output is None:
        run.show(*prediction_table(predictions))


@command(app, _training_options, sound_options, reading_options)
def evaluate(
    run: Run,
    corpus: Corpus,
    folds: Annotated[
        str | None, typer.Option(metavar="COLUMN|N", help="Cross-validate by this column, or in N folds.")
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Test this model instead.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Keep equal values in one of the N folds.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    output: Output = None,
    plot: Plot = None,
    **options: Any,
) -> None:
    """Measure accuracy, recall by class and confusions."""
    arguments = learning_arguments(run, corpus, options)
    result = audiolect.evaluate(
        folds=number_or_word(folds), model=model, group=group, output=output, plot=plot, **arguments
    )
    run.close()
    columns, rows = result.table()
    if as_json:
        print(json.dumps(result.as_dict()))
    elif sys.stdout.isatty():
        # The classes are numbered, so that the confusion matrix fits the screen.
        shown = range(1, len(result.classes) + 1) if len(result.classes) <= MOST_CLASSES_SHOWN else ()
        number = {name: f"{place} {name}" for place, name in enumerate(result.classes, 1)}
        cells = [
            [
                number[row[0]],
                row[1],
                f"{row[2]:.0%}".rjust(6),
                *(count or None for count in row[5 : 5 + len(shown)]),
            ]
            for row in rows[1:]
        ]
        run.show([*columns[:3], *map(str, shown)], cells)
    elif output is None:
        run.show(columns, rows)
    low, high = result.interval
    summary = f"Accuracy {result.accuracy:.1%} (95% interval {low:.1%} to {high:.1%}) on {len(result.truth)} recordings"
    show = print if sys.stdout.isatty() and not as_json else run.say
    show(summary)
