"""What the user says of stretches of time, and which time that vouches for."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

KINDS = ("event", "rejected", "replaced", "reviewed", "speaker")


class Mark(NamedTuple):
    """A stretch in seconds of its file.

    An "event" says that `label` is heard there. A detection is "rejected" if it is wrong, and "replaced" if it
    was moved or renamed. In a "reviewed" stretch every event is marked. A "speaker" names the voice there.
    """

    kind: str
    start: float
    end: float
    label: str


class ReviewedCut(NamedTuple):
    """A stretch in which whatever is not one of the `events` is background."""

    start: float
    end: float
    events: list[Mark]


def read_marks(connection: sqlite3.Connection, recording: int | None = None) -> dict[int, list[Mark]]:
    """Read the marks that stand, in the order of time, of one recording or of all."""
    # SQLite takes the other columns from the row that has the maximum.
    query = (
        "SELECT max(id), stands, recording, kind, start, stop, label FROM marks "
        "WHERE ?1 IS NULL OR recording = ?1 GROUP BY recording, start, stop, kind, label"
    )
    found = defaultdict(list)
    for _, stands, owner, *mark in connection.execute(query, [recording]):
        if stands:
            found[owner].append(Mark(*mark))
    return {owner: sorted(marks, key=lambda mark: mark[1:]) for owner, marks in found.items()}


def reviewed_cuts(marks: Iterable[Mark]) -> list[ReviewedCut]:
    """Join the events and the reviewed stretches. Nobody has vouched for the time between these cuts."""
    cuts: list[ReviewedCut] = []
    for mark in sorted(marks, key=lambda mark: mark.start):
        if mark.kind not in ("event", "reviewed"):
            continue
        if not cuts or mark.start > cuts[-1].end:
            cuts.append(ReviewedCut(mark.start, mark.end, []))
        cuts[-1] = cuts[-1]._replace(end=max(cuts[-1].end, mark.end))
        if mark.kind == "event":
            cuts[-1].events.append(mark)
    return cuts
