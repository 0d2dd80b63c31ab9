"""The `features` command."""

import numpy as np

from audiolect.arrays import Floats
from audiolect.errors import require
from audiolect.features import FeatureSettings, load_frames
from audiolect.files import PathName, replacing
from audiolect.report.tables import output_ending
from audiolect.tasks.inputs import Source, as_corpus, guard


def extract_features(
    recording: Source, output: PathName | None = None, *, features: str = "mfcc", absolute: bool = False
) -> Floats:
    """(frames, 39) at 100 frames a second, as the models see them.

    `absolute` keeps the recording's volume in the first cepstrum, and floors nothing, as Kaldi does.
    """
    corpus = as_corpus(recording)
    require(len(corpus.recordings) == 1, f"features are made of one recording, not {len(corpus.recordings)}")
    if output is not None:
        output_ending(output, [".npy"])
    guard([output], corpus)
    settings = FeatureSettings(features, None) if absolute else FeatureSettings(features)
    frames = load_frames(corpus.recordings[0], settings)
    if output is not None:
        with replacing(output) as file:
            np.save(file, frames)
    return frames
