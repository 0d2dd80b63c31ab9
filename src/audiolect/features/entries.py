"""A 2-D array as a file of the cache: float32 values, a checksum for each block of them, and their shape.

NumPy's .npy has no checksum. Its .npz has, but this reads a clip 3 to 4 times as fast, and a piece of a long
recording 8 times or more (`benchmarks/front_end.py`). Training on a large corpus waits for those reads.
"""

import os
import weakref
import zlib
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.runtime import memory
from audiolect.runtime.locks import Lock

_BLOCK_VALUES = 1 << 14
_MOST_OPEN = 64


def write_entry(blocks: Iterable[Floats], file: BinaryIO) -> None:
    sums, count, width = [0], 0, 0
    for block in blocks:
        values, width = np.ascontiguousarray(block, np.float32).ravel(), block.shape[1]
        file.write(values.data)
        while len(values):
            taken = values[: _BLOCK_VALUES - count % _BLOCK_VALUES]
            sums[-1] = zlib.crc32(taken.data, sums[-1])
            values, count = values[len(taken) :], count + len(taken)
            sums += [0] * (count % _BLOCK_VALUES == 0)
    file.write(np.array([*sums, count // width, width], np.uint32).data)
    file.flush()


class Entry:
    """`Rows` in an open file, which it closes. Damage raises a ValueError."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._lock = file, Lock()
        weakref.finalize(self, file.close)
        words = file.seek(0, 2) // 4
        self._count, self._width = self._read(max(words - 2, 0), 2).tolist()
        self.size = self._count * self._width
        if not self.size or words != self.size + self.size // _BLOCK_VALUES + 3:
            raise ValueError("an entry's shape does not fit its size")
        self._sums = self._read(self.size, self.size // _BLOCK_VALUES + 1)

    @property
    def nbytes(self) -> int:
        """What an open file counts as in the memory's budget, which so limits their number."""
        return memory.budget() // _MOST_OPEN + 1

    def __len__(self) -> int:
        return int(self._count)

    def __getitem__(self, span: slice) -> Floats:
        start, stop, _ = (row * self._width for row in span.indices(self._count))
        stop = max(start, stop)
        first = start - start % _BLOCK_VALUES
        values = self._read(first, min(stop + -stop % _BLOCK_VALUES, self.size) - first)
        for at in range(0, len(values), _BLOCK_VALUES):
            if zlib.crc32(values[at : at + _BLOCK_VALUES].data) != self._sums[(first + at) // _BLOCK_VALUES]:
                raise ValueError("an entry's checksum is wrong")
        return values[start - first : stop - first].view(np.float32).reshape(-1, self._width)

    def _read(self, start: int, count: int) -> np.ndarray:
        words = np.empty(count, np.uint32)
        rest, position = words.view(np.uint8).data, 4 * start
        while len(rest):
            if not (read := self._read_at(position, rest)):
                raise ValueError("an entry is cut short")
            rest, position = rest[read:], position + read
        return words

    def _read_at(self, position: int, into: memoryview) -> int:
        if hasattr(os, "preadv"):  # Forked processes share the file's own position.
            return os.preadv(self._file.fileno(), [into], position)
        with self._lock:
            self._file.seek(position)
            return int(self._file.readinto(into))  # type: ignore[attr-defined]
