"""Recordings as the recogniser hears them: cut at pauses, grouped by speaker, and normalised."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from audiolect import parallel
from audiolect.arrays import Floats
from audiolect.corpus import column_key
from audiolect.features import Clip, FeatureSettings, has_sound, load_frames
from audiolect.features.filterbank import band_centres, band_edges, to_mel
from audiolect.features.settings import BANDS
from audiolect.timeline import to_frame

LONGEST_FRAMES = to_frame(20)
SHORTEST_FRAMES = to_frame(4)
PAUSE_FRAMES = to_frame(0.3)
"""Longer than the closure of a plosive."""


def cut_at_pauses(clip: Clip) -> list[tuple[int, Clip]]:
    """Pieces of at most 20 s with their first frames. Each cut is at the quietest moment within reach."""
    energies, cuts = clip.energies, [0]
    if len(energies) <= LONGEST_FRAMES:
        return [(0, clip)]
    loudness = np.convolve(energies[:, -1], np.hanning(PAUSE_FRAMES + 1), "same")
    while len(energies) - cuts[-1] > LONGEST_FRAMES:
        low, high = (
            cuts[-1] + SHORTEST_FRAMES,
            min(cuts[-1] + LONGEST_FRAMES, len(energies) - SHORTEST_FRAMES),
        )
        cuts.append(low + int(loudness[low:high].argmin()))
    return [(start, clip.part(slice(start, stop))) for start, stop in pairwise([*cuts, len(energies)])]


def warped(clip: Clip, factor: float) -> Clip:
    """As if said through a vocal tract `factor` times shorter (Jaitly and Hinton, 2013)."""
    centres, bands = band_edges()[1:-1], np.arange(BANDS)
    sources = np.interp(to_mel(band_centres() / factor), centres, bands)
    blend = np.maximum(0, 1 - np.abs(sources - bands[:, None])).astype(np.float32)
    return Clip(clip.recording, np.column_stack([clip.energies[:, :BANDS] @ blend, clip.energies[:, BANDS]]))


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


def normalised_frames(
    clips: Sequence[Clip], speakers: Sequence[Hashable], settings: FeatureSettings, jobs: int | None
) -> list[Floats]:
    """Cepstra without their speaker's mean, which takes out the microphone."""
    frames = list(
        parallel.map_in_order(lambda clip: load_frames(_with_room_tone(clip), settings), clips, jobs)
    )
    for places in places_by(speakers):
        heard = [frames[place] for place in places if not is_mute(frames[place])] or [frames[places[0]]]
        mean = np.asarray(
            sum(each.sum(axis=0, dtype=np.float64) for each in heard) / sum(map(len, heard)), np.float32
        )
        for place in places:
            frames[place] -= mean
    return frames


def is_mute(frames: Floats) -> bool:
    """Whether the frames never change."""
    return bool(np.ptp(frames[:, 0]) < 0.01)


def _with_room_tone(clip: Clip) -> Clip:
    """Digital silence, which would drag the mean far down, is filled with the recording's own quietest frames."""
    dead = ~has_sound(clip.loudness)
    if dead.all() or not dead.any():
        return clip
    energies, live = clip.energies.copy(), clip.energies[~dead]
    quiet = live[live[:, -1] <= np.percentile(live[:, -1], 5)]
    energies[dead] = quiet[np.arange(dead.sum()) % len(quiet)]
    return Clip(clip.recording, energies)
