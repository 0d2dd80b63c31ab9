"""Opens users' files and turns text files into `str`."""

import gzip
import io
import os
import stat
import zlib
from os import PathLike
from pathlib import Path

from audiolect.core.errors import FileError

MEGABYTE = 1_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp932", "cp949", "gb18030", "big5"]
_ENCODINGS += ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"]
# Above the "mess" of phonetic symbols, and below that of UTF-16 taken for UTF-8.
_MESS = 3.5


def file_size(path: str | PathLike[str], name: str | None = None) -> int:
    """The size of an ordinary file. Anything else, such as a pipe that would block, is refused."""
    name = name or str(path)
    try:
        status = Path(path).stat()
    except (FileNotFoundError, ValueError):
        cause = "is an address, and only local files are read" if "://" in name else "no such file"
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


def read_text(path: str | PathLike[str], limit_bytes: int) -> str:
    """The text of a file in any usual encoding, with `\\n` line ends. A `.gz` file is unpacked."""
    import charset_normalizer

    check_size(path, file_size(path), limit_bytes)
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    content = io.BytesIO()
    try:
        with opener(path, "rb") as file:
            while piece := file.read(MEGABYTE):
                check_size(path, content.tell() + content.write(piece), limit_bytes)
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(path, f"cannot be read ({getattr(error, 'strerror', None) or error})") from None
    matches = charset_normalizer.from_bytes(content.getvalue(), cp_isolation=_ENCODINGS, threshold=_MESS)
    # The ranking judges by language, which a list of names, or a text with an accent or two, does not show.
    likeliest = ["utf_8", "cp1252"][: 1 + (len(set(content.getvalue()[:MEGABYTE]) - set(range(128))) < 4)]
    match = min(
        matches, key=lambda each: [name not in each.could_be_from_charset for name in likeliest], default=None
    )
    if match is None:
        raise FileError(path, "is not text in a known encoding; save it as UTF-8")
    return str(match).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers from 1."""
    return [(number, line) for number, raw in enumerate(text.split("\n"), 1) if (line := raw.strip())]
