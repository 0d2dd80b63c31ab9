"""How the sources of a corpus are read."""

from typing import NamedTuple


class ReadOptions(NamedTuple):
    """These keywords of `read_corpus` reach the reader of each source."""

    audio: str | None = None
    path: str | None = None
    encoding: str | None = None
    annotations: bool = False
