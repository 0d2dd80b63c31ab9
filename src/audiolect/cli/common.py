"""What every command shares: its options, its error handling and its exit status."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from audiolect.cli.help import GroupedOptions, split_examples
from audiolect.cli.reading import reading_options
from audiolect.cli.terminal import Run
from audiolect.core import progress
from audiolect.core.errors import AudiolectError, UsageError

Command = Callable[..., None]


def group(description: str, kind: type[TyperGroup] = TyperGroup) -> typer.Typer:
    return typer.Typer(
        cls=kind,
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def _common_options(
    *,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", min=1, metavar="N", help="Threads. [default: all cores]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")] = 0,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show only results and errors.")] = False,
) -> None: ...


def command(app: typer.Typer, *shared: Command) -> Callable[[Command], Command]:
    """Register a function whose first parameter is a `Run`. It gains --jobs, --seed and --quiet.

    It also gains the parameters of the `shared` functions, which it takes as keyword arguments. Those of
    `reading_options` go to `Run.read` instead. The help shows each function's as a group, named after it.
    """

    def register(function: Command) -> Command:
        @wraps(function)
        def wrapper(*, jobs: int | None, seed: int, quiet: bool, **options: Any) -> None:
            reading = inspect.signature(reading_options).parameters if reading_options in shared else ()
            run = Run(jobs, seed, quiet, {name: options.pop(name) for name in reading})
            try:
                with progress.showing(run), run.showing_logs():
                    function(run, **options)
                sys.stdout.flush()
            except KeyboardInterrupt:
                run.say("Stopped. If it was a long run, the same command goes on from here")
                raise
            except BrokenPipeError:
                raise
            except OSError as error:  # Such as a full disk under standard output.
                run.fail(error)
                raise typer.Exit(1) from None
            except (AudiolectError, MemoryError) as error:
                run.fail(
                    error if isinstance(error, AudiolectError) else Exception("there is not enough memory")
                )
                raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
            finally:
                run.close()
            raise typer.Exit(1 if run.failures else 0)

        offered = (
            inspect.signature(each).parameters.values() for each in (function, *shared, _common_options)
        )
        parameters = [each for group in offered for each in group if each.kind != each.VAR_KEYWORD][1:]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        panels = {"help": _title(_common_options)} | {
            name: _title(each)
            for each in (*shared, _common_options)
            for name in inspect.signature(each).parameters
        }
        description, examples = split_examples(inspect.getdoc(function) or "")
        kind = type(function.__name__, (GroupedOptions,), {"panels": panels})
        app.command(cls=kind, help=description, epilog=examples)(wrapper)
        return function

    return register


def _title(options: Command) -> str:
    return options.__name__.replace("_", " ").strip().capitalize()


def number_or_word(typed: str | int | None) -> Any:
    return int(typed) if isinstance(typed, str) and typed.removeprefix("-").isdecimal() else typed


Corpus = Annotated[
    str, typer.Argument(metavar="CORPUS", help="A folder, a table with a path column, or a manifest.")
]
Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Recordings, folders or tables.")]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model file.")]
NewModel = Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")]
Output = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write here, in the format that the ending names. [default: standard output]",
    ),
]
Features = Annotated[str, typer.Option(metavar="mfcc|plp", help="The kind of cepstra.")]
_UNITS = "The number of acoustic units: short sounds that recur, as phonemes do in speech."
Units = Annotated[int | None, typer.Option(min=2, max=1024, metavar="K", help=f"{_UNITS} [default: 64]")]
Domains = Annotated[
    str | None,
    typer.Option(
        metavar="K|auto",
        help="The number of latent domains: kinds of acoustic setting, such as studio or street. From 2 to 2048. "
        "[default: 16 to explore, more to classify]",
    ),
]
Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Run on this Dask scheduler, or that of a scheduler file. [default: this machine]",
    ),
]
Plot = Annotated[str | None, typer.Option(metavar="FILE", help="Save a picture: .png, .svg or .pdf.")]


def sound_options(
    *,
    units: Annotated[
        str | None,
        typer.Option(
            metavar="K|auto",
            parser=number_or_word,
            help=f"{_UNITS} From 2 to 1024. [default: 64, or what suits the method]",
        ),
    ] = None,
    order: Annotated[
        int | None,
        typer.Option(min=1, max=3, metavar="N", help="The order of the units' n-gram models. [default: 2]"),
    ] = None,
    named_units: Annotated[
        str | None,
        typer.Option(metavar="TABLE", help="Excerpts (path,start,end,label) that seed named units."),
    ] = None,
    domains: Domains = None,
    symbols: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=8192,
            metavar="N",
            help="The Gaussians that turn frames into symbols. [default: 1024, or what suits the method]",
        ),
    ] = None,
    features: Annotated[
        str,
        typer.Option(metavar="mfcc|plp|encoder", help="The kind of cepstra, or only the encoder's frames."),
    ] = "mfcc",
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_FOLDER", help="A Hugging Face audio model to use too. A name is downloaded."
        ),
    ] = None,
    layer: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The encoder's layer. [default: the middle one]")
    ] = None,
    speech: Annotated[
        str, typer.Option(metavar="keep|omit|confine", help="Leave speech out, or confine it to four units.")
    ] = "keep",
    cluster: Cluster = None,
) -> None:
    """The options of the commands that learn units or domains."""


def learning_arguments(run: Run, corpus: str, options: dict[str, Any]) -> dict[str, Any]:
    """The Python function's arguments, for a command that has the `sound_options`."""
    common = {"seed": run.seed, "jobs": run.jobs, "on_error": run.fail}
    return options | common | {"corpus": run.read(corpus), "domains": number_or_word(options["domains"])}
