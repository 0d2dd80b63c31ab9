"""The `segment` command."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from typing import Any

from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.core.tiers import TIERS
from audiolect.core.timeline import Segment, Timeline
from audiolect.features import Clip
from audiolect.io.annotations.writing import timeline_files, write_segments
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError, Source, as_corpus, guard, warn
from audiolect.pipeline.loading import as_model, tiers_of
from audiolect.pipeline.loop import over_recordings, resumable
from audiolect.runtime import parallel
from audiolect.runtime.cluster import Cluster, clustered


def segment(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    tier: str | None = None,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> list[Segment]:
    """Each recording as labelled stretches of time. `tier` defaults to the first that the model has."""
    found: list[Segment] = []
    stream_segments(
        model, inputs, output, found.extend, tier=tier, cluster=cluster, jobs=jobs, on_error=on_error
    )
    return found


@clustered
def stream_segments(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    take: Callable[[list[Segment]], object] | None = None,
    *,
    tier: str | None = None,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> None:
    """`segment` for more audio than its result could hold. `take` is given each recording's segments in turn."""
    require(tier is None or tier in TIERS, f"the tier must be one of {', '.join(TIERS)}, not {tier!r}")
    tiers = tiers_of(as_model(model, jobs))
    require(tiers, "this model has no timeline to give; make one with `discover`")
    tier = tier or next(iter(tiers))
    require(
        tier in tiers,
        f"this model has no {tier}, only {' and '.join(tiers)}; `train` learns all three by default",
    )
    corpus = as_corpus(inputs)
    recordings = corpus.recordings
    files = {} if output is None else timeline_files(output, (each.name for each in recordings))
    guard(set(files.values()), corpus, model)

    def segments(work: Callable[[list[Clip]], list[Any]]) -> Iterable[Segment]:
        for place, timeline in over_recordings(work, recordings, "Segmenting", jobs=jobs, on_error=on_error):
            own = Timeline.of_numbers(*timeline).segments(recordings[place].name, recordings[place].start)
            if take:
                take([each for each in own if each.label])
            yield from own if files else ()

    with resumable("segment", [tier], recordings, model):
        found = segments(partial(_timelines, tiers[tier], jobs))
        visits = [file for file, _ in groupby(files.get(each.name) for each in recordings)]
        write_segments(found if len(visits) == len(set(visits)) else list(found), files, tier)


def _timelines(part: Any, jobs: int | None, clips: list[Clip]) -> list[Any]:
    """As the arguments of `Timeline.of_numbers`, which are quick to send and to save."""
    return [each.numbered() for each in parallel.map_in_order(part.timeline, clips, jobs)]
