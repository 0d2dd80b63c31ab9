"""The fingerprints in an archive's catalogue, read and indexed when first needed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from audiolect.archive.catalogue import Catalogue
from audiolect.archive.fingerprints.finding import PeakIndex
from audiolect.archive.fingerprints.peaks import STORED_PEAKS, second_count
from audiolect.archive.fingerprints.words import WORD_FRAMES, WordIndex
from audiolect.core.arrays import Flags, Integers
from audiolect.runtime.locks import Lock, cached_property


class StoredFingerprints:
    """Those of the recordings with these `places` for their ids. It pickles without what it has read."""

    def __init__(self, catalogue: Catalogue, places: Mapping[int, int], frames: Integers) -> None:
        self._catalogue, self._places, self._frames = catalogue, places, frames
        self._reading = Lock()
        self._peaks: PeakIndex | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self._catalogue.folder, self._places, self._frames)

    @property
    def peaks(self) -> PeakIndex:
        with self._reading:  # The threads of one search must not each build their own.
            if self._peaks is None:
                rows = second_count(self._frames)
                bounds = np.cumsum([0, *(rows + 1)])
                peaks = np.zeros((bounds[-1] + 1, STORED_PEAKS), "<u2")
                self._read("SELECT recording, peaks FROM peaks", peaks, bounds, rows)
                self._peaks = PeakIndex(peaks, bounds)
            return self._peaks

    @cached_property
    def has_words(self) -> Flags:
        """Which recordings were last analysed in format 1, and have its words in place of peaks."""
        with self._catalogue.reading() as connection:
            found = connection.execute("SELECT recording FROM sounds WHERE length(fingerprint)").fetchall()
        return np.isin(list(self._places), found)

    @cached_property
    def words(self) -> WordIndex:
        counts = -(-self._frames // WORD_FRAMES) * self.has_words
        bounds = np.cumsum([0, *counts])
        words = np.zeros(bounds[-1], "<u4")
        self._read("SELECT recording, fingerprint FROM sounds", words, bounds, counts)
        return WordIndex(words, bounds)

    def _read(self, query: str, rows: np.ndarray, firsts: Integers, counts: Integers) -> None:
        """Copy each recording's blob to its first row. It has outgrown its `counts` if it was indexed again since."""
        target = rows.reshape(-1).view(np.uint8).data
        starts, sizes = (firsts * rows.strides[0]).tolist(), (counts * rows.strides[0]).tolist()
        with self._catalogue.reading() as connection:
            for recording, blob in connection.execute(query):
                if (place := self._places.get(recording)) is not None:
                    size = min(len(blob), sizes[place])
                    target[starts[place] : starts[place] + size] = blob[:size]


def _reopened(folder: Path, places: Mapping[int, int], frames: Integers) -> StoredFingerprints:
    return StoredFingerprints(Catalogue(folder), places, frames)
