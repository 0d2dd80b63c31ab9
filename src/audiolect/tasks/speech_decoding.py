"""The `speech decode` and `speech align` commands."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from audiolect.corpus import Corpus, subtitle_file
from audiolect.errors import FileError, UsageError, require
from audiolect.estimator import Model
from audiolect.features import Clip
from audiolect.files import PathName
from audiolect.report.transcripts import TranscriptFiles, Transcription
from audiolect.speech import SpeechRecogniser, Word
from audiolect.speech.language import read_language_model
from audiolect.speech.recogniser import report_missing
from audiolect.speech.utterances import cell, places_by, speakers_of
from audiolect.tasks.inputs import FRAMES_IN_MEMORY, OnError, Source, as_corpus, guard, readable_clips, warn
from audiolect.tasks.models import as_model
from audiolect.tasks.speech_training import Paths, as_paths, given, transcribed_clips
from audiolect.timeline import Segment, to_seconds

DECODING_SETTINGS = {"lm_weight", "word_penalty", "beam", "max_active", "mllr"}


def decode_speech(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    times: bool = False,
    lm: Paths = (),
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
    files = _checked_files(output, corpus, times, model, *texts)
    recogniser.set_params(**given(settings))
    if texts:
        recogniser.language_model = read_language_model(
            texts, recogniser.lexicon, recogniser.order, whole_lexicon=recogniser.whole_lexicon
        )
    recogniser.check_settings()
    if isinstance(recogniser.domains, str) and recogniser.domain_mixtures_:
        corpus.column(recogniser.domains)
    order, found = _speaker_order(corpus), {}
    clips = readable_clips([corpus.recordings[place] for place in order], jobs=jobs, on_error=on_error)
    for batch in _whole_speakers(clips):
        if files.timed if files else times:
            rows = list(map(_timed, batch.values(), recogniser.transcribe(batch.values())))
        else:
            rows = list(map(_plain, batch.values(), recogniser.predict(batch.values())))
        found.update({order[place]: row for place, row in zip(batch, rows, strict=True)})
    return _written(found, files, "words")


def align_speech(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    phones: bool = False,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> list[Transcription]:
    """When each word of each recording's own transcript is said, or each phone."""
    recogniser, corpus = _as_recogniser(model, jobs), as_corpus(inputs)
    files = _checked_files(output, corpus, True, model, *map(subtitle_file, corpus.recordings))
    order, found, sentences = _speaker_order(corpus), {}, []
    clips = transcribed_clips(recogniser, [corpus.recordings[place] for place in order], jobs, on_error)
    for batch in _whole_speakers(clips):
        for (place, clip), words in zip(
            batch.items(), recogniser.align(batch.values(), phones=phones), strict=True
        ):
            sentences.append(recogniser.lexicon.words_of(clip.text))
            if words:
                found[order[place]] = _timed(clip, words)
            else:
                on_error(
                    FileError(clip.recording.name, "cannot be aligned: the transcript does not fit the sound")
                )
    report_missing(recogniser.lexicon.missing(sentences))
    return _written(found, files, "phones" if phones else "words")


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


def _speaker_order(corpus: Corpus) -> list[int]:
    return [place for places in places_by(speakers_of(map(Clip, corpus.recordings))) for place in places]


def _whole_speakers(clips: Iterable[tuple[int, Clip]]) -> Iterator[dict[int, Clip]]:
    """About an hour at a time. A speaker is split between batches only after an hour of their own."""
    batch: dict[int, Clip] = {}
    frames = 0
    for _, spoken in groupby(clips, lambda item: cell(item[1], "speaker") or item[0]):
        for place, clip in spoken:
            batch[place] = clip
            frames += len(clip.energies)
            if frames >= 2 * FRAMES_IN_MEMORY:
                yield batch
                batch, frames = {}, 0
        if frames >= FRAMES_IN_MEMORY:
            yield batch
            batch, frames = {}, 0
    if batch:
        yield batch


def _plain(clip: Clip, text: str) -> Transcription:
    return Transcription(clip.recording.name, text, clip.recording.start, clip.recording.end)


def _timed(clip: Clip, words: Sequence[Word]) -> Transcription:
    name, offset = clip.recording.name, clip.recording.start
    segments = [
        Segment(name, round(offset + to_seconds(start), 3), round(offset + to_seconds(stop), 3), text)
        for text, start, stop in words
    ]
    return _plain(clip, " ".join(word.text for word in words))._replace(words=segments)


def _written(
    found: dict[int, Transcription], files: TranscriptFiles | None, tier: str
) -> list[Transcription]:
    rows = [found[place] for place in sorted(found)]
    if files:
        files.write(rows, tier)
    return rows
