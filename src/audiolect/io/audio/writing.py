"""Saves a stretch of a recording as an audio file."""

import numpy as np

from audiolect.core.errors import FileError
from audiolect.core.files import PathName, replacing
from audiolect.io.audio.container import choose_track, open_container
from audiolect.io.audio.media import stream_audio
from audiolect.io.recording import Recording
from audiolect.io.tables.writing import output_ending

AUDIO_ENDINGS = (".wav", ".flac")


def write_audio(recording: Recording, path: PathName) -> None:
    """Write the one channel that is analysed, at the recording's own rate, as WAV or FLAC.

    Samples have 16 bits, or 24 if the recording is lossless and has more than 16.
    """
    import av

    kind = output_ending(path, AUDIO_ENDINGS)[1:]
    with open_container(recording) as source:
        track = choose_track(source, recording)
        rate, codec = track.codec_context.sample_rate, track.codec_context.codec
        is_deep = (
            codec.lossless
            and not codec.lossy
            and track.codec_context.format is not None
            and track.codec_context.format.bits > 16
        )
    sample_format, integer = ("s32", "i4") if is_deep else ("s16", "i2")
    encoder = "flac" if kind == "flac" else "pcm_s24le" if is_deep else "pcm_s16le"
    full_scale = -float(np.iinfo(integer).min)
    try:
        with replacing(path, durable=False) as file, av.open(file, "w", kind) as container:
            stream = container.add_stream(encoder, rate, layout="mono", format=sample_format)
            assert isinstance(stream, av.AudioStream)
            for block in stream_audio(recording, rate):
                samples = np.rint(block.astype(np.float64) * full_scale).clip(-full_scale, full_scale - 1)
                frame = av.AudioFrame.from_ndarray(samples.astype(integer)[None], sample_format, "mono")
                frame.sample_rate = rate
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    except av.FFmpegError as error:
        raise FileError(path, f"cannot be written at {rate} Hz ({error.strerror})") from None
