"""The chunks of a WAV file. FFmpeg does not give its GUANO tags, or say that its header is wrong."""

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
_WAVE = re.compile(rb"(RIFF|RF64|BW64)....WAVE", re.DOTALL)
_TRAILERS = (b"ID3", b"TAG", b"APETAGEX")


class WaveChunks(NamedTuple):
    tags: dict[bytes, bytes]
    longer_seconds: float
    """The true length if audio goes on well past its stated end, as after a recorder's crash. Otherwise zero."""
    audio: range
    """The bytes of the samples, if the header is sound."""
    plain_rate: int | None
    """The sample rate, if they are 16-bit mono."""


def wave_chunks(path: Path) -> WaveChunks:
    """It is empty for a file that is not WAV, or cannot be read."""
    found: dict[bytes, bytes] = {}
    longer_seconds, audio = 0.0, range(0)
    if not path.name.lower().endswith(WAVE_ENDINGS):
        return WaveChunks(found, longer_seconds, audio, None)
    # A pipe would block.
    with (
        suppress(OSError, ValueError, struct.error, ZeroDivisionError),
        open(
            path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0))
        ) as file,
    ):
        size, place, last = file.seek(0, os.SEEK_END), 12, b""
        file.seek(0)
        for _ in range(_MOST_CHUNKS if _WAVE.match(file.read(12)) else 0):
            name, length = struct.unpack("<4sI", header := file.read(8))
            if name == b"data" and b"ds64" in found:
                [length] = struct.unpack_from("<Q", found[b"ds64"], 8)
            if not _CHUNK_NAME.fullmatch(name) or place + 8 + length > size:
                if last == b"data" and not header.startswith(_TRAILERS) and name not in _TAGS:
                    [bytes_a_second] = struct.unpack_from("<I", found.get(b"fmt ", b""), 8)
                    longer_seconds = (
                        (size - audio.start) / bytes_a_second * (size - place > bytes_a_second / 10)
                    )
                break
            if name == b"data" and not audio.start:
                audio = range(place + 8, place + 8 + length)
            if name in (*_TAGS, b"fmt ", b"ds64"):
                found[name] = found.get(name, b"") + file.read(min(length, _MOST_BYTES))
            place, last = file.seek(place + 8 + length), name
            if length % 2 and file.read(1) == b"\0":  # Not every writer pads a chunk to an even length.
                place += 1
            file.seek(place)
    kind, channels, rate, _, block, bits = struct.unpack_from("<HHIIHH", found.get(b"fmt ", b"").ljust(16))
    is_plain = (kind, channels, block, bits) == (1, 1, 2, 16) and not longer_seconds
    return WaveChunks(found, longer_seconds, audio, rate if is_plain else None)
