"""Places recordings on a map, so that those which sound alike lie together."""

import numpy as np
from threadpoolctl import threadpool_limits

from audiolect import progress
from audiolect.archive.catalogue import mark_changed, put_setting, setting
from audiolect.archive.reader import Archive
from audiolect.arrays import Doubles, Floats

_MOST_LANDMARKS = 2500
_NEIGHBOURS = 5
_GROWTH = 1.5
"""The map stays as the user knows it until the archive has grown by this factor."""


def update_map(archive: Archive, seed: int) -> None:
    """Give a place to each recording that has none."""
    positions = archive.positions.copy()
    new = np.isnan(positions[:, 0])
    if not new.any():
        return
    with archive.catalogue.reading() as connection:
        afresh = new.all() or len(archive) > _GROWTH * setting(connection, "laid_out", 0)
    progress.say("Drawing the map")
    rng, vectors = np.random.default_rng(seed), archive.mean_vectors
    new |= afresh
    landmarks = np.sort(rng.permutation(np.flatnonzero(new if afresh else ~new))[:_MOST_LANDMARKS])
    if afresh:
        positions[landmarks] = _embed(vectors[landmarks], seed)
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


def _embed(vectors: Floats, seed: int) -> Doubles:
    """t-SNE, centred and with a spread of one."""
    from sklearn.manifold import TSNE

    points = vectors[:, :2].astype(np.float64)
    if len(np.unique(vectors, axis=0)) > _NEIGHBOURS:
        embedding = TSNE(perplexity=min(30, len(vectors) / 3), max_iter=500, random_state=seed % 2**32)
        with threadpool_limits(1):  # Its sums would depend on the number of threads.
            points = embedding.fit_transform(vectors).astype(np.float64)
    points -= points.mean(axis=0)
    return np.asarray(points / (points.std() or 1))


def _beside(vectors: Floats, landmarks: Floats, positions: Doubles, rng: np.random.Generator) -> Doubles:
    """The median place of the nearest landmarks, moved a little so that no point hides another."""
    count = min(_NEIGHBOURS, len(landmarks))
    nearest = np.argpartition(-vectors @ landmarks.T, count - 1, axis=1)[:, :count]
    return np.asarray(np.median(positions[nearest], axis=1) + rng.normal(0, 0.03, (len(vectors), 2)))
