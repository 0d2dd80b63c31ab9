"""The `codes` command."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Floats
from audiolect.core.errors import AudiolectError, require
from audiolect.core.files import PathName
from audiolect.core.timeline import to_seconds
from audiolect.domains import AcousticDomains
from audiolect.domains.code_files import CodeFiles
from audiolect.domains.codes import DomainCodes, segment_ids
from audiolect.features import Clip
from audiolect.io import Recording
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError, Source, as_corpus, warn
from audiolect.pipeline.loading import as_model, tiers_of
from audiolect.pipeline.loop import over_recordings, resumable
from audiolect.pipeline.outputs import guard
from audiolect.runtime.cluster import Cluster, clustered


class Inferred(NamedTuple):
    """The places, the lengths and the posteriors of the recordings that could be read."""

    places: list[int]
    seconds: Doubles
    posteriors: Floats


@clustered
def domain_codes(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    one_hot: bool = False,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> DomainCodes:
    """The domain posteriors and the code of each recording, cut or utterance.

    Parameters
    ----------
    model : path or estimator
        Any model that has latent domains.
    inputs : path, Corpus, DataFrame or list
        The segments.
    output : path, optional
        A table, .npy, .npz, Kaldi's .ark and .scp (either names both), or .jsonl.gz for a copy of a Lhotse input
        with custom fields.
    one_hot : bool, default=False
        Where the output holds one vector for each segment, whether that is the code and not the posteriors.
    cluster : str or dask.distributed.Client, optional
        A Dask scheduler to run on.
    jobs : int, optional
        The number of threads. By default there is one for each core.
    on_error : callable, default=warn
        Is given the `FileError` of each recording that is passed over.

    Returns
    -------
    DomainCodes

    Examples
    --------
    >>> audiolect.domain_codes("discovery.model", "new").posteriors.shape
    (12, 4)
    """
    require(output is not None or not one_hot, "--one-hot goes with -o")
    domains, corpus = domains_of(model, jobs), as_corpus(inputs)
    require(corpus.recordings, "there are no recordings")
    ids = segment_ids(corpus.recordings)
    files = None if output is None else CodeFiles(output, corpus, ids, one_hot=one_hot)
    guard(files.paths if files else [], corpus, model)
    with resumable("codes", [], corpus.recordings, model):
        places, seconds, posteriors = infer_domains(domains, corpus.recordings, jobs, on_error)
    codes = DomainCodes(
        domains.names, [ids[i] for i in places], [corpus.recordings[i] for i in places], seconds, posteriors
    )
    if files:
        files.write(codes, places)
    return codes


def domains_of(model: PathName | Model, jobs: int | None) -> AcousticDomains:
    tiers = tiers_of(as_model(model, jobs))
    require(
        "domains" in tiers,
        "this model has no latent domains; make one with `discover`, `train` or `speech train --adapt domain`",
    )
    domains: AcousticDomains = tiers["domains"]
    return domains


def infer_domains(
    domains: AcousticDomains, recordings: Sequence[Recording], jobs: int | None, on_error: OnError
) -> Inferred:
    """Only the posteriors are kept, so memory does not grow with the audio."""
    places: list[int] = []
    seconds = np.zeros(len(recordings))
    posteriors = np.zeros((len(recordings), len(domains.names)), np.float32)

    def infer(clips: list[Clip]) -> list[tuple[int, Doubles]]:
        return list(zip((clip.n_frames for clip in clips), np.asarray(domains.transform(clips)), strict=True))

    for place, (frames, row) in over_recordings(
        infer,
        recordings,
        "Inferring domains",
        front_end=domains.features_.front_end,
        jobs=jobs,
        on_error=on_error,
    ):
        seconds[len(places)], posteriors[len(places)] = to_seconds(frames), row
        places.append(place)
    if not places:
        raise AudiolectError("none of the recordings could be read")
    return Inferred(places, seconds[: len(places)], posteriors[: len(places)])
