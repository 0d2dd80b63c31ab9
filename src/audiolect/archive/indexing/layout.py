"""Places recordings on a map, so that those which sound alike lie together."""

import numpy as np

from audiolect.archive.catalogue import Catalogue, mark_changed, put_setting, setting
from audiolect.archive.indexing.embedding import embed
from audiolect.archive.reader import Archive
from audiolect.core import progress
from audiolect.core.arrays import Doubles, Floats
from audiolect.runtime import parallel

_MOST_LANDMARKS = 2500
_NEIGHBOURS = 5
_GROWTH = 1.5
"""The map stays as the user knows it until the archive has grown by this factor."""


def update_map(catalogue: Catalogue, seed: int) -> None:
    """Give a place to each recording that has none."""
    with catalogue.reading() as connection:
        if not connection.execute(
            "SELECT 1 FROM recordings WHERE state = 'present' AND frames AND x IS NULL"
        ).fetchone():
            return
    archive = Archive(catalogue.folder)
    positions = archive.positions.copy()
    new = np.isnan(positions[:, 0])
    with archive.catalogue.reading() as connection:
        afresh = new.all() or len(archive) > _GROWTH * setting(connection, "laid_out", 0)
    progress.say("Drawing the map")
    rng, vectors = np.random.default_rng(seed), archive.mean_vectors
    new |= afresh
    landmarks = np.sort(rng.permutation(np.flatnonzero(new if afresh else ~new))[:_MOST_LANDMARKS])
    if afresh:
        positions[landmarks] = _embed(vectors[landmarks])
    others = np.setdiff1d(np.flatnonzero(new), landmarks)
    for block in np.array_split(others, len(others) // 4096 + 1):
        positions[block] = _beside(vectors[block], vectors[landmarks], positions[landmarks], rng)
    with archive.catalogue.writing() as connection:
        connection.executemany(
            "UPDATE recordings SET (x, y) = (?, ?) WHERE id = ?",
            zip(*positions[new].round(4).T.tolist(), archive.ids[new].tolist(), strict=True),
        )
        if afresh:
            put_setting(connection, "laid_out", len(archive))
        mark_changed(connection)


@parallel.one_blas_thread()
def _embed(vectors: Floats) -> Doubles:
    """Give places that are centred, and have a spread of one."""
    varied = len(np.unique(vectors, axis=0)) > _NEIGHBOURS
    points = embed(vectors) if varied else vectors[:, :2].astype(np.float64)
    points -= points.mean(axis=0)
    return np.asarray(points / (points.std() or 1))


def _beside(vectors: Floats, landmarks: Floats, positions: Doubles, rng: np.random.Generator) -> Doubles:
    """Give the median place of the nearest landmarks, moved a little so that no point hides another."""
    count = min(_NEIGHBOURS, len(landmarks))
    nearest = np.argpartition(-vectors @ landmarks.T, count - 1, axis=1)[:, :count]
    return np.asarray(np.median(positions[nearest], axis=1) + rng.normal(0, 0.03, (len(vectors), 2)))
