"""What FFmpeg does not tell of a WAV file: its GUANO tags, and whether its header is wrong."""

import os
import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

WAVE_ENDINGS = (".wav", ".wave", ".bwf", ".rf64")
_TAGS = (b"bext", b"guan", b"LIST")
_MOST_CHUNKS, _MOST_BYTES = 64, 1 << 16
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w .]{3}")
_TRAILERS = (b"ID3", b"TAG", b"APETAGEX")


class WaveChunks(NamedTuple):
    tags: dict[bytes, bytes]
    holds_more: bool
    """Over a tenth of a second follows the stated end of the audio, as when a recorder has crashed."""


def wave_chunks(path: Path) -> WaveChunks:
    """It is empty for a file that is not WAV, or cannot be read."""
    found: dict[bytes, bytes] = {}
    holds_more = False
    # A pipe would block.
    with (
        suppress(OSError, ValueError, struct.error),
        open(
            path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0))
        ) as file,
    ):
        size, place, last = file.seek(0, os.SEEK_END), 12, b""
        file.seek(0)
        for _ in range(_MOST_CHUNKS if file.read(12)[8:] == b"WAVE" else 0):
            name, length = struct.unpack("<4sI", header := file.read(8))
            if name == b"data" and b"ds64" in found:
                [length] = struct.unpack_from("<Q", found[b"ds64"], 8)
            if not _CHUNK_NAME.fullmatch(name) or place + 8 + length > size:
                if last == b"data" and not header.startswith(_TRAILERS) and name not in _TAGS:
                    [bytes_a_second] = struct.unpack_from("<I", found.get(b"fmt ", b""), 8)
                    holds_more = size - place > bytes_a_second / 10
                break
            if name in (*_TAGS, b"fmt ", b"ds64"):
                found[name] = found.get(name, b"") + file.read(min(length, _MOST_BYTES))
            place, last = file.seek(place + 8 + length), name
            if length % 2 and file.read(1) == b"\0":  # Not every writer pads a chunk to an even length.
                place += 1
            file.seek(place)
    return WaveChunks(found, holds_more)
