"""From recordings to frames of features, 100 a second."""

from audiolect.features.cepstra import NATS_PER_DB, cosine_basis, has_sound, level, variance_floor
from audiolect.features.clips import MIN_FRAMES, Audio, AudioOrFrames, Clip, as_clip, as_list
from audiolect.features.frames import (
    heard_part,
    learn_features,
    load_all_frames,
    load_frames,
    pieces_of,
    sample_frames,
    with_omitted_speech,
)
from audiolect.features.pretrained import fetch_encoder
from audiolect.features.settings import BANDS, CEPSTRA, SAMPLE_RATE, FeatureSettings

__all__ = [
    "BANDS",
    "CEPSTRA",
    "MIN_FRAMES",
    "NATS_PER_DB",
    "SAMPLE_RATE",
    "Audio",
    "AudioOrFrames",
    "Clip",
    "FeatureSettings",
    "as_clip",
    "as_list",
    "cosine_basis",
    "fetch_encoder",
    "has_sound",
    "heard_part",
    "learn_features",
    "level",
    "load_all_frames",
    "load_frames",
    "pieces_of",
    "sample_frames",
    "variance_floor",
    "with_omitted_speech",
]
