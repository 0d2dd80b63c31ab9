"""A step's state in the terms of a model file, and back, with its types.

A model file has no tuples, and only the kinds that are registered. A checkpoint is read by the same program that
wrote it, so it may also name the program's own named tuples and dataclasses. Restoring one runs none of its code.
"""

import dataclasses
import sys
from typing import Any

import numpy as np

from audiolect.core.errors import FileError
from audiolect.core.store import is_stored


def flatten(value: Any) -> Any:
    """What `write_model` can hold. Each dictionary in it, outside the parts of models, says what it stands for."""
    if isinstance(value, list):
        return [flatten(item) for item in value]
    if isinstance(value, np.generic):
        return {"scalar": np.array([value])}
    if isinstance(value, dict):
        return {"keys": flatten(list(value)), "values": flatten(list(value.values()))}
    if isinstance(value, FileError):
        return {"error": [value.path, value.cause]}
    if is_stored(value):
        names = getattr(value, "kept_in_checkpoints", ())
        return {"model": value, "attributes": _attributes(value, [n for n in names if hasattr(value, n)])}
    kind = [type(value).__module__, type(value).__name__]
    if isinstance(value, tuple):
        attributes = _attributes(value, list(getattr(value, "__dict__", ())))
        return {"tuple": kind, "items": flatten(list(value)), "attributes": attributes}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {"dataclass": kind, "attributes": _attributes(value, names)}
    return value


def restore(node: Any) -> Any:
    """The value that was flattened. A type that this process lacks raises a `LookupError`."""
    if isinstance(node, list):
        return [restore(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "scalar" in node:
        return node["scalar"][0]
    if "keys" in node:
        return dict(zip(restore(node["keys"]), restore(node["values"]), strict=True))
    if "error" in node:
        return FileError(*node["error"])
    if "model" in node:
        value = node["model"]
    elif "tuple" in node:
        value = tuple.__new__(_known_type(*node["tuple"]), restore(node["items"]))
    else:
        value = object.__new__(_known_type(*node["dataclass"]))
    for name, item in node["attributes"].items():
        object.__setattr__(value, name, restore(item))
    return value


def _attributes(value: object, names: list[str]) -> dict[str, Any]:
    return {name: flatten(getattr(value, name)) for name in names}


def _known_type(module: str, name: str) -> Any:
    """Nothing is imported."""
    kind = vars(sys.modules[module])[name]
    is_ours = module.startswith("audiolect.") and isinstance(kind, type)
    if kind is tuple or (is_ours and (issubclass(kind, tuple) or dataclasses.is_dataclass(kind))):
        return kind
    raise LookupError(f"a checkpoint cannot hold a {name}")
