"""The commands that need no labels."""

import shutil
from typing import Annotated, Any

import typer

import audiolect
from audiolect.cli.common import (
    Cluster,
    Corpus,
    Features,
    Inputs,
    ModelFile,
    NewModel,
    Output,
    Plot,
    command,
    learning_arguments,
    sound_options,
)
from audiolect.cli.reading import reading_options
from audiolect.cli.terminal import Run
from audiolect.core.errors import require
from audiolect.core.tiers import TIERS

app = typer.Typer()


def _tier_option(*, needs_model: bool, default: str = "") -> Any:
    tiers = [each for each in TIERS.values() if each.needs_model == needs_model]
    meanings = " ".join(f"{each.name}: {each.meaning}." for each in tiers)
    return typer.Option(
        metavar="|".join(each.name for each in tiers),
        help=meanings + f" [default: {default}]" * bool(default),
    )


@command(app, sound_options, reading_options)
def discover(
    run: Run,
    corpus: Corpus,
    output: NewModel,
    learn_prior: Annotated[
        bool, typer.Option("--learn-prior", help="Learn LDA's Dirichlet prior too.")
    ] = False,
    batch_size: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Learn LDA online, N segments at a time. [default: all at once]"
        ),
    ] = None,
    band: Annotated[
        str | None,
        typer.Option(
            metavar="LOW-HIGH", help="The frequencies to hear, in hertz, such as 20k-120k. [default: 20-8000]"
        ),
    ] = None,
    arpa: Annotated[str | None, typer.Option(metavar="FILE", help="Save the units' language model.")] = None,
    plot: Plot = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Plot the domains of each value of this column.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE", help="Plot each recording with this value. May be repeated."),
    ] = None,
    **options: Any,
) -> None:
    """Learn units and domains, with no labels.

    Example: audiolect discover recordings/ -o archive.model
    """
    arguments = learning_arguments(run, corpus, options)
    found = audiolect.discover(
        output=output,
        learn_prior=learn_prior,
        batch_size=batch_size,
        band=band,
        arpa=arpa,
        plot=plot,
        by=by,
        only=only or (),
        **arguments,
    )
    run.show(*found.summary.table())


@command(app, reading_options)
def segment(
    run: Run,
    model: ModelFile,
    inputs: Inputs,
    tier: Annotated[
        str | None, _tier_option(needs_model=True, default="the first that the model has")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="P", help="The least score of an event. [default: each class's own]"
        ),
    ] = None,
    clips: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Save each event's audio here, sorted by class.")
    ] = None,
    output: Output = None,
    cluster: Cluster = None,
) -> None:
    """Cut recordings in time: path, start, end and label.

    Events may overlap, and have a score: about the chance that the row is right.
    The output may also be Audacity labels (.txt), a Raven table (.selections.txt), a Praat .TextGrid, .ctm or
    .rttm. With {name} in it, each recording gets its own file.

    Example: audiolect segment birds.model nights/ --tier events -o calls.csv
    """
    from audiolect.pipeline.segmentation import find_segments, model_tier

    find_segments(
        model_tier(model, tier, threshold, run.jobs), run.read(*inputs), output,
        show=None if output else run.showing, clips=clips, cluster=cluster, jobs=run.jobs, on_error=run.fail,
    )  # fmt: skip


@command(app, reading_options)
def timeline(
    run: Run,
    inputs: Inputs,
    tier: Annotated[str, _tier_option(needs_model=False)] = "sounds",
    output: Output = None,
    cluster: Cluster = None,
) -> None:
    """Mark speech and music, or speakers, with no model: path, start, end and label.

    The outputs are those of `segment`.

    Example: audiolect timeline broadcast.mp3 --tier speakers -o broadcast.rttm
    """
    from audiolect.pipeline.segmentation import find_segments
    from audiolect.programme.tiers import programme_tier

    find_segments(
        programme_tier(tier), run.read(*inputs), output,
        show=None if output else run.showing, cluster=cluster, jobs=run.jobs, on_error=run.fail,
    )  # fmt: skip


@command(app, reading_options)
def features(
    run: Run,
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="One recording; with --model, any number.")
    ],
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE.npy", help="The array to write.")],
    features: Features = "mfcc",
    absolute: Annotated[bool, typer.Option("--absolute", help="Keep the volume, as Kaldi does.")] = False,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="Save this classifier's embedding of each recording instead, as .npy, .npz or a table.",
        ),
    ] = None,
) -> None:
    """Save 39 features a frame, 100 frames a second; or one embedding a recording.

    Example: audiolect features talk.mp3 -o talk.npy
    """
    if model is None:
        from audiolect.pipeline.extraction import save_features

        save_features(run.read(*inputs), output, features=features, absolute=absolute)
    else:
        require(
            features == "mfcc" and not absolute,
            "a model has its own features: leave out --features and --absolute",
        )
        audiolect.embed(model, run.read(*inputs), output, jobs=run.jobs, on_error=run.fail)


@command(app)
def cache(run: Run, clear: Annotated[bool, typer.Option("--clear", help="Empty it.")] = False) -> None:
    """Show or clear the cache of features and compiled recognisers, and the checkpoints of stopped runs.

    Example: audiolect cache --clear
    """
    from audiolect.core.files import check_outputs
    from audiolect.core.folders import cache_folder
    from audiolect.features.cache import size_limit, trim_cache
    from audiolect.runtime.resume import forget_runs

    entries, size = trim_cache(0) if clear else trim_cache()
    runs = forget_runs(0) if clear else forget_runs()
    for compiled in ("graphs", "transcribers") if clear else ():
        shutil.rmtree(cache_folder() / compiled, ignore_errors=True)
    run.show(
        ["folder", "entries", "bytes", "limit", "stopped_runs"],
        [[str(cache_folder()), entries, size, size_limit(), runs]],
    )
    check_outputs([cache_folder() / "features" / "entry"])
