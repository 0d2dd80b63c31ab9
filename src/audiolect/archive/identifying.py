"""The `identify` command: a cue sheet of the archive's recordings that are played in others."""

import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from audiolect.archive.fingerprints.finding import PLAYS
from audiolect.archive.fingerprints.matches import Match, claims_from, length, shared
from audiolect.archive.fingerprints.peaks import TICKS, PeakPicker
from audiolect.archive.fingerprints.stored import StoredFingerprints
from audiolect.archive.opening import as_archive, guard_archive
from audiolect.archive.reader import Archive
from audiolect.core.errors import FileError
from audiolect.core.files import PathName
from audiolect.core.timeline import FRAMES_PER_SECOND, to_frame, to_seconds
from audiolect.features import Clip
from audiolect.features.clips import MIN_FRAMES
from audiolect.io import Identifiers, Recording
from audiolect.io.tables.writing import write_table
from audiolect.pipeline.inputs import OnError, Source, as_corpus, warn
from audiolect.pipeline.loop import clip_by_clip, over_recordings, resumable
from audiolect.pipeline.outputs import guard
from audiolect.runtime.cluster import Cluster, clustered

_SAME_SOUND = 0.4
"""A match is another copy of a better one's sound if that has this share of its peaks too."""
_SHORTEST_REST, _MINUTE = to_frame(2), to_frame(60)
_UNSURE_EDGE = to_frame(0.4)
"""A play that stops this near an end of either recording is taken to reach it."""


class Play(NamedTuple):
    """A stretch of a file in which a recording of the archive is played. Times are in seconds."""

    path: str
    start: float
    end: float
    reference: str
    """The archive's file."""
    reference_start: float
    """The time in that file which is heard at `start`."""
    speed: float
    """1.04 is 4% faster than in the archive."""
    score: float
    """The share of the reference's spectral peaks that are heard: about 0.9 for a clean copy, 0.5 under speech."""
    id: int
    """The reference's id in the archive."""


COLUMNS = Play._fields[:-1]


class _Found(NamedTuple):
    matches: list[Match]
    frames: int


