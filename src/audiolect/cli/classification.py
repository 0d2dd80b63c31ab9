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
Dates = Annotated[
    str | None,
    typer.Option(
        metavar="day-first|month-first", help="How to read 01/02/2024. [default: as the column shows]"
    ),
]
MOST_CLASSES_SHOWN = 20


METHODS = """\b
auto: many views of a recording, weighed by cross-validation; the best labels
units: how a recording uses an alphabet of short sounds
units-mira: the units paper's own system, with each class's n-grams
units-viterbi: the same, with that paper's simpler rule
domains: how a recording uses the sounds of latent acoustic domains
domains-svm: the slides' own system, with SVMs on the mixture of domains
detector: finds events in long recordings, from annotations or clips
class-hmm: one hidden Markov model for each class; a baseline
class-gmm: one Gaussian mixture for each class; a baseline
"""


def _training_options(
    *,
    label: Label = None,
    method: Annotated[
        str,
        typer.Option("--method", metavar="METHOD", help=METHODS),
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
    band: Annotated[
        str | None,
        typer.Option(
            metavar="LOW-HIGH",
            help="The frequencies to hear, in hertz, such as 20k-120k. [default: chosen from the recordings]",
        ),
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
    """Simulate a small archive, train on it, and label new sounds.

    Example: audiolect demo my-first-try
    """
    run.show(
        *audiolect.demo(
            folder, corpus, label=label or "label", seed=run.seed, jobs=run.jobs, on_error=run.fail
        )
    )


@command(app, _training_options, sound_options, reading_options)
def train(
    run: Run,
    corpus: Corpus,
    output: NewModel,
    no_events: Annotated[
        bool,
        typer.Option("--no-events", help="Train sooner, without the detector that auto has for segment."),
    ] = False,
    **options: Any,
) -> None:
    """Learn a classifier from labelled recordings, or a detector of events.

    Example: audiolect train sounds/ -o sounds.model
    """
    source = run.read(corpus, annotations=options["method"] == "detector")
    audiolect.train(source, output, events=not no_events, **_arguments(run, options))


def _arguments(run: Run, options: dict[str, Any]) -> dict[str, Any]:
    common = {"seed": run.seed, "jobs": run.jobs, "on_error": run.fail}
    return options | common | {"domains": number_or_word(options["domains"])}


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
    scores: Annotated[
        bool, typer.Option("--scores", help="Add a column for each class's probability.")
    ] = False,
    dates: Dates = None,
    cluster: Cluster = None,
) -> None:
    """Label recordings: path, label and confidence.

    Silence is "unknown". The confidence falls for a sound that is unlike every class.

    Example: audiolect predict sounds.model new/ -o labels.csv
    """
    from audiolect.classify.prediction import prediction_table

    corpus = run.read(*inputs)
    predictions = audiolect.predict(
        model,
        corpus,
        output,
        unknown=unknown,
        explain=explain,
        scores=scores,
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
        str | None,
        typer.Option(
            metavar="COLUMN|N",
            help="Cross-validate by this column, or in N folds. [default: none; give it or --model]",
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Test this model instead.")
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="Keep equal values in one of the N folds too. A speaker stays in one unless this is none.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    output: Output = None,
    plot: Plot = None,
    **options: Any,
) -> None:
    """Measure accuracy, recall by class and confusions; or how well events are found.

    Example: audiolect evaluate sounds/ --folds 5 --plot confusion.png
    """
    from audiolect.detect.estimator import EventDetector

    of_events = options["method"] == "detector" or (
        model and isinstance(audiolect.load_model(model), EventDetector)
    )
    result = audiolect.evaluate(
        run.read(corpus, annotations=bool(of_events)),
        folds=number_or_word(folds), model=model, group=group, output=output, plot=plot, **_arguments(run, options),
    )  # fmt: skip
    run.close()
    columns, rows = result.table()
    if as_json:
        print(json.dumps(result.as_dict()))
    elif sys.stdout.isatty() and not of_events:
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
    show = print if sys.stdout.isatty() and not as_json else run.say
    show(result.summary())
