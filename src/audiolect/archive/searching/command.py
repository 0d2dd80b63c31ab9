"""The `search` command."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from audiolect.archive.cues import find_words
from audiolect.archive.opening import Table, as_archive, guard_archive
from audiolect.archive.reader import Archive
from audiolect.archive.searching.classes import members_of
from audiolect.archive.searching.examples import by_example
from audiolect.archive.searching.hits import Hit, Hits, hit
from audiolect.core import progress
from audiolect.core.arrays import Flags
from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.features import DEFAULT_FRONT_END, Audio, Clip, as_clip
from audiolect.io import Identifiers, Recording
from audiolect.io.tables.writing import write_table
from audiolect.pipeline.sample import read_clip

_TOP, _ALL = 10, 1 << 40


def search(
    archive: PathName | Archive,
    example: Audio | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    text: str | None = None,
    label: str | None = None,
    where: Sequence[str] | str = (),
    top: int | None = None,
    elsewhere: bool = False,
    output: PathName | None = None,
    details: bool = False,
) -> Hits:
    """Search an archive by an example, by words, by class or by conditions.

    Parameters
    ----------
    archive : path or Archive
        For many queries, pass an open `Archive`.
    example : path, Recording, Clip or (samples, rate), default None
        Audio to look for. The same audio comes first, and then what sounds alike.
    start, end : float, default None
        The stretch of the example, in seconds. None is its own start or end.
    text : str, default None
        Words, "a phrase" or a prefix* in the subtitles and transcripts.
    label : str, default None
        A class: a label, an event, a sound such as "music", or a domain. It narrows any other search.
    where : str or list of str, default ()
        Conditions such as "genre=news" or "music>0.5". They narrow any other search.
    top : int, default None
        The most hits to give. None is 10, or all of them for a class that has detections.
    elsewhere : bool, default False
        Leave out the example itself.
    output : path, default None
        A table to write the hits to.
    details : bool, default False
        Also write the columns `match` and `text`.

    Returns
    -------
    Hits
        A list of `Hit`, the best first. Its `total` tells how many match in all.

    Examples
    --------
    >>> hits = audiolect.search("archive", label="rain", top=2)
    >>> [hit.match for hit in hits], hits.total > 2
    (['label', 'label'], True)
    """
    conditions = [where] if isinstance(where, str) else where
    require(example is None or text is None, "search by a recording or by --text, not both")
    asked = example is not None or text is not None or label is not None or conditions
    require(asked, "give a recording to search for, --text, --class or --where")
    about_example = start is not None or end is not None or elsewhere
    require(example is not None or not about_example, "--start, --end and --elsewhere go with a recording")
    require(top is None or top >= 1, "--top must be at least 1")
    opened, query = as_archive(archive), None if example is None else _query(example, start, end)
    guard_archive(opened, output, inputs=[query.recording.path] if query else [])
    if not len(opened):
        progress.say("The archive has no recordings to search: `index` was stopped, or its files are away")
    allowed = opened.passing(conditions)
    most = min(top or _TOP, _ALL)
    if label is not None:
        members = members_of(opened, label)
        allowed &= np.isin(np.arange(len(opened)), members.places)
    if query is not None:
        hits = by_example(opened, query, allowed, most, elsewhere=elsewhere)
    elif text is not None:
        hits = _by_words(opened, text, allowed, most)
    elif label is not None:
        hits = members.hits(opened, allowed, _ALL if top is None and members.timed.any() else most)
    else:
        places = np.flatnonzero(allowed)
        hits = Hits(
            (hit(opened, place, opened.span(place), 1, "filter") for place in places[:most]), len(places)
        )
    if output is not None:
        write_table(*hit_table(opened, hits, details=details), output)
    return hits


def hit_table(archive: Archive, hits: Sequence[Hit], *, details: bool) -> Table:
    """Give the hits as rows. These end with the track, the channel and the id of recordings that have them."""
    width = 6 if details else 4
    recordings = {each: archive.recording(archive.places[each]) for each in {found.id for found in hits}}
    identifiers = Identifiers(list(recordings.values()))
    rows: list[Sequence[object]] = [(*each[:width], *identifiers.cells(recordings[each.id])) for each in hits]
    return (*Hit._fields[:width], *identifiers.columns), rows


def _by_words(archive: Archive, words: str, allowed: Flags, top: int) -> Hits:
    with archive.catalogue.reading() as connection:
        found, total = find_words(connection, words, archive.ids[allowed], top)
    hits = Hits(total=total)
    for recording, (start, end, text), score in found:
        place = archive.places[recording]
        match = "transcript" if archive.transcriber(place) else "words"
        hits.append(hit(archive, place, (round(start, 3), round(end, 3)), score, match, text))
    return hits


def _query(example: Audio, start: float | None, end: float | None) -> Clip:
    if not isinstance(example, str | os.PathLike | Recording):
        require(
            start is None and end is None,
            "audio in memory is searched for whole; pass a path to choose a stretch",
        )
        return as_clip(example, DEFAULT_FRONT_END)
    recording = as_clip(example).recording
    start, end = recording.start if start is None else start, recording.end if end is None else end
    require(0 <= start < (math.inf if end is None else end), "--start must be at least 0, and before --end")
    return read_clip(replace(recording, start=start, end=end))
