"""The models of an archive. Each is an ordinary model file in `models/`, named after its content."""

import hashlib
import json
import os
import shutil
import sqlite3
from pathlib import Path
from typing import Any

from audiolect.archive.catalogue import Catalogue, setting
from audiolect.core.errors import FileError
from audiolect.core.files import replacing
from audiolect.core.store import read_model, write_model

Roles = dict[str, str]
"""What makes each part of the analysis: a file in `models/`, or the version of a part that needs no model."""


def roles_of(connection: sqlite3.Connection) -> Roles:
    return dict(json.loads(setting(connection, "models", "{}")))


def model_path(catalogue: Catalogue, name: str) -> Path:
    return catalogue.folder / "models" / Path(name).name


def load(catalogue: Catalogue, name: str) -> Any:
    return read_model(model_path(catalogue, name))


def keep(catalogue: Catalogue, model: object) -> str:
    """Write a model into the archive, and give its file's name.

    A file is copied as it is. Saved in a newer format it would get another name, and its terms would lose theirs.
    """
    draft = model_path(catalogue, "draft")
    if isinstance(model, str | os.PathLike):
        with Path(model).open("rb") as original, replacing(draft) as copy:
            shutil.copyfileobj(original, copy)
    else:
        write_model(model, draft)
    name = f"{hashlib.sha256(draft.read_bytes()).hexdigest()[:16]}.model"
    try:
        draft.replace(model_path(catalogue, name))
    except OSError as error:
        raise FileError(draft, f"cannot be renamed: {error.strerror}") from error
    return name
