"""Language models over a lexicon's words, from ARPA files, text or subtitles."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from audiolect.core.errors import AudiolectError, require
from audiolect.core.files import PathName
from audiolect.io import read_subtitles, read_text
from audiolect.io.text.decoding import ending
from audiolect.io.text.subtitles import SUBTITLE_ENDINGS
from audiolect.models.ngram import NgramModel, estimate, read_arpa
from audiolect.models.ngram.arpa import MAX_ARPA_BYTES
from audiolect.speech.lexicon import Lexicon

MAX_ORDER = 4
_ARPA_MARK = re.compile(r"^\s*\\data\\\s*$", re.MULTILINE)


def check_order(order: int) -> None:
    require(1 <= order <= MAX_ORDER, f"a language model's order is from 1 to {MAX_ORDER}, not {order}")


def estimate_language_model(
    sentences: Iterable[Sequence[str]], lexicon: Lexicon, order: int, *, whole_lexicon: bool = False
) -> NgramModel:
    """Over the words of the sentences that the lexicon has, or over all of its words."""
    check_order(order)
    sentences = [sentence for sentence in sentences if sentence]
    seen = {word for sentence in sentences for word in sentence}
    if seen.isdisjoint(lexicon.pronunciations):
        raise AudiolectError("none of the text's words is in the lexicon")
    # Unknown words keep their places, so that their neighbours are not taken for a pair.
    words = sorted(seen.union(lexicon.pronunciations) if whole_lexicon else seen)
    number = {word: index for index, word in enumerate(words)}
    return estimate((np.array([number[word] for word in each]) for each in sentences), words, order)


def read_language_model(
    paths: Sequence[PathName], lexicon: Lexicon, order: int, *, whole_lexicon: bool = False
) -> NgramModel:
    """One ARPA file, or a model estimated from subtitles and from text with a sentence on each line."""
    lines: list[str] = []
    for path in paths:
        if ending(path) in SUBTITLE_ENDINGS:
            lines += [cue.text for cue in read_subtitles(path)]
        elif ending(path) == ".arpa" or _ARPA_MARK.search(text := read_text(path, MAX_ARPA_BYTES)):
            require(
                len(paths) == 1, f"{path} is an ARPA file, which cannot be mixed with other language data"
            )
            return read_arpa(path)
        else:
            lines += text.splitlines()
    return estimate_language_model(map(lexicon.words_of, lines), lexicon, order, whole_lexicon=whole_lexicon)
