"""Speech, music and noise, by an event detector that comes with audiolect."""

import numpy as np

from audiolect.core.arrays import Flags, Floats
from audiolect.core.timeline import Detections, runs_of, to_frame
from audiolect.detect.inputs import smoothed
from audiolect.features import BANDS, DEFAULT_FRONT_END, NATS_PER_DB, Audio, Clip, as_clip, by_blocks
from audiolect.features.pretrained import sound_detector

NOISE = "noise"
NOISE_RANGE_DB = 30
"""What lies further below the recording's level is silence."""
QUIETEST_NOISE_DB = -65
"""From full scale. It tells a recording of nothing but faint hiss from one of rain."""
SHORTEST_NOISE = to_frame(1.0)
_FULL_SCALE = 4.3e13
"""The sum of the bands' energies, without pre-emphasis, of a signal whose root mean square is 1."""


def find_sounds(audio: Audio, threshold: float | None = None) -> Detections:
    """Speech and music, which may overlap, and noise: any other sound. `threshold` is the least score of the two."""
    clip = as_clip(audio, DEFAULT_FRONT_END)
    found = sound_detector().detect(clip, threshold)
    taken = found.covers("speech", clip.n_frames) | found.covers("music", clip.n_frames)
    noise = runs_of(_audible(clip) & ~taken)
    noise = noise[np.diff(noise)[:, 0] >= min(SHORTEST_NOISE, clip.n_frames // 2)]
    added = *noise.T, np.full(len(noise), len(found.names)), np.ones(len(noise))
    starts, stops, classes, scores = (np.append(*pair) for pair in zip(found[:4], added, strict=True))
    order = np.argsort(starts, kind="stable")
    return Detections(starts[order], stops[order], classes[order], scores[order], [*found.names, NOISE])


def _audible(clip: Clip) -> Flags:
    """Whether each frame is in a sound. A short lull does not end one."""
    power = smoothed(by_blocks(clip.rows, _power), 5)[:, 0]
    level = np.square(power, dtype=np.float64).sum() / (power.sum(dtype=np.float64) + 1e-30)
    least = max(level * np.exp(-NOISE_RANGE_DB * NATS_PER_DB), np.exp(QUIETEST_NOISE_DB * NATS_PER_DB))
    audible = np.zeros(len(power), np.bool_)
    for start, stop in runs_of(power > least, SHORTEST_NOISE).tolist():
        audible[start:stop] = True
    return audible


def _power(energies: Floats) -> Floats:
    """(frames, 1), as a share of full scale."""
    front_end = DEFAULT_FRONT_END
    turns = np.exp(-2j * np.pi * front_end.band_centres() / front_end.sample_rate)
    weights = 1 / (_FULL_SCALE * abs(1 - front_end.pre_emphasis * turns) ** 2)
    return np.asarray(np.exp(energies[:, :BANDS]) @ weights.astype(np.float32)[:, None])
