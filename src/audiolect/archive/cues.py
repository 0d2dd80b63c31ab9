"""Subtitles in the catalogue's full-text index: storing them, reading them back, and finding words."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from audiolect.archive.catalogue import as_text
from audiolect.archive.folding import CUE_END, HANGUL_SPACE, cue_tokens, tokens_of
from audiolect.core.arrays import Flags, Integers
from audiolect.core.errors import require
from audiolect.io import Cue

_PLACE_BITS = 24
_MOST_TERMS, _MOST_TOKENS = 64, 256
_MOST_RANKED = 2000
# Double quotation marks of any language, and single curly ones that are not apostrophes.
_QUOTES = re.compile("[\u201c-\u201f«»「」『』\uff02]")
_SINGLY_QUOTED = re.compile(r"(?<!\w)[\u2018\u201a]([^\u2018\u201a]+?)[\u2019\u2018](?!\w)")

_Matcher = Callable[[str], Integers]
"""It gives the sorted rowids of the cues that match a query of FTS5."""


class Said(NamedTuple):
    """A place where the words are said. The `cue` may join several in a row."""

    recording: int
    cue: Cue
    score: float


class _Phrase(NamedTuple):
    tokens: list[str]
    is_prefix: bool

    def query(self, first: int = 0, stop: int | None = None, *, ends_cue: bool = False) -> str:
        """Give some of the tokens in FTS5's syntax. A part that is not the first must begin a cue."""
        tokens = " ".join(self.tokens[first:stop]).strip(f" {HANGUL_SPACE}") + f" {CUE_END}" * ends_cue
        return f'{"^" * bool(first)}"{tokens}"{"*" * (self.is_prefix and stop is None)}'


def replace_cues(connection: sqlite3.Connection, recording: int, cues: Iterable[Cue]) -> None:
    first, last = _rowids(recording)
    connection.execute("DELETE FROM cues WHERE rowid BETWEEN ? AND ?", [first, last])
    connection.executemany(
        "INSERT INTO cues (rowid, tokens, text, start, stop) VALUES (?, ?, ?, ?, ?)",
        (
            (rowid, cue_tokens(cue.text), as_text(cue.text), cue.start, cue.end)
            for rowid, cue in enumerate(cues, first)
        ),
    )


def cues_of(connection: sqlite3.Connection, recording: int) -> list[Cue]:
    return _between(connection, *_rowids(recording))


def has_cues(connection: sqlite3.Connection, recording: int) -> bool:
    return bool(connection.execute("SELECT 1 FROM cues WHERE rowid = ?", _rowids(recording)[:1]).fetchone())


def find_words(
    connection: sqlite3.Connection, typed: str, recordings: Integers, top: int
) -> tuple[list[Said], int]:
    """Give the best places in these recordings where all the words are said, and how many there are in all.

    Words in one cue score from 0.5 to 1, more for their typed order and for a short cue. Words spread over
    two cues in a row, and phrases that run on through several, score less.
    """
    found: list[Said] = []
    total = 0
    for rowids, following, least in _matches(cache(partial(_matching, connection)), _phrases(typed)):
        rowids = rowids[np.isin(rowids >> _PLACE_BITS, recordings)]
        total += len(rowids)
        for rowid in rowids[: max(top, _MOST_RANKED)].tolist() if len(found) < top else ():
            cues = _between(connection, rowid, rowid + following)
            text = " ".join(cue.text for cue in cues)
            score = least + min(len(typed) / max(len(text), 1), 1) / 4
            found.append(Said(rowid >> _PLACE_BITS, Cue(cues[0].start, cues[-1].end, text), score))
    return sorted(found, key=lambda each: -each.score)[:top], total


def _phrases(typed: str) -> list[_Phrase]:
    """Take each word or quoted phrase. A token holds no character that FTS5 reads as an operator."""
    parts = re.findall(r'"([^"]*)"|([^\s"]+)', _SINGLY_QUOTED.sub(r'"\1"', _QUOTES.sub('"', typed)))
    terms = (phrase or word for phrase, word in parts)
    phrases = [
        _Phrase(tokens, term.endswith(("*", "\uff0a"))) for term in terms if (tokens := tokens_of(term))
    ]
    require(phrases, "there are no words to search for")
    is_short = len(phrases) <= _MOST_TERMS and sum(len(each.tokens) for each in phrases) <= _MOST_TOKENS
    require(is_short, f"search for at most {_MOST_TERMS} words or phrases, of {_MOST_TOKENS} words in all")
    return phrases


