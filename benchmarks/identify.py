"""Finding the same audio: cue sheets, excerpts and repeats, in small archives and in one of 1,000 hours."""

import csv
import io
import runpy
import shutil
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import av
import numpy as np
from common import RATE, heading, row, run_audiolect, samples_of, timed
from scipy import signal
from simulated_peaks import pool_of, varied

from audiolect import Archive, Recording, identify, index, read_corpus, repeats, search

SCRATCH = Path((_scratch := tempfile.TemporaryDirectory(prefix="audiolect-benchmark-")).name)
KINDS = ["plain", "other_speed", "under_speech_6db", "under_speech_12db", "under_speech_18db", "all"]
ENTRY_SECONDS = 180


@cache
def indexed(table):
    folder = SCRATCH / f"{table.parent.name}-{table.stem}"
    index(table, folder, sample_minutes=2)
    return Archive(folder)


def recordings_of(table):
    return list(read_corpus(table).recordings)


def encoded(samples, codec="libmp3lame", kind="mp3", bit_rate=32_000):
    file = io.BytesIO()
    with av.open(file, "w", kind) as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(
            (0.9 * samples / abs(samples).max())[None].astype("f4"), "fltp", "mono"
        )
        frame.sample_rate, frame.pts = RATE, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def noisy(samples, decibels, rng):
    return samples + rng.standard_normal(len(samples)) * samples.std() * 10 ** (-decibels / 20)


def excerpt(archive, place, seconds, rng):
    """The loudest of three random stretches, since some clips are mostly silent."""
    recording, spare = archive.recording(place), max(archive.frames[place] / 100 - seconds, 0)
    starts = rng.uniform(0, spare, 3).round(3).tolist()
    cuts = [samples_of(replace(recording, start=start, end=start + seconds)) for start in starts]
    loudest = max(cuts, key=np.std)
    return loudest if loudest.any() else excerpt(archive, place, seconds, rng)


def cue_sheet(arguments, archive, title):
    programmes, found = arguments.corpora / "programmes", SCRATCH / "cues.csv"
    command = "identify", archive.catalogue.folder, programmes / "recordings.csv", "-o", found, "-j", 1
    seconds, memory = run_audiolect(*command)
    scores = runpy.run_path(arguments.data.parent / "tools/score.py")["score"](
        "cues", programmes / "cues.csv", found
    )
    heading(title, *KINDS, "False rows", "Rows a play")
    row(*(scores[each] for each in [*KINDS, "false_rows", "rows_a_play"]))
    with (programmes / "sounds.csv").open() as file:
        heard = sum({each["path"]: float(each["end"]) for each in csv.DictReader(file)}.values())
    print(f"\nOne thread: {seconds:.1f} s, {heard / seconds:.0f} times real time, {memory:.0f} MiB.")


def programmes(arguments):
    archive = indexed(arguments.corpora / "programmes/references.csv")
    identify(archive, archive.recording(0).path)  # Compiles.
    cue_sheet(arguments, archive, "Share of the plays found in programmes")
    size = (archive.catalogue.folder / "catalogue.sqlite").stat().st_size / 1e6
    print(f"The catalogue takes {size * 3600 / archive.seconds:.2f} MB an hour.")


@cache
def pool(data, corpora):
    """Music, speech and field recordings, none of which is played in `programmes`."""
    tracks = recordings_of(corpora / "soundtracks/tracks.csv")
    unplayed = np.random.default_rng(0).permutation(len(tracks))[60:]  # As corpora.py draws them.
    steady = "rain", "sea_waves", "fire_crackling", "helicopter"
    field = [each for each in recordings_of(data / "esc10/clips.csv") if each.columns["label"] not in steady]
    speech = (
        recordings_of(data / "shows/episodes.csv")[::2]
        + recordings_of(data / "phones-ru/recordings.csv")[::2]
    )
    return pool_of([replace(tracks[number], end=90.0) for number in unplayed] + speech + field)


