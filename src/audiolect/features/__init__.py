"""From recordings to frames of features, 100 a second."""

from audiolect.features.cepstra import variance_floor
from audiolect.features.clips import (
    Audio,
    AudioOrFrames,
    Clip,
    as_clip,
    as_list,
    load_all_frames,
    load_frames,
    pieces_of,
    sample_frames,
)
from audiolect.features.settings import CEPSTRA, SAMPLE_RATE, FeatureSettings

__all__ = [
    "CEPSTRA",
    "SAMPLE_RATE",
    "Audio",
    "AudioOrFrames",
    "Clip",
    "FeatureSettings",
    "as_clip",
    "as_list",
    "load_all_frames",
    "load_frames",
    "pieces_of",
    "sample_frames",
    "variance_floor",
]
