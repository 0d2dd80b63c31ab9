"""Simulated audio that nothing was tuned on: real recordings at other speeds and colours, over one another."""

import av
import numpy as np
from common import samples_of

import audiolect as al
from audiolect.features import SAMPLE_RATE

SPEECH = ("shows/episodes", "phones-ru/recordings", "speechocean/test", "an4/test", "telephone/test")
MP3_RATE = 44_100


class Remixer:
    """The kinds of sound are the classes of `esc10` and the corpora of speech. No two draws are the same."""

    def __init__(self, data, each_kind, seed):
        self.rng = np.random.default_rng(seed)
        kinds = {table.split("/")[0]: al.read_corpus(data / f"{table}.csv").recordings for table in SPEECH}
        for recording in al.read_corpus(data / "esc10/clips.csv").recordings:
            kinds.setdefault(recording.columns["label"], []).append(recording)
        self._sources = {
            kind: np.concatenate([samples_of(each[i]) for i in self.rng.permutation(len(each))[:each_kind]])
            for kind, each in kinds.items()
        }
        self.kinds = list(kinds)

    def draw(self, kind, seconds, rate=SAMPLE_RATE):
        """One kind of sound in front, and another behind it."""
        behind = self.rng.choice(self.kinds)
        return self._altered(kind, seconds, rate), 0.03 * self._altered(behind, seconds, rate)

    def write_mp3(self, path, seconds):
        """Stereo at 128 kb/s, in scenes of 3 to 30 s."""
        with av.open(path, "w", "mp3") as container:
            stream = container.add_stream(
                "libmp3lame", MP3_RATE, {"compression_level": "9"}, layout="stereo", bit_rate=128_000
            )
            while seconds > 0.01:
                length = min(seconds, self.rng.uniform(3, 30))
                front, behind = self.draw(self.rng.choice(self.kinds), length, MP3_RATE)
                frame = av.AudioFrame.from_ndarray(np.array([front + behind, front]), "fltp", "stereo")
                frame.sample_rate, seconds = MP3_RATE, seconds - length
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))

    def _altered(self, kind, seconds, rate):
        source, step = self._sources[kind], self.rng.uniform(0.85, 1.15) * SAMPLE_RATE / rate
        places = np.arange(round(seconds * rate)) * step
        stretch = source.take(self.rng.integers(len(source)) + np.arange(int(places[-1]) + 3), mode="wrap")
        stretch = stretch[1:] + np.float32(self.rng.uniform(-0.5, 0.5)) * stretch[:-1]
        gain = self.rng.uniform(0.1, 0.6)
        return (gain * np.interp(places, np.arange(len(stretch)), stretch)).astype(np.float32)
