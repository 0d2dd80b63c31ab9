"""The `speech align` command."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from audiolect.core import progress
from audiolect.core.errors import FileError, UsageError, require
from audiolect.core.files import PathName
from audiolect.core.timeline import Detection, Segment
from audiolect.features import Clip
from audiolect.io import Recording
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError, Source, as_corpus, readable_clips, warn
from audiolect.pipeline.loop import Reading, clip_by_clip, outcomes, resumable, versions
from audiolect.pipeline.outputs import guard
from audiolect.runtime.cluster import Cluster, clustered
from audiolect.speech import SpeechRecogniser
from audiolect.speech.aligning.programmes import align_by_ctc, fits
from audiolect.speech.aligning.search import Placed
from audiolect.speech.aligning.text import (
    TypedText,
    read_transcript,
    retimed,
    transcript_file,
    users_subtitles,
)
from audiolect.speech.commands.decoding import Show
from audiolect.speech.language import LanguageFiles, Paths
from audiolect.speech.lexicon import report_missing
from audiolect.speech.pretrained.ctc import CtcModel
from audiolect.speech.spelling import running_text
from audiolect.speech.transcribers import model_files, open_speech_model
from audiolect.speech.transcripts import Transcribed, Transcription, TranscriptWriter

Aligner = SpeechRecogniser | CtcModel


class AlignedRecording(NamedTuple):
    recording: Recording
    text: TypedText
    placed: list[Placed]


@clustered
def align_speech(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    phones: bool = False,
    lexicon: Paths = (),
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
    show: Show | None = None,
) -> list[Transcription]:
    """Find when each word of each recording's own transcript is said.

    The recording may have music and other speech, and the transcript words that are not spoken.

    Parameters
    ----------
    model : path, name or SpeechRecogniser
        A recogniser from `train_speech`, or the folder or the Hugging Face name of a CTC model.
    inputs : path, list of paths or Corpus
        Recordings with a `text` column, subtitles, or a `.txt` of plain words beside them.
    output : path, default=None
        A table, an annotation file or subtitles. The user's own subtitles come back retimed.
    phones : bool, default=False
        Whether to time the phones, or a CTC model's letters, and not the words.
    lexicon : path or list of paths, default=()
        More pronunciations, in the recogniser's phones.
    cluster : str or Client, default=None
        A Dask scheduler to run on.
    jobs : int, default=None
        The number of threads. By default all cores are used.
    on_error : callable, default=warn
        It is told of each recording that cannot be read, or whose transcript does not fit.
    show : callable, default=None
        It is given the header and the rows of the table, if there is no `output`.

    Returns
    -------
    list of Transcription
        Their `words` are those that were found, as the user wrote them, each with a `score` from 0 to 1.

    Examples
    --------
    >>> word = audiolect.align_speech("speech.model", "speech/test.csv")[0].words[0]
    >>> word.start < word.end and word.score > 0.5
    True
    """
    corpus = as_corpus(inputs)
    _, _, lexicons, encoding = LanguageFiles.of(corpus, lexicon=lexicon)
    writer = TranscriptWriter(output, corpus.recordings, timed=True, scored=True)
    aligner = open_aligner(model, jobs)
    files = [*lexicons, *model_files(aligner), *filter(None, map(transcript_file, corpus.recordings))]
    guard(writer.paths, corpus, model, *files, *map(users_subtitles, corpus.recordings))
    if isinstance(aligner, SpeechRecogniser):
        aligner.lexicon = aligner.lexicon.extended(*lexicons, encoding=encoding)
    else:
        require(not lexicons, "a CTC model spells, and takes no lexicon")
    with resumable("speech align", [phones, encoding, *versions(*files)], corpus.recordings, model):
        aligned = list(align_recordings(aligner, corpus.recordings, phones, jobs, on_error))
        if isinstance(aligner, SpeechRecogniser):
            sentences = (aligner.lexicon.words_of(" ".join(each.text.words)) for each in aligned)
            report_missing(aligner.lexicon.missing(sentences))
        results = [_result(*each) for each in aligned]
        writer.write(results, "phones" if phones else "words")
    if show and output is None:
        show(*writer.table(results))
    return [each.row for each in results]


def open_aligner(model: PathName | Model, jobs: int | None) -> Aligner:
    if not isinstance(opened := open_speech_model(model, jobs=jobs), Aligner):
        raise UsageError("Whisper cannot align; name a CTC model, such as facebook/wav2vec2-base-960h")
    return opened


def align_recordings(
    aligner: Aligner, recordings: Sequence[Recording], phones: bool, jobs: int | None, on_error: OnError
) -> Iterator[AlignedRecording]:
    """Yield the recordings whose transcripts fit them, and say how many words are not found."""
    recordings, texts = _with_transcripts(recordings, on_error)
    lost, in_all = 0, 0
    for recording, text, placed in _aligned(aligner, recordings, texts, phones, jobs, on_error):
        if fits(text, placed):
            lost, in_all = (
                lost + len(text.words) - len({each.place for each in placed}),
                in_all + len(text.words),
            )
            yield AlignedRecording(recording, text, placed)
        else:
            on_error(FileError(recording.name, "cannot be aligned: the transcript does not fit the sound"))
    if lost:
        progress.say(f"{lost} of {in_all} words were not found in the sound, and have no times")


def _with_transcripts(
    recordings: Sequence[Recording], on_error: OnError
) -> tuple[list[Recording], list[TypedText]]:
    kept, texts = [], []
    for recording in recordings:
        try:
            if not (text := read_transcript(recording)).words:
                raise FileError(
                    recording.name, "has no transcript: give it a text column, subtitles or a .txt"
                )
        except FileError as error:
            on_error(error)
        else:
            kept.append(recording)
            texts.append(text)
    return kept, texts


def _aligned(
    aligner: Aligner,
    recordings: Sequence[Recording],
    texts: Sequence[TypedText],
    phones: bool,
    jobs: int | None,
    on_error: OnError,
) -> Iterator[AlignedRecording]:
    if isinstance(aligner, SpeechRecogniser):
        clips: dict[int, Clip] = dict(readable_clips(recordings, jobs=jobs, on_error=on_error))
        own = [texts[place] for place in clips]
        found = aligner.recognition().align(list(clips.values()), own, phones=phones)
        yield from map(AlignedRecording, (recordings[place] for place in clips), own, found)
        return
    texts, work = (
        [text.by_characters() for text in texts],
        clip_by_clip(partial(align_by_ctc, aligner, phones), jobs),
    )
    for place, outcome in enumerate(
        outcomes(work, recordings, "Aligning", Reading(), details=texts, jobs=jobs)
    ):
        if outcome.error:
            on_error(outcome.error)
        else:
            yield AlignedRecording(recordings[place], texts[place], outcome.result or [])


def _result(recording: Recording, text: TypedText, placed: Sequence[Placed]) -> Transcribed:
    words, times = [], dict[int, tuple[float, float]]()
    for place, start, stop, confidence, phone in placed:
        segment = Segment.of_frames(recording.name, recording.start, start, stop, phone or text.words[place])
        words.append(Detection(*segment, confidence))
        times[place] = times.get(place, segment[1:3])[0], segment.end
    cues = retimed(text, times) if text.cues and not placed[0].phone else ()
    return Transcribed.of(recording, running_text(word.label for word in words), words, cues)
