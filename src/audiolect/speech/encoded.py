"""A frozen pretrained encoder's frames, reduced to those directions that tell the tied states apart."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.features import Clip, FeatureSettings
from audiolect.features.snapshots import model_folder
from audiolect.runtime import parallel
from audiolect.speech.projection import discriminants, scatter_of
from audiolect.speech.transcribed import Aligned

DIMENSIONS = 89
"""With the mixtures' 39 they make 128."""
DEPTH_SHARE = 5 / 6
"""Where in an encoder its frames say most about phones."""
_STRIDE = 4
"""Every such frame is enough to learn the directions from."""


def encoder_settings(name: str, layer: int | None) -> FeatureSettings:
    """Return the settings of an encoder that is on this computer, pinned to its present weights."""
    if layer is None:
        config = json.loads((model_folder(name) / "config.json").read_bytes())
        layer = round(DEPTH_SHARE * (config.get("encoder_layers") or config["num_hidden_layers"]))
    return FeatureSettings("encoder", encoder=name, layer=layer).pinned()


def with_encoder(
    aligned: Aligned, clips: Sequence[Clip], settings: FeatureSettings, n_states: int
) -> tuple[FeatureSettings, Aligned]:
    """Return the settings with their projection, and the speech with the encoder's frames beside its own."""
    speech, states = aligned
    # Places beyond the clips are warped copies, in the same order.
    own = [[clips[place % len(clips)] for place in part.places] for part in speech.parts]
    items, work = list(zip(own, states, strict=True)), partial(_scatter, settings, n_states)
    statistics = parallel.map_reduce(work, items, speech.jobs, "Encoding", portable=True, frames=speech.sizes)
    settings = replace(settings, projection=discriminants(statistics, DIMENSIONS).T.astype(np.float32))
    return settings, Aligned(speech.beside([partial(encoder_frames, some, settings) for some in own]), states)


def encoder_frames(clips: Sequence[Clip], settings: FeatureSettings) -> Floats:
    """Return the clips' reduced frames, end to end."""
    projection = np.asarray(settings.projection)
    frames: Floats = (
        np.concatenate([clip.encoded(settings) @ projection[:-1] for clip in clips]) + projection[-1]
    )
    return frames


def _scatter(settings: FeatureSettings, n_states: int, item: tuple[Sequence[Clip], Integers]) -> Doubles:
    clips, states = item
    known = np.split(states, np.cumsum([clip.n_frames for clip in clips[:-1]]).tolist())
    frames = np.concatenate([clip.encoded(settings)[::_STRIDE].copy() for clip in clips])
    return scatter_of(frames, np.concatenate([own[::_STRIDE] for own in known]), n_states)
