"""Subtitles in the catalogue's full-text index: storing them, reading them back, and finding words."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from audiolect.archive.catalogue import as_text
from audiolect.archive.folding import CUE_END, HANGUL_SPACE, cue_tokens, tokens_of
from audiolect.core.arrays import Integers
from audiolect.core.errors import require
from audiolect.io import Cue

_PLACE_BITS = 24
_MOST_TERMS, _MOST_TOKENS = 64, 1000
_MOST_RANKED = 2000
# Double quotation marks of any language, and single curly ones that are not apostrophes.
_QUOTES = re.compile("[\u201c-\u201f«»「」『』\uff02]")
_SINGLY_QUOTED = re.compile(r"(?<!\w)[\u2018\u201a]([^\u2018\u201a]+?)[\u2019\u2018](?!\w)")


class Said(NamedTuple):
    """A place where the words are said. The `cue` may join several in a row."""

    recording: int
    cue: Cue
    score: float


class _Phrase(NamedTuple):
    tokens: list[str]
    is_prefix: bool

    def query(self, first: int = 0, stop: int | None = None) -> str:
        """Give some of the tokens in FTS5's syntax. The part begins or ends a cue where the phrase goes on."""
        tokens = " ".join(self.tokens[first:stop]).strip(f" {HANGUL_SPACE}")
        ending = '"' + "*" * self.is_prefix if stop is None else f' {CUE_END}"'
        return f'{"^" * bool(first)}"{tokens}{ending}'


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
    for rowids, following, least in _matches(connection, _phrases(typed)):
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
    require(is_short, f"search for at most {_MOST_TERMS} words or phrases, of {_MOST_TOKENS:,} words in all")
    return phrases


def _matches(connection: sqlite3.Connection, phrases: list[_Phrase]) -> Iterator[tuple[Integers, int, float]]:
    """Give each kind of match, the best first: the first cues, how many cues follow each, and the least score."""
    in_order = _matching(connection, " + ".join(each.query() for each in phrases))
    yield in_order, 0, 0.75
    if len(phrases) == len(phrases[0].tokens) == 1:
        return
    spans = [_spans(connection, each) for each in phrases]
    taken = reduce(np.intersect1d, (each[0] for each in spans))
    yield np.setdiff1d(taken, in_order), 0, 0.5
    for following in sorted({1}.union(*spans) - {0}):
        # The first cues of the runs of this length that hold every phrase.
        holding = (
            np.concatenate(
                [rows - before for more, rows in each.items() for before in range(following - more + 1)]
            )
            for each in spans
        )
        runs = np.unique(reduce(np.intersect1d, holding))[:, None] + np.arange(following + 1)
        fresh = runs[~np.isin(runs, taken).any(axis=1)]
        yield fresh[:, 0], following, 0.25
        taken = np.union1d(taken, fresh)


def _spans(connection: sqlite3.Connection, phrase: _Phrase) -> dict[int, Integers]:
    """Give the cues in which a phrase begins, by the number of further cues that it runs through."""
    cuts = [at for at in range(1, len(phrase.tokens)) if phrase.tokens[at - 1] != HANGUL_SPACE]
    spans = {0: _matching(connection, phrase.query())}
    # For each place at which a cue may have ended: the cues in which the phrase then began.
    begun = {cut: rows for cut in cuts if len(rows := _matching(connection, phrase.query(0, cut)))}
    following = 1
    while begun:
        reached: dict[int | None, Integers] = {}
        for first, rows in begun.items():
            for stop in [*(cut for cut in cuts if cut > first), None]:
                if len(
                    goes_on := np.intersect1d(
                        rows, _matching(connection, phrase.query(first, stop)) - following
                    )
                ):
                    reached[stop] = np.union1d(reached.get(stop, goes_on), goes_on)
        if None in reached:
            spans[following] = reached[None]
        begun, following = {cut: rows for cut, rows in reached.items() if cut}, following + 1
    return spans


def _matching(connection: sqlite3.Connection, query: str) -> Integers:
    listed = connection.execute(
        "SELECT group_concat(rowid) FROM (SELECT rowid FROM cues WHERE cues MATCH ?)", [query]
    ).fetchone()[0]
    return np.fromstring(listed or "", np.int64, sep=",")


def _between(connection: sqlite3.Connection, first: int, last: int) -> list[Cue]:
    query = "SELECT start, stop, text FROM cues WHERE rowid BETWEEN ? AND ? ORDER BY rowid"
    return list(map(Cue._make, connection.execute(query, [first, last])))


def _rowids(recording: int) -> tuple[int, int]:
    return recording << _PLACE_BITS, ((recording + 1) << _PLACE_BITS) - 1
