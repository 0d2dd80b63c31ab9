"""Words and their pronunciations, and how running text is split into those words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from audiolect.core import progress
from audiolect.core.errors import require
from audiolect.core.files import PathName
from audiolect.core.store import stored
from audiolect.io import read_lexicon
from audiolect.models.ngram.model import END, START
from audiolect.runtime.locks import cached_property
from audiolect.speech.spelling import NON_WORD, plain_words, word_key

SILENCE, GARBAGE = 0, 1
"""The phones that every model has: one for pauses, and one for words that the lexicon lacks."""
Pronunciation = tuple[int, ...]
MOST_WORDS_LISTED = 20

_STRESS = re.compile(r"\b(A[AEHOWXY]|E[HRY]|I[HXY]|O[WY]|U[HW])[012]\b")
_TOKEN = re.compile(rf"{NON_WORD.pattern}|[^\s\[]+")


def listed(items: Sequence[str]) -> str:
    """Return the first of some words, for a message."""
    more = f", and {len(items) - MOST_WORDS_LISTED} more" if len(items) > MOST_WORDS_LISTED else ""
    return ", ".join(items[:MOST_WORDS_LISTED]) + more


def report_missing(counts: dict[str, int]) -> None:
    """Tell the user the result of `Lexicon.missing`."""
    if counts:
        progress.say(
            f"The lexicon lacks {len(counts)} words, said {sum(counts.values())} times. A garbage phone stands in "
            f"for them: {listed([f'{word} ({count})' for word, count in counts.items()])}"
        )


@stored("lexicon")
@dataclass(frozen=True, eq=False)
class Lexicon:
    """Words and their pronunciations.

    Parameters
    ----------
    pronunciations : dict of str to list of str
        Each word as results write it, with its pronunciations: phones with spaces between them.

    Examples
    --------
    >>> audiolect.Lexicon({"YES": ["Y EH S"]}).words_of("Yes, sir!")
    ['YES', 'sir']
    """

    pronunciations: dict[str, list[str]]

    def __post_init__(self) -> None:
        require(
            self.pronunciations
            and all(ways and all(map(str.strip, ways)) for ways in self.pronunciations.values()),
            "a lexicon needs words, and each word needs a pronunciation",
        )

    @classmethod
    def read(cls, *paths: PathName, encoding: str | None = None) -> "Lexicon":
        """Read and merge dictionaries as Sphinx, CMUdict and Kaldi write them."""
        return cls.merged([read_lexicon(path, encoding) for path in paths])

    @classmethod
    def merged(cls, lexicons: Sequence[Mapping[str, Iterable[Sequence[str]]]]) -> "Lexicon":
        """All pronunciations of all words. ARPAbet's stress digits go, so that lexicons share one phone set."""
        require(lexicons, "a recogniser needs a lexicon")
        return cls(_merged_entries(lexicons))

    def extended(self, *paths: PathName, encoding: str | None = None) -> "Lexicon":
        """Return this lexicon with the pronunciations in more files, except those that use other phones."""
        if not paths:
            return self
        # Its own words lend only their spelling, since a model's states are numbered by their phones.
        added = _merged_entries(
            [dict.fromkeys(self.pronunciations, ()), *(read_lexicon(path, encoding) for path in paths)]
        )
        kept, known = dict(self.pronunciations), set(self.phones)
        for word, ways in added.items():
            if usable := [way for way in ways if known.issuperset(way.split())]:
                kept[word] = list(dict.fromkeys([*kept.get(word, ()), *usable]))
        if foreign := sorted(_phones_in(added) - known):
            cause = f"the model has not learned the phones {listed(foreign)}"
            require(kept != self.pronunciations, f"the lexicon adds nothing, since {cause}")
            progress.say(f"Left out {len(added.keys() - kept.keys())} of the lexicon's words, since {cause}")
        return Lexicon(kept)

    @cached_property
    def phones(self) -> list[str]:
        return ["<silence>", "<garbage>", *sorted(_phones_in(self.pronunciations))]

    def spelling(self, word: str) -> str | None:
        """The lexicon's own form of a word in any case, or None if it lacks the word."""
        return self._spellings.get(word_key(word))

    def words_of(self, text: str) -> list[str]:
        """Return a text's words, in the lexicon's spelling where it has them. A mark such as `[noise]` is one."""
        words = []
        for token in _TOKEN.findall(text):
            if known := self.spelling(token):
                words.append(known)
            elif not NON_WORD.fullmatch(token):
                words += [self.spelling(word) or word for word in plain_words(token)]
            elif word_key(token) not in (START, END):
                words.append(word_key(token))
        return words

    def missing(self, sentences: Iterable[Iterable[str]]) -> dict[str, int]:
        """How often each unknown word occurs, commonest first."""
        unknown = Counter(word for words in sentences for word in words if word not in self.pronunciations)
        return dict(unknown.most_common())

    def unused_phones(self, sentences: Iterable[Iterable[str]]) -> list[str]:
        words = {word for words in sentences for word in words}
        used = {
            SILENCE,
            GARBAGE,
            *(phone for word in words for way in self.ways_to_say(word) for phone in way),
        }
        return [phone for number, phone in enumerate(self.phones) if number not in used]

    def ways_to_say(self, word: str) -> list[Pronunciation]:
        """As numbers into `phones`."""
        ways = self.pronunciations.get(word)
        return (
            [tuple(self._numbers[phone] for phone in way.split()) for way in ways] if ways else [(GARBAGE,)]
        )

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {word_key(word): word for word in self.pronunciations}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {phone: number for number, phone in enumerate(self.phones)}


def _merged_entries(lexicons: Sequence[Mapping[str, Iterable[Sequence[str]]]]) -> dict[str, list[str]]:
    capitals = all(word == word.upper() for word in lexicons[0])
    spellings: dict[str, str] = {}
    entries: dict[str, dict[str, None]] = {}
    for lexicon in lexicons:
        for word, ways in lexicon.items():
            if word_key(word) in (START, END):  # Sphinx lists them as silences.
                continue
            spelling = spellings.setdefault(word_key(word), word.upper() if capitals else word)
            known = entries.setdefault(spelling, {})
            known.update((_STRESS.sub(r"\1", " ".join(way)), None) for way in ways)
    return {word: list(ways) for word, ways in entries.items()}


def _phones_in(pronunciations: Mapping[str, Iterable[str]]) -> set[str]:
    return {phone for ways in pronunciations.values() for way in ways for phone in way.split()}
