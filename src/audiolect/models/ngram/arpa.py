"""ARPA files, as SRILM, Kaldi, KenLM and Sphinx write them."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from audiolect.core.arrays import Doubles, Integers
from audiolect.core.errors import FileError
from audiolect.core.files import PathName, replacing
from audiolect.io import read_text
from audiolect.models.ngram.model import END, NEVER, START, NgramModel

MAX_ARPA_BYTES = 1 << 30
_LN10 = math.log(10)
_CHUNK_BYTES = 1 << 20
_CUT_SHORT = "is cut short: there is no \\end\\"
_HEADING = re.compile(rb"\\(data\\|end\\|\d+-grams:)[ \t]*$", re.MULTILINE)
_SPELLINGS = {spelling.encode(): mark.encode() for mark in (END, START) for spelling in (mark, mark.upper())}


class _Entries(NamedTuple):
    """The n-grams of one order: (count, order) words, and (count, 2) log probabilities and back-off weights."""

    ngrams: Any
    scores: Doubles

    @classmethod
    def joined(cls, order: int, parts: list["_Entries"]) -> "_Entries":
        nothing = cls(np.empty((0, order), np.int64), np.empty((0, 2)))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))


def write_arpa(model: NgramModel, path: PathName) -> None:
    """Save an n-gram model as text that other toolkits read.

    Parameters
    ----------
    model : NgramModel
        Such as a recogniser's `transcript_language_model_`.
    path : path
        The file to write.

    Examples
    --------
    >>> audiolect.write_arpa(audiolect.load_model("speech.model").transcript_language_model_, "words.arpa")
    """
    symbols = np.array([*model.words, END, START], object)
    with replacing(path) as file:
        counts = "".join(f"ngram {n}={len(keys)}\n" for n, keys in enumerate(model.keys, 1))
        file.write(f"\\data\\\n{counts}".encode())
        for n in range(1, model.order + 1):
            file.write(f"\n\\{n}-grams:\n".encode())
            ngrams, scores = model.ngrams(n), (model.log_probabilities[n - 1], model.log_backoffs[n - 1])
            for rows in np.array_split(np.arange(len(ngrams)), len(ngrams) // 10_000 + 1):
                probabilities, backoffs = ((each[rows] / _LN10).tolist() for each in scores)
                lines = zip(
                    probabilities, map(" ".join, symbols[ngrams[rows]].tolist()), backoffs, strict=True
                )
                text = (
                    f"{p:.7f}\t{ngram}\t{b:.7f}\n" if b else f"{p:.7f}\t{ngram}\n" for p, ngram, b in lines
                )
                file.write("".join(text).encode())
        file.write(b"\n\\end\\\n")


def read_arpa(path: PathName, words: list[str] | None = None) -> NgramModel:
    """Read a back-off n-gram model, as SRILM, Kaldi, KenLM and Sphinx write them.

    Parameters
    ----------
    path : path
        The file, which may be compressed with gzip.
    words : list of str, default=None
        The model's vocabulary, in order. Each must be in the file. By default it is all of the file's words.

    Returns
    -------
    NgramModel
        It serves as a `SpeechRecogniser`'s `language_model`.

    Examples
    --------
    >>> audiolect.write_arpa(audiolect.load_model("speech.model").transcript_language_model_, "words.arpa")
    >>> audiolect.read_arpa("words.arpa").order
    3
    """
    text = read_text(path, MAX_ARPA_BYTES).encode()
    first, *later = _sections(path, text)
    unigrams = {END.encode(): [0.0, 0.0], START.encode(): [NEVER, 0.0]}
    for spelled, scores in _read_section(path, text, first, 1):
        unigrams |= zip((_SPELLINGS.get(word, word) for word in spelled[:, 0]), scores.tolist(), strict=True)
    in_file = [word.decode() for word in unigrams][2:]
    if words is not None and (missing := sorted(set(words) - set(in_file))):
        raise FileError(path, f"has no probability for {', '.join(missing[:5])}")
    words = in_file if words is None else words
    number = {word.encode(): index for index, word in enumerate([*words, END, START])}
    orders = [_Entries(np.arange(len(number))[:, None], np.array([unigrams[word] for word in number]))]
    number |= {spelling: number[mark] for spelling, mark in _SPELLINGS.items()}

    for order, section in enumerate(later, 2):
        parts = []
        for spelled, scores in _read_section(path, text, section, order):
            ngrams = np.fromiter(map(number.get, spelled.flat, repeat(-1)), np.int64).reshape(-1, order)
            known = ngrams.min(axis=1, initial=0) >= 0
            parts.append(_Entries(ngrams[known], scores[known]))
        orders.append(_Entries.joined(order, parts))
    if not text[[first, *later][-1].stop :].lstrip().startswith(b"\\end\\"):
        raise FileError(path, _CUT_SHORT)
    return _as_model(words, orders)


def _as_model(words: list[str], orders: list[_Entries]) -> NgramModel:
    tables = [(orders[0].ngrams[:, 0], *np.ascontiguousarray(orders[0].scores.T))]
    while (below := NgramModel(words, *map(list, zip(*tables, strict=True)))).order < len(orders):
        ngrams, scores = orders[below.order]
        prefix = below.find(ngrams[:, :-1])
        if (prefix < 0).any():
            # Pruning can leave an n-gram without its prefix. The prefix gets the probability that it backs off to.
            lost = np.unique(ngrams[prefix < 0, :-1], axis=0)
            added = _Entries(lost, np.tile([np.nan, 0.0], (len(lost), 1)))
            orders[below.order - 1] = _Entries.joined(below.order, [orders[below.order - 1], added])
            tables.pop()
            continue
        probabilities, backoffs = scores.T.copy()
        unset = np.isnan(probabilities)
        probabilities[unset] = below.log_backoffs[-1][prefix[unset]] + below.log_probability(ngrams[unset])
        keys = prefix * below.n_symbols + ngrams[:, -1]
        rank = keys.argsort(kind="stable")
        rank = rank[np.diff(keys[rank], append=-1) != 0]  # Of a repeated n-gram, the last counts.
        tables.append((keys[rank], probabilities[rank], backoffs[rank]))
    return below


def _sections(path: PathName, text: bytes) -> list[slice]:
    """Where the lines of each order are. Sphinx puts prose before the data."""
    wanted, starts, stops = b"data\\", list[int](), list[int]()
    for found in _HEADING.finditer(text):
        line = text.rfind(b"\n", 0, found.start()) + 1
        ends = found[1] == b"end\\" and len(starts) > 1
        if (found[1] == wanted or ends) and not text[line : found.start()].strip():
            stops.append(line)
            if ends:
                break
            starts.append(found.end())
            wanted = b"%d-grams:" % len(starts)
    if len(starts) < 2:
        raise FileError(path, _CUT_SHORT if starts else "is not an ARPA file: no \\data\\")
    return list(map(slice, starts[1:], [*stops[2:], len(text)]))


def _read_section(path: PathName, text: bytes, section: slice, order: int) -> Iterator[_Entries]:
    """Some lines at a time, since a file's words as separate objects would take many times its size."""
    cuts = (
        text.rfind(b"\n", 0, at) for at in range(section.start + _CHUNK_BYTES, section.stop, _CHUNK_BYTES)
    )
    for start, stop in pairwise([section.start, *cuts, section.stop]):
        if entries := _read_lines(text[start:stop], order):
            yield entries
            continue
        for number, line in enumerate(text[start:stop].split(b"\n"), text.count(b"\n", 0, start) + 1):
            if not _read_lines(line, order):
                raise FileError(path, f"line {number} is not a {order}-gram: {line.decode()[:60]!r}")


def _read_lines(lines: bytes, order: int) -> _Entries | None:
    """With the words as they are spelled; or None if a line is wrong. Words may hold spaces that are not ASCII."""
    codes, fields = np.frombuffer(b"\n" + lines, np.uint8), np.fromiter(lines.split(), object)
    blank = (codes == ord(" ")) | ((codes >= ord("\t")) & (codes <= ord("\r")))
    field_starts = np.flatnonzero(blank[:-1] > blank[1:])
    firsts: Integers = field_starts.searchsorted(np.flatnonzero(codes == ord("\n")))
    sizes = np.diff(firsts, append=len(fields))
    firsts, spare = firsts[sizes > 0], sizes[sizes > 0] - order - 1
    with suppress(ValueError):
        if ((spare == 0) | (spare == 1)).all():
            scores = np.zeros((len(firsts), 2))
            scores[:, 0], scores[spare > 0, 1] = fields[firsts], fields[firsts[spare > 0] + order + 1]
            scores = np.maximum(scores * _LN10, NEVER)
            if np.isfinite(scores).all():
                return _Entries(fields[firsts[:, None] + np.arange(1, order + 1)], scores)
    return None
