"""Analyses of recordings on disk, so that a file is decoded once."""

import hashlib
import math
import os
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from audiolect.arrays import Floats
from audiolect.corpus import Recording
from audiolect.errors import FileError, require
from audiolect.files import replacing

# Raise this when decoding or an analysis gives other numbers.
_VERSION = 1
DEFAULT_LIMIT_GB = 20


def cache_folder() -> Path:
    return Path(os.environ.get("AUDIOLECT_CACHE") or platformdirs.user_cache_dir("audiolect"))


def cached(recording: Recording, analysis: object, compute: Callable[[], Floats]) -> Floats:
    """The 2-D result of the named analysis. A cache that is damaged or cannot be written only costs time.

    An entry is the float32 values, their width and a checksum.
    """
    entry = None
    with suppress(OSError, ValueError):
        entry = _entry(recording, analysis)
        content = np.fromfile(entry, np.uint32)
        if len(content) > 2 and content[-1] == zlib.crc32(content[:-2].data, int(content[-2])):
            with suppress(OSError):
                os.utime(entry)  # The least recently used go first.
            return content[:-2].view(np.float32).reshape(-1, content[-2])
    result = compute()
    if entry is not None and len(result):
        with suppress(FileError), replacing(entry, durable=False) as file:
            width = result.shape[1]
            file.writelines([result.data, np.array([width, zlib.crc32(result.data, width)], np.uint32).data])
        # A name is random, so on average the cache is measured each time a twentieth of its limit is written.
        if int(entry.name[:8], 16) / 16**8 * size_limit() < 20 * result.nbytes:
            trim_cache(size_limit())
    return result


def size_limit() -> int:
    """In bytes."""
    typed = os.environ.get("AUDIOLECT_CACHE_GB") or str(DEFAULT_LIMIT_GB)
    require(re.fullmatch(r"\d{1,9}(\.\d+)?", typed), f"AUDIOLECT_CACHE_GB must be a number, not {typed!r}")
    return round(float(typed) * 1e9)


def trim_cache(limit: float = math.inf) -> tuple[int, int]:
    """Remove the least recently used entries until `limit` bytes are left. Return the entries and bytes kept."""
    entries = []
    for path in cache_folder().glob(f"features/{'[0-9a-f]' * 2}/{'[0-9a-f]' * 30}"):
        with suppress(OSError):  # Another process may be trimming too.
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    entries.sort(reverse=True)
    size = sum(size for _, size, _ in entries)
    while size > limit:
        _, freed, path = entries.pop()
        size -= freed
        with suppress(OSError):
            path.unlink()
    return len(entries), size


def _entry(recording: Recording, analysis: object) -> Path:
    status = recording.path.stat()
    # The change time also catches an edit that restored the size and the modification time.
    file = (
        str(recording.path.absolute()),
        status.st_ino,
        status.st_size,
        status.st_mtime_ns,
        status.st_ctime_ns,
    )
    key = ascii((_VERSION, analysis, file, recording.start, recording.end, recording.track))
    name = hashlib.sha256(key.encode()).hexdigest()
    return cache_folder() / "features" / name[:2] / name[2:32]
