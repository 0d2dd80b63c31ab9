"""Cells that hold several labels, such as "dog; rain"."""

import re
from collections.abc import Iterable

from audiolect.io.recording import column_key


def split_labels(cells: Iterable[str], known: Iterable[str] = ()) -> list[list[str]]:
    """Each cell's labels. Those that differ only in case are spelled as in `known`, or as first seen."""
    spellings = {column_key(label): label for label in known}
    parts = ([part.strip() for part in re.split("[;|]", cell) if part.strip()] or [cell] for cell in cells)
    return [sorted({spellings.setdefault(column_key(label), label) for label in labels}) for labels in parts]


def join_labels(labels: Iterable[object]) -> str:
    return ";".join(sorted(map(str, labels)))
