"""Reading the excerpts that seed named units."""

from dataclasses import replace

from audiolect.core.errors import FileError
from audiolect.core.timeline import to_frame
from audiolect.features import MIN_FRAMES, FrontEnd
from audiolect.io import Corpus
from audiolect.pipeline.inputs import OnError, readable_clips
from audiolect.units import Excerpt


def named_excerpts(corpus: Corpus, front_end: FrontEnd, jobs: int | None, on_error: OnError) -> list[Excerpt]:
    """A table's labelled stretches, each within its whole recording, whose level it is measured from."""
    if not corpus.recordings:
        return []
    whole = {
        (each.path, each.track, each.channel): replace(each, start=0.0, end=None)
        for each in corpus.recordings
    }
    names, keys = corpus.labels(), list(whole)
    clips = {
        keys[place]: clip
        for place, clip in readable_clips(
            list(whole.values()), front_end=front_end, jobs=jobs, on_error=on_error
        )
    }
    excerpts = []
    for each, name in zip(corpus.recordings, names, strict=True):
        frames = slice(to_frame(each.start), None if each.end is None else to_frame(each.end))
        if name and (clip := clips.get((each.path, each.track, each.channel))):
            if len(range(clip.n_frames)[frames]) >= MIN_FRAMES:
                excerpts.append(Excerpt(name, clip, frames))
            else:
                on_error(
                    FileError(each.name, f"has too little audio from {each.start:g} s for the unit {name!r}")
                )
    return excerpts
