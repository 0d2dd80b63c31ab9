"""The `speech train` command."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from audiolect.core import progress
from audiolect.core.errors import FileError, require
from audiolect.core.files import PathName
from audiolect.domains import AcousticDomains
from audiolect.features import Clip
from audiolect.io import Recording, subtitle_file
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table
from audiolect.models.ngram import write_arpa
from audiolect.pipeline.inputs import (
    OnError,
    Source,
    advise_on_cache,
    all_readable,
    as_corpus,
    guard,
    guard_model,
    readable_clips,
    warn,
)
from audiolect.pipeline.loop import resumable, versions
from audiolect.pipeline.options import given
from audiolect.runtime.cluster import Cluster, clustered
from audiolect.speech import Lexicon, SpeechRecogniser
from audiolect.speech.decoder import vocabulary
from audiolect.speech.language import check_order, read_language_model
from audiolect.speech.recogniser import FEATURES

Paths = PathName | Sequence[PathName]


@clustered
def train_speech(
    corpus: Source,
    output: PathName | None = None,
    *,
    lexicon: Paths,
    lm: Paths = (),
    domains: int | str | None = None,
    domain_column: str | None = None,
    features: str = "mfcc",
    missing: PathName | None = None,
    arpa: PathName | None = None,
    cluster: Cluster = None,
    seed: int = 0,
    jobs: int | None = None,
    on_error: OnError = warn,
    **settings: Any,
) -> SpeechRecogniser:
    """Learn a recogniser from transcribed recordings, and save it if `output` is given.

    `lm` is an ARPA file, or text and subtitle files. `missing` and `arpa` name files for the words that the
    lexicon lacks and for the language model. The `settings` are parameters of `SpeechRecogniser`.
    """
    require(
        domains is None or domain_column is None, "domains are latent or named: give a number or a column"
    )
    lexicons, texts, corpus = as_paths(lexicon), as_paths(lm), as_corpus(corpus)
    if missing is not None:
        output_ending(missing, TABLE_ENDINGS)
    guard([output, missing, arpa], corpus, *lexicons, *texts, *map(subtitle_file, corpus.recordings))
    guard_model(output)
    model = SpeechRecogniser(
        Lexicon.read(*lexicons),
        domains=domain_column if domains is None else AcousticDomains(domains),
        features=replace(FEATURES, kind=features),
        random_state=seed,
        n_jobs=jobs,
    )
    model.set_params(**given(**settings))
    _check_all_are_used(model, given(**settings))
    if domain_column is not None:
        corpus.column(domain_column)
    check_order(model.order)
    if texts:
        model.language_model = read_language_model(
            texts, model.lexicon, model.order, whole_lexicon=model.whole_lexicon
        )
    model.check_settings(training=True)
    if model.language_model:
        total, spoken = len(model.language_model.words), len(vocabulary(model.lexicon, model.language_model))
        progress.say(f"The lexicon has {spoken} of the language model's {total} words")

    _, clips = all_readable(transcribed_clips(model, corpus.recordings, jobs, on_error))
    advise_on_cache(clips)
    choices = [sorted(given(**settings).items()), domains, domain_column, features, seed, len(lexicons)]
    with resumable("speech train", [*choices, *versions(*lexicons, *texts)], (c.recording for c in clips)):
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


def as_paths(paths: Paths) -> list[PathName]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def transcribed_clips(
    model: SpeechRecogniser, recordings: Sequence[Recording], jobs: int | None, on_error: OnError
) -> Iterator[tuple[int, Clip]]:
    """The readable recordings that can hold their transcripts."""
    for place, clip in readable_clips(recordings, jobs=jobs, on_error=on_error):
        try:
            model.checked_words(clip, clip.text)
        except FileError as error:
            on_error(error)
        else:
            yield place, clip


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
