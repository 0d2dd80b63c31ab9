"""The exceptions that audiolect raises on purpose. Their text is written for users."""

import importlib
import os
import re
from typing import Any


class AudiolectError(Exception):
    """Root of every error that the user can mend."""


class UsageError(AudiolectError, ValueError):
    """A setting, or a combination of settings, that makes no sense."""


class FileError(AudiolectError):
    """One file cannot be read or written. A batch reports it and goes on."""

    def __init__(self, path: str | os.PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path = str(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def require(condition: object, message: str) -> None:
    """Raise a `UsageError` unless `condition` holds."""
    if not condition:
        raise UsageError(message)


def gigabytes_in(variable: str, default: float) -> int:
    """An environment variable's number of gigabytes, in bytes."""
    typed = os.environ.get(variable) or str(default)
    require(re.fullmatch(r"\d{1,9}(\.\d+)?", typed), f"{variable} must be a number, 0 or more, not {typed!r}")
    return round(float(typed) * 1e9)


def import_extra(module: str, extra: str) -> Any:
    """An optional dependency, or an error that says how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise AudiolectError(
            f"{error.name} is not installed. In audiolect's source folder, run: pip install '.[{extra}]'"
        ) from None
