"""Places where a rough recognition spells the same as the transcript (Moreno and others, 1998)."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from audiolect.core.arrays import Integers
from audiolect.speech.spelling import Word, plain_words

SEED_BITS = 32
"""A seed has as many letters as carry this much information: eight in English, and four in Chinese."""
MOST_REPEATS = 64
"""A seed that is commoner than this in the transcript says too little."""


class Anchors(NamedTuple):
    """In order: a frame, the place of the word that starts there, and how far the match reaches on both sides."""

    frames: Integers
    places: Integers
    strengths: Integers
    """They count the bits on the shorter side."""


def find_anchors(heard: Sequence[Word], words: Sequence[str]) -> Anchors:
    """Return the starts of words that lie inside the longest chain of matches that keeps both orders."""
    spoken, written = (
        ["".join(plain_words(text)) for text in each] for each in ([w.text for w in heard], words)
    )
    text = "".join(written)
    shares = np.array(list(Counter(text).values())) / max(len(text), 1)
    bits = max(float(-shares @ np.log2(shares)), 1.0)
    size = round(SEED_BITS / bits)
    times = [
        word.start + (word.stop - word.start) * place // len(own)
        for word, own in zip(heard, spoken, strict=True)
        for place in range(len(own))
    ]
    starts = np.cumsum([0, *map(len, written)])[:-1]
    chain, rows = _longest_chain(_seeds("".join(spoken), text, size)), []
    for run in (
        np.split(chain, np.flatnonzero((np.diff(chain, axis=0) != 1).any(axis=1)) + 1) if len(chain) else ()
    ):
        (said, first), stop = run[0], run[-1, 1] + size
        for place in range(*starts.searchsorted([first + 1, stop])):
            reach = min(starts[place] - first, stop - starts[place])
            rows.append((times[said + starts[place] - first], place, round(bits * reach)))
    table = np.array(rows, np.int64).reshape(-1, 3)
    # Neighbouring matches may overlap by less than a seed.
    rising = (table[:, :2] > np.maximum.accumulate(np.vstack([[-1, -1], table[:, :2]]))[:-1]).all(axis=1)
    return Anchors(*table[rising].T)


def _seeds(spoken: str, written: str, size: int) -> Iterator[tuple[int, int]]:
    """Yield where both have the same `size` letters. The order lets a chain use each spoken place only once."""
    index = defaultdict(list)
    for place in range(len(written) - size, -1, -1):
        index[written[place : place + size]].append(place)
    for said in range(len(spoken) - size + 1):
        places = index.get(spoken[said : said + size], ())
        yield from ((said, place) for place in (places if len(places) <= MOST_REPEATS else ()))


def _longest_chain(seeds: Iterable[tuple[int, int]]) -> Integers:
    """Return the longest subsequence whose second members rise, by patience sorting."""
    tops: list[int] = []
    tails: list[Any] = [None]
    for said, place in seeds:
        pile = bisect_left(tops, place)
        if pile == len(tops) or place < tops[pile]:
            tops[pile : pile + 1], tails[pile + 1 : pile + 2] = [place], [(said, place, tails[pile])]
    chain, link = [], tails[-1]
    while link:
        *seed, link = link
        chain.append(seed)
    return np.array(chain[::-1], np.int64).reshape(-1, 2)
