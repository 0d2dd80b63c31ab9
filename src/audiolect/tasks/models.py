"""Opening a stored model, and finding out what it holds and reads."""

import os
from functools import partial
from importlib import import_module
from typing import Any

from audiolect import classify, domains, units  # noqa: F401 - This registers their stored kinds.
from audiolect.errors import FileError
from audiolect.estimator import Model
from audiolect.files import PathName
from audiolect.store import read_model

TIERS = ("units", "domains", "events")


def load_model(path: PathName) -> Any:
    """The fitted estimator in a model file."""
    model = read_model(path, partial(import_module, "audiolect.speech"))
    if not isinstance(model, Model):
        raise FileError(path, "is not an audiolect model")
    return model


def as_model(model: PathName | Model, jobs: int | None) -> Any:
    return load_model(model).with_jobs(jobs) if isinstance(model, str | os.PathLike) else model


def tiers_of(model: Model) -> dict[str, Any]:
    """The part of a model that gives each kind of timeline."""
    parts = {part.tier: part for part in reversed(list(model.parts()))}
    if isinstance(model, classify.Classifier) and inputs_of(model)["audio"]:
        parts["events"] = model
    return {tier: parts[tier] for tier in TIERS if tier in parts}


def inputs_of(model: Model) -> dict[str, bool]:
    """Whether a fitted model reads the audio and the text."""
    read = {part.reads for part in model.parts()}
    return {"audio": "audio" in read, "text": "text" in read}
