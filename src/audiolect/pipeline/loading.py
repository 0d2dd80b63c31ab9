"""Opening a stored model, and finding out what it holds and reads."""

import os
from importlib import import_module
from typing import Any, cast

from audiolect.core.errors import FileError
from audiolect.core.files import PathName
from audiolect.core.store import read_model
from audiolect.core.tiers import TIERS
from audiolect.features import DEFAULT_FRONT_END, FrontEnd
from audiolect.models.estimator import Model


def load_model(path: PathName) -> Any:
    """The fitted estimator in a model file."""
    import_module("audiolect.classify")  # This registers the stored kinds.
    model = read_model(path, lambda: import_module("audiolect.speech"))
    if not isinstance(model, Model):
        raise FileError(path, "is not an audiolect model")
    return model


def as_model(model: PathName | Model, jobs: int | None) -> Any:
    return load_model(model).with_jobs(jobs) if isinstance(model, str | os.PathLike) else model


def tiers_of(model: Model) -> dict[str, Any]:
    """The part of a model that gives each tier. The outermost is taken where several could."""
    parts = {part.tier: part for part in reversed(list(model.parts()))}
    return {tier: parts[tier] for tier in TIERS if tier in parts and inputs_of(model)["audio"]}


def front_end_of(model: Model) -> FrontEnd:
    """What to decode a fitted model's recordings with: the front end of its outermost part that has one."""
    for part in model.parts():
        if hasattr(part, "front_end_"):
            return cast(FrontEnd, part.front_end_)
        if hasattr(part, "features_"):
            return cast(FrontEnd, part.features_.front_end)
    return DEFAULT_FRONT_END


def inputs_of(model: Model) -> dict[str, bool]:
    """Whether a fitted model reads the audio and the text."""
    read = {part.reads for part in model.parts()}
    return {"audio": "audio" in read, "text": "text" in read}
