"""The commands of the speech recogniser."""

from typing import Annotated, Any

import typer

from audiolect.cli.common import (
    Cluster,
    Inputs,
    NewModel,
    Output,
    command,
    group,
    number_or_word,
)
from audiolect.cli.reading import reading_options
from audiolect.cli.terminal import Run

app = group("Train, run and score a speech recogniser.")

_LANGUAGE, _SIZE, _ADAPTATION, _SEARCH = "Language", "Acoustic model", "Adaptation", "Search"


def _option(panel: str, metavar: str, text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **limits)


def _own(default: object) -> str:
    return f"[default: {default} in `train`; else the model's own]"


SpeechModel = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="A model file; or a pretrained model's folder or Hugging Face name, which is downloaded.",
    ),
]
LanguageData = Annotated[
    list[str] | None,
    _option(_LANGUAGE, "FILE", "An ARPA model, or text or subtitles. Several are interpolated.", "--lm"),
]
HeldOut = Annotated[
    list[str] | None,
    _option(
        _LANGUAGE, "FILE", "Text that sets the weights of several --lm. [default: a tenth of their text]"
    ),
]
MoreWords = Annotated[
    list[str] | None,
    _option(_LANGUAGE, "FILE", "More pronunciations, in the model's phones. May be repeated."),
]
LmWeight = Annotated[float | None, _option(_SEARCH, "W", f"The weight of the language model. {_own(13)}")]
WordPenalty = Annotated[
    float | None, _option(_SEARCH, "P", f"The cost of a word. More gives fewer. {_own(20)}")
]
Beam = Annotated[
    float | None, _option(_SEARCH, "B", f"Paths this far below the best are dropped. {_own(200)}")
]
MaxActive = Annotated[
    int | None, _option(_SEARCH, "N", f"The most phones kept open at a frame. {_own(2000)}")
]
Mllr = Annotated[
    bool | None,
    _option(
        _SEARCH, "", f"End with a pass under each speaker's mean MLLR. {_own('off')}", "--mllr/--no-mllr"
    ),
]
_SUITED = "[default: suited to the amount of speech]"


@command(app, reading_options)
def train(
    run: Run,
    corpus: Annotated[
        list[str], typer.Argument(metavar="CORPUS...", help="Recordings with text or subtitles.")
    ],
    lexicon: Annotated[list[str], _option(_LANGUAGE, "FILE", "Pronunciations. May be repeated.")],
    output: NewModel,
    aligner: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="Aligns long recordings. [default: one learned from the subtitles' times]"
        ),
    ] = None,
    lm: LanguageData = None,
    held_out: HeldOut = None,
    order: Annotated[
        int, _option(_LANGUAGE, "N", "The order of an estimated language model.", min=1, max=4)
    ] = 3,
    whole_lexicon: Annotated[
        bool,
        _option(_LANGUAGE, "", "Recognise also the lexicon's words that the text lacks.", "--whole-lexicon"),
    ] = False,
    missing: Annotated[
        str | None, _option(_LANGUAGE, "FILE", "List the words that the lexicon lacks.")
    ] = None,
    arpa: Annotated[str | None, _option(_LANGUAGE, "FILE", "Save the language model.")] = None,
    acoustic: Annotated[
        str | None,
        _option(
            _SIZE,
            "gmm|dnn",
            "Mixtures, or a network that learns from them. [default: gmm; with --encoder, dnn]",
        ),
    ] = None,
    encoder: Annotated[
        str | None,
        _option(_SIZE, "NAME_OR_FOLDER", "A Hugging Face audio model for the network. A name is downloaded."),
    ] = None,
    layer: Annotated[
        int | None, _option(_SIZE, "N", "The encoder's layer. [default: five sixths of the way up]", min=1)
    ] = None,
    states: Annotated[int | None, _option(_SIZE, "N", f"The most tied states. {_SUITED}", min=1)] = None,
    gaussians: Annotated[int | None, _option(_SIZE, "N", f"About how many in all. {_SUITED}", min=1)] = None,
    layers: Annotated[
        int | None, _option(_SIZE, "N", f"The network's hidden layers. {_SUITED}", min=1)
    ] = None,
    width: Annotated[int | None, _option(_SIZE, "N", f"The units in each of them. {_SUITED}", min=1)] = None,
    epochs: Annotated[int | None, _option(_SIZE, "N", f"The network's most passes. {_SUITED}", min=1)] = None,
    warp: Annotated[
        bool, _option(_SIZE, "", "Train also on copies of each speaker with other vocal tracts.", "--warp")
    ] = False,
    mmi: Annotated[int, _option(_SIZE, "N", "Passes of boosted MMI.", min=0)] = 0,
    boost: Annotated[
        float | None, _option(_SIZE, "B", "MMI's boost for each wrong frame. [default: 0.1]")
    ] = None,
    features: Annotated[str, _option(_SIZE, "mfcc|plp", "The kind of cepstra.")] = "mfcc",
    adapt: Annotated[
        str, _option(_ADAPTATION, "none|speaker|domain|speaker,domain", "What to adapt to.")
    ] = "none",
    domains: Annotated[
        str | None,
        _option(
            _ADAPTATION,
            "K|auto",
            "Latent domains: kinds of sound, found in the corpus. [default: 16; dnn: 64]",
        ),
    ] = None,
    domain_column: Annotated[
        str | None, _option(_ADAPTATION, "COLUMN", "Adapt to this column's values, not to latent domains.")
    ] = None,
    code: Annotated[
        str | None,
        _option(
            _ADAPTATION, "pooled|soft|one-hot", "How the network is told the latent domain. [default: pooled]"
        ),
    ] = None,
    relevance: Annotated[
        float | None,
        _option(_ADAPTATION, "TAU", "The frames that a Gaussian counts as in MAP. [default: 40]"),
    ] = None,
    mllr: Mllr = None,
    lm_weight: LmWeight = None,
    word_penalty: WordPenalty = None,
    beam: Beam = None,
    max_active: MaxActive = None,
    cluster: Cluster = None,
) -> None:
    """Learn a recogniser from transcripts and a lexicon.

    Example: audiolect speech train train.csv --lexicon lexicon.txt -o speech.model
    """
    from audiolect.speech.commands.training import train_speech

    train_speech(
        run.read(*corpus), output, lexicon=lexicon, lm=lm or (), held_out=held_out or (), order=order, aligner=aligner,
        whole_lexicon=whole_lexicon, acoustic=acoustic, adapt=adapt, domains=number_or_word(domains),
        domain_column=domain_column, relevance=relevance, n_states=states, n_gaussians=gaussians, mmi_passes=mmi,
        warp=warp, boost=boost, layers=layers, width=width, epochs=epochs, code=code, cluster=cluster,
        mllr=mllr, lm_weight=lm_weight, word_penalty=word_penalty, beam=beam, max_active=max_active,
        encoder=encoder, layer=layer,
        features=features, missing=missing, arpa=arpa, seed=run.seed, jobs=run.jobs, on_error=run.fail,
    )  # fmt: skip


