"""Knowing a recording again after it was encoded anew, resampled, padded or made louder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from audiolect.classify.silence import audible_span
from audiolect.core.arrays import Floats, Integers
from audiolect.core.store import stored
from audiolect.features import BANDS, NATS_PER_DB, Clip, blocks_of, cosine_basis
from audiolect.runtime import parallel

OUTLINE_BANDS = 27
"""With the default front end, they survive sampling at 8 kHz."""
RANGE_DB = 45
"""A codec is free to change whatever is this far below the level."""
EXCERPT = 96
LONGEST_DELAY = 16
"""In frames. Encoders put up to a tenth of a second before the audio."""
CANDIDATES = 4
CANDIDATE_DISTANCE = 1.5
MOST_ERRORS = 0.37
"""The share of bits that may differ. Those of unrelated sounds differ half the time."""
_TASK_FRAMES = 30_000


class _Fingerprint(NamedTuple):
    spectrum: Floats
    starts: Integers
    bits: np.ndarray


@stored("fingerprints", constants={"range_db": RANGE_DB, "excerpt": EXCERPT})
@dataclass(frozen=True, eq=False)
class Fingerprints:
    """For each recording: the outline of its spectrum, which finds candidates, and the bits of one excerpt.

    A bit says whether the step from one band to the next grows with time (Haitsma and Kalker, 2002). `bits` is
    (recordings, 2, frames): those bits, and which of them are loud enough to count. `starts` is (recordings, 2):
    the excerpt's first frame from the start of the recording, and from its first sound.
    """

    spectra: Floats
    starts: Integers
    bits: np.ndarray

    @classmethod
    def of(cls, clips: Sequence[Clip], jobs: int | None = 1) -> "Fingerprints":
        lengths = [clip.n_frames for clip in clips]
        found = parallel.map_in_batches(_fingerprints, clips, lengths, _TASK_FRAMES, jobs, least_frames=100)
        return cls(*map(np.array, zip(*(each for some in found for each in some), strict=True)))

    def at(self, places: Integers) -> "Fingerprints":
        return Fingerprints(self.spectra[places], self.starts[places], self.bits[places])

    def found_in(
        self, clips: Sequence[Clip], theirs: "Fingerprints", jobs: int | None = 1
    ) -> list[tuple[int, int]]:
        """The places of each clip that is a copy of one of these recordings, and of that recording."""
        from scipy.spatial import KDTree

        nearest = KDTree(self.spectra).query(
            theirs.spectra, CANDIDATES, distance_upper_bound=CANDIDATE_DISTANCE
        )[1]
        # A pair of one set is checked from one side, and no recording against itself.
        pairs = sorted(
            {
                (max(place, other), min(place, other)) if theirs is self else (place, other)
                for place, row in enumerate(nearest.tolist())
                for other in row
                if other < len(self.spectra) and not (theirs is self and other == place)
            }
        )
        delays = theirs.starts[:, 0] - theirs.starts[:, 1]
        checks = [(clips[i], self.starts[j] + [0, delays[i]], self.bits[j]) for i, j in pairs]
        found = parallel.map_in_batches(_each_matches, checks, [EXCERPT] * len(checks), _TASK_FRAMES, jobs)
        return [
            pair for pair, same in zip(pairs, (each for some in found for each in some), strict=True) if same
        ]


def _fingerprints(clips: Sequence[Clip]) -> list[_Fingerprint]:
    return list(map(_fingerprint, clips))


def _fingerprint(clip: Clip) -> _Fingerprint:
    powers, loudness = np.zeros(OUTLINE_BANDS), []
    for block in blocks_of(clip.rows):
        bands = np.exp(block[:, :OUTLINE_BANDS] - np.float32(clip.level))
        powers += bands.sum(axis=0)
        loudness.append(np.sqrt(bands.sum(axis=1)))
    outline = np.log(powers / powers.sum() + 1e-3) @ cosine_basis(12)[:OUTLINE_BANDS]
    clock = np.concatenate(loudness).cumsum(dtype=np.float64)
    start = int(np.clip(clock.searchsorted(clock[-1] / 2) - EXCERPT // 2, 0, max(0, len(clock) - EXCERPT)))
    starts = np.array([start, start - audible_span(clip).start])
    return _Fingerprint(outline.astype(np.float32), starts, _bits(clip, start, EXCERPT))


def _bits(clip: Clip, start: int, count: int) -> np.ndarray:
    """(2, count) words. Frames beyond the clip's ends have no bit that counts."""
    powers = np.zeros((count + 5, BANDS), np.float32)
    own = clip.rows[max(start, 0) : max(start + count + 5, 0)][:, :BANDS]
    powers[max(-start, 0) :][: len(own)] = np.exp(own - np.float32(clip.level))
    bands = np.log(powers[:-2] + powers[1:-1] + powers[2:] + 1e-20)
    loud = bands > bands.max() - RANGE_DB * NATS_PER_DB
    loud &= np.minimum(powers[:-2], powers[2:]) > 0
    loud = loud[3:] & loud[:-3]
    flags = np.array([np.diff(bands[3:] - bands[:-3]) > 0, loud[:, 1:] & loud[:, :-1]])
    return np.asarray(flags @ (1 << np.arange(BANDS - 1)), np.uint64)


def _each_matches(checks: Sequence[tuple[Clip, Integers, np.ndarray]]) -> list[bool]:
    return [
        any(_matches(clip, start, bits) for start in set(starts.tolist())) for clip, starts, bits in checks
    ]


def _matches(clip: Clip, start: int, bits: np.ndarray) -> bool:
    around = _bits(clip, start - LONGEST_DELAY, EXCERPT + 2 * LONGEST_DELAY)
    signs, loud = sliding_window_view(around, EXCERPT, axis=1)
    counted = bits[1] & np.bitwise_or.reduce(around[1])  # A lower rate has lost the highest bands.
    wrong = np.bitwise_count(((signs ^ bits[0]) | ~loud) & counted).sum(axis=1).min()
    count = int(np.bitwise_count(counted).sum())
    # Few bits may agree by chance, as those of two renditions of one note do.
    return bool(count > 50 and wrong <= count * min(MOST_ERRORS, 0.43 - 2.2 / count**0.5))
