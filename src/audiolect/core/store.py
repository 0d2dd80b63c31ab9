"""Model files: a zip archive of one JSON description and NumPy arrays. Reading one never runs code.

A file names the kind of each part, and only kinds registered with `stored` are built. A dataclass is stored
by its fields; an estimator by its parameters and its learned attributes, which end in an underscore.
"""

import dataclasses
import io
import json
import math
import stat
import zipfile
import zlib
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from audiolect.core.errors import FileError, require
from audiolect.core.files import PathName, replacing
from audiolect.core.kinds import MODULES
from audiolect.core.migrations import FORMAT_VERSION, Migration, migrated

MAX_UNPACKED_BYTES = 4 << 30
MAX_DESCRIPTION_BYTES = 256 << 20
_FORMAT = "audiolect model"
_DESCRIPTION = "model.json"

Kind = TypeVar("Kind", bound=type)


class _Registration(NamedTuple):
    kind: type
    migrations: tuple[Migration, ...]
    constants: Mapping[str, float]


_kinds: dict[str, _Registration] = {}
_names: dict[type, str] = {}


def stored(
    name: str, *migrations: Migration, constants: Mapping[str, float] | None = None
) -> Callable[[Kind], Kind]:
    """Let a class be part of a model file, under a `name` that never changes and that `kinds.MODULES` lists.

    A change to its attributes needs one of the `migrations`. The `constants` are numbers in the code that its
    answers depend on. A file records them, and is refused by a program in which one differs.
    """

    def register(kind: Kind) -> Kind:
        _kinds[name], _names[kind] = _Registration(kind, migrations, constants or {}), name
        return kind

    return register


def is_stored(value: object) -> bool:
    return type(value) in _names


def write_model(model: object, path: PathName, *, durable: bool = True) -> None:
    """Write atomically. Equal models give equal bytes."""
    arrays: list[np.ndarray] = []
    description = {"format": _FORMAT, "version": FORMAT_VERSION, "model": _describe(model, arrays)}
    with replacing(path, durable=durable) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(
            zipfile.ZipInfo(_DESCRIPTION), json.dumps(description, indent=1 if durable else None)
        )
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)


def read_model(path: PathName) -> Any:
    """The model in a file of this format or an earlier one."""
    try:
        # Opening a pipe would wait for a writer.
        if not stat.S_ISREG(Path(path).stat().st_mode):
            raise FileError(
                path, f"is {'a folder' if Path(path).is_dir() else 'a pipe or a device'}, not a model file"
            )
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            if (
                unpacked > MAX_UNPACKED_BYTES
                or archive.getinfo(_DESCRIPTION).file_size > MAX_DESCRIPTION_BYTES
            ):
                raise FileError(path, f"unpacks to {unpacked / 2**30:.1f} GiB, more than a model may hold")
            description = json.loads(archive.read(_DESCRIPTION))
            require(description["format"] == _FORMAT, "another program wrote it")
            if description["version"] > FORMAT_VERSION:
                raise FileError(
                    path,
                    f"was written by a newer audiolect (format {description['version']}; "
                    f"this one reads up to {FORMAT_VERSION}). Upgrade audiolect to open it",
                )
            return _Reader(archive, path, description["version"]).build(description["model"])
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise FileError(path, f"cannot be read as a model: {error.strerror}") from error
    except (
        OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError,
        ValueError, LookupError, TypeError, AttributeError,
    ) as error:  # fmt: skip
        raise FileError(path, f"is damaged or is not an audiolect model ({error})") from error


def _describe(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OU":
            return {"labels": value.tolist()}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return [_describe(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"entries": {key: _describe(item, arrays) for key, item in value.items()}}
    if value is None or isinstance(value, str | int | float):
        return value
    require(is_stored(value), f"a model file cannot hold a {type(value).__name__}")
    if dataclasses.is_dataclass(value):
        settings, learned = (
            {field.name: getattr(value, field.name) for field in dataclasses.fields(value)},
            {},
        )
    else:
        # The thread count belongs to the machine, not to the model.
        settings = {key: item for key, item in value.get_params(deep=False).items() if key != "n_jobs"}
        learned = {key: item for key, item in sorted(vars(value).items()) if _is_learned(key)}
    name = _names[type(value)]
    constants = dict(_kinds[name].constants)
    parts = {key: _describe(item, arrays) for key, item in (settings | learned).items()}
    return {"kind": name, "parts": parts} | ({"constants": constants} if constants else {})


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, path: PathName, version: int) -> None:
        self._archive, self._path, self._version = archive, path, version
        self._used: set[int] = set()

    def build(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.build(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "labels" in node:
            return np.array(node["labels"])
        if "array" in node:
            require(node["array"] not in self._used, "an array is used twice")
            self._used.add(node["array"])
            return _read_array(self._archive, self._archive.getinfo(f"{node['array']:d}.npy"))
        if "entries" in node:
            return {key: self.build(item) for key, item in node["entries"].items()}
        kind, migrations, _ = self._registration(node["kind"], node.get("constants", {}))
        parts = migrated(node["parts"], self._version, migrations, self.build)
        model = kind(**{key: item for key, item in parts.items() if not _is_learned(key)})
        vars(model).update({key: item for key, item in parts.items() if _is_learned(key)})
        return model

    def _registration(self, name: str, constants: Mapping[str, float]) -> _Registration:
        if name not in _kinds and name in MODULES:
            import_module(f"audiolect.{MODULES[name]}")
        if name not in _kinds:
            raise FileError(self._path, f"holds a {name!r}, which needs a newer audiolect")
        for constant, value in _kinds[name].constants.items():
            if constants.get(constant, value) != value:
                raise FileError(
                    self._path,
                    f"needs another audiolect: its {name} has {constant} = {constants[constant]}, not {value}",
                )
        return _kinds[name]


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> np.ndarray:
    # Reading it all first verifies the checksum, and the header cannot then ask for more memory than that.
    content = archive.read(entry)
    header = io.BytesIO(content)
    np.lib.format.read_magic(header)
    shape, _, dtype = np.lib.format.read_array_header_1_0(header)
    return np.frombuffer(content, dtype, math.prod(shape), header.tell()).reshape(shape).copy()


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")
