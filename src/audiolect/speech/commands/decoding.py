"""The `speech decode` and `speech align` commands."""

import copy
from collections.abc import Sequence
from typing import Any

from audiolect.core.errors import FileError, UsageError, require
from audiolect.core.files import PathName
from audiolect.core.timeline import Segment
from audiolect.features import Clip
from audiolect.io import Corpus, subtitle_file
from audiolect.io.annotations.writing import NAME
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError, Source, as_corpus, guard, readable_clips, warn
from audiolect.pipeline.loading import as_model
from audiolect.pipeline.loop import resumable, versions
from audiolect.pipeline.options import given
from audiolect.runtime.cluster import Cluster, clustered
from audiolect.speech import SpeechRecogniser, Word
from audiolect.speech.commands.training import Paths, as_paths, transcribed_clips
from audiolect.speech.language import read_language_model
from audiolect.speech.lexicon import report_missing
from audiolect.speech.transcripts import TranscriptFiles, Transcription

DECODING_SETTINGS = {"lm_weight", "word_penalty", "beam", "max_active", "mllr"}


@clustered
def decode_speech(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    times: bool = False,
    lm: Paths = (),
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
    **settings: Any,
) -> list[Transcription]:
    """The words of each recording, with their times if `times` or the output's format asks for them.

    `lm` and the `settings` (`lm_weight`, `word_penalty`, `beam`, `max_active`, `mllr`) replace the model's own.
    """
    require(
        settings.keys() <= DECODING_SETTINGS,
        f"decoding's settings are {', '.join(sorted(DECODING_SETTINGS))}",
    )
    recogniser, corpus, texts = _as_recogniser(model, jobs), as_corpus(inputs), as_paths(lm)
    # A pattern could replace the subtitles beside a recording, though the user never named them.
    beside = map(subtitle_file, corpus.recordings) if NAME in str(output) else ()
    files = _checked_files(output, corpus, times, model, *texts, *beside)
    recogniser.set_params(**given(**settings))
    if texts:
        recogniser.language_model = read_language_model(
            texts, recogniser.lexicon, recogniser.order, whole_lexicon=recogniser.whole_lexicon
        )
    recogniser.check_settings()
    if isinstance(recogniser.domains, str) and (recogniser.domain_mixtures_ or recogniser.domain_names_):
        corpus.column(recogniser.domains)
    clips = [clip for _, clip in readable_clips(corpus.recordings, jobs=jobs, on_error=on_error)]
    timed = files.timed if files else times
    choices = [sorted(given(**settings).items()), timed, *versions(*texts)]
    with resumable("speech decode", choices, (clip.recording for clip in clips), model):
        if not clips:
            rows = []
        elif timed:
            rows = list(map(_timed, clips, recogniser.transcribe(clips)))
        else:
            rows = list(map(_plain, clips, recogniser.predict(clips)))
        if files:
            files.write(rows, "words")
    return rows


@clustered
def align_speech(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    phones: bool = False,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> list[Transcription]:
    """When each word of each recording's own transcript is said, or each phone."""
    recogniser, corpus = _as_recogniser(model, jobs), as_corpus(inputs)
    files = _checked_files(output, corpus, True, model, *map(subtitle_file, corpus.recordings))
    clips, rows = [clip for _, clip in transcribed_clips(recogniser, corpus.recordings, jobs, on_error)], []
    with resumable("speech align", [phones], (clip.recording for clip in clips), model):
        for clip, words in zip(clips, recogniser.align(clips, phones=phones) if clips else [], strict=True):
            if words:
                rows.append(_timed(clip, words))
            else:
                on_error(
                    FileError(clip.recording.name, "cannot be aligned: the transcript does not fit the sound")
                )
        report_missing(recogniser.lexicon.missing(recogniser.lexicon.words_of(clip.text) for clip in clips))
        if files:
            files.write(rows, "phones" if phones else "words")
    return rows


def _as_recogniser(model: PathName | Model, jobs: int | None) -> SpeechRecogniser:
    """A copy, so that the caller's model keeps its settings."""
    loaded = as_model(model, jobs)
    if not isinstance(loaded, SpeechRecogniser):
        raise UsageError("this model does not recognise speech; make one with `speech train`")
    return copy.copy(loaded)


def _checked_files(
    output: PathName | None, corpus: Corpus, timed: bool, *others: Any
) -> TranscriptFiles | None:
    if output is None:
        return None
    files = TranscriptFiles(output, (each.name for each in corpus.recordings), timed=timed)
    guard(set(files.files.values()), corpus, *others)
    return files


def _plain(clip: Clip, text: str) -> Transcription:
    return Transcription(clip.recording.name, text, clip.recording.start, clip.recording.end)


def _timed(clip: Clip, words: Sequence[Word]) -> Transcription:
    name, offset = clip.recording.name, clip.recording.start
    segments = [Segment.of_frames(name, offset, start, stop, text) for text, start, stop in words]
    return _plain(clip, " ".join(word.text for word in words))._replace(words=segments)
