"""Memory, time and recovery on large simulated archives, remixed from the real corpora. Linux only."""

import os
import shutil
import sqlite3
import subprocess
import sys
import wave
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from common import heading, percent, row, run_audiolect, timed
from timing.floors import decode_alone
from timing.remix import Remixer

import audiolect as al
from audiolect.archive.fingerprints.peaks import fingerprint
from audiolect.classify import auto, folds
from audiolect.core import progress
from audiolect.features import SAMPLE_RATE
from audiolect.pipeline.loading import tiers_of
from audiolect.programme.sounds import find_sounds
from audiolect.programme.speakers import find_speakers
from audiolect.runtime import parallel, pickling

THREADS = 2
sys.path.append(str(Path(__file__).parents[1] / "tests"))


@cache
def remixer(data):
    return Remixer(data, 40, seed=5)


@cache
def scenes(data):
    """Two hours, in scenes of 3 to 30 s."""
    mix = remixer(data)
    return [sum(mix.draw(mix.rng.choice(mix.kinds), mix.rng.uniform(3, 30))) for _ in range(440)]


def write_mix(data, path, seconds, rng):
    """Every stretch is a new mix of two scenes, from a new point and at new gains."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        left, pool = round(seconds * SAMPLE_RATE), scenes(data)
        while left:
            front, behind = (pool[i] for i in rng.integers(len(pool), size=2))
            front = front[rng.integers(len(front) // 2) :][:left]
            mixed = rng.uniform(0.3, 1.2) * front + rng.uniform(0, 0.1) * np.resize(behind, len(front))
            file.writeframesraw((mixed.clip(-1, 1) * 32767).astype("<i2").data)
            left -= len(mixed)


def kept(options, name, write):
    """A folder of inputs, which is built once."""
    folder = options.work / name
    if not folder.exists():
        draft = options.work / "unfinished"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        write(draft)
        draft.rename(folder)
    return folder


def mixes(options, count, seconds):
    def write(folder):
        rng = np.random.default_rng(count)
        for number in range(count):
            (own := folder / f"{number // 1000:03}").mkdir(exist_ok=True)
            write_mix(
                options.data,
                own / f"{number:06}.wav",
                seconds * rng.uniform(1 - 0.5 * (seconds < 60), 1),
                rng,
            )

    return kept(options, f"{count} of {seconds} s", write)


def models(options):
    """One from `discover` and one from `train`, both of `esc10` with the default options."""

    def write(folder):
        al.discover(options.data / "esc10/clips.csv", folder / "discover")
        al.train(options.data / "esc10/clips.csv", folder / "train")

    return kept(options, "models", write)


def run(scratch, *words):
    """A whole command's seconds and peak MiB, with its cache in `scratch`."""
    return run_audiolect(*words, "--jobs", THREADS, AUDIOLECT_CACHE=f"{scratch}/cache")


def fresh(options, *words):
    """With an empty cache and a new output."""
    with TemporaryDirectory(dir=options.work) as scratch:
        return run(scratch, *words, "-o", f"{scratch}/out")


def long_recording(options):
    heading("One recording of 10 hours", "Command", "Seconds", "Peak MiB")
    recording, own = mixes(options, 1, 36_000), models(options)
    for name, *words in (
        ("`predict`", "predict", own / "train"),
        ("`segment --tier units`", "segment", own / "discover", "--tier", "units"),
        ("`segment --tier domains`", "segment", own / "discover", "--tier", "domains"),
        ("`segment --tier events`", "segment", own / "train", "--tier", "events"),
        ("`index --model`", "index", "--model", own / "discover"),
    ):
        row(name, *(f"{each:.0f}" for each in fresh(options, *words, recording)))


def hours(options):
    heading("Recordings of one hour", "Command", "10 hours, s", "MiB", "100 hours, s", "MiB", "Ratio")
    for command in ("discover", "index"):
        few, many = (fresh(options, command, mixes(options, count, 3600)) for count in (10, 100))
        row(f"`{command}`", *(f"{each:.0f}" for each in (*few, *many)), f"{many[0] / few[0]:.1f}")


