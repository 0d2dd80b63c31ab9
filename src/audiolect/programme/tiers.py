"""The `timeline` command: the tiers that need no model."""

from collections.abc import Collection
from functools import partial

from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.core.tiers import TIERS
from audiolect.core.timeline import Detections, Segment, Timeline
from audiolect.features import Clip
from audiolect.pipeline.inputs import OnError, Source, as_corpus, warn
from audiolect.pipeline.segmentation import TierFinder, find_segments
from audiolect.programme.sounds import find_sounds
from audiolect.programme.speakers import find_speakers
from audiolect.runtime.cluster import Cluster


def timeline(
    inputs: Source,
    output: PathName | None = None,
    *,
    tier: str = "sounds",
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> list[Segment]:
    """Mark speech, music and noise, or who speaks when. It needs no model and no download.

    Parameters
    ----------
    inputs : paths, Corpus or recordings
        Files, folders or tables.
    output : path, optional
        A table or an annotation file, such as RTTM. With "{name}" in it, each recording gets its own.
    tier : {"sounds", "speakers"}, default="sounds"
        Speech and music may overlap, and silence has no segment. Speakers are numbered within each recording.
    cluster : str or Dask client, optional
        Where to run. By default, on this machine.
    jobs : int, optional
        The number of threads. By default there is one for each core.
    on_error : callable, default=warn
        Is given the `FileError` of each recording that is passed over.

    Returns
    -------
    list of Segment

    Examples
    --------
    >>> audiolect.timeline("new/rain/rain-01.wav")[0].label
    'noise'
    """
    found: list[Segment] = []
    find_segments(
        programme_tier(tier),
        as_corpus(inputs),
        output,
        take=found.extend,
        cluster=cluster,
        jobs=jobs,
        on_error=on_error,
    )
    return found


def programme_tier(tier: str) -> TierFinder:
    names = [name for name, each in TIERS.items() if not each.needs_model]
    require(
        tier not in TIERS or tier in names,
        f"{tier} need a model: use `audiolect segment MODEL --tier {tier}`",
    )
    require(tier in names, f"the tier must be {' or '.join(names)}, not {tier!r}")
    return TierFinder(tier, partial(_find_tier, tier))


def find_tiers(clip: Clip, names: Collection[str]) -> dict[str, Timeline | Detections]:
    """The named tiers, from one pass of the detector of sounds."""
    found: dict[str, Timeline | Detections] = {"sounds": (sounds := find_sounds(clip))}
    if "speakers" in names:
        found["speakers"] = find_speakers(clip, sounds.covers("speech", clip.n_frames))
    return {name: found[name] for name in names}


def _find_tier(name: str, clip: Clip) -> Timeline | Detections:
    return find_tiers(clip, [name])[name]
