"""What the benchmark runs on. Each input is built when first needed, and kept in the work folder."""

import csv
import shutil
import sys
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from common import samples_of

import audiolect as al
from audiolect.report.simulation import write_wav
from timing import floors
from timing.remix import Remixer


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


class Audio:
    """A recording or a table, with a share of it as WAV files for the peers."""

    def __init__(self, inputs, name, build, peer_seconds=240):
        self.name, self._inputs, self._build = name, inputs, build
        self._peer_seconds = peer_seconds * inputs.scale**0.5

    @cached_property
    def path(self):
        return self._build()

    @cached_property
    def recordings(self):
        return al.read_corpus(self.path).recordings

    @cached_property
    def _decoding(self):
        return floors.decoding(self.recordings)

    @property
    def decoding_seconds(self):
        return self._decoding[0]

    @property
    def seconds(self):
        return self._decoding[1]

    def floor(self, flops_a_frame=0):
        return self.decoding_seconds + floors.arithmetic(100 * self.seconds * flops_a_frame)

    def for_peer(self, peer):
        return peer if self.recordings[0].path.suffix == ".wav" else peer.after(self.decoding_seconds)

    @cached_property
    def waves(self):
        """Evenly spaced recordings, or the start of the only one; and their share of the time."""
        chosen = self.recordings[:: max(1, round(self.seconds / self._peer_seconds))]
        if len(self.recordings) == 1:
            chosen = [replace(chosen[0], end=min(self.seconds, self._peer_seconds))]
        folder, count = self._inputs.fresh(), 0
        for number, samples in enumerate(map(samples_of, chosen)):
            write_wav(samples, folder / f"{number:05}.wav")
            count += len(samples)
        share = count / 16000 / self.seconds
        return sorted(folder.iterdir()), 1.0 if share > 0.999 else share


@dataclass(eq=False)
class Inputs:
    data: Path
    kaldi: Path
    work: Path
    scratch: Path
    scale: float

    def __post_init__(self):
        self.data, self.work = self.data.resolve(), self.work.resolve() / f"scale-{self.scale:g}"
        self._folders = 0
        self.clip = Audio(self, "5 s clip", lambda: self.kept("clip.wav", self._write_clip))
        self.esc10 = Audio(self, "`esc10`", lambda: self.corpus("esc10/clips.csv"))
        hours = f"{2 * self.scale:g} h"
        self.long = Audio(self, f"{hours} MP3", lambda: self.kept("long.mp3", self._write_long))
        self.long_wav = Audio(self, f"{hours} WAV", lambda: self.kept("long.wav", self._write_wav), 1800)
        self.programmes = Audio(
            self, f"{hours} in 16 MP3s", lambda: self.kept("programmes", self._write_programmes)
        )
        self.short = Audio(
            self, f"{self.count(10_000):,} files", lambda: self.kept("short", self._write_short)
        )

        self.halves = Audio(
            self,
            f"{self.count(3000):,} half-second files",
            lambda: self.kept("halves", partial(self._write_short, count=3000, longest=0.5)),
            1500,
        )

    def count(self, full, least=1):
        return max(least, round(full * self.scale))

    def fresh(self):
        """An empty folder that lasts for this run."""
        self._folders += 1
        folder = self.scratch / f"run-{self._folders}"
        folder.mkdir()
        return folder

    def kept(self, name, write):
        """The path of an input, which `write` makes unless an earlier run has finished it."""
        path = self.work / name
        if not path.exists():
            print(f"Building {path}", file=sys.stderr)
            unfinished = self.work / "unfinished" / name
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.parent.mkdir(parents=True, exist_ok=True)
            write(unfinished)
            unfinished.rename(path)
        return path

    def corpus(self, table, share=None):
        """One of the real corpora, thinned to the scale."""
        source, step = self.data / table, min(7, round(1 / self.scale)) if share is None else round(1 / share)
        with source.open(newline="") as file:
            rows = list(csv.DictReader(file))[::step]
        for row in rows:
            row |= {column: source.parent / row[column] for column in ("path", "subtitles") if column in row}
        path = self.fresh() / source.name
        write_table(path, rows)
        return path

    def _remixer(self, seed):
        return Remixer(self.data, self.count(40, 3), seed)

    def _write_clip(self, path):
        write_wav(sum(self._remixer(0).draw("dog_bark", 5)), path)

    def _write_long(self, path):
        self._remixer(1).write_mp3(path, 7200 * self.scale)

    def _write_programmes(self, folder):
        """Their two labels are arbitrary."""
        remixer = self._remixer(3)
        for number in range(16):
            (folder / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
            remixer.write_mp3(folder / "ab"[number % 2] / f"{number:02}.mp3", 450 * self.scale)

    def _write_wav(self, path):
        write_wav(samples_of(self.long.recordings[0]), path)

    def _write_short(self, folder, count=10_000, longest=1.0):
        """Half a second to a second each, in a folder for each kind."""
        remixer = self._remixer(2)
        for number in range(self.count(count)):
            kind = remixer.kinds[number % len(remixer.kinds)]
            samples = sum(remixer.draw(kind, remixer.rng.uniform(0.5, longest)))
            write_wav(samples, folder / kind / f"{number:05}.wav")