def compressed_files(options, codec, ending):
    """Eight hours at 48 kHz in stereo. Encoding is slow, so each file has its own order of 20 minutes' packets."""

    def write(folder):
        mix, source = remixer(options.data), options.work / f"source.{ending}"
        with av.open(source, "w") as container:
            stream = container.add_stream(codec, 48_000, layout="stereo", bit_rate=128_000)
            for _ in range(80):
                front, behind = mix.draw(mix.rng.choice(mix.kinds), 15, 48_000)
                frame = av.AudioFrame.from_ndarray(np.array([front + behind, front]), "fltp", "stereo")
                frame.sample_rate = 48_000
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        with av.open(source) as container:
            packets = [bytes(each) for each in container.demux() if each.size]
        run_length = len(packets) // 80
        for number in range(16):
            starts = mix.rng.integers(len(packets) - run_length, size=120)
            content = b"".join(packet for start in starts for packet in packets[start : start + run_length])
            (folder / f"{number:02}.{ending}").write_bytes(content)

    return kept(options, ending, write)


def compressed(options):
    heading(
        "8 hours at 48 kHz in stereo", "Format", "Decoding alone, s", "Model", "`index --model`, s", "Ratio"
    )
    for codec, ending in (("libmp3lame", "mp3"), ("aac", "aac")):
        folder = compressed_files(options, codec, ending)
        with ProcessPoolExecutor(THREADS) as pool:  # Threads gain nothing.
            floor = timed(lambda: list(pool.map(decode_alone, folder.iterdir())), 1)[0]  # noqa: B023
        for model in ("discover", "train"):
            seconds = fresh(options, "index", folder, "--model", models(options) / model)[0]
            row(ending.upper(), f"{floor:.1f}", f"`{model}`", f"{seconds:.1f}", f"{seconds / floor:.1f}")


def parts(options):
    heading("What each part adds to `index` on one thread, for stereo MP3", "Part", "Seconds an hour")
    path, model = next(compressed_files(options, "libmp3lame", "mp3").iterdir()), models(options) / "train"
    model, recording = al.load_model(model).with_jobs(1), al.Recording(path)
    decoding = timed(lambda: decode_alone(path))[0]
    reading, clip = timed(lambda: al.Clip(recording, keep=False).load())
    fingerprinting = timed(lambda: fingerprint(al.Clip(recording, keep=False)))[0]
    seconds = {"decoding alone": decoding, "mixing, and band energies": reading - decoding}
    seconds["fingerprint"] = fingerprinting - reading

    def alone(work):
        """A map inside another has only its share of the threads."""
        return timed(lambda: next(iter(parallel.map_in_order(work, [clip], 1))))

    seconds["sounds"], sounds = alone(find_sounds)
    seconds["speakers"] = alone(partial(find_speakers, speech=sounds.covers("speech", clip.n_frames)))[0]
    for tier, part in tiers_of(model).items():
        seconds[tier] = alone(part.detect if tier == "events" else part.timeline)[0]
    seconds["the classifier's label"] = alone(lambda clip: model.predict([clip]))[0]
    for name, each in seconds.items():
        row(name, f"{each * 360_000 / clip.n_frames:.2f}")


def many_files(options):
    heading("Files of 0.5 to 1 s", "Files", "`index`, s", "MiB", "Nothing changed, s", "`predict`, s", "MiB")
    for count in (10_000, 100_000):
        folder = mixes(options, count, 1)
        with TemporaryDirectory(dir=options.work) as scratch:
            first, again = (run(scratch, "index", folder, "-o", f"{scratch}/out") for _ in range(2))
        labelled = fresh(options, "predict", models(options) / "train", folder)
        row(
            f"{count:,}",
            *(f"{each:.0f}" for each in first),
            f"{again[0]:.1f}",
            *(f"{each:.0f}" for each in labelled),
        )


def shards(options):
    """What `auto` loses by learning in shards, on a corpus that needs none."""
    heading(
        "`speechocean`, with 2,500 utterances for training",
        "Recordings in a shard",
        "Age and sex of new speakers",
        "125 speakers",
    )
    train, test = (al.read_corpus(options.data / f"speechocean/{name}.csv") for name in ("train", "test"))
    fifths = [
        al.Corpus(tuple(each for i, each in enumerate(train.recordings) if (i % 5 > 0) == side))
        for side in (True, False)
    ]
    for size in (2500, 1000, 500):
        auto.MOST_AT_ONCE, folds.LEAST_IN_A_SHARD = size, 4
        scores = [
            al.AutoClassifier(events=False, narrowband=False)
            .fit(seen.recordings, seen.labels(column))
            .score(new.recordings, new.labels(column))
            for seen, new, column in ((train, test, "domain"), (*fifths, "speaker"))
        ]
        row(size, *map(percent, scores))


