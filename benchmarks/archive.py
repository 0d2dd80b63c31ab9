"""Search in an archive: how well it finds, how large the index is, and how fast a large one answers."""

import tempfile
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from common import RATE, heading, percent, row, samples_of, timed
from sklearn.manifold import TSNE, trustworthiness
from threadpoolctl import threadpool_limits

from audiolect import Clip
from audiolect.archive import Archive
from audiolect.archive.indexing import index
from audiolect.archive.indexing.embedding import embed
from audiolect.archive.playback import as_mp3
from audiolect.archive.searching import search
from audiolect.features import load_frames

TABLES = {"shows": "shows/episodes.csv", "esc10": "esc10/clips.csv"}
SCRATCH = tempfile.TemporaryDirectory(prefix="audiolect-benchmark-")


@cache
def indexed(data, name):
    index(data / TABLES[name], Path(SCRATCH.name, name))
    return Archive(Path(SCRATCH.name, name))


def write_noisy_mp3(samples, decibels, path, rng):
    """White noise is added before the encoding."""
    noise = rng.standard_normal(len(samples)) * samples.std() * 10 ** (-decibels / 20)
    path.write_bytes(as_mp3(samples + noise))


def spoiled_excerpts(archive, count, seconds, decibels, rng):
    """The id, the start and an MP3 file of excerpts at random times."""
    long_enough = np.flatnonzero(archive.frames >= 100 * seconds + 1)
    for number, place in enumerate(np.resize(rng.permutation(long_enough), count)):
        samples = samples_of(archive.recording(place))
        first = rng.integers(len(samples) - seconds * RATE)
        path = Path(SCRATCH.name, f"query-{number}.mp3")
        write_noisy_mp3(samples[first : first + seconds * RATE], decibels, path, rng)
        yield int(archive.ids[place]), first / RATE, path


def alike(arguments):
    archive = indexed(arguments.data, "esc10")
    labels, folds = archive.column("label").codes, archive.column("fold").codes + 1
    clips = [Clip(archive.recording(place)) for place in range(len(archive))]
    frames = [load_frames(clip) for clip in clips]
    heading("Precision at 5 on esc10, %", "Folds", "MFCC statistics, 13", "With deltas, 39", "search")
    for used in ([3, 4, 5], [1, 2, 3, 4, 5]):
        places, figures = np.flatnonzero(np.isin(folds, used)), []
        for width in (13, 39):
            statistics = np.array([np.r_[each[:, :width].mean(0), each[:, :width].std(0)] for each in frames])
            statistics = ((statistics - statistics.mean(0)) / statistics.std(0))[places]
            statistics /= np.linalg.norm(statistics, axis=1, keepdims=True)
            cosines = np.where(folds[places, None] == folds[places], -2, statistics @ statistics.T)
            figures.append((labels[places][np.argsort(-cosines)[:, :5]] == labels[places, None]).mean())
        right = 0
        for place in places:
            hits = search(
                archive, clips[place], where=[f"fold={n}" for n in used if n != folds[place]], top=5
            )
            right += sum(labels[archive.place_of(hit.id)] == labels[place] for hit in hits)
        row(", ".join(map(str, used)), *map(percent, [*figures, right / 5 / len(places)]))


def short_queries(arguments):
    """Each clip's excerpt is searched for in an archive of all 400. Its own clip is left out of the hits."""
    archive, rng = indexed(arguments.data, "esc10"), np.random.default_rng(0)
    labels, folds = archive.column("label").codes, archive.column("fold").codes + 1
    clips = [Clip(archive.recording(place)) for place in range(len(archive))]
    choices = {
        "the loudest": np.argmax,
        "any within 20 dB of it": lambda power: rng.choice(np.flatnonzero(power > power.max() / 100)),
        "the first, silent or not": lambda power: 0,
    }
    heading("Precision at 5 of excerpts of esc10, %", "Excerpt", "Seconds", "Folds 3 to 5", "All five")
    for (name, choose), frames in product(choices.items(), (100, 200)):
        right = []
        for place, clip in enumerate(clips):
            first = choose(np.convolve(np.exp(clip.loudness), np.ones(frames), "valid"))
            hits = search(archive, clip.part(slice(first, first + frames)), top=8)
            others = [archive.place_of(hit.id) for hit in hits if hit.id != archive.ids[place]]
            right.append(np.mean(labels[others[:5]] == labels[place]))
        row(name, frames // 100, percent(np.mean(right, where=folds > 2)), percent(np.mean(right)))


def embedding(arguments):
    heading("t-SNE of simulated vectors, 500 steps, one thread", "Points", "By", "Seconds", "Trustworthiness")
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(20, 48))[rng.integers(20, size=2500)] + rng.normal(size=(2500, 48))).astype(
        "f"
    )
    for name, work in (
        ("audiolect", embed),
        ("scikit-learn", TSNE(max_iter=500, random_state=0).fit_transform),
    ):
        with threadpool_limits(1):
            seconds, places = timed(partial(work, points), 2)
        row(len(points), name, f"{seconds:.2f}", f"{trustworthiness(points, places):.3f}")


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def size(arguments):
    heading("Size in MB", "Corpus", "Hours", "Models", "Catalogue", "Catalogue an hour", "All an hour")
    for name in TABLES:
        archive = indexed(arguments.data, name)
        hours, whole = archive.seconds / 3600, megabytes(archive.catalogue.folder)
        models = megabytes(archive.catalogue.folder / "models")
        row(
            name,
            *(f"{x:.2f}" for x in (hours, models, whole - models, (whole - models) / hours, whole / hours)),
        )


PARTS = [alike, short_queries, embedding, size]
