"""Simulated programmes of talk, music and noise, through all manner of rooms, channels and codecs."""

import io
from functools import lru_cache

import av
import numpy as np
from scipy import signal
from sources import RATE, read

from audiolect.core.timeline import runs_of
from audiolect.detect.backgrounds import simulated_background

LONGEST_PAUSE = 0.8
"""Talk goes on across a shorter silence."""
LONGEST_HESITATION = 1.3
"""The same, within one sentence."""
CODECS = [
    ("libmp3lame", "mp3", 16_000, (16, 64)),
    ("libmp3lame", "mp3", 8000, (8, 24)),
    ("libopus", "ogg", 16_000, (8, 24)),
    ("aac", "adts", 16_000, (16, 48)),
]
cached = lru_cache(4096)(read)


def at_level(sound, db):
    return sound * np.float32(10 ** (db / 20) / (sound.std() + 1e-9))


def faded(sound, seconds):
    ramp = np.minimum(1, np.arange(1, len(sound) + 1, dtype=np.float32) / (seconds * RATE))
    return sound * ramp * ramp[::-1]


def loud(sound, within_db, pause):
    """(stretches, 2) in samples."""
    power = np.mean(sound[: len(sound) // 320 * 320].reshape(-1, 320) ** 2, axis=1)
    return 320 * runs_of(power > np.percentile(power, 95) * 10 ** (-within_db / 10), round(pause * 50))


class Studio:
    def __init__(self, files, rng):
        self.files, self.rng = files, rng

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def drawn(self, files, longest, least):
        while len(sound := cached(self.pick(files), longest)) < least * RATE or sound.std() < 1e-4:
            pass
        return sound

    def resampled(self, sound, most_percent):
        """Faster or slower, so that one voice or tune stands for many."""
        down = 25 + round(self.rng.uniform(-most_percent, most_percent) / 4)
        return signal.resample_poly(sound, 25, down).astype(np.float32)

    def in_room(self, sound):
        tail = self.rng.standard_normal(8000) * np.exp(-np.arange(8000) / self.rng.uniform(300, 2000))
        response = np.r_[1, tail / np.linalg.norm(tail) * self.rng.uniform(0.2, 1.2)].astype(np.float32)
        return signal.oaconvolve(sound, response)[: len(sound)]

    def talk(self, seconds):
        """The samples, and where in them someone speaks."""
        rng, pieces, spans, length = self.rng, [], [], 0
        files, longest_pause = self.pick(self.files["speech"]), self.pick([0.15, 0.5, 0.5, 2.5])
        while length < seconds * RATE:
            files = self.pick(self.files["speech"]) if rng.random() < 0.3 else files
            sound = self.resampled(self.drawn(files, 12, 0.5), 14)
            spoken = loud(sound, 22, LONGEST_HESITATION)
            # Some keep the hiss and the breaths around their words.
            first = max(0, spoken[0, 0] - (margin := self.pick([400, 800, RATE])))
            spans += (spoken - first + length).tolist()
            pieces += [faded(at_level(sound[first : spoken[-1, 1] + margin], rng.normal(0, 3)), 0.02)]
            pieces += [np.zeros(round(rng.uniform(0.02, longest_pause) * RATE), np.float32)]
            length += len(pieces[-2]) + len(pieces[-1])
        sound = np.concatenate(pieces)
        return (at_level(self.in_room(sound), 0) if rng.random() < 0.25 else sound), spans

    def music(self, length):
        track = self.drawn(self.pick(self.files["music"]), 100, 1.5)
        track = np.resize(track, max(len(track), needed := round(1.25 * length)))
        starts = self.rng.integers(len(track) - needed + 1, size=2)
        start = max(starts, key=lambda at: track[at : at + needed].std())
        sound = at_level(self.resampled(track[start : start + needed], 18)[:length], 0)
        return faded(sound, self.rng.uniform(0.02, 0.6)), loud(sound, 35, 2).tolist()

    def noise(self, length):
        files, sound = self.pick(self.files["noise"]), np.zeros(0, np.float32)
        simulated = self.rng.random() < 0.35
        while len(sound) < length:
            piece = (
                simulated_background(self.rng)
                if simulated
                else self.resampled(self.drawn(files, 20, 0.2), 25)
            )
            sound = np.append(
                sound, faded(at_level(piece, self.rng.normal(0, 3)), self.rng.uniform(0.005, 0.2))
            )
        return at_level(sound[:length], 0)

    def item(self):
        """The samples, and the spans of speech and of music."""
        rng, kind, length = self.rng, self.rng.random(), self.rng.integers(3 * RATE, 20 * RATE)
        speech, music = [], []
        if kind < 0.5:
            sound, speech = self.talk(length / RATE)
            if (behind := rng.random()) < 0.42:
                bed, music = self.music(len(sound))
                sound = sound + at_level(bed, rng.uniform(-22, 0))
            if 0.37 < behind < 0.78:
                sound = sound + at_level(self.noise(len(sound)), rng.uniform(-24, -4))
        elif kind < 0.73:
            sound, music = self.music(length)
            sound = (
                sound + at_level(self.noise(length), rng.uniform(-30, -8)) if rng.random() < 0.15 else sound
            )
        elif kind < 0.95:
            sound = at_level(self.noise(length), rng.uniform(-12, 0))
        else:
            sound = np.zeros(length // 3, np.float32)
        return sound * np.float32(10 ** rng.normal(0, 0.15)), speech, music

    def programme(self, seconds):
        """The samples, and the (start, end, label) of speech and music."""
        parts, spans, length = [], {"speech": [], "music": []}, 0
        while length < seconds * RATE:
            sound, *own = self.item()
            for label, each in zip(spans, own, strict=True):
                spans[label] += [(length + start, length + stop) for start, stop in each]
            parts.append(sound)
            length += len(sound)
        events = []
        for label, own in spans.items():
            heard = np.zeros(length // 160, bool)
            for start, stop in own:
                heard[start // 160 : stop // 160] = True
            events += [
                (start / 100, stop / 100, label)
                for start, stop in runs_of(heard, round(100 * LONGEST_PAUSE)).tolist()
            ]
        return self.transmitted(np.concatenate(parts)), events

    def transmitted(self, sound):
        rng = self.rng
        if rng.random() < 0.25:
            band = self.pick([[300, 3400], [rng.uniform(40, 400), rng.uniform(1500, 7000)]])
            sound = signal.sosfilt(signal.butter(4, band, "band", fs=RATE, output="sos"), sound)
        sound = at_level(sound, 0)
        if rng.random() < 0.2:
            sound = at_level(np.tanh(sound * rng.uniform(0.2, 1)), 0)
        if rng.random() < 0.8:
            sound = sound + at_level(rng.standard_normal(len(sound), np.float32), rng.uniform(-60, -25))
        sound = (sound * 0.9 / abs(sound).max()).astype(np.float32)
        return self.coded(sound) if rng.random() < 0.6 else sound

    def coded(self, sound):
        codec, container, rate, kilobits = self.pick(CODECS)
        with av.open(file := io.BytesIO(), "w", container) as media:
            stream = media.add_stream(codec, rate=rate, layout="mono")
            stream.bit_rate = 8000 * round(self.rng.uniform(*kilobits) / 8)
            frame = av.AudioFrame.from_ndarray(sound[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts = RATE, 0
            media.mux([*stream.encode(frame), *stream.encode(None)])
        file.seek(0)
        with av.open(file, "r") as media:
            mono = av.AudioResampler("flt", "mono", RATE)
            return np.concatenate(
                [out.to_ndarray()[0] for frame in media.decode(audio=0) for out in mono.resample(frame)]
            )
