"""What counts as a word in running text, and the form in which words are compared."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple, Self

NON_WORD = re.compile(r"\[[^\[\]\n]*\]|<[^<>\s]*>|\{[^{}\n]*\}|\+\+\w+\+\+|(?<!\S)!(?i:sil)\b")
"""Transcribers' marks for what is not speech, such as `[door slams]`, `<unk>`, `{breath}` and `++UM++`."""
UNSPACED = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]"
)
"""A character of Thai, Lao, Tibetan, Burmese, Khmer, kana or Han, which are written without spaces."""
_NEEDLESS_SPACE = re.compile(
    f"(?:(?<={UNSPACED.pattern})|(?<=[\u3001\u3002\uff01-\uff1f])) (?={UNSPACED.pattern})"
)
_SENTENCE_END = re.compile(r"[.!?…\u0964\u3002\uff01\uff1f]\W{0,4}$")
# An apostrophe, Catalan's middle dot or Hebrew's geresh inside a word; a point, comma or colon inside a number.
_JOINER = re.compile(r"(?<=\w)['·\u05f3\u05f4](?=\w)|(?<=\d)[.,:](?=\d)")


class Word(NamedTuple):
    """A word or a phone, from its first frame to the frame after its last."""

    text: str
    start: int
    stop: int

    def later(self, frames: int) -> "Word":
        return Word(self.text, self.start + frames, self.stop + frames)


class AlignedWord(Word):
    """A `Word` with a `confidence` from 0 to 1 that it is said there. It unpacks as a word does."""

    confidence: float

    def __new__(cls, text: str, start: int, stop: int, confidence: float = 1.0) -> Self:
        word = super().__new__(cls, text, start, stop)
        word.confidence = confidence
        return word


def running_text(words: Iterable[str]) -> str:
    """Join words with spaces, except between those of a script that has none."""
    return _NEEDLESS_SPACE.sub("", " ".join(words))


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text))


def word_key(word: str) -> str:
    """Return the form in which words are compared."""
    return unicodedata.normalize("NFC", word).casefold().replace("\u2019", "'")


def plain_words(text: str) -> list[str]:
    """Return the keys of a text's words. Punctuation parts words, and marks such as `[noise]` are left out."""
    key = word_key(NON_WORD.sub(" ", text))
    inner = {found.start() for found in _JOINER.finditer(key)}
    return "".join(
        " " if unicodedata.category(character)[0] in "PS" and place not in inner else character
        for place, character in enumerate(key)
    ).split()
