"""What the network learns from, a chunk at a time, and the speakers that are held out to judge it."""

from collections.abc import Hashable, Sequence

import numpy as np

from audiolect.core.arrays import Flags, Floats, Integers
from audiolect.core.errors import AudiolectError
from audiolect.runtime import parallel
from audiolect.speech.backpropagation import Chunk, Device, LabelledFrames
from audiolect.speech.projection import DIMENSIONS
from audiolect.speech.transcribed import Aligned
from audiolect.speech.utterances import places_by

HELD_OUT_SHARE, MOST_HELD_OUT_FRAMES = 0.04, 200_000
CHUNK_FRAMES = 2_000_000
"""Shuffled together, and followed by a checkpoint. A GPU takes as many as fit."""
_GPU_BYTES_A_FRAME = 500
"""With the copies that loading and shuffling make, and room for the network."""


def held_out(speakers: Sequence[Hashable], lengths: Integers, rng: np.random.Generator) -> Flags:
    """Random whole speakers among the recordings. Where each is too large a share, single recordings."""
    room, held = min(HELD_OUT_SHARE * lengths.sum(), MOST_HELD_OUT_FRAMES), np.zeros(len(lengths), np.bool_)
    for groups in places_by(speakers), places_by(range(len(speakers))):
        for group in rng.permutation(len(groups)):
            if 0 < (frames := lengths[groups[group]].sum()) <= room:
                held[groups[group]], room = True, room - frames
        if held.any():
            break
    return held


class Feed:
    """The corpus as chunks on the device. Only the latest is kept, so a corpus of one chunk is loaded once."""

    def __init__(
        self,
        aligned: Aligned,
        speakers: Sequence[Hashable],
        codes: Floats,
        device: Device,
        rng: np.random.Generator,
    ) -> None:
        self._speech, self._states, self._codes, self._device = *aligned, codes, device
        lengths = np.zeros(self._speech.n_utterances, np.int64)
        for part, states in zip(self._speech.parts, self._states, strict=True):
            lengths[part.places] = part.lengths * (states[part.lengths.cumsum() - 1] >= 0)
        held = held_out(speakers, lengths[: len(speakers)], rng)
        self._used = ~np.resize(held, len(lengths)) & (lengths > 0)
        if not self._used.any():
            raise AudiolectError("no recording could be aligned with its transcript")
        # A handful of recordings has none to spare, and is judged on itself.
        judged = np.pad(held, (0, len(lengths) - len(held))) if held.any() else self._used
        self.held_out = self._chunk(judged, self._parts_with(judged))
        self._parts = self._parts_with(self._used)
        most = device.memory() // _GPU_BYTES_A_FRAME if device.is_gpu else CHUNK_FRAMES
        most = most * DIMENSIONS // len(self._speech.spread[0])
        self._count = min(-(-int(lengths[self._used].sum()) // most), len(self._parts))
        self._latest: dict[tuple[int, ...], Chunk] = {}

    def chunks(self, seed: int, epoch: int) -> list[tuple[int, ...]]:
        """The parts in each chunk of an epoch."""
        order = np.random.default_rng([seed, epoch, 0]).permutation(self._parts)
        return [tuple(sorted(some.tolist())) for some in np.array_split(order, self._count)]

    def load(self, parts: tuple[int, ...]) -> Chunk:
        if parts not in self._latest:
            self._latest.clear()
            self._latest[parts] = self._chunk(self._used, parts)
        return self._latest[parts]

    def _parts_with(self, chosen: Flags) -> list[int]:
        return [number for number, part in enumerate(self._speech.parts) if chosen[part.places].any()]

    def _chunk(self, chosen: Flags, parts: Sequence[int]) -> Chunk:
        mean, variance = (each.astype(np.float32) for each in self._speech.spread)

        def examples(number: int) -> LabelledFrames:
            part = self._speech.parts[number]
            kept = chosen[part.places]
            rows, codes = kept.repeat(part.lengths), self._codes[part.places[kept] % len(self._codes)]
            frames = (part.frames.get()[rows] - mean) / np.sqrt(variance)
            return LabelledFrames(frames, self._states[number][rows], part.lengths[kept], codes)

        return Chunk(self._device, parallel.map_in_order(examples, parts, self._speech.jobs))
