"""Text as the tokens that searches compare, in which case, accents and the width of a letter make no difference.

The tokens belong to the archive's format: a change here needs a migration that folds the cues again.
"""

import re
import unicodedata
from contextlib import suppress
from functools import cache

CUE_END = "¶"
HANGUL_SPACE = "␣"
"""The token between two Korean words. Their syllables are tokens, since endings and compounds join on."""

# Marks that writers may leave out: accents, Hebrew, Arabic and Syriac points, the nukta, and variation selectors.
# The vowel signs of Indic and South-East Asian scripts, and the voicing of kana, make other words and so stay.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0483-\u0489\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u0730-\u074a"
    "\u093c\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe0f\ufe20-\ufe2f\U000e0100-\U000e01ef]"
)
_WITHIN_WORDS = "\u00ad\u200d\u2060"  # The soft hyphen and the joiners.
_SPELLED_AS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ð": "d", "þ": "th", "\u0131": "i", "ى": "ي", "ی": "ي", "ک": "ك", "ٱ": "\u0627"}
)
_HANGUL = "[\uac00-\ud7a3]"
_BETWEEN_HANGUL = re.compile(f"(?<={_HANGUL}) +(?={_HANGUL})")
# Thai, Lao, Burmese, Khmer, their neighbours, kana and Han are written without spaces. So each character is a
# token, and a word is a phrase.
_UNSPACED = re.compile(
    f"{_HANGUL}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f\u3005-\u312f"
    "\u3400-\u9fff\ua980-\ua9ff\uaa60-\uaadf\uf900-\ufaff\U00020000-\U0003ffff]"
)


def tokens_of(text: str) -> list[str]:
    folded = unicodedata.normalize("NFC", "".join(map(_fold, text)))
    return _UNSPACED.sub(r" \g<0> ", _BETWEEN_HANGUL.sub(f" {HANGUL_SPACE} ", folded)).split()


def cue_tokens(text: str) -> str:
    """Give a cue as the full-text index holds it."""
    return " ".join([*tokens_of(text), CUE_END])


@cache
def _fold(character: str) -> str:
    if not _is_in_words(character):
        return "" if character in _WITHIN_WORDS else " "
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(map(_plain, _OPTIONAL.sub("", parts))).translate(_SPELLED_AS)


def _is_in_words(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] in "LMN" or category == "Co"


def _plain(character: str) -> str:
    """Unicode takes no stroke or hook off a letter, but its name tells the letter: L WITH STROKE."""
    if character.isdecimal():
        return str(int(character))
    name = unicodedata.name(character, "")
    if name.startswith(("LATIN", "CYRILLIC")):
        with suppress(KeyError):
            return unicodedata.lookup(name.partition(" WITH ")[0])
    return character if _is_in_words(character) else " "
