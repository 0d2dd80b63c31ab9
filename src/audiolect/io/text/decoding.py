"""Opens users' files and turns text files into `str`."""

import gzip
import io
import os
import re
import stat
import zlib
from os import PathLike
from pathlib import Path

from audiolect.core import progress
from audiolect.core.errors import FileError, UsageError

MEGABYTE = 1_000_000
_ASCII_CELLS = re.compile(rb"[\t\r\n,;][\t\r\n -~]*[\t\r\n,;]")


def file_size(path: str | PathLike[str], name: str | None = None) -> int:
    """The size of an ordinary file. Anything else, such as a pipe that would block, is refused.

    A recording gives its `name`.
    """
    hint = "; if a table lists it, --audio FOLDER says where to look" if name else ""
    name = name or str(path)
    try:
        status = Path(path).stat()
    except (FileNotFoundError, ValueError):
        cause = "is an address, and only local files are read" if "://" in name else f"no such file{hint}"
        raise FileError(name, cause) from None
    except OSError as error:
        raise FileError(name, f"cannot be read ({error.strerror})") from None
    if stat.S_ISDIR(status.st_mode):
        raise FileError(name, "is a folder that cannot be read as a file")
    if not stat.S_ISREG(status.st_mode):
        raise FileError(name, "is not an ordinary file")
    return status.st_size


def file_version(path: str | PathLike[str]) -> tuple[int, ...] | None:
    """A value that changes when the file or folder does, for use in a cache's key."""
    try:
        status = os.stat(path)  # noqa: PTH116 - it may be a str
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def ending(path: str | PathLike[str]) -> str:
    """The file name's ending in lower case, looking through `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def check_size(path: str | PathLike[str], size: int, limit_bytes: int) -> None:
    if size > limit_bytes:
        raise FileError(path, f"is larger than the limit of {limit_bytes / MEGABYTE:g} MB")


def read_bytes(path: str | PathLike[str], limit_bytes: int) -> bytes:
    """The content of a file. A `.gz` file is unpacked."""
    check_size(path, file_size(path), limit_bytes)
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    content = io.BytesIO()
    try:
        with opener(path, "rb") as file:
            while piece := file.read(MEGABYTE):
                check_size(path, content.tell() + content.write(piece), limit_bytes)
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(path, f"cannot be read ({getattr(error, 'strerror', None) or error})") from None
    return content.getvalue()


def read_text(path: str | PathLike[str], limit_bytes: int, encoding: str | None = None) -> str:
    """The text of a file, with `\\n` line ends. Its encoding is detected unless it is given."""
    return decode(path, read_bytes(path, limit_bytes), encoding)


def _detected_encoding(content: bytes) -> str | None:
    """chardet judges by language, so it is not shown the ASCII cells and lines, such as a table's many paths.

    The obsolete ISO 8859-4 is left out because Spanish and Italian words pass for Latvian in it.
    """
    import chardet

    words = _ASCII_CELLS.sub(b"\n", content)
    found = chardet.detect(
        words, max_bytes=len(words) + 1, prefer_superset=True, exclude_encodings=["iso8859-4"]
    )
    return found["encoding"]


def decode(path: str | PathLike[str], content: bytes, encoding: str | None) -> str:
    used = encoding or _detected_encoding(content)
    if used is None:
        raise FileError(path, "is not text in a known encoding; save it as UTF-8, or give --encoding")
    try:
        text = content.decode(used)
    except (UnicodeError, LookupError):
        raise FileError(
            path, f"is not text in {used}; save it as UTF-8, or give another --encoding"
        ) from None
    if not (encoding or text.isascii() or used.lower().startswith("utf")):
        progress.say_once(f"Some text was read as {used}. If its letters come out wrong, give --encoding")
    return text.lstrip("\ufeff").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise UsageError(f"there is no encoding {encoding!r}; try utf-8, cp1252 or cp1251") from None


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers from 1."""
    return [(number, line) for number, raw in enumerate(text.split("\n"), 1) if (line := raw.strip())]
