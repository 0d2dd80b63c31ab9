"""Word error rates as a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class WordErrors(NamedTuple):
    """One group of recordings. Rates are percentages of its reference words, and None if it has none."""

    group: str
    recordings: int
    words: int
    substitutions: int
    deletions: int
    insertions: int
    wer: float | None = None
    baseline_wer: float | None = None
    difference: float | None = None
    """`wer` less `baseline_wer`. `low` and `high` bound its 95% interval."""
    low: float | None = None
    high: float | None = None


def word_error_table(rows: Sequence[WordErrors]) -> tuple[Sequence[str], list[Sequence[Any]]]:
    """The comparison's columns are shown only if there is a baseline."""
    compared = any(row.baseline_wer is not None for row in rows)
    width = len(WordErrors._fields) if compared else WordErrors._fields.index("baseline_wer")
    return WordErrors._fields[:width], [row[:width] for row in rows]
