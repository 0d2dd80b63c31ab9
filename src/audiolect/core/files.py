"""Writing a file so that a failure leaves the earlier one whole, and checking ahead that it can be done."""

# ruff: noqa: PTH103, PTH105, PTH108, PTH112, PTH118, PTH120, PTH123

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO, cast

import platformdirs

from audiolect.core import progress
from audiolect.core.errors import FileError, require

PathName = str | os.PathLike[str]
DRAFTS = ".audiolect-*.part"


def cache_folder() -> Path:
    return _cache_folder(os.environ.get("AUDIOLECT_CACHE"))


@cache
def _cache_folder(typed: str | None) -> Path:
    return Path(typed or platformdirs.user_cache_dir("audiolect")).expanduser()


def report_unusable_cache() -> None:
    progress.say_once(
        f"The cache in {cache_folder()} cannot be written, so files may be decoded again and a stopped run starts "
        "afresh. AUDIOLECT_CACHE moves it"
    )


@contextmanager
def replacing(path: PathName, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends without an error."""
    with _as_file_error(path):
        if _is_stream(Path(path)):
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = os.path.realpath(path)
        with drafting(target) as file:
            with suppress(FileNotFoundError):
                Path(file.name).chmod(Path(target).stat().st_mode)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())


@contextmanager
def drafting(target: str) -> Iterator[BinaryIO]:
    """The heart of `replacing`, for the cache's many small files. `Path` objects would double its time."""
    folder = os.path.dirname(target)
    draft = os.path.join(folder, DRAFTS.replace("*", secrets.token_hex(8)))
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    try:
        with open(draft, "xb") as file:
            yield file
        os.replace(draft, target)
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
    """Raise now if an output cannot be written later, is named twice, or is one of the inputs."""
    targets = {Path(os.path.realpath(path)): path for path in outputs}
    require(len(targets) == len(outputs), "two outputs have the same name")
    existing = {}
    for target, path in targets.items():
        with _as_file_error(path):
            if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
                raise FileError(path, "is a folder; name a file to write")
            if _is_stream(Path(path)):
                continue
            if target.exists():
                existing[_identity(target)] = path
                if not os.access(target, os.W_OK):
                    raise FileError(path, "is read-only")
            tempfile.TemporaryFile(dir=next(parent for parent in target.parents if parent.exists())).close()
    for source in inputs if existing else ():
        clash = existing.get(_identity(source))
        require(clash is None, f"{clash} is an input of this command; choose another output")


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
