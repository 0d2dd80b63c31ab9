"""Subtitles in the catalogue's full-text index: storing them, reading them back, and finding words."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterable
from functools import reduce

import numpy as np

from audiolect.archive.catalogue import as_text
from audiolect.core.arrays import Integers
from audiolect.core.errors import require
from audiolect.io import Cue

_PLACE_BITS = 24
_BREAK = "\u200b"
# Thai, Lao, kana and Han are written without spaces, so each character is a word and a word is a phrase.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]")
_MOST_TERMS = 64
_MOST_RANKED = 2000


def replace_cues(connection: sqlite3.Connection, recording: int, cues: Iterable[Cue]) -> None:
    first, last = _rowids(recording)
    connection.execute("DELETE FROM cues WHERE rowid BETWEEN ? AND ?", [first, last])
    connection.executemany(
        "INSERT INTO cues (rowid, text, start, stop) VALUES (?, ?, ?, ?)",
        ((rowid, _parted(cue.text), cue.start, cue.end) for rowid, cue in enumerate(cues, first)),
    )


def cues_of(connection: sqlite3.Connection, recording: int) -> list[Cue]:
    return _between(connection, *_rowids(recording))


def find_words(
    connection: sqlite3.Connection, typed: str, recordings: Integers, top: int
) -> list[tuple[int, Cue, float]]:
    """The recording, the cue and the score of the best places where all the words are said.

    Words in one cue score from 0.5 to 1, more for their typed order and for a short cue. Words spread over
    two cues in a row score less.
    """
    terms = _terms(typed)
    found: dict[int, tuple[int, Cue, float]] = {}

    def matching(query: str) -> Integers:
        listed = connection.execute(
            "SELECT group_concat(rowid) FROM (SELECT rowid FROM cues WHERE cues MATCH ?)", [query]
        ).fetchone()[0]
        rowids = np.fromstring(listed or "", np.int64, sep=",")
        return rowids[np.isin(rowids >> _PLACE_BITS, recordings)]

    def add(rowids: Integers, following: int, least: float) -> None:
        for rowid in rowids[: max(top, _MOST_RANKED)].tolist():
            if rowid not in found and rowid + following not in found:
                cues = _between(connection, rowid, rowid + following)
                text = " ".join(cue.text for cue in cues)
                score = least + min(len(typed) / max(len(text), 1), 1) / 4
                found[rowid] = rowid >> _PLACE_BITS, Cue(cues[0].start, cues[-1].end, text), score

    add(matching(" + ".join(terms)), 0, 0.75)
    if len(terms) > 1 and len(found) < top:
        add(matching(" AND ".join(terms)), 0, 0.5)
    if len(terms) > 1 and len(found) < top:
        holders = [matching(term) for term in terms]
        pairs = reduce(np.intersect1d, (np.concatenate([rowids, rowids - 1]) for rowids in holders))
        add(pairs, 1, 0.25)
    return sorted(found.values(), key=lambda each: -each[2])[:top]


def _terms(typed: str) -> list[str]:
    """Each word or "quoted phrase" as an FTS5 string, in which no character is an operator."""
    parts = re.findall(r'"([^"]*)"|([^\s"]+)', unicodedata.normalize("NFC", typed).replace("\0", " "))
    wanted = [phrase or word for phrase, word in parts if any(map(str.isalnum, phrase or word))]
    require(wanted, "there are no words to search for")
    require(len(wanted) <= _MOST_TERMS, f"search for at most {_MOST_TERMS} words")
    return [f'"{_parted(term)}"' + "*" * term.endswith("*") for term in wanted]


def _between(connection: sqlite3.Connection, first: int, last: int) -> list[Cue]:
    query = "SELECT start, stop, text FROM cues WHERE rowid BETWEEN ? AND ? ORDER BY rowid"
    rows = connection.execute(query, [first, last])
    return [Cue(start, end, text.replace(_BREAK, "")) for start, end, text in rows]


def _parted(text: str) -> str:
    return _UNSPACED.sub(rf"{_BREAK}\g<0>{_BREAK}", as_text(text))


def _rowids(recording: int) -> tuple[int, int]:
    return recording << _PLACE_BITS, ((recording + 1) << _PLACE_BITS) - 1
