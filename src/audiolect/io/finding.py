"""Finds recordings by name, where a table or an annotation file does not say where they are."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from audiolect.core.errors import FileError
from audiolect.io.folders import MEDIA_ENDINGS, files_below, name_key, names_in

# Published data sets keep `meta/` beside `audio/`, or `clips/` beside their tables.
_AUDIO_FOLDER = re.compile(
    r"(^|[\W_])(audios?|clips|wavs?|sounds?|soundscapes?|recordings?|fold\d+)($|[\W_])"
)
_TABLE_FOLDER = re.compile(r"(^|[\W_])(meta(data)?|annotations?|labels?|truth|setup|selections?|tables?)$")
_ANNOTATION_SUFFIX = re.compile(r"(\.[^.]*|[-_ ](labels?|annotations?|selections?|events))$", re.IGNORECASE)
_TABLE_ENDINGS = (".csv", ".tsv")
_LOSSLESS = (".wav", ".flac")


def is_audio_folder(name: str) -> bool:
    return bool(_AUDIO_FOLDER.search(name.lower()))


def tables_in(folder: Path) -> list[Path]:
    """The tables where a published data set keeps them: in its folder, or below one such as `meta`."""
    names = names_in(folder)
    below = _folders(folder / name for name in names if _TABLE_FOLDER.search(name_key(name)))
    tables = [file for each in below for file in files_below(each, _TABLE_ENDINGS)]
    return tables + [folder / name for name in names if name.lower().endswith(_TABLE_ENDINGS)]


class MediaIndex:
    """Media files by their names, with or without the ending, in any case."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for file in files:
            name = name_key(file.name)
            self._by_name[name].append(file)
            self._by_name[name.rpartition(".")[0]].append(file)

    def __bool__(self) -> bool:
        return bool(self._by_name)

    def find(self, typed: str, listing: Path) -> Path | None:
        """Of several with one name, the one whose folders are most like those typed, and then the listing's."""
        *folders, name = name_key(typed).replace("\\", "/").split("/")
        files = self._by_name.get(name, [])
        if len(files) < 2:
            return files[0] if files else None
        home = listing.absolute()
        words = _words(home.with_suffix(""))

        def likeness(file: Path) -> tuple[int, bool, int]:
            own = [name_key(part) for part in reversed(file.parent.parts)]
            shared = os.path.commonprefix([own, folders[::-1]])  # noqa: RUF071 - of lists, not of strings
            return (
                len(shared),
                file.absolute().parent == home.parent,
                len(words & _words(file.absolute().parent)),
            )

        best = max(map(likeness, files))
        first, *others = sorted(
            (file for file in files if likeness(file) == best),
            key=lambda f: f.suffix.lower() not in _LOSSLESS,
        )
        if other := next((each for each in others if each.parent != first.parent), None):
            raise FileError(listing, f"{typed!r} could be {first} or {other}; --audio FOLDER says which")
        return first

    def named_like(self, listing: Path) -> Path | None:
        """The recording of `night.Table.1.selections.txt`, `night.wav.txt` or `night_labels.txt`."""
        name, count = _ANNOTATION_SUFFIX.subn("", listing.name)
        while count:
            if found := self.find(name, listing):
                return found
            name, count = _ANNOTATION_SUFFIX.subn("", name)
        return None


def _words(path: Path) -> set[str]:
    return set(re.split(r"[\W_]+", name_key(str(path))))


class Finder:
    """The places to look in, which are listed once however many files ask.

    With `among`, they are only the asking file's own folder and these recordings.
    """

    def __init__(self, audio: str | None, among: Iterable[Path] | None = None) -> None:
        self._audio, self._among = audio, None if among is None else MediaIndex(among)
        self._below = cache(lambda *folders: MediaIndex(f for each in folders for f in files_below(each)))
        self._listed = cache(_media_and_audio_folders)

    def indexes(self, folder: Path, *, is_of_annotations: bool) -> Iterator[MediaIndex]:
        """From the nearest on. The folders above count only if this one is for tables or annotations."""
        if self._among is not None:
            yield from (self._listed(folder)[0], self._among)
            return
        if self._audio is not None:
            yield self._below(Path(self._audio))
            return
        names = [name_key(name) for name in Path(os.path.abspath(folder)).parts[:-3:-1]]  # noqa: PTH100
        climbs = [count for count, name in enumerate(names, 1) if _TABLE_FOLDER.search(name)]
        for count in range(max(climbs, default=int(is_of_annotations)) + 1):
            beside, audio_folders = self._listed(Path(os.path.normpath(folder.joinpath(*[".."] * count))))
            yield beside
            yield self._below(*audio_folders)


def _media_and_audio_folders(folder: Path) -> tuple[MediaIndex, list[Path]]:
    names = names_in(folder)
    media = MediaIndex(folder / name for name in names if name[name.rfind(".") :].lower() in MEDIA_ENDINGS)
    return media, _folders(folder / name for name in names if is_audio_folder(name))


def _folders(paths: Iterable[Path]) -> list[Path]:
    return [each for each in paths if os.access(each, os.R_OK) and each.is_dir()]
