"""The `search` and `repeats` commands."""

import math
from collections.abc import Sequence
from dataclasses import replace

from audiolect.archive import Archive, Hit
from audiolect.archive.opening import Table, as_archive, guard_archive
from audiolect.archive.repeats import Repeat, find_repeats
from audiolect.archive.search import by_class, by_example, by_filter, by_words, membership
from audiolect.core import progress
from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.features import Audio, Clip, as_clip
from audiolect.io.tables.writing import write_table
from audiolect.pipeline.sample import read_clip


def search(
    archive: PathName | Archive,
    example: Audio | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    text: str | None = None,
    label: str | None = None,
    where: Sequence[str] | str = (),
    top: int = 10,
    elsewhere: bool = False,
    output: PathName | None = None,
    details: bool = False,
) -> list[Hit]:
    """The best `top` stretches for an `example` (from `start` to `end` in seconds), or for words of `text`.

    `label` is a class, and `where` holds conditions such as "genre=news". They narrow a search, or are one
    by themselves. `elsewhere` leaves out the example itself. For many queries, pass an open `Archive`.
    """
    conditions = [where] if isinstance(where, str) else where
    require(example is None or text is None, "search by a recording or by --text, not both")
    asked = example is not None or text is not None or label is not None or conditions
    require(asked, "give a recording to search for, --text, --class or --where")
    about_example = start is not None or end is not None or elsewhere
    require(example is not None or not about_example, "--start, --end and --elsewhere go with a recording")
    require(top >= 1, "--top must be at least 1")
    opened, query = as_archive(archive), None if example is None else _query(example, start, end)
    guard_archive(opened, output, inputs=[query.recording.path] if query else [])
    if not len(opened):
        progress.say("The archive has no recordings to search: `index` was stopped, or its files are away")
    allowed = opened.passing(conditions)
    members = None if label is None else membership(opened, label)
    if members is not None:
        allowed &= members.scores > 0
    if query is not None:
        hits = by_example(opened, query, allowed, min(top, 1 << 40), elsewhere=elsewhere)
    elif text is not None:
        hits = by_words(opened, text, allowed, top)
    else:
        hits = by_filter(opened, allowed, top) if members is None else by_class(opened, members, allowed, top)
    if output is not None:
        write_table(*hit_table(hits, details=details), output)
    return hits


def hit_table(hits: Sequence[Hit], *, details: bool) -> Table:
    width = 6 if details else 4
    return Hit._fields[:width], [each[:width] for each in hits]


def repeats(
    archive: PathName | Archive, output: PathName | None = None, *, shortest: float = 2.0
) -> list[Repeat]:
    """Duplicate recordings, and stretches of at least `shortest` seconds that are heard more than once."""
    opened = as_archive(archive)
    guard_archive(opened, output)
    found = find_repeats(opened, shortest)
    if output is not None:
        write_table(*repeat_table(found), output)
    return found


def repeat_table(found: Sequence[Repeat]) -> Table:
    return Repeat._fields[:-1], [each[:-1] for each in found]


def _query(example: Audio, start: float | None, end: float | None) -> Clip:
    if isinstance(example, Clip):
        require(
            start is None and end is None, "a Clip is searched for whole; pass a path to choose a stretch"
        )
        return example
    recording = as_clip(example).recording
    start, end = recording.start if start is None else start, recording.end if end is None else end
    require(0 <= start < (math.inf if end is None else end), "--start must be at least 0, and before --end")
    return read_clip(replace(recording, start=start, end=end))
