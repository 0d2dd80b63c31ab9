"""The `features` command."""

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.core.errors import require
from audiolect.core.files import PathName, replacing
from audiolect.features import FeatureSettings, Rows, blocks_of, open_frames, whole
from audiolect.io.tables.writing import output_ending
from audiolect.pipeline.inputs import Source, as_corpus
from audiolect.pipeline.outputs import guard


def extract_features(
    recording: Source, output: PathName | None = None, *, features: str = "mfcc", absolute: bool = False
) -> Floats:
    """Compute one recording's cepstra, as the models see them.

    Parameters
    ----------
    recording : path, Recording, Clip or (samples, rate)
        The audio.
    output : path, optional
        A .npy file to write them to.
    features : {"mfcc", "plp"}, default="mfcc"
        The kind of cepstra.
    absolute : bool, default=False
        Whether to keep the recording's volume in the first cepstrum and floor nothing, as Kaldi does.

    Returns
    -------
    ndarray of shape (frames, 39)
        13 cepstra with their Δ and ΔΔ, 100 times a second.

    Examples
    --------
    >>> audiolect.extract_features("night.wav").shape
    (1000, 39)
    """
    frames = whole(_open(recording, output, features, absolute))
    if output is not None:
        _write(frames, output)
    return frames


def save_features(
    recording: Source, output: PathName, *, features: str = "mfcc", absolute: bool = False
) -> None:
    """`extract_features` straight to a file, so that they are never in memory whole."""
    _write(_open(recording, output, features, absolute), output)


def _open(recording: Source, output: PathName | None, features: str, absolute: bool) -> Rows:
    corpus = as_corpus(recording)
    require(len(corpus.recordings) == 1, f"features are made of one recording, not {len(corpus.recordings)}")
    if output is not None:
        output_ending(output, [".npy"])
    guard([output], corpus)
    return open_frames(
        corpus.recordings[0], FeatureSettings(features, None) if absolute else FeatureSettings(features)
    )


def _write(frames: Rows, output: PathName) -> None:
    header = np.lib.format.header_data_from_array_1_0(first := frames[:1])
    with replacing(output) as file:
        np.lib.format.write_array_header_1_0(file, header | {"shape": (len(frames), first.shape[1])})
        file.writelines(block.data for block in blocks_of(frames))