def identify(
    archive: PathName | Archive,
    inputs: Source,
    output: PathName | None = None,
    *,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> list[Play]:
    """Find each play of an archive's recordings in other recordings.

    A play may lie under speech, and be up to 10% faster or slower, with or without a change of pitch.

    Parameters
    ----------
    archive : path or Archive
        The known recordings, as `index` stored them. Their media need not be there.
    inputs : path, Corpus or list of paths
        Recordings, folders or tables to look through.
    output : path, default None
        A table to write the plays to.
    cluster : str or distributed.Client, default None
        A Dask scheduler whose workers can read the archive and the inputs. None is this machine.
    jobs : int, default None
        Threads. None is all cores.
    on_error : callable, default a warning
        Gets the `FileError` of each input that cannot be read.

    Returns
    -------
    list of Play
        In the order of the inputs, and then of time.

    Examples
    --------
    >>> [play] = audiolect.identify("archive", "sounds/rain/rain-01.wav")
    >>> play.reference, play.start, play.speed
    ('sounds/rain/rain-01.wav', 0.0, 1.0)
    """
    found: list[Play] = []
    stream_plays(
        archive,
        inputs,
        output,
        lambda _, plays: found.extend(plays),
        cluster=cluster,
        jobs=jobs,
        on_error=on_error,
    )
    return found


@clustered
def stream_plays(
    archive: PathName | Archive,
    inputs: Source,
    output: PathName | None = None,
    take: Callable[[Recording, list[Play]], object] | None = None,
    *,
    cluster: Cluster = None,
    jobs: int | None = None,
    on_error: OnError = warn,
) -> None:
    """Do as `identify` does, but give `take` each recording with its plays in turn, and hold none."""
    opened, corpus = as_archive(archive), as_corpus(inputs)
    recordings, identifiers = corpus.recordings, Identifiers(corpus.recordings)
    guard_archive(opened, output)
    guard([output], corpus)
    _require_peaks(opened)
    work = clip_by_clip(partial(_find_in, opened.fingerprints, _own_places(opened, recordings), jobs), jobs)

    def rows() -> Iterable[Sequence[Any]]:
        results = over_recordings(work, recordings, "Identifying", audio=False, jobs=jobs, on_error=on_error)
        for number, found in results:
            plays = [_play(opened, recordings[number], found.frames, match) for match in found.matches]
            if take:
                take(recordings[number], plays)
            yield from play_rows(identifiers, recordings[number], plays)

    with resumable("identify", [opened.catalogue.folder, opened.generation, opened.digests], recordings):
        if output is None:
            for _ in rows():
                pass
        else:
            write_table([*COLUMNS, *identifiers.columns], rows(), output)


def archived_plays(archive: Archive, place: int) -> list[Play]:
    """Give the plays of the archive's other recordings in one of its own, without reading its media."""
    others = [match for match in archive.fingerprints.peaks.find_again(place, []) if match.place != place]
    recording, frames = archive.recording(place), int(archive.frames[place])
    return [_play(archive, recording, frames, match) for match in _one_for_each_play(others, set())]


def play_rows(identifiers: Identifiers, recording: Recording, plays: Sequence[Play]) -> list[Sequence[Any]]:
    return [(*play[: len(COLUMNS)], *identifiers.cells(recording)) for play in plays]


def _require_peaks(archive: Archive) -> None:
    name = archive.catalogue.name
    if not len(archive):
        raise FileError(name, "has no recordings to identify: `index` was stopped, or its files are away")
    if old := archive.fingerprints.has_words.nonzero()[0].tolist():
        folder = os.path.commonpath([archive.path_of(place).parent for place in old])
        command = shlex.join(["audiolect", "index", *map(str, archive.sources or [Path(folder)]), "-o", name])
        raise FileError(
            name,
            f"{len(old)} of its {len(archive)} recordings have only the fingerprint of version 0.2, which `identify` "
            f"cannot use. With their media present, index them once more, which keeps labels and names: {command}",
        )


def _own_places(archive: Archive, recordings: Sequence[Recording]) -> dict[Path, set[int]]:
    """Give the archive's places for each input that it holds itself."""
    named = defaultdict(list)
    for place, stored in enumerate(archive.paths):
        named[os.fsdecode(stored.rpartition(b"/")[2])].append(place)
    files = {each.path.absolute() for each in recordings if each.path.name in named}
    places = defaultdict(set)
    for name in {file.name for file in files}:
        for place in named[name]:
            places[os.path.realpath(archive.path_of(place))].add(place)
    return {file: places[os.path.realpath(file)] for file in files}


def _find_in(
    stored: StoredFingerprints, own: Mapping[Path, set[int]], jobs: int | None, clip: Clip
) -> _Found:
    picker = PeakPicker(clip.front_end.sample_rate)
    for block in clip.samples():
        picker.hear(block)
    if (frames := to_frame(picker.seconds)) < MIN_FRAMES:
        clip.load()  # It refuses a recording so short, in the words that every command uses.
    matches = stored.peaks.find(picker.finish(), PLAYS, jobs)
    return _Found(_one_for_each_play(matches, own.get(clip.recording.path.absolute(), set())), frames)


def _one_for_each_play(matches: Sequence[Match], own: set[int]) -> list[Match]:
    """Choose among the matches, which come best first, and put them in the order of time.

    Music that repeats itself fits in several ways, and the archive may hold one sound in several recordings. The
    input's `own` places fit everywhere, and hide nothing that is played in it.
    """
    kept: list[Match] = []
    by_minute: dict[int, list[int]] = defaultdict(list)
    for match in matches:
        (start, end), claimed = match.here, 0
        minutes = range(start // _MINUTE, end // _MINUTE + 1)
        for number in sorted({number for minute in minutes for number in by_minute[minute]}):
            if shared((rival := kept[number]).here, match.here) <= 0:
                continue
            if rival.place == match.place:
                before, after = (start, min(rival.here[0], end)), (max(rival.here[1], start), end)
                start, end = max(before, after, key=length)
            elif rival.place not in own and match.place not in own:
                claimed |= claims_from(rival, match.here[0])
        is_new = (claimed & match.claims).bit_count() <= _SAME_SOUND * match.claims.bit_count()
        if is_new and end - start >= min(_SHORTEST_REST, length(match.here) / 2):
            for minute in minutes:
                by_minute[minute].append(len(kept))
            kept.append(match.over(start, end)._replace(claims=claims_from(match, start)))
    return sorted((match._replace(claims=0) for match in kept), key=lambda match: match.here)


def _play(archive: Archive, recording: Recording, frames: int, match: Match) -> Play:
    # A drift of under a tick cannot be told from none.
    speed = 1.0 if abs(match.speed - 1) * length(match.here) < FRAMES_PER_SECOND / TICKS else match.speed
    before = min(match.here[0], match.there[0] / speed)
    after = min(frames - match.here[1], (archive.frames[match.place] - match.there[1]) / speed)
    start = match.here[0] - (before if before < _UNSURE_EDGE else 0)
    end = match.here[1] + (after if after < _UNSURE_EDGE else 0)
    return Play(
        recording.name,
        round(recording.start + to_seconds(round(start)), 3),
        round(recording.start + to_seconds(round(end)), 3),
        archive.shown_path(match.place),
        archive.span(match.place, match.at(start))[0],
        round(speed, 3),
        round(match.score, 3),
        int(archive.ids[match.place]),
    )
