"""The stretches of audio that views describe. They lie end to end, so that a short one costs little Python."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from audiolect.classify.silence import RANGE_DB
from audiolect.core.arrays import Floats, Integers
from audiolect.features import BANDS, NATS_PER_DB, Clip, FeatureSettings, cosine_basis, level
from audiolect.features.cepstra import cepstra
from audiolect.kernels.simd import kernel
from audiolect.runtime.locks import cached_property

WIDE_RANGE_DB = 80
FINE_CEPSTRA = 30
FINE_DELTAS = 12
SPLICED = (-4, -2, 0, 2, 4)
"""The frames around every second one that make a row of `spliced`."""
CONSTANTS = {"range_db": RANGE_DB, "wide_range_db": WIDE_RANGE_DB}
_CEPSTRA = FeatureSettings()
_FLOOR = np.float32(-RANGE_DB * NATS_PER_DB)


class Sounds:
    """Stretches of up to half a minute, each measured from its own level. Sound s has the rows from `bounds[s]`."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self.clips, self.energies = clips, [clip.energies for clip in clips]
        self.lengths = np.array(list(map(len, self.energies)))
        self.bounds = np.append(0, self.lengths.cumsum())
        self._levels = [level(each[:, BANDS]) for each in self.energies]
        joined = np.concatenate(self.energies)
        self._relative = joined[:, :BANDS] - np.array(self._levels, np.float32).repeat(self.lengths)[:, None]
        loudest = np.maximum.reduceat(joined[:, BANDS], self.bounds[:-1])
        self.loudness: Floats = joined[:, BANDS] - loudest.repeat(self.lengths)
        """Each frame's log energy, from that of its sound's loudest."""

    def __len__(self) -> int:
        return len(self.clips)

    @cached_property
    def bands(self) -> Floats:
        """(frames, 40) log mel energies."""
        return np.asarray(np.maximum(self._relative, _FLOOR))

    @cached_property
    def frames(self) -> list[Floats]:
        """Each sound's 39 cepstra."""
        return [cepstra(each, _CEPSTRA, own) for each, own in zip(self.energies, self._levels, strict=True)]

    @cached_property
    def fine(self) -> Floats:
        """More cepstra with a lower floor, for the detail that tells voices and rooms apart."""
        static = np.maximum(self._relative, np.float32(-WIDE_RANGE_DB * NATS_PER_DB)) @ _fine_basis()
        fine = np.empty((len(static), FINE_CEPSTRA + FINE_DELTAS), np.float32)
        _with_deltas(static, self.bounds, fine)
        return fine

    @cached_property
    def centred(self) -> Floats:
        """`fine` without the mean of each sound's first cepstra, which is mostly the microphone's."""
        weights, centred = np.exp(np.float32(0.3) * self.loudness)[:, None], self.fine.copy()
        sums, totals = (
            np.add.reduceat(x, self.bounds[:-1]) for x in (weights * centred[:, :FINE_DELTAS], weights)
        )
        centred[:, :FINE_DELTAS] -= (sums / totals).repeat(self.lengths, axis=0)
        return centred

    @cached_property
    def spliced(self) -> tuple[Floats, Integers, Integers]:
        """Rows of 90 ms of `bands`; the frame in the middle of each; and each sound's bounds in them."""
        counts = (self.lengths + 1) // 2
        bounds, firsts = np.append(0, counts.cumsum()), self.bounds[:-1].repeat(counts)
        middles = firsts + 2 * (np.arange(bounds[-1]) - bounds[:-1].repeat(counts))
        around = np.clip(
            middles[:, None] + SPLICED, firsts[:, None], self.bounds[1:].repeat(counts)[:, None] - 1
        )
        return self.bands.take(around, axis=0).reshape(len(middles), -1), middles, bounds

    def principal_axes(self, count: int) -> Floats:
        """The columns that take `spliced` to its largest principal components, with a variance of 1."""
        rows = self.spliced[0][:: 1 + len(self.spliced[0]) // 20_000]
        centred = rows - rows.mean(axis=0)
        variances, axes = np.linalg.eigh(np.asarray(centred.T @ centred / len(rows), np.float64))
        return np.asarray(
            (axes / np.sqrt(abs(variances) + 1e-3))[:, : -count - 1 : -1], np.float32, order="C"
        )

    def steps(self, least: int, step: int = 1, *, mirrored: bool = False) -> tuple[Floats, Integers]:
        """The `bands` as the means of `step` frames, and each sound's bounds in them.

        A sound that has fewer than `least` steps is followed by its `mirrored` self, or else by silence.
        """
        bounds = np.append(0, np.maximum(self.lengths // step, least).cumsum())
        means = np.zeros((bounds[-1], BANDS), np.float32)
        _mean_steps(self.bands, self.bounds, step, mirrored, bounds, means)
        return means, bounds


def between(rows: np.ndarray, bounds: Integers) -> list[np.ndarray]:
    return [rows[start:stop] for start, stop in pairwise(bounds.tolist())]


@cache
def _fine_basis() -> Floats:
    return cosine_basis(FINE_CEPSTRA).astype(np.float32)


@kernel
def _with_deltas(static: Floats, bounds: Integers, out: Floats) -> None:
    for sound in range(len(bounds) - 1):
        first, last = bounds[sound], bounds[sound + 1] - 1
        for t in range(first, last + 1):
            before, after = static[max(t - 1, first)], static[min(t + 1, last)]
            earlier, later = static[max(t - 2, first)], static[min(t + 2, last)]
            for d in range(FINE_CEPSTRA):
                out[t, d] = static[t, d]
            for d in range(FINE_DELTAS):
                out[t, FINE_CEPSTRA + d] = after[d] - before[d] + np.float32(2) * (later[d] - earlier[d])


@kernel
def _mean_steps(
    bands: Floats, frames: Integers, step: int, mirrored: bool, bounds: Integers, out: Floats
) -> None:
    share = np.float32(1 / step)
    for sound in range(len(bounds) - 1):
        length = frames[sound + 1] - frames[sound]
        for t in range((bounds[sound + 1] - bounds[sound]) * step):
            row, turn = out[bounds[sound] + t // step], t if t < length else t % (2 * length)
            source = bands[frames[sound] + min(turn, 2 * length - 1 - turn)]
            is_heard = mirrored or t < length
            for band in range(BANDS):
                row[band] += share * (source[band] if is_heard else _FLOOR)
