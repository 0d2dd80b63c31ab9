"""The `speech train` command."""

import os
from dataclasses import replace
from typing import Any

from audiolect.core import progress
from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.domains import AcousticDomains
from audiolect.features import fetch_encoder
from audiolect.features.snapshots import revision_of
from audiolect.io import subtitle_file
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table
from audiolect.models.estimator import Model
from audiolect.models.ngram import write_arpa
from audiolect.pipeline.inputs import OnError, Source, advise_on_cache, all_readable, as_corpus, warn
from audiolect.pipeline.loop import resumable, versions
from audiolect.pipeline.options import given
from audiolect.pipeline.outputs import guard, guard_model
from audiolect.runtime.cluster import Cluster, clustered
from audiolect.speech import Lexicon, SpeechRecogniser
from audiolect.speech.aligning.text import transcript_file
from audiolect.speech.commands.alignment import open_aligner
from audiolect.speech.commands.programmes import training_clips
from audiolect.speech.language import (
    LanguageFiles,
    Paths,
    check_order,
    read_language_model,
    unusable_words,
)
from audiolect.speech.recogniser import FEATURES
from audiolect.speech.transcribers import model_files


@clustered
def train_speech(
    corpus: Source,
    output: PathName | None = None,
    *,
    lexicon: Paths,
    lm: Paths = (),
    held_out: Paths = (),
    order: int = 3,
    whole_lexicon: bool = False,
    aligner: PathName | Model | None = None,
    acoustic: str | None = None,
    encoder: PathName | None = None,
    layer: int | None = None,
    layers: int | None = None,
    width: int | None = None,
    epochs: int | None = None,
    n_states: int | None = None,
    n_gaussians: int | None = None,
    warp: bool = False,
    adapt: str = "none",
    domains: int | str | None = None,
    domain_column: str | None = None,
    code: str | None = None,
    relevance: float | None = None,
    mmi_passes: int = 0,
    boost: float | None = None,
    mllr: bool | None = None,
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    beam: float | None = None,
    max_active: int | None = None,
    features: str = "mfcc",
    missing: PathName | None = None,
    arpa: PathName | None = None,
    cluster: Cluster = None,
    seed: int = 0,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> SpeechRecogniser:
    """Learn a recogniser from transcribed recordings and a lexicon.

    Parameters
    ----------
    corpus : path, list of paths or Corpus
        Recordings with a `text` column or subtitles. Long ones with subtitles are aligned and cut.
    output : path, default=None
        The model file to write.
    lexicon : path or list of paths
        Pronouncing dictionaries, which are merged.
    lm : path or list of paths, default=()
        ARPA files, text and subtitles. Several are interpolated. By default the transcripts give the model.
    held_out : path or list of paths, default=()
        Text like the speech, which sets the weights of that interpolation.
    aligner : path, name or SpeechRecogniser, default=None
        A pretrained CTC model or a recogniser, to align long recordings. By default one is learned first.
    acoustic : {"gmm", "dnn"}, default=None
        Gaussian mixtures, or a network. By default it is "gmm", unless there is an encoder.
    encoder : path or name, default=None
        A Hugging Face audio model whose frames the network hears too. A name is downloaded.
    layer : int, default=None
        The encoder's layer, from 1. By default it is five sixths of the way up.
    order, whole_lexicon, layers, width, epochs, n_states, n_gaussians, warp, adapt, mmi_passes
        As in `SpeechRecogniser`, and with its defaults.
    code, relevance, boost, mllr, lm_weight, word_penalty, beam, max_active : default=None
        As in `SpeechRecogniser`. None gives its default.
    domains : int or "auto", default=None
        The number of latent domains. By default it is 16, or 64 for a network.
    domain_column : str, default=None
        A column of named domains, to adapt to in place of latent ones.
    features : {"mfcc", "plp"}, default="mfcc"
        The kind of cepstra.
    missing : path, default=None
        A table to write, of the words that the lexicon lacks.
    arpa : path, default=None
        A file to write the language model to.
    cluster : str or Client, default=None
        A Dask scheduler to run on.
    seed : int, default=0
        The same seed gives the same model.
    jobs : int, default=None
        The number of threads. By default all cores are used.
    on_error : callable, default=warn
        It is told of each recording that is passed over.

    Returns
    -------
    SpeechRecogniser
        The fitted model.

    Examples
    --------
    >>> model = audiolect.train_speech("speech/train.csv", lexicon="speech/lexicon.txt", n_states=1)
    >>> model.missing_words_
    {}
    """
    require(
        domains is None or domain_column is None, "domains are latent or named: give a number or a column"
    )
    corpus = as_corpus(corpus)
    files = LanguageFiles.of(corpus, lm, held_out, lexicon)
    if missing is not None:
        output_ending(missing, TABLE_ENDINGS)
    inputs = [*files.paths, *filter(None, map(transcript_file, corpus.recordings))]
    guard([output, missing, arpa], corpus, aligner, *inputs, *map(subtitle_file, corpus.recordings))
    guard_model(output)
    if encoder is not None:
        acoustic, encoder = acoustic or "dnn", fetch_encoder(os.fspath(encoder))
    settings = given(
        order=order, whole_lexicon=whole_lexicon, acoustic=acoustic, layers=layers, width=width, epochs=epochs,
        n_states=n_states, n_gaussians=n_gaussians, warp=warp, adapt=adapt, code=code, relevance=relevance,
        mmi_passes=mmi_passes, boost=boost, mllr=mllr, lm_weight=lm_weight, word_penalty=word_penalty, beam=beam,
        max_active=max_active, encoder=encoder, encoder_layer=layer,
    )  # fmt: skip
    model = SpeechRecogniser(
        Lexicon.read(*files.lexicons, encoding=files.encoding),
        domains=domain_column if domains is None else AcousticDomains(domains),
        features=replace(FEATURES, kind=features),
        random_state=seed,
        n_jobs=jobs,
        **settings,
    )
    _check_all_are_used(model, settings)
    if domain_column is not None:
        corpus.column(domain_column)
    check_order(order)
    if files.models:
        texts = (each.columns.get("text", "") for each in corpus.recordings)
        model.language_model = read_language_model(
            files, model.lexicon, order, whole_lexicon=whole_lexicon, transcripts=filter(None, texts)
        )
    model.check_settings(training=True)
    if model.language_model and (warning := unusable_words(model.language_model, model.lexicon)):
        progress.say(warning)
    opened = None if aligner is None else open_aligner(aligner, jobs)

    choices = [settings, domains, domain_column, features, seed, *files.version, *versions(*inputs)]
    choices += [opened and versions(*model_files(opened)), model.encoder and revision_of(model.encoder)]
    with resumable("speech train", choices, corpus.recordings, aligner):
        _, clips = all_readable(enumerate(training_clips(model, opened, corpus.recordings, on_error)))
        advise_on_cache(clips)
        model.fit(clips)
        if output is not None:
            model.save(output)
    if missing is not None:
        write_table(("word", "count"), model.missing_words_.items(), missing)
    if arpa is not None:
        write_arpa(model.language_model or model.transcript_language_model_, arpa)
    adapted = f", adapted to {len(model.domain_names_)} domains" if model.domain_names_ else ""
    network = f" and a network of {model.perceptron_.n_weights:,} weights" if model.perceptron_ else ""
    progress.say(
        f"Learned {model.mixtures_.n_states} tied states with {len(model.mixtures_.weights)} Gaussians{network} "
        f"from {len(clips)} recordings{adapted}"
    )
    return model


def _check_all_are_used(model: SpeechRecogniser, settings: dict[str, Any]) -> None:
    """A setting that would do nothing is probably a mistake."""
    neural, adapted = model.acoustic != "gmm", "domain" in model.adapt
    require(model.domains is None or adapted, "domains are used only with --adapt domain")
    for name in settings.keys() & {"layers", "width", "epochs", "code"}:
        require(neural, f"--{name} is used only with --acoustic dnn")
    require(
        "code" not in settings or (adapted and not isinstance(model.domains, str)),
        "--code is used only with --adapt domain, for latent domains",
    )
    require(
        model.acoustic != "dnn" or "relevance" not in settings, "--relevance is used only with --acoustic gmm"
    )
