"""The `segment` command, and the way from any tier to rows and files."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.core.tiers import TIERS
from audiolect.core.timeline import Detections, Segment, Timeline
from audiolect.features import DEFAULT_FRONT_END, Clip, FrontEnd
from audiolect.io import Corpus, Recording, SegmentTable
from audiolect.io.annotations.writing import AnnotationFiles
from audiolect.models.estimator import Model
from audiolect.pipeline.excerpts import ExcerptFolder
from audiolect.pipeline.inputs import OnError, Source, as_corpus, warn
from audiolect.pipeline.loading import as_model, front_end_of, tiers_of
from audiolect.pipeline.loop import clip_by_clip, over_recordings, resumable
from audiolect.pipeline.outputs import guard
from audiolect.runtime.cluster import Cluster, clustered

Take = Callable[[list[Segment]], object]
Show = Callable[[list[str]], AbstractContextManager[Callable[[list[Any]], object]]]
"""Given the columns of a table, takes its rows a few at a time."""


def segment(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    tier: str | None = None,
    threshold: float | None = None,
    clips: PathName | None = None,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> list[Segment]:
    """Cut recordings into labelled stretches of time.

    Parameters
    ----------
    model : path or estimator
        From `train` or `discover`.
    inputs : paths, Corpus or recordings
        Files, folders or tables.
    output : path, optional
        A table or an annotation file. With "{name}" in it, each recording gets its own.
    tier : {"units", "domains", "events"}, optional
        By default, the first of these that the model has.
    threshold : float, optional
        The least score of an event, from 0 to 1. By default, each class has its own.
    clips : path, optional
        A folder to save each event's audio in, with a sub-folder for each class.
    cluster : str or Dask client, optional
        Where to run. By default, on this machine.
    jobs : int, optional
        The number of threads. By default there is one for each core.
    on_error : callable, default=warn
        Is given the `FileError` of each recording that is passed over.

    Returns
    -------
    list of Segment
        Events are `Detection`s, which have a `score` and may overlap.

    Examples
    --------
    >>> [event.label for event in audiolect.segment("sounds.model", "night.wav", tier="events")]
    ['siren', 'rain']
    """
    found: list[Segment] = []
    stream_segments(
        model, inputs, output, found.extend,
        tier=tier, threshold=threshold, clips=clips, cluster=cluster, jobs=jobs, on_error=on_error,
    )  # fmt: skip
    return found


def stream_segments(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    take: Take | None = None,
    *,
    tier: str | None = None,
    threshold: float | None = None,
    clips: PathName | None = None,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> None:
    """Do what `segment` does, for more audio than its result could hold.

    Parameters
    ----------
    take : callable, optional
        Is given each recording's list of segments in turn.
    model, inputs, output, tier, threshold, clips, cluster, jobs, on_error
        As for `segment`.

    Examples
    --------
    >>> counts = []
    >>> audiolect.stream_segments("discovery.model", "new", take=lambda found: counts.append(len(found)))
    >>> len(counts)
    12
    """
    finder = model_tier(model, tier, threshold, jobs)
    find_segments(
        finder,
        as_corpus(inputs),
        output,
        take=take,
        clips=clips,
        cluster=cluster,
        jobs=jobs,
        on_error=on_error,
    )


@dataclass(frozen=True)
class TierFinder:
    """`find` is portable. Its results depend on nothing but the `tier`, the `threshold` and the `model`."""

    tier: str
    find: Callable[[Clip], Timeline | Detections]
    front_end: FrontEnd = DEFAULT_FRONT_END
    threshold: float | None = None
    model: PathName | Model | None = None

    @property
    def has_scores(self) -> bool:
        return TIERS[self.tier].overlaps and TIERS[self.tier].needs_model


def model_tier(
    model: PathName | Model, tier: str | None, threshold: float | None, jobs: int | None
) -> TierFinder:
    names = [name for name, each in TIERS.items() if each.needs_model]
    require(
        tier not in TIERS or tier in names, f"{tier} need no model: use `audiolect timeline --tier {tier}`"
    )
    require(tier is None or tier in names, f"the tier must be one of {', '.join(names)}, not {tier!r}")
    loaded = as_model(model, jobs)
    parts = tiers_of(loaded)
    require(parts, "this model has no timeline to give; make one with `discover`")
    tier = tier or next(iter(parts))
    require(
        tier in parts,
        f"this model has no {tier}, only {' and '.join(parts)}; `train --method auto` learns all three",
    )
    require(threshold is None or TIERS[tier].overlaps, "--threshold goes with --tier events")
    require(threshold is None or 0 <= threshold <= 1, "--threshold is a score, from 0 to 1")
    find = partial(parts[tier].detect, threshold=threshold) if TIERS[tier].overlaps else parts[tier].timeline
    return TierFinder(tier, find, front_end_of(loaded), threshold, model)


@clustered
def find_segments(
    finder: TierFinder,
    corpus: Corpus,
    output: PathName | None,
    *,
    take: Take | None = None,
    show: Show | None = None,
    clips: PathName | None = None,
    cluster: Cluster,
    jobs: int | None,
    on_error: OnError,
) -> None:
    """Pass each recording's segments to the `output`, to `take`, to `show` as rows, and to the folder `clips`."""
    recordings = corpus.recordings
    require(clips is None or finder.has_scores, "--clips goes with --tier events")
    files = None if output is None else AnnotationFiles(output, recordings, scored=finder.has_scores)
    guard(files.paths if files else [], corpus, finder.model)
    excerpts = None if clips is None else ExcerptFolder(clips, recordings, jobs, on_error)
    table = SegmentTable(recordings, scored=finder.has_scores)

    def results() -> Iterator[tuple[Recording, list[Any]]]:
        work = clip_by_clip(finder.find, jobs)
        with show(table.columns) if show else nullcontext() as show_rows:
            for place, found in over_recordings(
                work, recordings, "Segmenting", front_end=finder.front_end, jobs=jobs, on_error=on_error
            ):
                recording = recordings[place]
                segments: list[Any] = found.segments(recording.name, recording.start)
                if take:
                    take([each for each in segments if each.label])
                if show_rows:
                    show_rows(table.rows(recording, segments))
                if excerpts:
                    excerpts.save(recording, segments)
                yield recording, segments

    with resumable("segment", [finder.tier, finder.threshold], recordings, finder.model):
        if files:
            files.write(results(), finder.tier)
        else:
            deque(results(), maxlen=0)
