"""Writing a file so that neither a failure nor a slip of the user's loses the earlier one."""

# ruff: noqa: PTH103, PTH105, PTH108, PTH118, PTH120

import hashlib
import itertools
import logging
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from audiolect.core.errors import FileError, require
from audiolect.core.folders import cache_folder, cache_mode, is_in_cache, make_cache_folder

PathName = str | os.PathLike[str]
DRAFTS = ".audiolect-*.part"
CATALOGUE = "catalogue.sqlite"
"""The file that makes a folder an archive."""
_ARCHIVE_PARTS = (
    CATALOGUE,
    f"{CATALOGUE}-journal",
    f"{CATALOGUE}-wal",
    f"{CATALOGUE}-shm",
    "models",
    "transcripts",
    "writer.lock",
)

_log = logging.getLogger(__name__)


@contextmanager
def replacing(path: PathName, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends without an error.

    An earlier file is kept as `NAME.bak`, with a warning, unless it is as audiolect wrote it.
    """
    with _as_file_error(path):
        if _is_stream(Path(path)):
            with Path(path).open("wb") as stream:
                yield stream
        elif is_in_cache(os.fspath(path)):
            with drafting(os.fspath(path)) as file:
                yield file
        else:
            target = os.path.realpath(path)
            with drafting(target, partial(_put_in_place, os.fspath(path))) as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(target, file.name)
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())


@contextmanager
def drafting(target: str, finish: Callable[[str, str], None] = os.replace) -> Iterator[BinaryIO]:
    """The heart of `replacing`, for the cache's many small files. `Path` objects would double its time."""
    folder, private = os.path.dirname(target), is_in_cache(target)
    draft = os.path.join(folder, DRAFTS.replace("*", secrets.token_hex(8)))
    if private:
        make_cache_folder(folder)
    else:
        os.makedirs(folder, exist_ok=True)
    try:
        with open(draft, "xb") as file:  # noqa: PTH123
            if private:
                os.chmod(draft, cache_mode() & 0o666)  # noqa: PTH101
            yield file
        finish(draft, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


@contextmanager
def replacing_at_end(path: PathName) -> Iterator[BinaryIO]:
    """`replacing` for a block that may run for hours. If it is killed, no draft is left beside `path`."""
    with _as_file_error(path), tempfile.SpooledTemporaryFile(32 << 20) as spool:
        yield cast(BinaryIO, spool)
        spool.seek(0)
        with replacing(path) as file:
            shutil.copyfileobj(spool, file)


def check_outputs(outputs: Sequence[PathName], inputs: Iterable[PathName] = ()) -> None:
    """Raise now if an output cannot be written later, is named twice, is an input, or is part of an archive."""
    targets = {Path(os.path.realpath(path)): path for path in outputs}
    require(len(targets) == len(outputs), "two outputs have the same name")
    existing = {}
    for target, path in targets.items():
        with _as_file_error(path):
            if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
                raise FileError(path, "is a folder; name a file to write")
            if _is_stream(Path(path)):
                continue
            require(not _is_part_of_archive(target), f"{path} is part of an archive; choose another output")
            if target.exists():
                existing[_identity(target)] = path
                if not os.access(target, os.W_OK):
                    raise FileError(path, "is read-only")
            tempfile.TemporaryFile(dir=next(parent for parent in target.parents if parent.exists())).close()
    for source in inputs if existing else ():
        clash = existing.get(_identity(source))
        require(clash is None, f"{clash} is an input of this command; choose another output")


def is_own_output(path: PathName) -> bool:
    """Whether a file is still as audiolect wrote it."""
    with suppress(OSError):
        return _digest_written(os.path.realpath(path)) == _digest(path)
    return False


def _put_in_place(name: str, draft: str, target: str) -> None:
    """`name` is the target as the user typed it."""
    fresh = _digest(draft)
    earlier = _digest(target) if os.path.lexists(target) and Path(target).stat().st_size else None
    if earlier and earlier != _digest_written(target):
        if earlier == fresh:  # It stays the user's, so it gets no record.
            os.replace(draft, target)
            return
        copy = _name_for_copy(target, earlier)
        os.replace(target, copy)
        _log.warning("%s was not as audiolect had written it, so it is kept as %s", name, Path(copy).name)
    os.replace(draft, target)
    with suppress(OSError), drafting(_record_of(target)) as record:  # Without it, the next run keeps a copy.
        record.write(fresh)


def _name_for_copy(target: str, digest: bytes) -> str:
    """A free name, or that of an equal copy."""
    names = (f"{target}{f'.{number}' * (number > 1)}.bak" for number in itertools.count(1))
    return next(
        name
        for name in names
        if not os.path.lexists(name) or (Path(name).is_file() and _digest(name) == digest)
    )


def _digest(path: PathName) -> bytes:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _digest_written(target: PathName) -> bytes | None:
    """Of what audiolect last wrote at this path."""
    with suppress(OSError):
        return Path(_record_of(target)).read_bytes()
    return None


def _record_of(target: PathName) -> str:
    name = hashlib.sha256(os.fsencode(target)).hexdigest()
    return f"{cache_folder()}/outputs/{name[:2]}/{name[2:32]}"


def _is_part_of_archive(target: Path) -> bool:
    """Compared without case, as some file systems do."""
    return any(
        each.name.casefold() in _ARCHIVE_PARTS and each.with_name(CATALOGUE).exists()
        for each in (target, *target.parents)
    )


def _identity(path: PathName) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    return None


def _is_stream(path: Path) -> bool:
    """Pipes and devices, such as /dev/stdout, are written in place."""
    return path.is_fifo() or path.is_char_device()


@contextmanager
def _as_file_error(path: PathName) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror or error}") from error
