"""Recordings as the recogniser hears them: cut at pauses, grouped by speaker, and normalised."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache, partial

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.features import Clip, FeatureSettings, has_sound, load_frames
from audiolect.features.front_end import BANDS, FrontEnd, to_mel
from audiolect.io import column_key


def warped(clip: Clip, factor: float) -> Clip:
    """As if said through a vocal tract `factor` times shorter (Jaitly and Hinton, 2013)."""
    return clip.altered(partial(_warp, _blend(clip.front_end, factor)))


def with_warped_copies(clips: Sequence[Clip], factors: Iterable[float]) -> tuple[list[Clip], list[Hashable]]:
    """Return the clips and then a copy of them for each factor, and their speakers. A copy's speakers are new."""
    own = speakers_of(clips)
    heard, speakers = list(clips), list(own)
    for factor in factors:
        heard += [warped(clip, factor) for clip in clips]
        speakers += [(speaker, factor) for speaker in own]
    return heard, speakers


def cell(clip: Clip, column: str) -> str:
    """A recording's value in a column, in the form in which values are compared."""
    return column_key(clip.recording.columns.get(column_key(column), ""))


def speakers_of(clips: Iterable[Clip]) -> list[Hashable]:
    """A recording that names no speaker is its own."""
    return [cell(clip, "speaker") or place for place, clip in enumerate(clips)]


def places_by(keys: Iterable[Hashable]) -> list[list[int]]:
    """The places of equal keys, in the order in which the keys first appear."""
    groups = defaultdict(list)
    for place, key in enumerate(keys):
        groups[key].append(place)
    return list(groups.values())


def normalised_frames(clips: Sequence[Clip], settings: FeatureSettings) -> list[Floats]:
    """One speaker's cepstra without their mean, which takes out the microphone."""
    frames = [load_frames(_with_room_tone(clip), settings) for clip in clips]
    heard = [each for each in frames if not is_mute(each)] or frames[:1]
    total = sum(each.sum(axis=0, dtype=np.float64) for each in heard)
    mean = np.asarray(total / sum(map(len, heard)), np.float32)
    return [each - mean for each in frames]


def is_mute(frames: Floats) -> bool:
    """Whether the frames never change."""
    return bool(np.ptp(frames[:, 0]) < 0.01)


def _warp(blend: Floats, energies: Floats) -> Floats:
    return np.column_stack([energies[:, :BANDS] @ blend, energies[:, BANDS]])


@cache
def _blend(front_end: FrontEnd, factor: float) -> Floats:
    bands = np.arange(BANDS)
    sources = np.interp(to_mel(front_end.band_centres() / factor), front_end.band_edges()[1:-1], bands)
    return np.asarray(np.maximum(0, 1 - np.abs(sources - bands[:, None])), np.float32)


def _with_room_tone(clip: Clip) -> Clip:
    """Digital silence, which would drag the mean far down, is filled with the recording's own quietest frames."""
    dead = ~has_sound(clip.loudness)
    if dead.all() or not dead.any():
        return clip
    energies, live = clip.energies.copy(), clip.energies[~dead]
    quiet = live[live[:, -1] <= np.percentile(live[:, -1], 5)]
    energies[dead] = quiet[np.arange(dead.sum()) % len(quiet)]
    return Clip(clip.recording, energies)
