"""Analyses of recordings on disk, so that a file is decoded once and no analysis need stay in memory."""

import hashlib
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.core.errors import FileError, gigabytes_in
from audiolect.core.files import DRAFTS, drafting
from audiolect.core.folders import cache_folder, report_unusable_cache
from audiolect.features.entries import Entry, write_entry
from audiolect.features.front_end import CONSTANTS, FrontEnd
from audiolect.features.rates import check_rate
from audiolect.io import DECODER_VERSION, Recording, own_rate
from audiolect.io.audio.decoders import decoded
from audiolect.io.audio.riff import WAVE_ENDINGS
from audiolect.runtime.memory import Lazy

# Raise this when an analysis gives other numbers.
_VERSION = 2
DEFAULT_LIMIT_GB = 20
LONG_VALUES = 1 << 20
"""A longer analysis, about four minutes of energies, is read a slice at a time."""
QUICK_BYTES = 48 << 10
"""The energies of a smaller WAV file are not stored."""
_ABANDONED_SECONDS = 3600

AudioVersion = tuple[str, tuple[int, ...] | None, float, float | None, int | None, int | None]
Analyse = Callable[[Iterable[Floats]], Iterable[Floats]]
"""From blocks of samples to blocks of rows."""


class CachedRows:
    """The `Rows` of the named analysis of a recording. A cache that is damaged or cannot be written only costs time.

    `analyse` gets samples at the front end's rate. Without `keep`, nothing stays on disk after this object.
    The first decoding, if one is needed, is the caller's own `samples`.
    """

    def __init__(
        self,
        recording: Recording,
        front_end: FrontEnd,
        name: object,
        analyse: Analyse,
        *,
        keep: bool = True,
        samples: Iterable[Floats] | None = None,
    ) -> None:
        name = name, *vars(front_end).values(), *CONSTANTS.values()
        self._recipe = _Recipe(recording, front_end, name, analyse, audio_version(recording), keep, samples)
        self._rows = Lazy(self._recipe.load)
        rows = self._rows.get()
        self._recipe.samples = None
        self._recipe.is_first = False
        self._count = len(rows)
        # What the cache does not hold would be decoded again for each of its slices.
        self._held = rows if not keep or (isinstance(rows, np.ndarray) and rows.size > LONG_VALUES) else None

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, span: slice) -> Floats:
        if self._held is not None:
            return self._held[span]
        try:
            return self._rows.get()[span]
        except (OSError, ValueError):
            self._held = self._recipe.compute()
            return self._held[span]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_held": None}


@dataclass
class _Recipe:
    recording: Recording
    front_end: FrontEnd
    name: tuple[object, ...]
    analyse: Analyse
    version: AudioVersion
    keep: bool
    samples: Iterable[Floats] | None
    is_first: bool = True

    @property
    def entry_name(self) -> str:
        return hashlib.sha256(
            ascii((_VERSION, DECODER_VERSION, self.name, self.version)).encode()
        ).hexdigest()[:32]

    @property
    def is_quick(self) -> bool:
        """Whether the energies take less time to make again than to store."""
        path, file, *_ = self.version
        is_tiny = file is not None and file[1] < QUICK_BYTES
        return is_tiny and self.name[0] == "energies" and path.lower().endswith(WAVE_ENDINGS)

    @property
    def path(self) -> str:
        name = self.entry_name
        return f"{cache_folder()}/features/{name[:2]}/{name[2:]}"

    def load(self) -> Entry | Floats:
        if self.is_quick:
            return self.compute()
        with suppress(OSError, ValueError):
            entry = Entry(self._open())
            with suppress(OSError):
                os.utime(self.path)  # The least recently used go first.
            return entry if entry.size > LONG_VALUES else entry[:]
        return self.compute()

    def compute(self) -> Entry | Floats:
        if not self.is_first and audio_version(self.recording) != self.version:
            raise FileError(self.recording.name, "has changed since this run first read it")
        blocks, head, size = iter(self._blocks()), [], 0
        for block in blocks:
            head.append(block)
            if (size := size + block.size) > LONG_VALUES:
                return self._spill(chain(head, blocks)) or np.concatenate(list(self._blocks()))
        rows = np.concatenate(head) if head else np.empty((0, 1), np.float32)
        if self.keep and size and not self.is_quick:
            try:
                self._write([rows])
            except OSError:
                report_unusable_cache()
            self._make_room(size)
        return rows

    def _blocks(self) -> Iterable[Floats]:
        if self.front_end.least_rate:
            check_rate(self.recording, own_rate(self.recording), self.front_end)
        samples, self.samples = self.samples, None
        return self.analyse(samples or decoded(self.recording, self.front_end.sample_rate))

    def _open(self) -> BinaryIO:
        return open(self.path, "rb")  # noqa: PTH123

    def _write(self, blocks: Iterable[Floats]) -> None:
        with drafting(self.path) as file:
            write_entry(blocks, file)

    def _spill(self, blocks: Iterable[Floats]) -> Entry | None:
        """None if the disk does not take them."""
        try:
            if not self.keep:
                write_entry(blocks, scratch := tempfile.TemporaryFile(dir=cache_folder()))  # noqa: SIM115
                return Entry(scratch)
            self._write(blocks)
            entry = Entry(self._open())
        except OSError:
            report_unusable_cache()
            return None
        self._make_room(entry.size)
        return entry

    def _make_room(self, values: int) -> None:
        # A name is random, so on average the cache is measured each time a twentieth of its limit is written.
        if int(self.entry_name[:8], 16) / 16**8 * size_limit() < 20 * 4 * values:
            trim_cache(size_limit())


def size_limit() -> int:
    """In bytes."""
    return gigabytes_in("AUDIOLECT_CACHE_GB", DEFAULT_LIMIT_GB)


def trim_cache(limit: float = math.inf) -> tuple[int, int]:
    """Remove the least recently used entries until `limit` bytes are left. Return the entries and bytes kept."""
    entries, folders = [], f"features/{'[0-9a-f]' * 2}"
    for path in cache_folder().glob(f"{folders}/{'[0-9a-f]' * 30}"):
        with suppress(OSError):  # Another process may be trimming too.
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    for draft in cache_folder().glob(f"{folders}/{DRAFTS}"):
        with suppress(OSError):  # A killed run left it.
            if not limit or time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()
    entries.sort(reverse=True)
    size = sum(size for _, size, _ in entries)
    while size > limit:
        _, freed, path = entries.pop()
        size -= freed
        with suppress(OSError):
            path.unlink()
    return len(entries), size


def audio_version(recording: Recording) -> AudioVersion:
    """Changes whenever the recording's samples may have."""
    file = None
    with suppress(OSError, ValueError):  # Decoding it reports the cause.
        status = recording.path.stat()
        # The change time also catches an edit that restored the size and the modification time.
        file = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return (
        str(recording.path.absolute()),
        file,
        recording.start,
        recording.end,
        recording.track,
        recording.channel,
    )
