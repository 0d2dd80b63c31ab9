"""What a search gives."""

from collections.abc import Iterable
from typing import NamedTuple

from audiolect.archive.reader import Archive


class Hit(NamedTuple):
    """A stretch of a file, in seconds."""

    path: str
    start: float
    end: float
    score: float
    match: str
    """Why it was found: "same", "alike", "words", "transcript" (machine-made words), "label", "predicted", "mark",
    "filter", or a tier in the singular, such as "event"."""
    text: str
    id: int
    """The recording's id in the archive."""


class Hits(list[Hit]):
    """The best hits of a search, out of the `total` that match.

    The total is None for a search by example, since everything sounds somewhat alike.
    """

    def __init__(self, hits: Iterable[Hit] = (), total: int | None = None) -> None:
        super().__init__(hits)
        self.total = total


def hit(
    archive: Archive, place: int, span: tuple[float, float], score: float, match: str, text: str = ""
) -> Hit:
    return Hit(archive.shown_path(place), *span, round(float(score), 4), match, text, int(archive.ids[place]))
