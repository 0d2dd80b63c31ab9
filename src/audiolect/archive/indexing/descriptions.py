"""Describes each domain by the speech, music and noise that are heard in it."""

from collections import defaultdict

import numpy as np

from audiolect.archive.catalogue import Catalogue, mark_changed, put_setting, setting
from audiolect.archive.reader import Archive
from audiolect.core.arrays import Doubles

_SOUNDS = ("speech", "music", "noise")
_MIXTURES = (
    "silence",
    "speech",
    "music",
    "speech over music",
    "noise",
    "speech over noise",
    "music",
    "speech over music",
)
"""Bit i of a place in this list tells whether `_SOUNDS[i]` is heard."""
_MOST_RECORDINGS = 2000
_MAIN_SHARE = 2 / 3


def describe_domains(catalogue: Catalogue) -> None:
    """Renew the descriptions if the archive has changed since they were made."""
    with catalogue.reading() as connection:
        if setting(connection, "described", None) == setting(connection, "generation", 0):
            return
    described = [(description(frames), term) for term, frames in _mixtures(Archive(catalogue.folder)).items()]
    with catalogue.writing() as connection:
        connection.executemany("UPDATE terms SET description = ? WHERE id = ?", described)
        mark_changed(connection)
        put_setting(connection, "described", setting(connection, "generation", 0))


def description(frames: Doubles) -> str:
    """Name the mixture that has most of the frames, and the next one too unless the first has two thirds."""
    totals: dict[str, float] = defaultdict(float)
    for mixture, count in zip(_MIXTURES, frames.tolist(), strict=True):
        totals[mixture] += count
    first, second = sorted(totals, key=lambda mixture: -totals[mixture])[:2]
    return first if totals[first] >= _MAIN_SHARE * frames.sum() else f"{first}, or {second}"


def _mixtures(archive: Archive) -> dict[int, Doubles]:
    """Count the frames of each of the `_MIXTURES` in each domain."""
    every = len(archive) // _MOST_RECORDINGS + 1
    domains, sounds = (archive.stretches(tier, every) for tier in ("domains", "sounds"))
    bits = {
        each: 1 << _SOUNDS.index(term.term)
        for each, term in archive.notes.terms.items()
        if term.tier == "sounds"
    }
    found: dict[int, Doubles] = defaultdict(lambda: np.zeros(len(_MIXTURES)))
    for place in domains.keys() & sounds.keys():
        heard = np.zeros(domains[place].lengths.sum(), np.uint8)
        for start, length, term in np.transpose(sounds[place][:3]).tolist():
            heard[start : start + length] |= bits[term]
        for start, length, term in np.transpose(domains[place][:3]).tolist():
            found[term] += np.bincount(heard[start : start + length], minlength=len(_MIXTURES))
    return found
