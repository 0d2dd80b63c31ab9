"""Analyses of recordings on disk, so that a file is decoded once."""

import hashlib
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from audiolect.arrays import Floats
from audiolect.corpus import Recording
from audiolect.errors import FileError
from audiolect.files import replacing

# Raise this when decoding or an analysis gives other numbers.
_VERSION = 1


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
            return content[:-2].view(np.float32).reshape(-1, content[-2])
    result = compute()
    if entry is not None and len(result):
        with suppress(FileError), replacing(entry, durable=False) as file:
            width = result.shape[1]
            file.writelines([result.data, np.array([width, zlib.crc32(result.data, width)], np.uint32).data])
    return result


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
