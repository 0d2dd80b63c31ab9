"""What counts as a word in running text, and the form in which words are compared."""

import re
import unicodedata

NON_WORD = re.compile(r"\[[^\[\]\n]*\]|<[^<>\s]*>|\{[^{}\n]*\}|\+\+\w+\+\+|(?<!\S)!(?i:sil)\b")
"""Transcribers' marks for what is not speech, such as `[door slams]`, `<unk>`, `{breath}` and `++UM++`."""
UNSPACED = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]"
)
"""A character of Thai, Lao, Tibetan, Burmese, Khmer, kana or Han, which are written without spaces."""
# An apostrophe, Catalan's middle dot or Hebrew's geresh inside a word; a point, comma or colon inside a number.
_JOINER = re.compile(r"(?<=\w)['·\u05f3\u05f4](?=\w)|(?<=\d)[.,:](?=\d)")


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