def result_of(path):
    """A file's bytes, or all the rows and models of an archive."""
    if path.is_file():
        return path.read_bytes()
    with closing(sqlite3.connect(path / "catalogue.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        tables = [
            connection.execute(f"SELECT * FROM {name}").fetchall()
            for name in ("sounds", "timelines", "terms")
        ]
        tables.append(connection.execute("SELECT id, digest, frames, x, y FROM recordings").fetchall())
    return tables, {each.name: each.read_bytes() for each in (path / "models").iterdir()}


def kills(options):
    """Each run is killed at a random moment. One that ends first is compared, and the next starts from nothing."""
    heading("kill -9", "Command", "Kills", "Runs brought to their end", "Equal to an unbroken run")
    corpus, rng = mixes(options, 40, 300), np.random.default_rng(0)
    for words in (
        ["discover", corpus],
        ["index", corpus],
        ["segment", models(options) / "train", corpus, "--tier", "events"],
    ):
        with TemporaryDirectory(dir=options.work) as scratch:
            seconds, _ = run(f"{scratch}/whole", *words, "-o", f"{scratch}/whole/out")
            killed, equal = 0, []
            while killed < 20:
                output = Path(scratch, str(len(equal)), "out")
                command = [sys.executable, "-m", "audiolect", *words, "-q", "-o", output]
                environment = os.environ | {"AUDIOLECT_CACHE": str(output.with_name("cache"))}
                while True:
                    limit = rng.uniform(0.5, 0.5 + seconds / 2) if killed < 20 else None
                    try:
                        subprocess.run(
                            command, env=environment, stdout=subprocess.DEVNULL, timeout=limit, check=True
                        )
                        break
                    except subprocess.TimeoutExpired:
                        killed += 1
                equal.append(result_of(output) == result_of(Path(scratch, "whole/out")))
        row(f"`{words[0]}`", killed, len(equal), sum(equal))


class Traffic:
    """A display that sums the bytes which pass between this process and the cluster, for each step."""

    def __init__(self):
        self.steps = defaultdict(lambda: np.zeros(2))
        self.current = self.steps["All the rest"]

    def say(self, message): ...

    def track(self, items, count, description, frames):
        outer, self.current = self.current, self.steps[description]
        try:
            yield from items
        finally:
            self.current = outer

    def counting(self, function, column, size):
        def counted(*arguments):
            result = function(*arguments)
            self.current[column] += size(arguments, result)
            return result

        return counted


def on_cluster(options):
    """A scheduler and two workers of one thread, on this machine."""
    from loopback import running_cluster

    corpus, traffic = mixes(options, 10, 3600), Traffic()
    sending, receiving = pickling.TaskPickler, pickling.ReferenceUnpickler
    sending.__init__ = traffic.counting(sending.__init__, 0, lambda given, _: len(given[0].pickled))
    receiving.__init__ = traffic.counting(receiving.__init__, 1, lambda given, _: len(given[1]))
    with TemporaryDirectory(dir=options.work) as scratch:
        os.environ["AUDIOLECT_CACHE"] = f"{scratch}/shared"
        with running_cluster(Path(scratch)) as dask, progress.showing(traffic):
            al.discover(corpus, f"{scratch}/remote", cluster=dask.client)
            al.index(corpus, f"{scratch}/index", model=f"{scratch}/remote", cluster=dask.client)
        run(scratch, "discover", corpus, "-o", f"{scratch}/local")
        equal = result_of(Path(scratch, "local")) == result_of(Path(scratch, "remote"))
    heading(f"10 hours on a cluster. The model equals the local one: {equal}", "Step", "MB sent", "MB back")
    for step, (sent, back) in traffic.steps.items():
        row(step, f"{sent / 1e6:.2f}", f"{back / 1e6:.2f}")


PARTS = [long_recording, hours, compressed, parts, many_files, shards, kills, on_cluster]
