"""Where each domain, unit or event is heard, over the whole archive."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from audiolect.archive.catalogue import Catalogue
from audiolect.archive.steps import Steps
from audiolect.core.arrays import Integers

UNIT_SAMPLE = 500
"""Units change ten times a second, so they are summed up from about this many recordings."""


class Tier(NamedTuple):
    """An entry for each term in each recording that has it, in the order of the recordings."""

    places: Integers
    terms: Integers
    frames: Integers
    """In all."""
    starts: Integers
    """Of the longest stretch."""
    lengths: Integers

    def leading(self, count: int) -> Integers:
        """The term that takes most of each recording, or -1."""
        order = np.lexsort((self.frames, self.places))
        last = order[np.diff(self.places[order], append=-1) != 0]
        leaders = np.full(count, -1)
        leaders[self.places[last]] = self.terms[last]
        return leaders


def read_tier(catalogue: Catalogue, tier: str, model: str | None, places: Mapping[int, int]) -> Tier:
    every = len(places) // UNIT_SAMPLE + 1 if tier == "units" else 1
    owners, timelines = [], []
    with catalogue.reading() as connection:
        query = "SELECT recording, steps FROM timelines WHERE tier = ? ORDER BY recording"
        for recording, packed in connection.execute(query, [tier]) if model else ():
            if recording in places and places[recording] % every == 0:
                owners.append(places[recording])
                timelines.append(Steps.unpack(packed))
    if not timelines:
        return Tier(*np.zeros((len(Tier._fields), 0), np.int64))
    owner = np.repeat(owners, [len(each.terms) for each in timelines])
    lengths, terms, starts = map(
        np.concatenate, zip(*((*each, each.starts) for each in timelines), strict=True)
    )
    order = np.lexsort((-lengths, terms, owner))
    firsts = np.flatnonzero(np.diff(owner[order], prepend=-1) | np.diff(terms[order], prepend=-1))
    longest = order[firsts]
    totals = np.add.reduceat(lengths[order], firsts)
    return Tier(owner[longest], terms[longest], totals, starts[longest], lengths[longest])
