"""Opening a stored model, and finding out what it holds and reads."""

import os
from typing import Any, TypedDict, cast

from audiolect.core.errors import FileError
from audiolect.core.files import PathName
from audiolect.core.store import read_model
from audiolect.core.tiers import TIERS
from audiolect.features import DEFAULT_FRONT_END, FrontEnd
from audiolect.io import Corpus, column_key
from audiolect.models.estimator import Model


def load_model(path: PathName) -> Any:
    """The fitted estimator in a model file. Nothing in the file is run.

    Parameters
    ----------
    path : str or path
        A file that `save` or a command wrote, in this release or an earlier one.

    Returns
    -------
    estimator
        Of the class that was saved.

    Examples
    --------
    >>> audiolect.load_model("sounds.model").classes_.tolist()
    ['birds', 'engine', 'rain', 'siren']
    """
    model = read_model(path)
    if not isinstance(model, Model):
        raise FileError(path, "is not an audiolect model")
    return model


def as_model(model: PathName | Model, jobs: int | None) -> Any:
    """The model with `jobs` threads. The caller's own object keeps its number."""
    if isinstance(model, str | os.PathLike):
        return load_model(model).with_jobs(jobs)
    return model if jobs is None else model.copy_with_jobs(jobs)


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


class ModelInputs(TypedDict):
    """Keywords of the loop over recordings."""

    audio: bool
    text: bool
    front_end: FrontEnd


def inputs_of(model: Model) -> ModelInputs:
    """Whether a fitted model reads the audio and the text, and what to decode the audio with."""
    read = {part.reads for part in model.parts()}
    return {"audio": "audio" in read, "text": "text" in read, "front_end": front_end_of(model)}


def model_name(model: PathName | Model) -> str:
    return os.fspath(model) if isinstance(model, str | os.PathLike) else repr(model)


def label_column_for(model: Model, corpus: Corpus) -> str:
    """The column to test a model against: the one that it learned, if the corpus has that."""
    trained_on = column_key(getattr(model, "label_column_", "label"))
    return trained_on if trained_on in corpus.column_names else "label"


def tested_on(corpus: Corpus, column: str) -> dict[str, str]:
    """What an evaluation says of its corpus."""
    tables = ", ".join(each.name for each in corpus.files[:3]) + "…" * (len(corpus.files) > 3)
    return {"Corpus": tables or f"{len(corpus.recordings)} recordings", "Label": column}
