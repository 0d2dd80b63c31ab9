"""Fitting a speaker to the model by CMLLR, and the model to a speaker by mean MLLR."""

import numpy as np

from audiolect.core.arrays import Doubles, Floats, Integers
from audiolect.models.gaussian import Mixtures
from audiolect.models.gaussian.aligned import AlignedFrames
from audiolect.models.gaussian.transforms import TransformStatistics, constrained_mllr, mean_mllr, transformed
from audiolect.models.trellis.words import PHONE_STATES
from audiolect.speech.lexicon import GARBAGE

CMLLR_PRIOR_FRAMES = 200.0
MLLR_PRIOR_FRAMES = 1000.0
"""Imagined frames that need no adapting. They keep a transform sound however little a speaker says."""
FIRST_SPEECH_STATE = (GARBAGE + 1) * PHONE_STATES
_BLOCK_FRAMES = 1 << 16


class SpeakerFitter:
    def __init__(self, mixtures: Mixtures, *, with_pauses: bool = False) -> None:
        """Pauses say nothing about a voice, but much about a room or a channel."""
        self._mixtures, self._first_state = mixtures, 0 if with_pauses else FIRST_SPEECH_STATE
        self._prior = TransformStatistics.of_model(mixtures, CMLLR_PRIOR_FRAMES)

    def transform(self, frames: Floats, states: Integers, earlier: Doubles | None = None) -> Doubles:
        """Return the CMLLR transform of one speaker's frames."""
        statistics = self._prior
        for start in range(0, len(frames), _BLOCK_FRAMES):
            block, known = frames[start : start + _BLOCK_FRAMES], states[start : start + _BLOCK_FRAMES]
            seen = block if earlier is None else transformed(block, earlier)
            aligned = AlignedFrames(seen, np.where(known >= self._first_state, known, -1))
            gaussians = aligned.best_gaussians(self._mixtures)
            statistics += TransformStatistics.of_frames(block[aligned.order], self._mixtures, gaussians)
        return constrained_mllr(statistics)


def with_speaker_means(mixtures: Mixtures, frames: Floats, states: Integers) -> Mixtures:
    return mean_mllr(AlignedFrames(frames, states).statistics(mixtures), MLLR_PRIOR_FRAMES)