@command(app, reading_options)
def decode(
    run: Run,
    model: SpeechModel,
    inputs: Inputs,
    output: Output = None,
    times: Annotated[
        bool, typer.Option("--times", help="Give each word a row: path, start, end and label.")
    ] = False,
    language: Annotated[
        str | None, _option(_LANGUAGE, "CODE", "Whisper's language, such as en. [default: detected]")
    ] = None,
    lm: LanguageData = None,
    held_out: HeldOut = None,
    lexicon: MoreWords = None,
    mllr: Mllr = None,
    lm_weight: LmWeight = None,
    word_penalty: WordPenalty = None,
    beam: Beam = None,
    max_active: MaxActive = None,
    cluster: Cluster = None,
) -> None:
    """Recognise the words: path and text.

    MODEL is a recogniser from `speech train`, Whisper, or a CTC model such as wav2vec 2.0. Only speech is decoded.
    The output may also be .ctm, .srt, .vtt, .TextGrid or Audacity labels (.txt), which have word times.
    With {name} in it, each recording gets its own file.

    Example: audiolect speech decode openai/whisper-small interview.mp4 -o interview.srt
    """
    from audiolect.speech.commands.decoding import decode_speech

    decode_speech(
        model, run.read(*inputs), output, times=times, language=language, lm=lm or (), held_out=held_out or (),
        lexicon=lexicon or (), mllr=mllr, lm_weight=lm_weight, word_penalty=word_penalty, beam=beam,
        max_active=max_active, jobs=run.jobs, cluster=cluster, on_error=run.fail, show=run.show,
    )  # fmt: skip


@command(app, reading_options)
def align(
    run: Run,
    model: SpeechModel,
    inputs: Inputs,
    output: Output = None,
    phones: Annotated[
        bool, typer.Option("--phones", help="Time the phones or letters, not the words.")
    ] = False,
    lexicon: MoreWords = None,
    cluster: Cluster = None,
) -> None:
    """Time the words of known transcripts: path, start, end, label and score.

    MODEL is a recogniser from `speech train`, or a CTC model, which needs no lexicon. A transcript is a text
    column, subtitles, or a .txt beside the recording. The outputs are those of `decode`; subtitles come back retimed.

    Example: audiolect speech align facebook/wav2vec2-base-960h talk.mp4 -o retimed.srt
    """
    from audiolect.speech.commands.alignment import align_speech

    align_speech(
        model, run.read(*inputs), output, phones=phones, lexicon=lexicon or (), cluster=cluster, jobs=run.jobs,
        on_error=run.fail, show=run.show,
    )  # fmt: skip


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
    """Count word and character errors. Rates are percentages.

    Example: audiolect speech score test.csv heard.csv --by speaker
    """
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
