"""The `segment` command."""

from typing import Any

from audiolect import parallel
from audiolect.classify import Classifier
from audiolect.errors import require
from audiolect.estimator import Model
from audiolect.features import Clip
from audiolect.files import PathName
from audiolect.report.timelines import timeline_files, write_segments
from audiolect.tasks.inputs import OnError, Source, as_corpus, guard, in_batches, readable_clips, warn
from audiolect.tasks.models import as_model, inputs_of
from audiolect.timeline import Segment

TIERS = ("units", "domains", "events")


def segment(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    tier: str | None = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> list[Segment]:
    """Each recording as labelled stretches of time. `tier` defaults to the first that the model has."""
    require(tier is None or tier in TIERS, f"the tier must be one of {', '.join(TIERS)}, not {tier!r}")
    tiers = tiers_of(as_model(model, jobs))
    require(tiers, "this model has no timeline to give; make one with `discover`")
    tier = tier or next(iter(tiers))
    require(
        tier in tiers,
        f"this model has no {tier}, only {' and '.join(tiers)}; `train` learns all three by default",
    )
    corpus = as_corpus(inputs)
    files = {} if output is None else timeline_files(output, (each.name for each in corpus.recordings))
    guard(set(files.values()), corpus, model)

    def cut(clip: Clip) -> list[Segment]:
        return list(tiers[tier].timeline(clip).segments(clip.recording.name, clip.recording.start))

    segments = []
    for batch in in_batches(readable_clips(corpus.recordings, jobs=jobs, on_error=on_error)):
        for found in parallel.map_in_order(cut, list(batch.values()), jobs):
            segments += found
    if files:
        write_segments(segments, files, tier)
    return [each for each in segments if each.label]


def tiers_of(model: Model) -> dict[str, Any]:
    """The part of a model that gives each kind of timeline."""
    parts = {part.tier: part for part in reversed(list(model.parts()))}
    if isinstance(model, Classifier) and inputs_of(model)["audio"]:
        parts["events"] = model
    return {tier: parts[tier] for tier in TIERS if tier in parts}
