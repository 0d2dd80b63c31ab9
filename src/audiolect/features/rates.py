"""Recordings' own sample rates, and what they allow."""

import numpy as np

from audiolect.core.arrays import Floats
from audiolect.core.errors import FileError, require
from audiolect.features.front_end import FrontEnd
from audiolect.io import Recording


def check_rate(recording: Recording, rate: int, front_end: FrontEnd) -> None:
    """Refuse a recording that cannot hold the front end's band, where a model would take it for silence."""
    if rate < front_end.least_rate:
        raise FileError(
            recording.name,
            f"its sample rate of {rate} Hz holds nothing above {rate // 2} Hz, but the band is {front_end}",
        )


def as_mono(samples: np.ndarray) -> Floats:
    """The mean of the channels, which are the shorter axis, with a full scale of ±1."""
    samples = np.asarray(samples)
    require(
        samples.ndim in (1, 2) and samples.dtype.kind in "fiu" and np.isfinite(samples).all(),
        "samples must be finite numbers of shape (n,), (n, channels) or (channels, n)",
    )
    if samples.dtype.kind != "f":
        require(samples.itemsize <= 4, "samples must be floats, or integers of 8, 16 or 32 bits")
        samples = samples / np.float32(2 ** (8 * samples.itemsize - 1)) - (samples.dtype.kind == "u")
    if samples.ndim == 2:
        require(
            0 < min(samples.shape) <= 64, f"samples of shape {samples.shape} have too many channels, or none"
        )
        samples = samples.mean(axis=int(np.argmin(samples.shape)))
    return samples.astype(np.float32, copy=False)


def resampled(samples: Floats, rate: int, wanted: int) -> Floats:
    if rate == wanted:
        return samples
    from scipy.signal import resample_poly  # It takes a second to import.

    return np.asarray(resample_poly(samples, wanted, rate), np.float32)
