"""The utterances that `speech train` learns from. Whole programmes are aligned with their text, and cut."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from audiolect.core import progress
from audiolect.core.errors import FileError
from audiolect.core.timeline import to_frame, to_seconds
from audiolect.features import Clip
from audiolect.io import Recording
from audiolect.pipeline.inputs import OnError, readable_clips
from audiolect.runtime import resume
from audiolect.speech import SpeechRecogniser
from audiolect.speech.aligning.programmes import aligned_utterances, subtitled_utterances
from audiolect.speech.aligning.text import TypedText, read_transcript
from audiolect.speech.commands.alignment import Aligner, align_recordings

PROGRAMME_FRAMES = to_frame(30)
"""A longer recording is too long for a flat start."""


def training_clips(
    model: SpeechRecogniser, aligner: Aligner | None, recordings: Sequence[Recording], on_error: OnError
) -> list[Clip]:
    """Return the short recordings, and the aligned parts of the long ones.

    With no `aligner`, a first recogniser learns from the subtitles' own times, and then aligns.
    """
    utterances, programmes = [], dict[int, tuple[Clip, TypedText]]()
    for place, clip in readable_clips(recordings, jobs=model.n_jobs, on_error=on_error):
        try:
            text = read_transcript(clip.recording) if clip.n_frames > PROGRAMME_FRAMES else None
            if text and (aligner or text.cues):
                programmes[place] = clip, text
            else:
                model.checked_words(clip, clip.text)
                utterances.append(clip)
        except FileError as error:
            on_error(error)
    if not programmes:
        return utterances
    if aligner is None:
        rough = utterances + _usable(model, (subtitled_utterances(*each) for each in programmes.values()))
        first = SpeechRecogniser(model.lexicon, features=model.features, random_state=model.random_state)
        aligner = resume.step("First recogniser", lambda: first.with_jobs(model.n_jobs).fit(rough))
        aligner.with_jobs(model.n_jobs)
    clips = {id(recordings[place]): clip for place, (clip, _) in programmes.items()}
    aligned = align_recordings(
        aligner, [recordings[place] for place in programmes], False, model.n_jobs, on_error
    )
    parts = _usable(
        model, (aligned_utterances(clips[id(each)], text, placed) for each, text, placed in aligned)
    )
    minutes = to_seconds(sum(clip.n_frames for clip in parts)) / 60
    progress.say(
        f"Cut {len(parts)} utterances, {minutes:.1f} minutes in all, from {len(programmes)} long recordings"
    )
    return utterances + parts


def _usable(model: SpeechRecogniser, programmes: Iterable[Iterator[Clip]]) -> list[Clip]:
    """A part that is too short for its words is no fault of the user's, and is left out."""
    kept = []
    for clip in chain.from_iterable(programmes):
        with suppress(FileError):
            model.checked_words(clip, clip.text)
            kept.append(clip)
    return kept
