"""The commands of the speech recogniser."""

from typing import Annotated

import typer

import audiolect
from audiolect.cli.common import (
    Cluster,
    Domains,
    Features,
    Inputs,
    ModelFile,
    NewModel,
    Output,
    command,
    group,
    number_or_word,
)
from audiolect.cli.reading import reading_options
from audiolect.cli.terminal import Run

app = group("Train, run and score a speech recogniser.")

LanguageData = Annotated[
    list[str] | None,
    typer.Option(
        "--lm",
        metavar="FILE",
        help="An ARPA model, or text or subtitles to estimate one from. May be repeated.",
    ),
]
LmWeight = Annotated[float | None, typer.Option(metavar="W", help="The weight of the language model.")]
WordPenalty = Annotated[
    float | None, typer.Option(metavar="P", help="The cost of a word. More gives fewer words.")
]
Beam = Annotated[float | None, typer.Option(metavar="B", help="Paths this far below the best are dropped.")]
MaxActive = Annotated[int | None, typer.Option(metavar="N", help="The most phones kept open at a frame.")]
Mllr = Annotated[
    bool | None, typer.Option("--mllr/--no-mllr", help="End with a pass under each speaker's mean MLLR.")
]


@command(app, reading_options)
def train(
    run: Run,
    corpus: Annotated[
        list[str], typer.Argument(metavar="CORPUS...", help="Recordings with text or subtitles.")
    ],
    lexicon: Annotated[list[str], typer.Option(metavar="FILE", help="Pronunciations. May be repeated.")],
    output: NewModel,
    lm: LanguageData = None,
    order: Annotated[
        int, typer.Option(min=1, max=4, metavar="N", help="Of an estimated language model.")
    ] = 3,
    whole_lexicon: Annotated[
        bool, typer.Option("--whole-lexicon", help="Recognise also the lexicon's words that the text lacks.")
    ] = False,
    acoustic: Annotated[str, typer.Option(metavar="gmm|dnn", help="The kind of acoustic model.")] = "gmm",
    layers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The network's hidden layers.")
    ] = None,
    width: Annotated[int | None, typer.Option(min=1, metavar="N", help="The units in each of them.")] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The network's most passes over the corpus.")
    ] = None,
    adapt: Annotated[
        str, typer.Option(metavar="none|speaker|domain|speaker,domain", help="What to adapt to.")
    ] = "none",
    domains: Domains = None,
    domain_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Adapt to this column's values, not to latent domains."),
    ] = None,
    code: Annotated[
        str | None,
        typer.Option(metavar="pooled|soft|one-hot", help="How the network is told the latent domain."),
    ] = None,
    relevance: Annotated[
        float | None, typer.Option(metavar="TAU", help="The frames that the pooled model counts as in MAP.")
    ] = None,
    states: Annotated[int | None, typer.Option(min=1, metavar="N", help="The most tied states.")] = None,
    gaussians: Annotated[int | None, typer.Option(min=1, metavar="N", help="About how many in all.")] = None,
    warp: Annotated[
        bool, typer.Option("--warp", help="Train also on copies of each speaker with other vocal tracts.")
    ] = False,
    mmi: Annotated[int, typer.Option(min=0, metavar="N", help="Passes of boosted MMI.")] = 0,
    boost: Annotated[
        float | None, typer.Option(metavar="B", help="MMI's boost for each wrong frame.")
    ] = None,
    mllr: Mllr = None,
    lm_weight: LmWeight = None,
    word_penalty: WordPenalty = None,
    beam: Beam = None,
    max_active: MaxActive = None,
    features: Features = "mfcc",
    missing: Annotated[
        str | None, typer.Option(metavar="FILE", help="List the words that the lexicon lacks.")
    ] = None,
    arpa: Annotated[str | None, typer.Option(metavar="FILE", help="Save the language model.")] = None,
    cluster: Cluster = None,
) -> None:
    """Learn a recogniser from transcripts and a lexicon."""
    from audiolect.speech.commands.training import train_speech

    train_speech(
        run.read(*corpus), output, lexicon=lexicon, lm=lm or (), order=order,
        whole_lexicon=whole_lexicon, acoustic=acoustic, adapt=adapt, domains=number_or_word(domains),
        domain_column=domain_column, relevance=relevance, n_states=states, n_gaussians=gaussians, mmi_passes=mmi,
        warp=warp, boost=boost, layers=layers, width=width, epochs=epochs, code=code, cluster=cluster,
        mllr=mllr, lm_weight=lm_weight, word_penalty=word_penalty, beam=beam, max_active=max_active,
        features=features, missing=missing, arpa=arpa, seed=run.seed, jobs=run.jobs, on_error=run.fail,
    )  # fmt: skip


@command(app, reading_options)
def decode(
    run: Run,
    model: ModelFile,
    inputs: Inputs,
    output: Output = None,
    times: Annotated[
        bool, typer.Option("--times", help="Give each word a row: path, start, end and label.")
    ] = False,
    lm: LanguageData = None,
    mllr: Mllr = None,
    lm_weight: LmWeight = None,
    word_penalty: WordPenalty = None,
    beam: Beam = None,
    max_active: MaxActive = None,
    cluster: Cluster = None,
) -> None:
    """Recognise the words: path and text.

    The output may also be .ctm, .srt, .vtt, .TextGrid or Audacity labels (.txt), which have word times.
    With {name} in it, each recording gets its own file. Settings that are left out are the model's own.
    """
    from audiolect.speech.commands.decoding import decode_speech
    from audiolect.speech.transcripts import transcription_table

    rows = decode_speech(
        model, run.read(*inputs), output, times=times, lm=lm or (), mllr=mllr,
        lm_weight=lm_weight, word_penalty=word_penalty, beam=beam, max_active=max_active, jobs=run.jobs,
        cluster=cluster, on_error=run.fail,
    )  # fmt: skip
    if output is None:
        run.show(*transcription_table(rows, timed=times))


@command(app, reading_options)
def align(
    run: Run,
    model: ModelFile,
    inputs: Inputs,
    output: Output = None,
    phones: Annotated[bool, typer.Option("--phones", help="Time the phones, not the words.")] = False,
    cluster: Cluster = None,
) -> None:
    """Time the words of known transcripts: path, start, end and label.

    The outputs are those of `decode`.
    """
    from audiolect.speech.commands.decoding import align_speech

    corpus = run.read(*inputs)
    rows = align_speech(
        model, corpus, output, phones=phones, cluster=cluster, jobs=run.jobs, on_error=run.fail
    )
    if output is None:
        run.show(audiolect.Segment._fields, [word for row in rows for word in row.words])


@command(app)
def score(
    run: Run,
    reference: Annotated[str, typer.Argument(metavar="REFERENCE", help="A corpus with the true text.")],
    hypotheses: Annotated[str, typer.Argument(metavar="HYPOTHESES", help="A table from `decode`.")],
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Add a row for each of its values.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="HYPOTHESES", help="Compare with another system, by a paired bootstrap."),
    ] = None,
    resample: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Draw this column's values whole, such as speakers.")
    ] = None,
    output: Output = None,
) -> None:
    """Count word errors. Rates are percentages."""
    from audiolect.speech.commands.scoring import score_speech
    from audiolect.speech.scoring import word_error_table

    rows = score_speech(
        reference,
        hypotheses,
        output,
        by=by,
        baseline=baseline,
        resample=resample,
        seed=run.seed,
        on_error=run.fail,
    )
    if output is None:
        run.show(*word_error_table(rows))