def enlarged(arguments, archive, hours, bands):
    """A copy of an archive, with simulated recordings that have only a fingerprint."""
    folder = shutil.copytree(archive.catalogue.folder, SCRATCH / f"{archive.name}-{hours}")
    real, rng = pool(arguments.data, arguments.corpora), np.random.default_rng(0)
    with Archive(folder).catalogue.writing() as connection:
        for number in range(hours * 3600 // ENTRY_SECONDS):
            recording = connection.execute(
                "INSERT INTO recordings (path, start, state, size, modified, digest, columns, frames) "
                "VALUES (?, 0, 'present', 0, 0, ?, '{}', ?)",
                [f"simulated/{number}.wav".encode(), rng.bytes(32), 100 * ENTRY_SECONDS],
            ).lastrowid
            peaks = varied(real, ENTRY_SECONDS, rng, bands)
            connection.execute("INSERT INTO peaks VALUES (?, ?)", [recording, peaks.tobytes()])
    return Archive(folder)


def thousand_hours(arguments):
    archive = indexed(arguments.corpora / "programmes/references.csv")
    identify(archive, archive.recording(0).path)
    cue_sheet(
        arguments, enlarged(arguments, archive, 1000, 1), "With 1,000 simulated hours beside the references"
    )


def repeats_at_scale(arguments):
    archive = indexed(arguments.data / "formats/made/reference.flac")
    repeats(enlarged(arguments, archive, 1, 32))
    heading("repeats on simulated archives, one thread", "Hours", "Seconds", "Rows")
    for hours in (10, 100):
        folder = enlarged(arguments, archive, hours, 32).catalogue.folder
        seconds, found = timed(lambda folder=folder: repeats(folder, jobs=1), 1)
        row(hours, f"{seconds:.1f}", len(found))


def filtered(samples, *steps):
    """Through FFmpeg's filters."""
    graph, blocks = av.filter.Graph(), []
    source = graph.add_abuffer(format="flt", sample_rate=RATE, layout="mono")
    steps = [*steps, ("aformat", f"sample_fmts=flt:sample_rates={RATE}"), ("abuffersink",)]
    graph.link_nodes(source, *(graph.add(*step) for step in steps)).configure()
    frame = av.AudioFrame.from_ndarray(samples[None].astype("f4"), "flt", "mono")
    frame.sample_rate = RATE
    graph.push(frame)
    graph.push(None)
    try:
        while True:
            blocks.append(graph.pull().to_ndarray()[0])
    except av.EOFError:
        return np.concatenate(blocks)


def references(arguments):
    return {
        "Music": indexed(arguments.corpora / "programmes/references.csv"),
        "Speech": indexed(arguments.data / "shows/episodes.csv"),
        "Field": indexed(arguments.data / "esc10/clips.csv"),
    }


def changes(arguments):
    """Up to 12 s of a reference between two sentences. The source must be the only row, at the right speed."""
    rng, sentences = np.random.default_rng(1), recordings_of(arguments.data / "phones-ru/recordings.csv")
    talk = np.concatenate([samples_of(each) for each in sentences[200:240]])
    band = signal.butter(4, [300, 3400], "band", fs=RATE, output="sos")

    def said(length):
        return talk[rng.integers(len(talk) - length) :][:length] / talk.std()

    def faster(samples, speed):
        return filtered(samples, ("asetrate", str(round(RATE * speed))))

    def under(samples):
        return said(len(samples)) + samples / 4

    def room(samples):
        echo = np.r_[3, rng.normal(size=6000) * np.exp(-np.arange(6000) / 1100) * 0.15]
        return signal.fftconvolve(samples, echo)[: len(samples)] / np.linalg.norm(echo)

    mp3, opus = ("libmp3lame", "mp3", 32_000), ("libopus", "ogg", 12_000)
    kinds = {
        "Speed and pitch, to 10%": (True, faster, mp3),
        "Tempo alone, to 10%": (True, lambda x, speed: filtered(x, ("atempo", str(speed))), mp3),
        "12 dB under speech": (False, lambda x, _: under(x), mp3),
        "That, at another speed and pitch": (True, lambda x, speed: under(faster(x, speed)), mp3),
        "Telephone band, Opus at 12 kb/s": (False, lambda x, _: signal.sosfilt(band, x), opus),
        "A reverberant room": (False, lambda x, _: room(x), mp3),
    }
    archives, path, wrong = references(arguments), SCRATCH / "changed", 0
    heading("Plays found, of 40", "Change", *archives)
    for name, (is_faster, change, codec) in kinds.items():
        counts = dict.fromkeys(archives, 0)
        for kind, archive in archives.items():
            for place in rng.permutation(len(archive))[:40]:
                speed = round(rng.uniform(0.9, 1.1), 3) if is_faster else 1
                samples = excerpt(archive, place, 12, rng)
                played = change(samples / samples.std(), speed)
                path.write_bytes(encoded(np.r_[said(2 * RATE), played, said(2 * RATE)], *codec))
                plays = identify(archive, path, jobs=1)
                right = [abs(each.speed - speed) < 0.02 and each.id == archive.ids[place] for each in plays]
                counts[kind], wrong = counts[kind] + any(right), wrong + len(plays) - any(right)
        row(name, *counts.values())
    print(f"\n{wrong} other rows.")


def excerpts(arguments):
    archives, path = references(arguments), SCRATCH / "excerpt.mp3"
    heading(
        "Of 100 excerpts as MP3 at 32 kb/s: the source comes first, as the same audio",
        "Seconds",
        "SNR, dB",
        *archives,
    )
    for seconds, decibels in ((5, 15), (5, 5), (5, 0), (2, 15)):
        counts = []
        for archive in archives.values():
            rng, right = np.random.default_rng(0), 0
            for place in np.resize(rng.permutation(len(archive)), 100):
                path.write_bytes(encoded(noisy(excerpt(archive, place, seconds, rng), decibels, rng)))
                best = search(archive, path, top=1)[0]
                right += best.match == "same" and best.id == archive.ids[place]
            counts.append(right)
        row(seconds, decibels, *counts)
    others = recordings_of(arguments.data / "phones-ru/recordings.csv")
    mistaken = sum(search(archives["Speech"], each, top=1)[0].match == "same" for each in others)
    print(f"\n{mistaken} of {len(others)} recordings of phones-ru are taken for audio that is in shows.")


def recurring(arguments):
    """Five stretches of Russian speech, each spliced into ten episodes at random times and speeds."""
    rng, folder = np.random.default_rng(0), SCRATCH / "planted"
    sentences = recordings_of(arguments.data / "phones-ru/recordings.csv")[-5:]
    jingles, planted = [samples_of(Recording(each.path, start=1, end=5)) for each in sentences], {}
    folder.mkdir()
    for number, episode in enumerate(recordings_of(arguments.data / "shows/episodes.csv")[:100]):
        samples = samples_of(episode)
        if number < 50:
            rate = round(RATE * rng.uniform(0.95, 1.05))
            jingle, at = filtered(jingles[number % 5], ("asetrate", str(rate))), rng.integers(len(samples))
            samples = np.insert(samples, at, jingle * samples.std() / jingle.std())
            planted[f"{number}.mp3"] = number % 5, at / RATE
        (folder / f"{number}.mp3").write_bytes(encoded(noisy(samples, 20, rng)))
    found, groups, others = set(), set(), 0
    for each in repeats(indexed(folder)):
        jingle, start = planted.get(name := Path(each.path).name, (None, np.inf))
        if start - 0.5 < each.start < each.end < start + 4.75:
            found.add(name)
            groups.add((each.group, jingle))
        else:
            others += 1
    print(
        f"\nrepeats lists {len(found)} of 50 planted stretches in {len(groups)} groups, and {others} others."
    )


PARTS = [programmes, thousand_hours, repeats_at_scale, changes, excerpts, recurring]
