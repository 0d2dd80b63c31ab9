"""The models of an archive. Each is an ordinary model file in `models/`, named after its content."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from audiolect.archive.catalogue import Catalogue, mark_changed, put_setting, setting
from audiolect.archive.writer import forget_analysis
from audiolect.core.errors import FileError
from audiolect.core.store import read_model, write_model

Roles = dict[str, str]
"""The file for each of "space", "units", "domains", "events" and "classifier" that the archive has."""


def roles_of(connection: sqlite3.Connection) -> Roles:
    return dict(json.loads(setting(connection, "models", "{}")))


def model_path(catalogue: Catalogue, name: str) -> Path:
    return catalogue.folder / "models" / Path(name).name


def load(catalogue: Catalogue, name: str) -> Any:
    return read_model(model_path(catalogue, name))


def keep(catalogue: Catalogue, model: object) -> str:
    """Write a model into the archive, and give its file's name."""
    draft = model_path(catalogue, "draft")
    write_model(model, draft)
    name = f"{hashlib.sha256(draft.read_bytes()).hexdigest()[:16]}.model"
    try:
        draft.replace(model_path(catalogue, name))
    except OSError as error:
        raise FileError(draft, f"cannot be renamed: {error.strerror}") from error
    return name


def adopt(catalogue: Catalogue, roles: Mapping[str, str]) -> None:
    """Make these the archive's models. What others found is dropped; what the user typed stays."""
    with catalogue.writing() as connection:
        if roles != roles_of(connection):
            forget_analysis(connection, [row[0] for row in connection.execute("SELECT id FROM recordings")])
            put_setting(connection, "models", json.dumps(roles))
            put_setting(connection, "laid_out", 0)
            mark_changed(connection)
