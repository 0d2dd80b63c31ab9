"""Model files: a zip archive of one JSON description and NumPy arrays. Reading one never runs code.

A file names the kind of each part, and only kinds registered with `stored` are built. A dataclass is stored
by its fields; an estimator by its parameters and its learned attributes, which end in an underscore.
"""

import dataclasses
import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from audiolect.core.errors import FileError, require
from audiolect.core.files import PathName, replacing

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 4 << 30
MAX_DESCRIPTION_BYTES = 256 << 20
_FORMAT = "audiolect model"
_DESCRIPTION = "model.json"

Kind = TypeVar("Kind", bound=type)
_kinds: dict[str, type] = {}
_names: dict[type, str] = {}


def stored(name: str) -> Callable[[Kind], Kind]:
    """Let a class be part of a model file. Its `name` and attribute names belong to the file format."""

    def register(kind: Kind) -> Kind:
        _kinds[name], _names[kind] = kind, name
        return kind

    return register


def is_stored(value: object) -> bool:
    return type(value) in _names


def write_model(model: object, path: PathName, *, durable: bool = True) -> None:
    """Write atomically. Equal models give equal bytes."""
    arrays: list[np.ndarray] = []
    description = {"format": _FORMAT, "version": FORMAT_VERSION, "model": _describe(model, arrays)}
    with replacing(path, durable=durable) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(description, indent=1))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)


def read_model(path: PathName, import_more: Callable[[], object] | None = None) -> Any:
    """The model in a file. The modules that define its parts must have been imported, or be by `import_more`."""
    try:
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
            if import_more and description["model"].get("kind") not in _kinds:
                import_more()
            return _build(description["model"], archive, path, set())
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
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
    parts = {key: _describe(item, arrays) for key, item in (settings | learned).items()}
    return {"kind": _names[type(value)], "parts": parts}


def _build(node: Any, archive: zipfile.ZipFile, path: PathName, used: set[int]) -> Any:
    if isinstance(node, list):
        return [_build(item, archive, path, used) for item in node]
    if not isinstance(node, dict):
        return node
    if "labels" in node:
        return np.array(node["labels"])
    if "array" in node:
        require(node["array"] not in used, "an array is used twice")
        used.add(node["array"])
        return _read_array(archive, archive.getinfo(f"{node['array']:d}.npy"))
    if "entries" in node:
        return {key: _build(item, archive, path, used) for key, item in node["entries"].items()}
    if node["kind"] not in _kinds:
        raise FileError(path, f"holds a {node['kind']!r}, which needs a newer audiolect")
    parts = {key: _build(item, archive, path, used) for key, item in node["parts"].items()}
    model = _kinds[node["kind"]](**{key: item for key, item in parts.items() if not _is_learned(key)})
    vars(model).update({key: item for key, item in parts.items() if _is_learned(key)})
    return model


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> np.ndarray:
    # Reading it all first verifies the checksum, and the header cannot then ask for more memory than that.
    content = archive.read(entry)
    header = io.BytesIO(content)
    np.lib.format.read_magic(header)
    shape, _, dtype = np.lib.format.read_array_header_1_0(header)
    return np.frombuffer(content, dtype, math.prod(shape), header.tell()).reshape(shape).copy()


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")
