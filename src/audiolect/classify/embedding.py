"""`features --model`: one vector for each recording."""

from functools import partial
from typing import NamedTuple

import numpy as np

from audiolect.classify import AutoClassifier
from audiolect.core.arrays import Floats
from audiolect.core.errors import AudiolectError, require
from audiolect.core.files import PathName, replacing
from audiolect.features import Clip
from audiolect.io import Identifiers, Recording
from audiolect.io.tables.writing import TABLE_ENDINGS, output_ending, write_table
from audiolect.models.estimator import Model
from audiolect.pipeline.inputs import OnError, Source, as_corpus, warn
from audiolect.pipeline.loading import as_model, front_end_of
from audiolect.pipeline.loop import over_recordings, resumable
from audiolect.pipeline.outputs import guard
from audiolect.runtime.cluster import Cluster, clustered


class Embeddings(NamedTuple):
    """`vectors` has a row for each of the `recordings`. That of one that could not be read is NaN."""

    recordings: tuple[Recording, ...]
    vectors: Floats


@clustered
def embed(
    model: PathName | Model,
    inputs: Source,
    output: PathName | None = None,
    *,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> Embeddings:
    """Describe each recording by the 1,024 numbers of `AutoClassifier.transform`.

    Parameters
    ----------
    model : path or estimator
        A classifier of the method "auto".
    inputs : path, Corpus, DataFrame, (samples, rate) or list
        The recordings.
    output : path, optional
        A `.npy` file for the vectors; a `.npz` file for `paths` and `vectors`; or a table.
    cluster : str or dask.distributed.Client, optional
        A Dask scheduler to run on.
    jobs : int, optional
        The number of threads. By default there is one for each core.
    on_error : callable, default=warn
        Is given the `FileError` of each recording that cannot be read. Its row is NaN, so the others keep their places.

    Returns
    -------
    recordings : tuple of Recording
    vectors : ndarray of shape (recordings, 1024)

    Examples
    --------
    >>> audiolect.embed("sounds.model", "new/rain").vectors.shape
    (3, 1024)
    """
    loaded, corpus = as_model(model, jobs), as_corpus(inputs)
    require(
        isinstance(loaded, AutoClassifier) and loaded.audio,
        "embeddings need a model of audio by --method auto",
    )
    ending = "" if output is None else output_ending(output, [".npy", ".npz", *TABLE_ENDINGS])
    guard([output], corpus, model)
    recordings, names = corpus.recordings, loaded.get_feature_names_out()
    vectors = np.full((len(recordings), len(names)), np.nan, np.float32)
    with resumable("embed", [], recordings, model):
        for place, vector in over_recordings(
            partial(_vectors, loaded), recordings, "Describing",
            front_end=front_end_of(loaded), jobs=jobs, on_error=on_error,
        ):  # fmt: skip
            vectors[place] = vector
    if np.isnan(vectors).all():
        raise AudiolectError("none of the recordings could be read")
    if output is not None and ending in TABLE_ENDINGS:
        _write_table(recordings, vectors, names, output)
    elif output is not None:
        with replacing(output) as file:
            if ending == ".npy":
                np.save(file, vectors)
            else:
                np.savez(file, paths=[each.name for each in recordings], vectors=vectors)
    return Embeddings(recordings, vectors)


def _vectors(model: AutoClassifier, clips: list[Clip]) -> list[Floats]:
    return list(np.asarray(model.transform(clips)))


def _write_table(
    recordings: tuple[Recording, ...], vectors: Floats, names: np.ndarray, output: PathName
) -> None:
    times = ["start", "end"] * any(each.start or each.end is not None for each in recordings)
    identifiers = Identifiers(recordings)
    rows = (
        [
            each.name,
            *(getattr(each, name) for name in times),
            *identifiers.cells(each),
            *vector.astype(float).round(5).tolist(),
        ]
        for each, vector in zip(recordings, vectors, strict=True)
        if not np.isnan(vector[0])
    )
    write_table(["path", *times, *identifiers.columns, *names], list(rows), output)
