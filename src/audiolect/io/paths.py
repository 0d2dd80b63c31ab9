"""A file's name as a table's cell, and the way back from a cell to the file."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

_ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")


def as_cell(path: str | os.PathLike[str]) -> str:
    r"""A name as valid text: a byte that is not UTF-8 becomes `\xe9`, which `locate` reads back."""
    return os.fsencode(path).decode(errors="backslashreplace")


def locate(typed: str, folders: Sequence[Path]) -> Path:
    """The file that a table means, though it was typed on another system. It may not exist."""
    if len(folders) == 1 and typed.isascii() and "\\" not in typed and not typed.startswith("~"):
        return folders[0] / typed
    portable = typed.replace("\\", "/")
    if portable.startswith("~/"):
        portable = os.path.expanduser(portable)  # noqa: PTH111 - Path's raises when there is no home
    unescaped = _ESCAPED_BYTE.sub(lambda byte: chr(0xDC00 + int(byte[1], 16)), typed)
    composed = (unicodedata.normalize(form, portable) for form in ("NFC", "NFD"))
    spellings = dict.fromkeys([typed, portable, *composed, unescaped])
    candidates = (os.path.join(folder, each) for folder in folders for each in spellings)  # noqa: PTH118 - quicker
    return Path(next(filter(os.path.exists, candidates), None) or folders[0] / portable)


def way_between(home: Path, folder: Path) -> Path:
    """From `home`, which has no links in it, to a folder. A link on the way would mislead a `..`."""
    real = Path(os.path.realpath(folder))
    return Path(os.path.relpath(real, home)) if real.drive == home.drive else real
