"""Reads pronouncing dictionaries as Sphinx, CMUdict, Kaldi, HTK and the Montreal Forced Aligner write them."""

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
_NUMBER = re.compile(r"[01]|\d*\.\d+(e[-+]?\d+)?|\d+\.|\de-\d+", re.IGNORECASE)
_HTK_OUTPUT = re.compile(r"^(\S+)\s+\[[^][]*\](?=\s+\S)")


def read_lexicon(path: str | PathLike[str], encoding: str | None = None) -> dict[str, list[tuple[str, ...]]]:
    """Each word's distinct pronunciations, in the file's order. Case and stress marks stay as written."""
    entries = [
        (number, _HTK_OUTPUT.sub(r"\1", _TRAILER.sub("", line)).split())
        for number, line in numbered_lines(read_text(path, MAX_LEXICON_BYTES, encoding))
        if not _COMMENT_LINE.match(line)
    ]
    if not entries:
        raise FileError(path, "the lexicon has no words")
    # A bare 1 is a phone of X-SAMPA, unless it follows every word or other words have fractions.
    numbers = [fields[1] for _, fields in entries if fields[1:] and _NUMBER.fullmatch(fields[1])]
    is_weighted = len(numbers) == len(entries) or not all(map(str.isdigit, numbers))
    lexicon: dict[str, dict[tuple[str, ...], None]] = {}
    for number, fields in entries:
        if not (
            phones := tuple(itertools.dropwhile(_NUMBER.fullmatch, fields[1:]) if is_weighted else fields[1:])
        ):
            raise FileError(path, f"line {number} has no phones after the word {fields[0][:80]!r}")
        lexicon.setdefault(_VARIANT.sub("", fields[0]), {})[phones] = None
    return {word: list(pronunciations) for word, pronunciations in lexicon.items()}
