"""Splitting recordings into folds without letting one sound stand on both sides."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from audiolect.classify.copies import Fingerprints
from audiolect.core.arrays import Flags, Integers
from audiolect.features import Clip
from audiolect.features.clips import digest_of
from audiolect.io import column_key
from audiolect.runtime import parallel

ENOUGH_HELD_OUT = 2000
"""Recordings whose held-out scores settle the few weights that are fitted on them."""
LEAST_IN_A_SHARD = 10
SPEAKER_COLUMNS = ("speaker", "speaker_id", "speaker id", "speakerid", "client_id")
ENOUGH_SPEAKERS = 8


def related_groups(
    recordings: Sequence[Clip | np.ndarray],
    *columns: Sequence[Hashable],
    audio: bool | Fingerprints = True,
    jobs: int | None = 1,
) -> Integers:
    """A group number for each recording, in order of first appearance.

    Cuts of one file, and recordings that share a non-empty cell of a column, are one group. With `audio`, which
    may be the clips' fingerprints if they are at hand, so are copies, in whatever encoding.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ties: dict[Hashable, int] = {}
    clips = [each for each in recordings if isinstance(each, Clip)]
    described = [clip.recording for clip in clips]
    cut = {
        path: path.resolve()
        for path in {each.path for each in described if each.start or each.end is not None}
    }
    pairs = []
    if audio and len(clips) == len(recordings):
        fingerprints = audio if isinstance(audio, Fingerprints) else Fingerprints.of(clips, jobs)
        pairs = fingerprints.found_in(clips, fingerprints, jobs)
    digests = list(parallel.map_in_order(digest_of, recordings, 1, portable=True)) if audio else []
    for i, recording in enumerate(recordings):
        keys: list[Hashable] = [i]
        if audio:
            keys.append(("audio", digests[i]))
        if isinstance(recording, Clip) and recording.recording.path in cut:
            keys.append(cut[recording.recording.path])
        keys += [(number, column[i]) for number, column in enumerate(columns) if column[i] != ""]
        pairs += [(i, ties.setdefault(key, i)) for key in keys]
    links = coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(len(recordings),) * 2)
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def speakers_of(recordings: Sequence[Clip | np.ndarray], labels: Sequence[Hashable]) -> list[str]:
    """Each recording's speaker, or '' for none. All are '' if the speaker is the label: each class has only one."""
    rows = [each.recording.columns if isinstance(each, Clip) else {} for each in recordings]
    speakers = [column_key(next(filter(None, map(row.get, SPEAKER_COLUMNS)), "")) for row in rows]
    named = {pair for pair in zip(labels, speakers, strict=True) if pair[1]}
    return speakers if len(named) > len({label for label, _ in named}) else [""] * len(rows)


def training_groups(
    recordings: Sequence[Clip | np.ndarray], labels: Integers, audio: bool | Fingerprints, jobs: int | None
) -> Integers:
    """The groups that a classifier holds out whole to calibrate itself. They are speakers too, if there are many."""
    speakers = speakers_of(recordings, labels.tolist())
    columns = [speakers] if len(set(speakers)) >= ENOUGH_SPEAKERS else []
    return related_groups(recordings, *columns, audio=audio, jobs=jobs)


def stratified_folds(
    labels: Integers, groups: Integers, n_folds: int, rng: np.random.Generator | None = None
) -> Integers:
    """Each recording's fold. A group stays whole, and each class is spread over the folds.

    Without `rng`, a class's groups are cut into runs in their listed order. Neighbours in a listing are often
    takes of one source, and then stay together.
    """
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    order = np.arange(len(first)) if rng is None else rng.permutation(len(first))
    folds, dealt = np.empty(len(first), np.int64), 0
    for label in np.unique(labels):
        members = order[labels[first][order] == label]
        folds[members] = np.sort((dealt + np.arange(len(members))) % n_folds)
        dealt += len(members)
    return folds[groups]


def inner_splits(labels: Integers, groups: Integers, n_folds: int, enough: float = np.inf) -> Iterator[Flags]:
    """Which recordings to hold out, fold by fold, until `enough` have been. Every class stays in training."""
    if groups.max() + 1 < n_folds:  # All is cut from a file or two, so runs in time are the best there is.
        groups = np.arange(len(groups))
    folds, held_so_far = stratified_folds(labels, groups, n_folds), 0
    for fold in range(n_folds):
        held = (folds == fold) & np.isin(labels, labels[folds != fold])
        if held.any() and held_so_far < enough:
            held_so_far += held.sum()
            yield held


def balanced_sample(labels: Integers, most: int, rng: np.random.Generator) -> Integers:
    """The sorted places of at most `most` recordings, taken from the largest classes last, and of every class."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    rank = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[np.argsort(rank, kind="stable")[: max(most, np.sum(rank == 0))]])


def shards_of(labels: Integers, size: int, rng: np.random.Generator) -> list[Integers]:
    """The sorted places of random shards of about `size` recordings, which together hold them all.

    Every shard has every class: one too small to share out lends each shard `LEAST_IN_A_SHARD` recordings.
    """
    count, sizes = -(-len(labels) // size), np.bincount(labels)
    shares = np.maximum(-(-sizes // count), np.minimum(sizes, LEAST_IN_A_SHARD))
    if shares.sum() > 0.75 * len(labels):
        return [np.arange(len(labels))]
    order = rng.permutation(len(labels))
    members = np.split(order[np.argsort(labels[order], kind="stable")], sizes.cumsum()[:-1])
    dealt = [np.resize(rows, (count, share)) for rows, share in zip(members, shares, strict=True)]
    return list(np.sort(np.hstack(dealt), axis=1))
