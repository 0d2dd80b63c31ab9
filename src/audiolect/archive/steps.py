"""A timeline as the catalogue stores it."""

import zlib
from typing import NamedTuple

import numpy as np

from audiolect.core.arrays import Integers


class Steps(NamedTuple):
    """Stretches that follow each other: the frames of each, and the id of its term."""

    lengths: Integers
    terms: Integers

    @property
    def starts(self) -> Integers:
        return np.asarray(self.lengths.cumsum() - self.lengths)

    def pack(self) -> bytes:
        # With bytes of equal rank together, the high ones shrink to almost nothing.
        return zlib.compress(np.concatenate(self).astype("<u4").view(np.uint8).reshape(-1, 4).T.tobytes())

    @classmethod
    def unpack(cls, packed: bytes) -> "Steps":
        planes = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(4, -1)
        return cls(*planes.T.copy().view("<u4").reshape(2, -1).astype(np.int64))
