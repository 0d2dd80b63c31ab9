"""Finds the links of a chained Ogg file: whole streams, one after another, as radio recorders write them.

FFmpeg stops where the format changes, and neither measures nor seeks past the first link.
"""

import itertools
import os
import re
from contextlib import suppress
from pathlib import Path

OGG_ENDINGS = (".ogg", ".oga", ".ogv", ".opus", ".spx")
_FIRST_PAGE = re.compile(b"OggS\0\2")
_PAGE_HEADER, _LONGEST_HEADER = 27, 27 + 255
_READ_BYTES = 1 << 20


def link_bytes(path: Path) -> list[tuple[int, int]]:
    """Where each link starts and ends. It is empty for a file that is not Ogg, or cannot be read."""
    starts, after, size = [], -1, 0
    with suppress(OSError), path.open("rb") as file:
        while len(piece := file.read(_READ_BYTES + _LONGEST_HEADER)) > _PAGE_HEADER:
            for page in _FIRST_PAGE.finditer(piece):
                if (start := page.start()) < _READ_BYTES and start + _PAGE_HEADER < len(piece):
                    if (
                        size + start != after
                    ):  # The first pages of streams that play together follow each other.
                        starts.append(size + start)
                    body = start + _PAGE_HEADER + piece[start + _PAGE_HEADER - 1]
                    after = size + body + sum(piece[start + _PAGE_HEADER : body])
            size = file.seek(size + _READ_BYTES)
        return list(itertools.pairwise([*starts, file.seek(0, os.SEEK_END)]))
    return []
