"""`train --method detector`."""

from collections.abc import Sequence

from audiolect.core import progress
from audiolect.core.files import PathName
from audiolect.core.timeline import to_seconds
from audiolect.detect.annotations import Annotated, annotated_recordings, front_end_for, read_audio
from audiolect.detect.estimator import EventDetector
from audiolect.features import DEFAULT_FRONT_END, Clip, FrontEnd
from audiolect.features.front_end import Band
from audiolect.pipeline.inputs import OnError, Source, as_corpus
from audiolect.pipeline.loop import resumable
from audiolect.pipeline.outputs import guard, guard_model


def train_detector(
    source: Source,
    output: PathName | None,
    *,
    label: str | None,
    band: Band | None,
    seed: int,
    jobs: int | None,
    on_error: OnError,
) -> EventDetector:
    corpus = as_corpus(source, annotations=True)
    guard_model(output)
    guard([output], corpus)
    annotated = annotated_recordings(corpus, label or "label")
    front_end = front_end_for(annotated, band, jobs)
    if front_end != DEFAULT_FRONT_END:
        progress.say(f"Band: {front_end}")
    annotated, clips = read_audio(annotated, front_end, jobs, on_error)
    choices = [front_end, seed, [each.annotation for each in annotated]]
    with resumable("train detector", choices, (clip.recording for clip in clips)):
        detector = fit_detector(annotated, clips, front_end, seed, jobs)
        detector.label_column_ = label or "label"
        if output is not None:
            detector.save(output)
    quiet = sum(not each.annotation for each in annotated)
    progress.say(
        f"Learned to find {len(detector.classes_)} classes, to {to_seconds(detector.inputs_.step):g} s, "
        f"from {len(clips):,} recordings" + f", {quiet:,} of them only background" * bool(quiet)
    )
    return detector


def fit_detector(
    annotated: Sequence[Annotated], clips: Sequence[Clip], front_end: FrontEnd, seed: int, jobs: int | None
) -> EventDetector:
    detector = EventDetector(front_end=front_end, random_state=seed, n_jobs=jobs)
    return detector.fit(clips, [each.annotation for each in annotated])
