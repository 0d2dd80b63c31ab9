"""Reads pronouncing dictionaries as Sphinx, CMUdict and Kaldi write them."""

import itertools
import re
from os import PathLike

from audiolect.core.errors import FileError
from audiolect.io.text.decoding import MEGABYTE, numbered_lines, read_text

MAX_LEXICON_BYTES = 200 * MEGABYTE

_COMMENT_LINE = re.compile(r";;|##|#\s|#$")
# A note after the phones, or Kaldi's disambiguation symbol.
_TRAILER = re.compile(r"\s#\d*(\s.*)?$")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_PROBABILITY = re.compile(r"1|\d+\.\d+(e-?\d+)?|\de-\d+")


def read_lexicon(path: str | PathLike[str]) -> dict[str, list[tuple[str, ...]]]:
    """Each word's distinct pronunciations, in the file's order. Case and stress marks stay as written."""
    entries = [
        (number, _TRAILER.sub("", line).split())
        for number, line in numbered_lines(read_text(path, MAX_LEXICON_BYTES))
        if not _COMMENT_LINE.match(line)
    ]
    if not entries:
        raise FileError(path, "the lexicon has no words")
    # Kaldi's lexiconp.txt has one probability after every word, and lexiconp_silprob.txt four.
    first_phone = next(
        index
        for index in itertools.count(1)
        if not all(index < len(fields) and _PROBABILITY.fullmatch(fields[index]) for _, fields in entries)
    )
    lexicon: dict[str, dict[tuple[str, ...], None]] = {}
    for number, fields in entries:
        if not (phones := tuple(fields[first_phone:])):
            raise FileError(path, f"line {number} has no phones after the word {fields[0][:80]!r}")
        lexicon.setdefault(_VARIANT.sub("", fields[0]), {})[phones] = None
    return {word: list(pronunciations) for word, pronunciations in lexicon.items()}
