"""Finds the recordings in a folder."""

import os
import unicodedata
from collections.abc import Container, Iterator
from pathlib import Path

from audiolect.core.errors import FileError
from audiolect.io.recording import Recording

_AUDIO = (
    "aac ac3 aif aifc aiff amr ape au awb bwf caf dsf dts eac3 flac gsm m4a m4b mka mp2 mp3 mpa mpc oga ogg "
    "opus ra rf64 shn snd sph spx tta voc w64 wav wave weba wma wv"
)
_VIDEO = "3g2 3gp asf avi dv f4v flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv rm rmvb ts vob webm wmv wtv"
MEDIA_ENDINGS = frozenset(f".{name}" for name in f"{_AUDIO} {_VIDEO}".split())
_SYSTEM_FOLDERS = {
    "__MACOSX",
    "@eaDir",
    "$RECYCLE.BIN",
    "#recycle",
    "System Volume Information",
    "lost+found",
}


def scan_folder(typed: str) -> list[Recording]:
    """Every media file below a folder, in sorted order, labelled with its first sub-folder's name."""
    prefix = typed if typed.endswith(("/", os.sep)) else typed + os.sep
    recordings = []
    for folder, parts in _walk(Path(typed), MEDIA_ENDINGS):
        name = prefix + os.sep.join(parts)  # noqa: PTH118 - a second Path for each of many files is slow
        recordings.append(
            Recording(folder / parts[-1], name, columns={"label": parts[0] if parts[1:] else ""})
        )
    return recordings


def files_below(folder: Path, endings: Container[str] = MEDIA_ENDINGS) -> list[Path]:
    return [parent / parts[-1] for parent, parts in _walk(folder, endings)]


def names_in(folder: str | Path) -> list[str]:
    """The sorted names that are not hidden, or none if the folder cannot be read."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208 - quicker
    except (OSError, ValueError):
        return []


def name_key(name: str) -> str:
    """The form in which file names are compared."""
    return unicodedata.normalize("NFC", name).casefold()


def _walk(root: Path, endings: Container[str]) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Each file's folder, and the names that lead to the file from `root`."""
    real_root = root.resolve()
    visited = set()
    pending: list[tuple[Path, tuple[str, ...], bool]] = [(root, (), True)]
    while pending:
        parent, parts, is_folder = pending.pop()
        if not is_folder:
            yield parent, parts
            continue
        folder = root.joinpath(*parts)
        real = folder.resolve()
        # A link that leads back into the scan, or above it, would list files twice or for ever.
        leads_back = real.is_relative_to(real_root) or real_root.is_relative_to(real)
        if real in visited or (parts and leads_back and folder.is_symlink()):
            continue
        visited.add(real)
        try:
            with os.scandir(folder) as entries:
                found = [(entry.name, _is_folder(entry)) for entry in entries]
        except OSError as error:
            if not parts:
                raise FileError(root, f"cannot be read ({error.strerror})") from None
            yield parent, parts  # reported when it is read, like any other bad recording
            continue
        for name, is_folder in sorted(found, reverse=True):
            wanted = name not in _SYSTEM_FOLDERS if is_folder else name[name.rfind(".") :].lower() in endings
            if wanted and not name.startswith("."):
                pending.append((folder, (*parts, name), is_folder))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False
