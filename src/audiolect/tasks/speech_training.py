"""The `speech train` command."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from audiolect import progress
from audiolect.corpus import Recording, subtitle_file
from audiolect.domains import AcousticDomains
from audiolect.errors import FileError, require
from audiolect.features import Clip
from audiolect.files import PathName
from audiolect.ngram import write_arpa
from audiolect.report.tables import TABLE_ENDINGS, output_ending, write_table
from audiolect.speech import Lexicon, SpeechRecogniser
from audiolect.speech.decoder import vocabulary
from audiolect.speech.language import check_order, read_language_model
from audiolect.speech.recogniser import FEATURES
from audiolect.tasks.inputs import (
    OnError,
    Source,
    all_readable,
    as_corpus,
    guard,
    guard_model,
    readable_clips,
    warn,
)

Paths = PathName | Sequence[PathName]


def train_speech(
    corpus: Source,
    output: PathName | None = None,
    *,
    lexicon: Paths,
    lm: Paths = (),
    acoustic: str = "gmm",
    domains: int | str | None = None,
    domain_column: str | None = None,
    features: str = "mfcc",
    missing: PathName | None = None,
    arpa: PathName | None = None,
    seed: int = 0,
    jobs: int | None = None,
    on_error: OnError = warn,
    **settings: Any,
) -> SpeechRecogniser:
    """Learn a recogniser from transcribed recordings, and save it if `output` is given.

    `lm` is an ARPA file, or text and subtitle files. `missing` and `arpa` name files for the words that the
    lexicon lacks and for the language model. The `settings` are parameters of `SpeechRecogniser`.
    """
    require(acoustic != "dnn", "this version has no neural acoustic model; use --acoustic gmm")
    require(acoustic == "gmm", f"the acoustic model is gmm or dnn, not {acoustic!r}")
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
    model.set_params(**given(settings))
    require(model.domains is None or "domain" in model.adapt, "domains are used only with --adapt domain")
    if domain_column is not None:
        corpus.column(domain_column)
    check_order(model.order)
    if texts:
        model.language_model = read_language_model(
            texts, model.lexicon, model.order, whole_lexicon=model.whole_lexicon
        )
    model.check_settings()
    if model.language_model:
        total, spoken = len(model.language_model.words), len(vocabulary(model.lexicon, model.language_model))
        progress.say(f"The lexicon has {spoken} of the language model's {total} words")

    _, clips = all_readable(transcribed_clips(model, corpus.recordings, jobs, on_error))
    model.fit(clips)
    if output is not None:
        model.save(output)
    if missing is not None:
        write_table(("word", "count"), model.missing_words_.items(), missing)
    if arpa is not None:
        write_arpa(model.language_model or model.transcript_language_model_, arpa)
    adapted = f", adapted to {len(model.domain_mixtures_)} domains" if model.domain_mixtures_ else ""
    progress.say(
        f"Learned {model.mixtures_.n_states} tied states with {len(model.mixtures_.weights)} Gaussians "
        f"from {len(clips)} recordings{adapted}"
    )
    return model


def as_paths(paths: Paths) -> list[PathName]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def given(settings: dict[str, Any]) -> dict[str, Any]:
    """None leaves a setting as it is."""
    return {name: value for name, value in settings.items() if value is not None}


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
