"""The cache's folder. What it holds is derived from recordings that may be private, so it is its owner's alone."""

# ruff: noqa: PTH112, PTH120

import os
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from audiolect.core import progress

_SECTIONS = ("features", "outputs", "runs")
_SHARED = stat.S_ISGID | stat.S_IRWXU | stat.S_IRWXG
"""The mode, 2770, by which a user shares a cache with a group."""


def cache_folder() -> Path:
    """The first use makes it, or closes an old one to other users."""
    return _opened_cache(os.environ.get("AUDIOLECT_CACHE"))


def is_in_cache(path: str) -> bool:
    return path.startswith(_section_prefixes(cache_folder()))


def cache_mode() -> int:
    """Of the folders in the cache. Files have the same, without the right to execute."""
    return _mode_within(cache_folder())


def make_cache_folder(folder: str) -> None:
    """`os.makedirs`, which gives its mode to the last folder alone, and lets the umask cut it."""
    if not os.path.isdir(folder):
        if is_in_cache(folder + os.sep):
            make_cache_folder(os.path.dirname(folder))
        with suppress(FileExistsError):
            Path(folder).mkdir(stat.S_IRWXU, parents=True)
            if cache_mode() == _SHARED:
                Path(folder).chmod(_SHARED)


def report_unusable_cache() -> None:
    progress.say_once(
        f"The cache in {cache_folder()} cannot be written, so files may be decoded again and a stopped run starts "
        "afresh. AUDIOLECT_CACHE moves it"
    )


@cache
def _opened_cache(typed: str | None) -> Path:
    folder = Path(typed or platformdirs.user_cache_dir("audiolect")).expanduser().absolute()
    with suppress(OSError):  # Writing to it reports the cause.
        folder.mkdir(stat.S_IRWXU, parents=True, exist_ok=True)
        # A folder that holds other things too, such as /tmp, is not ours to close.
        is_ours = {each.name for each in folder.iterdir()} <= set(_SECTIONS)
        for each in [*(folder / name for name in _SECTIONS), *[folder] * is_ours]:
            with suppress(OSError):
                if (mode := each.stat().st_mode) & 0o077 & ~_mode_within(folder):
                    each.chmod(mode & _mode_within(folder))
    return folder


@cache
def _mode_within(folder: Path) -> int:
    with suppress(OSError):
        if stat.S_IMODE(folder.stat().st_mode) == _SHARED:
            return _SHARED
    return stat.S_IRWXU


@cache
def _section_prefixes(folder: Path) -> tuple[str, ...]:
    return tuple(f"{folder}{mark}{name}{mark}" for name in _SECTIONS for mark in {"/", os.sep})
