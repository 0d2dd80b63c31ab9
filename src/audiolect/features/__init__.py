"""From recordings to frames of features, 100 a second."""

from audiolect.features.bands import choose_front_end
from audiolect.features.cepstra import NATS_PER_DB, cosine_basis, has_sound, level, variance_floor
from audiolect.features.clips import MIN_FRAMES, Audio, AudioOrFrames, Clip, as_clip, as_list, length_of
from audiolect.features.frames import (
    heard_part,
    learn_features,
    load_frames,
    open_frames,
    stream_frames,
    with_omitted_speech,
)
from audiolect.features.front_end import BANDS, DEFAULT_FRONT_END, SAMPLE_RATE, Band, FrontEnd
from audiolect.features.pieces import (
    PIECE_FRAMES,
    Piece,
    Spans,
    open_all_frames,
    pieces_of,
    sample_frames,
)
from audiolect.features.pretrained import fetch_encoder
from audiolect.features.rows import Rows, blocks_of, by_blocks, whole
from audiolect.features.settings import CEPSTRA, FeatureSettings

__all__ = [
    "BANDS",
    "CEPSTRA",
    "DEFAULT_FRONT_END",
    "MIN_FRAMES",
    "NATS_PER_DB",
    "PIECE_FRAMES",
    "SAMPLE_RATE",
    "Audio",
    "AudioOrFrames",
    "Band",
    "Clip",
    "FeatureSettings",
    "FrontEnd",
    "Piece",
    "Rows",
    "Spans",
    "as_clip",
    "as_list",
    "blocks_of",
    "by_blocks",
    "choose_front_end",
    "cosine_basis",
    "fetch_encoder",
    "has_sound",
    "heard_part",
    "learn_features",
    "length_of",
    "level",
    "load_frames",
    "open_all_frames",
    "open_frames",
    "pieces_of",
    "sample_frames",
    "stream_frames",
    "variance_floor",
    "whole",
    "with_omitted_speech",
]
