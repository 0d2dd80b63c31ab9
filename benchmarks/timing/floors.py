"""The least time that some work can take on this machine."""

from functools import cache

import av
import numpy as np
from common import timed

from audiolect.features import SAMPLE_RATE
from audiolect.io import stream_audio

WAV_HEADER_BYTES = 44


@cache
def flops_a_second(dtype=np.float32):
    square = np.random.default_rng(0).random((1536, 1536), dtype)
    other, out = square.copy(), square.copy()
    return 2 * len(square) ** 3 / timed(lambda: np.matmul(square, other, out=out), 5)[0]


def arithmetic(flops, dtype=np.float32):
    return flops / flops_a_second(dtype)


def gaussian_flops(mixtures):
    """Of scoring one frame: two multiply-adds for each dimension of each Gaussian."""
    return 4 * mixtures.means.size


def patch_flops(dictionary):
    """For one frame."""
    shape = dictionary.shape
    return 2 * dictionary.filters.size * sum(map(len, shape.lowest_bands)) / (shape.step_frames * shape.hop)


def decoding(recordings):
    """The time to decode them to 16 kHz mono, and the seconds that they last."""
    small = len(recordings) == 1 and recordings[0].path.stat().st_size < 1e6
    seconds, samples = timed(lambda: sum(map(_count_samples, recordings)), 3 if small else 1)
    return seconds, samples / SAMPLE_RATE


def decode_alone(path):
    """The least that any program must do: a bare loop that decodes to 16 kHz mono."""
    resampler, queue = av.AudioResampler("fltp", "mono", SAMPLE_RATE, threads=1), av.AudioFifo()
    with av.open(path) as container:
        for frame in container.decode(audio=0):
            frame.pts = None
            queue.write(frame)
            if queue.samples > 32_000:
                resampler.resample(queue.read())


def _count_samples(recording):
    """Our WAV files need only be read, and our own reader's costs are no part of a floor."""
    if recording.path.suffix != ".wav":
        return sum(map(len, stream_audio(recording, SAMPLE_RATE)))
    with recording.path.open("rb") as file:
        file.seek(WAV_HEADER_BYTES)
        blocks = iter(lambda: file.read(1 << 18), b"")
        return sum(len(np.frombuffer(block, np.int16).astype(np.float32)) for block in blocks)


def detector_flops(detector):
    """For each frame. A layer has one row for each pitch that the poolings before it have left."""
    total, rows = 0, 1
    for layer in reversed(detector.networks_[0].layers):
        rows *= max(layer.pool, 1)
        total += 2 * layer.weights.size * rows
    return total * len(detector.networks_) / detector.inputs_.step
