"""From options that several commands share to the settings of models."""

import os
from typing import Any

from audiolect.core.files import PathName
from audiolect.features import DEFAULT_FRONT_END, FeatureSettings, FrontEnd, fetch_encoder


def feature_settings(
    kind: str,
    encoder: PathName | None,
    layer: int | None,
    speech: str,
    front_end: FrontEnd = DEFAULT_FRONT_END,
) -> FeatureSettings:
    """Naming an encoder is asking for it, so this is the one place where one is downloaded."""
    name = None if encoder is None else fetch_encoder(os.fspath(encoder))
    return FeatureSettings(kind, encoder=name, layer=layer, speech=speech, front_end=front_end).pinned()


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value is not None}
