"""The `speech decode` command."""

from collections.abc import Callable, Sequence
from typing import Any

from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.io import Corpus
from audiolect.io.annotations.writing import NAME
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError, Source, as_corpus, readable_clips, warn
from audiolect.pipeline.loop import clip_by_clip, over_recordings, resumable, versions
from audiolect.pipeline.options import given
from audiolect.pipeline.outputs import guard
from audiolect.runtime.cluster import Cluster, clustered
from audiolect.speech import SpeechRecogniser
from audiolect.speech.aligning.text import users_subtitles
from audiolect.speech.compiled import prepare_decoding
from audiolect.speech.language import LanguageFiles, Paths
from audiolect.speech.spelling import running_text
from audiolect.speech.transcribers import Pretrained, model_files, open_speech_model
from audiolect.speech.transcripts import Transcribed, Transcription, TranscriptWriter, as_segments

Show = Callable[[Sequence[str], list[Sequence[Any]]], None]


@clustered
def decode_speech(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    times: bool = False,
    language: str | None = None,
    lm: Paths = (),
    held_out: Paths = (),
    lexicon: Paths = (),
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    beam: float | None = None,
    max_active: int | None = None,
    mllr: bool | None = None,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
    show: Show | None = None,
) -> list[Transcription]:
    """Recognise the words of recordings. Music, noise and silence are not decoded.

    Parameters
    ----------
    model : path, name or SpeechRecogniser
        A recogniser from `train_speech`; or the folder or the Hugging Face name of Whisper or of a CTC model.
        A name is downloaded the first time.
    inputs : path, list of paths or Corpus
        The recordings.
    output : path, default=None
        A table, subtitles or an annotation file. `{name}` in it gives each recording its own.
    times : bool, default=False
        Whether to time each word, also where the output's format does not ask for it.
    language : str, default=None
        Whisper's code of the language, such as "en". By default it is detected in each recording.
    lm : path or list of paths, default=()
        ARPA files, text and subtitles, which replace the recogniser's language model. Several are interpolated.
    held_out : path or list of paths, default=()
        Text like the speech, which sets the weights of that interpolation.
    lexicon : path or list of paths, default=()
        More pronunciations, in the recogniser's phones.
    lm_weight, word_penalty, beam, max_active, mllr : default=None
        Settings of `SpeechRecogniser`, which replace the model's own.
    cluster : str or Client, default=None
        A Dask scheduler to run on.
    jobs : int, default=None
        The number of threads. By default all cores are used.
    on_error : callable, default=warn
        It is told of each recording that is passed over.
    show : callable, default=None
        It is given the header and the rows of the table, if there is no `output`.

    Returns
    -------
    list of Transcription
        One for each readable recording.

    Examples
    --------
    >>> rows = audiolect.decode_speech("speech.model", "speech/test.csv", times=True)
    >>> rows[0].text == " ".join(word.label for word in rows[0].words)
    True
    """
    corpus = as_corpus(inputs)
    files = LanguageFiles.of(corpus, lm, held_out, lexicon)
    writer = TranscriptWriter(output, corpus.recordings, timed=times)
    opened = open_speech_model(model, language=language, jobs=jobs)
    # A pattern could replace the subtitles beside a recording, though the user never named them.
    beside = map(users_subtitles, corpus.recordings) if NAME in str(output) else ()
    guard(writer.paths, corpus, model, *model_files(opened), *files.paths, *beside)
    search = given(
        lm_weight=lm_weight, word_penalty=word_penalty, beam=beam, max_active=max_active, mllr=mllr
    )
    choices = [
        search,
        language,
        writer.timed,
        *files.version,
        *versions(*model_files(opened)),
    ]
    with resumable("speech decode", choices, corpus.recordings, model):
        if isinstance(opened, SpeechRecogniser):
            opened.set_params(**search).check_settings()
            prepare_decoding(opened, files, model)
            results = _by_recogniser(opened, corpus, writer.timed, jobs, on_error)
        else:
            require(
                not (search or files.paths),
                "a pretrained model takes no language model, lexicon or setting of the search",
            )
            results = _by_pretrained(opened, corpus, writer.timed, jobs, on_error)
        writer.write(results, "words")
    if show and output is None:
        show(*writer.table(results))
    return [each.row for each in results]


def _by_recogniser(
    model: SpeechRecogniser, corpus: Corpus, timed: bool, jobs: int | None, on_error: OnError
) -> list[Transcribed]:
    """A speaker's recordings are adapted together, so all are listed before any is decoded."""
    if isinstance(model.domains, str) and (model.domain_mixtures_ or model.domain_names_):
        corpus.column(model.domains)
    if not (clips := [clip for _, clip in readable_clips(corpus.recordings, jobs=jobs, on_error=on_error)]):
        return []
    if not timed:
        return [
            Transcribed.of(clip.recording, text)
            for clip, text in zip(clips, model.predict(clips), strict=True)
        ]
    return [
        Transcribed.of(
            clip.recording, " ".join(word.text for word in words), as_segments(clip.recording, words)
        )
        for clip, words in zip(clips, model.transcribe(clips), strict=True)
    ]


def _by_pretrained(
    model: Pretrained, corpus: Corpus, timed: bool, jobs: int | None, on_error: OnError
) -> list[Transcribed]:
    results, work = [], clip_by_clip(model.words, jobs)
    for place, words in over_recordings(work, corpus.recordings, "Decoding", jobs=jobs, on_error=on_error):
        recording, text = corpus.recordings[place], running_text(word.text for word in words)
        results.append(Transcribed.of(recording, text, as_segments(recording, words) if timed else ()))
    return results
