"""Streams a recording as mono samples on a player's time axis."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from audiolect.core.errors import FileError
from audiolect.io.audio.container import Link, origin
from audiolect.io.audio.frames import BARE_FORMATS, JITTER, Decoding, decoding
from audiolect.io.audio.headers import chain_links, channel_tracks
from audiolect.io.audio.riff import wave_chunks
from audiolect.io.recording import Recording

if TYPE_CHECKING:
    from av import AudioFifo, AudioFrame

Samples = NDArray[np.float32]

MAX_HOURS = 100
_SAMPLE_RATES = range(1_000, 3_000_001)
_BLOCK_SECONDS = 10
_BLOCK_VALUES = 1 << 23
# The resampler copies its input. Small copies reuse their memory, where large ones get new pages each time.
_RESAMPLED_AT_ONCE = 1 << 15
# Timestamps that go back further, or a broadcast's that leap further, mark a splice.
_LONGEST_OVERLAP = 0.5
_LONGEST_BROADCAST_GAP = 60.0
_BROADCAST_FORMATS = {"mpeg", "mpegts"}
_LOUDEST = 2.0**32
_FAR = 2**40


def stream_audio(recording: Recording, rate: int) -> Iterator[Samples]:
    """Mono blocks of about ten seconds at `rate` Hz, with full scale at ±1.

    Raises `FileError` with the cause when the recording cannot be read.
    """
    start, end = recording.start, math.inf if recording.end is None else recording.end
    if not 0 <= start < end:
        raise FileError(recording.name, f"there is no stretch from {start:g} s to {end:g} s")
    if links := chain_links(recording):
        yield from _one_after_another(recording, rate, links)
    elif tracks := channel_tracks(recording):
        yield from _together(recording, rate, tracks)
    else:
        yield from _plain_wave(recording, rate) or _decoded(recording, rate)


def _plain_wave(recording: Recording, rate: int) -> Iterator[Samples] | None:
    """16-bit mono at the wanted rate needs no decoder, and opening one costs as much as a short clip's features."""
    wave, first = wave_chunks(recording.path), round(min(recording.start * rate, _FAR))
    if wave.plain_rate != rate or recording.track not in (None, 1) or first >= len(wave.audio) // 2:
        return None
    places = wave.audio[2 * first : 2 * round(min((recording.end or math.inf) * rate, _FAR))]
    _check_length(recording, len(places) / 2 / rate)

    def blocks() -> Iterator[Samples]:
        size = 2 * _BLOCK_SECONDS * rate
        with recording.path.open("rb") as file:
            file.seek(places.start)
            for left in range(len(places), 0, -size):
                content = file.read(min(left, size))
                yield np.frombuffer(content, "<i2", len(content) // 2) * np.float32(2**-15)

    return _trim(blocks(), rate, first / rate, recording)


def _one_after_another(recording: Recording, rate: int, links: list[tuple[Link, float]]) -> Iterator[Samples]:
    """Each link is given just its stated length, so that a cut need not decode those before it."""
    edges = list(itertools.accumulate((round(seconds * rate) for _, seconds in links), initial=0))
    first = min(round(recording.start * rate), edges[-1])
    last = round(min(edges[-1], (recording.end or math.inf) * rate))
    _check_length(recording, (last - first) / rate)

    def blocks() -> Iterator[Samples]:
        for (link, _), (begin, stop) in zip(links, itertools.pairwise(edges), strict=True):
            start, left = max(first - begin, 0), min(last, stop) - max(first, begin)
            if left > 0:
                part = replace(recording, start=start / rate, end=(start + left) / rate)
                with contextlib.suppress(FileError):  # A damaged link is lost alone.
                    for block in _decoded(part, rate, link):
                        left -= len(block)
                        yield block
                yield from (samples for _, samples in _silence(left / rate, rate))

    return _trim(blocks(), rate, first / rate, recording)


def _together(recording: Recording, rate: int, tracks: list[int]) -> Iterator[Samples]:
    """Mono tracks as the channels of one."""
    if recording.channel is not None:
        if not 1 <= recording.channel <= len(tracks):
            raise FileError(recording.name, f"has no channel {recording.channel}; it has {len(tracks)}")
        tracks = [tracks[recording.channel - 1]]
    streams = [_decoded(replace(recording, track=track), rate) for track in tracks]
    held = [np.zeros(0, np.float32) for _ in tracks]
    while True:
        held = [each if len(each) else next(stream, each) for each, stream in zip(held, streams, strict=True)]
        if not (count := min(filter(None, map(len, held)), default=0)):
            return
        yield _mix([each[:count] for each in held if len(each)], 1.0)
        held = [each[count:] for each in held]


def _decoded(recording: Recording, rate: int, link: Link | None = None) -> Iterator[Samples]:
    import av

    start, end = recording.start, math.inf if recording.end is None else recording.end
    try:
        with decoding(recording, link) as source:
            _check_length(recording, min(end, (source.container.duration or 0) / 1e6) - start)
            if (first := next(source.frames, None)) is None:
                raise FileError(recording.name, "holds no audio that can be decoded")
            # Resampling from an instant that both rates sample makes a cut equal to that part of the whole.
            source_rate = first.sample_rate or 1
            position = round(source.begin * source_rate)
            padding = position % (source_rate // math.gcd(source_rate, rate))
            pieces = itertools.chain(
                _silence(padding / source_rate, source_rate),
                _pieces(source._replace(frames=itertools.chain([first], source.frames)), end, recording),
            )
            yield from _trim(_resample(pieces, rate), rate, (position - padding) / source_rate, recording)
    except av.FFmpegError as error:
        raise FileError(recording.name, f"its audio cannot be decoded ({error.strerror})") from None


def _check_length(recording: Recording, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise FileError(recording.name, f"is longer than the limit of {MAX_HOURS} hours")


def _pieces(source: Decoding, end: float, recording: Recording) -> Iterator[tuple[int, Samples]]:
    """Contiguous (sample rate, mono samples) up to just past `end`, with gaps as silence.

    The loop runs once a packet, so it only checks the clock and queues the frame.
    """
    import av

    container, stream, frames, now, is_stamped = source
    zero = origin(container)
    tick = float(stream.time_base or 0) * is_stamped
    bare = container.format.name in BARE_FORMATS
    if container.format.name in _BROADCAST_FORMATS:
        longest_gap = _LONGEST_BROADCAST_GAP
    else:
        longest_gap = container.duration / 1e6 if container.duration else _LONGEST_BROADCAST_GAP
    stop = end + JITTER
    queue, rate, room = av.AudioFifo(), 0, 0
    for frame in frames:
        if frame.sample_rate != rate:
            yield from _drain(queue, recording)
            tick = 0.0 if bare and rate else tick
            queue, rate, room = av.AudioFifo(), frame.sample_rate, 0
            if rate not in _SAMPLE_RATES:
                raise FileError(recording.name, f"its sample rate of {rate} Hz is not usable")
        stamp = frame.pts
        if tick and stamp is not None and not -JITTER < (gap := stamp * tick - zero - now) < JITTER:
            if not -_LONGEST_OVERLAP < gap < longest_gap:
                zero += gap
            elif gap < 0:
                continue
            else:
                yield from _drain(queue, recording)
                yield from _silence(min(gap, stop - now), rate)
                now += gap
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:  # the channels or the sample format changed
            yield from _drain(queue, recording)
            queue, room = av.AudioFifo(), 0
            queue.write(frame)
        if room <= 0:
            room = min(_BLOCK_SECONDS * rate, _BLOCK_VALUES // frame.layout.nb_channels)
        count = frame.samples
        now += count / rate
        room -= count
        if now >= stop:
            break
        if room <= 0:
            yield from _drain(queue, recording)
    yield from _drain(queue, recording)


def _silence(seconds: float, rate: int) -> Iterator[tuple[int, Samples]]:
    for left in range(round(seconds * rate), 0, -_BLOCK_SECONDS * rate):
        yield rate, np.zeros(min(left, _BLOCK_SECONDS * rate), np.float32)


def _drain(queue: AudioFifo, recording: Recording) -> Iterator[tuple[int, Samples]]:
    if (frame := queue.read()) is None:
        return
    channels, full_scale = _channels(frame)
    # Manifests go on naming the side of a call after it has been put in a file of its own.
    if recording.channel is not None and len(channels) > 1:
        if not 1 <= recording.channel <= len(channels):
            raise FileError(recording.name, f"has no channel {recording.channel}; it has {len(channels)}")
        channels = [channels[recording.channel - 1]]
    yield frame.sample_rate, _mix(channels, full_scale)


def _channels(frame: AudioFrame) -> tuple[list[Samples], float]:
    """Each channel as finite floats, and the value of full scale."""
    name, count = frame.format.packed.name, frame.layout.nb_channels
    kind = np.dtype({"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}[name])
    if frame.format.is_planar:
        raw = [_view(plane, kind, frame.samples) for plane in frame.planes]
    else:
        raw = list(_view(frame.planes[0], kind, frame.samples * count).reshape(-1, count).T)
    if kind.kind == "f":
        return [_finite(channel).astype(np.float32, copy=False) for channel in raw], 1.0
    if kind.kind == "u":
        return [channel.astype(np.float32) - np.float32(128) for channel in raw], 128.0
    return [channel.astype(np.float32) for channel in raw], 2.0 ** (8 * kind.itemsize - 1)


def _finite(channel: Samples) -> Samples:
    if channel.min() >= -_LOUDEST and channel.max() <= _LOUDEST:
        return channel
    return np.where(np.abs(channel) <= _LOUDEST, channel, 0)


def _mix(channels: list[Samples], full_scale: float) -> Samples:
    """The channels' mean, after turning over any that would cancel the others."""
    mono = np.ascontiguousarray(channels[0])
    for channel in channels[1:]:
        (np.subtract if _opposed(mono, channel) else np.add)(mono, channel, out=mono)
    mono *= np.float32(1 / (full_scale * len(channels)))
    return mono


def _opposed(first: Samples, second: Samples) -> bool:
    """Whether the correlation is below −0.5, which no gain or offset changes."""
    pair = np.array([first[::13], second[::13]], np.float64)
    pair -= pair.mean(axis=1, keepdims=True)
    products = np.einsum("in,jn->ij", pair, pair)
    return bool(products[0, 1] < -0.5 * math.sqrt(products[0, 0] * products[1, 1]))


def _resample(pieces: Iterable[tuple[int, Samples]], rate: int) -> Iterator[Samples]:
    import av

    for source_rate, run in itertools.groupby(pieces, itemgetter(0)):
        if source_rate == rate:
            yield from (samples for _, samples in run)
            continue
        # Left to itself, it starts a thread for each core, for every file.
        resampler = av.AudioResampler("fltp", "mono", rate, threads=1)
        for _, samples in run:
            resampled: list[Samples] = []
            for first in range(0, len(samples), _RESAMPLED_AT_ONCE):
                part = samples[first : first + _RESAMPLED_AT_ONCE]
                frame = av.AudioFrame("fltp", "mono", len(part))
                frame.sample_rate = source_rate
                _mono(frame)[:] = part
                resampled += map(_mono, resampler.resample(frame))
            if resampled:
                yield np.concatenate(resampled)
        yield from map(_mono, resampler.resample(None))


def _view(plane: Any, kind: DTypeLike, count: int) -> NDArray[Any]:
    return np.frombuffer(plane, kind, count)


def _mono(frame: AudioFrame) -> Samples:
    return _view(frame.planes[0], np.float32, frame.samples)


def _trim(blocks: Iterable[Samples], rate: int, begin: float, recording: Recording) -> Iterator[Samples]:
    """The part within the recording's stretch. A short tail joins the block before it."""
    position, first = round(begin * rate), round(recording.start * rate)
    last = first + (MAX_HOURS * 3600 + 1) * rate
    if recording.end is not None:
        last = round(min(last, recording.end * rate))
    held = np.zeros(0, np.float32)
    for block in blocks:
        wanted = block[max(first - position, 0) : max(last - position, 0)]
        position += len(block)
        _check_length(recording, (min(position, last) - first) / rate)
        if not len(held):
            held = wanted
        elif len(wanted) < rate and len(held) < 2 * _BLOCK_SECONDS * rate:
            held = np.concatenate([held, wanted])
        else:
            yield held
            held = wanted
    if len(held):
        yield held
    elif first >= position and first:
        cause = f"the start at {recording.start:g} s is past the end at {position / rate:.2f} s"
        raise FileError(recording.name, cause)
