"""A simulated radio archive with a jingle, a copy, subtitles and metadata."""

import csv

import av
import numpy as np

from audiolect.archive.catalogue import Catalogue
from audiolect.report.simulation import SOUNDS, simulate, write_wav

RATE = 16_000
SMALL = ("--units", 8, "--domains", 4, "--sample", 1, "--jobs", 1)
MARKUP = "<img src=x onerror=\"document.title='run'\">"
JINGLE_AT = {"talk-0.wav": 2.0, "talk-1.wav": 7.5, "talk-2.wav": 4.25}
SUBTITLES = {
    "talk-0": ["Dobrý den, vítejte u zpráv", "The harbour is closed", "because of the storm"],
    "talk-1": ["The storm has passed", "東京の天気は晴れ", MARKUP],
}


def tune(seconds, rng):
    """Notes of random pitch and length, which never come again."""
    notes = []
    while sum(map(len, notes)) < seconds * RATE:
        time = np.arange(int(rng.uniform(0.08, 0.3) * RATE)) / RATE
        pitch = rng.uniform(150, 900)
        partials = sum(rng.random() * np.sin(2 * np.pi * n * pitch * time) for n in range(1, 6))
        notes.append(partials * np.hanning(len(time)) ** 0.5)
    return np.concatenate(notes)[: int(seconds * RATE)] / 6


def noisy(samples, decibels, rng):
    return samples + rng.standard_normal(len(samples)) * samples.std() * 10 ** (-decibels / 20)


def encode(samples, path, codec):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono", bit_rate=48_000)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate = RATE
        container.mux(stream.encode(frame) + stream.encode(None))


def make_radio(folder):
    """Writes `media/`, `radio.csv` and `jingle.wav`."""
    rng, media, rows = np.random.default_rng(3), folder / "media", []
    jingle = tune(3, rng)
    write_wav(jingle, folder / "jingle.wav")
    for number, (name, at) in enumerate(JINGLE_AT.items()):
        samples = tune(14, rng)
        samples[int(at * RATE) :][: len(jingle)] = jingle * (0.5 + number / 4)
        write_wav(samples, media / name)
        rows.append([f"media/{name}", "talk", 1990 + 5 * number, f"2016-05-0{number + 1}T19:30"])
    for sound in SOUNDS:
        for number in range(4):
            write_wav(simulate(sound, 3, rng), media / f"{sound}-{number}.wav")
            rows.append([f"media/{sound}-{number}.wav", sound, 980 + number, ""])
    song = tune(6, rng)
    write_wav(song, media / "song.wav")
    encode(song, media / "song.wma", "wmav2")
    rows += [["media/song.wav", MARKUP, 2020, ""], ["media/song.wma", "=1+1", 2021, ""]]
    for stem, lines in SUBTITLES.items():
        cues = (
            f"{n + 1}\n00:00:0{3 * n},000 --> 00:00:0{3 * n + 2},500\n{line}\n\n"
            for n, line in enumerate(lines)
        )
        (media / f"{stem}.srt").write_text("".join(cues).replace("<", "&lt;"), "utf-8")
    with (folder / "radio.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "genre", "year", "aired"], *rows])


def content(folder):
    """All that was found in the audio."""
    with Catalogue(folder).reading() as connection:
        tables = "sounds", "peaks", "timelines", "terms", "cues"
        found = [sorted(connection.execute(f"SELECT * FROM {table}")) for table in tables]
        return found, connection.execute(
            "SELECT id, digest, columns, frames, x, y FROM recordings"
        ).fetchall()
