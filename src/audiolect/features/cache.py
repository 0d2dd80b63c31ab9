"""Log mel energies on disk, so that a file is decoded once. Every kind of feature is derived from them."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from audiolect.arrays import Floats
from audiolect.corpus import Recording, stream_audio
from audiolect.errors import FileError
from audiolect.features.filterbank import log_mel_energies
from audiolect.features.settings import BANDS, SAMPLE_RATE
from audiolect.files import replacing

# Raise this when decoding or the filterbank gives other numbers.
_VERSION = 1


def cache_folder() -> Path:
    return Path(os.environ.get("AUDIOLECT_CACHE") or platformdirs.user_cache_dir("audiolect"))


def cached_energies(recording: Recording) -> Floats:
    """`log_mel_energies` of a recording. A cache that is damaged or cannot be written only costs time."""
    entry = None
    with suppress(OSError, ValueError):
        entry = _entry(recording)
        content = np.fromfile(entry, np.uint8)
        if len(content) > 4 and content[-4:].tobytes() == _checksum(content[:-4]):
            return content[:-4].view(np.float32).reshape(-1, BANDS + 1)
    energies = log_mel_energies(stream_audio(recording, SAMPLE_RATE))
    if entry is not None and len(energies):
        with suppress(FileError), replacing(entry, durable=False) as file:
            file.writelines([energies.data, _checksum(energies)])
    return energies


def _entry(recording: Recording) -> Path:
    status = recording.path.stat()
    # The change time also catches an edit that restored the size and the modification time.
    file = (
        str(recording.path.absolute()),
        status.st_ino,
        status.st_size,
        status.st_mtime_ns,
        status.st_ctime_ns,
    )
    key = hashlib.sha256(ascii((_VERSION, file, recording.start, recording.end, recording.track)).encode())
    return cache_folder() / "features" / key.hexdigest()[:2] / key.hexdigest()[2:32]


def _checksum(array: np.ndarray) -> bytes:
    return zlib.crc32(array.data).to_bytes(4, "little")