def _matches(matching: _Matcher, phrases: list[_Phrase]) -> Iterator[tuple[Integers, int, float]]:
    """Give each kind of match, the best first: the first cues, how many cues follow each, and the least score."""
    in_order = matching(" + ".join(each.query() for each in phrases))
    yield in_order, 0, 0.75
    taken = matching(" AND ".join(each.query() for each in phrases))
    yield taken[~_among(taken, in_order)], 0, 0.5
    spans = sorted((_spans(matching, each) for each in phrases), key=lambda each: len(each[0]))
    for following in sorted({int(len(phrases) > 1)}.union(*spans) - {0}):
        # For each phrase: where it begins, and how far into a run of cues that may be.
        ways = [
            [(rows, at) for more, rows in each.items() for at in range(following - more + 1)]
            for each in spans
        ]
        firsts = _joined([rows - at for rows, at in ways[0]])
        for others in ways[1:]:
            firsts = firsts[np.any([_among(firsts + at, rows) for rows, at in others], axis=0)]
        runs = firsts[:, None] + np.arange(following + 1)
        fresh = runs[~_among(runs, taken).any(axis=1)]
        yield fresh[:, 0], following, 0.25
        taken = _joined([taken, fresh.ravel()])


def _spans(matching: _Matcher, phrase: _Phrase) -> dict[int, Integers]:
    """Give the cues in which a phrase begins, by the number of further cues that it runs through."""
    cuts = [at for at in range(1, len(phrase.tokens)) if phrase.tokens[at - 1] != HANGUL_SPACE]
    spans: dict[int, Integers] = {}
    # For each token at which the next cue may go on: the cues in which the phrase then began.
    begun: dict[int, Integers | None] = {0: None}
    while begun:
        reached: dict[int | None, list[Integers]] = defaultdict(list)
        for first, rows in begun.items():

            def going_on(query: str, rows: Integers | None = rows) -> Integers:
                return matching(query) if rows is None else rows[_among(rows + len(spans), matching(query))]

            for cut in (each for each in cuts if each > first):
                if len(ended := going_on(phrase.query(first, cut, ends_cue=True))):
                    reached[cut].append(ended)
                elif not len(going_on(phrase.query(first, cut))):
                    break
            else:
                reached[None].append(going_on(phrase.query(first)))
        spans[len(spans)] = _joined(reached[None])
        begun = {cut: _joined(rows) for cut, rows in reached.items() if cut}
    return {more: rows for more, rows in spans.items() if len(rows) or not more}


def _among(wanted: Integers, rows: Integers) -> Flags:
    """Do as `np.isin` for sorted `rows`, in time that grows only with what is wanted."""
    return np.asarray(rows.searchsorted(wanted) != rows.searchsorted(wanted, "right"))


def _joined(parts: list[Integers]) -> Integers:
    """Merge arrays of rowids. They are nearly sorted, which `np.unique` gains nothing from."""
    rows = np.sort(np.concatenate([np.zeros(0, np.int64), *parts]), kind="stable")
    return rows[np.diff(rows, prepend=rows[:1] - 1) > 0]


def _matching(connection: sqlite3.Connection, query: str) -> Integers:
    listed = connection.execute(
        "SELECT group_concat(rowid) FROM (SELECT rowid FROM cues WHERE cues MATCH ? ORDER BY rowid)", [query]
    ).fetchone()[0]
    return np.fromstring(listed or "", np.int64, sep=",")


def _between(connection: sqlite3.Connection, first: int, last: int) -> list[Cue]:
    query = "SELECT start, stop, text FROM cues WHERE rowid BETWEEN ? AND ? ORDER BY rowid"
    return list(map(Cue._make, connection.execute(query, [first, last])))


def _rowids(recording: int) -> tuple[int, int]:
    return recording << _PLACE_BITS, ((recording + 1) << _PLACE_BITS) - 1
