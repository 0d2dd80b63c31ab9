"""Writing a file so that a failure leaves the earlier one whole, and checking ahead that it can be done."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from audiolect.errors import FileError, UsageError

PathName = str | os.PathLike[str]


@contextmanager
def replacing(path: PathName, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends without an error."""
    with _as_file_error(path):
        if _is_stream(Path(path)):
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".audiolect-{secrets.token_hex(8)}.part")
        try:
            with draft.open("xb") as file:
                with suppress(FileNotFoundError):
                    draft.chmod(target.stat().st_mode)
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def check_output(path: PathName, inputs: Iterable[PathName] = ()) -> None:
    """Raise now if `path` cannot be written later, or if it is one of `inputs`."""
    with _as_file_error(path):
        target = Path(path)
        if target.is_dir():
            raise FileError(path, "is a folder; name a file to write")
        if _is_stream(target):
            return
        if target.exists() and any(_is_same(target, source) for source in inputs):
            raise UsageError(f"{path} is an input of this command; choose another output")
        folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()


def _is_same(target: Path, source: PathName) -> bool:
    with suppress(OSError, ValueError):
        return target.samefile(source)
    return False


def _is_stream(path: Path) -> bool:
    """Pipes and devices, such as /dev/stdout, are written in place."""
    return path.is_fifo() or path.is_char_device()


@contextmanager
def _as_file_error(path: PathName) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror or error}") from error
