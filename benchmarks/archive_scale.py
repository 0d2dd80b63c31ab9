"""The running explorer on a simulated archive of 1,000 hours in 100,000 recordings, with `shows` among them."""

import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import av
import numpy as np
from archive import SCRATCH, indexed, megabytes, spoiled_excerpts
from common import RATE, heading, percent, row, samples_of, timed
from simulated_peaks import pool_of, varied

from audiolect import Recording, read_corpus
from audiolect.archive import Archive
from audiolect.archive.cues import cues_of
from audiolect.archive.indexing import index
from audiolect.archive.indexing.analysis import Analysis
from audiolect.archive.indexing.layout import update_map
from audiolect.archive.indexing.plan import Listed
from audiolect.archive.indexing.writer import store_analyses
from audiolect.archive.space import quantised, unit_length
from audiolect.core.timeline import Timeline
from audiolect.features.texture import window_count

RECORDINGS, FRAMES, CUES = 100_000, 3600, 10
QUERIES = 100
FRAME_TIMES = """async () => {
  const canvas = document.querySelector("canvas"), stamps = [];
  for (let frame = 0; frame < 240; frame++) {
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: frame < 120 ? -8 : 8, clientX: 600, clientY: 400 }));
    stamps.push(await new Promise(requestAnimationFrame));
  }
  return stamps;
}"""


@cache
def simulated(data):
    """Each entry's fingerprint is real speech at another pitch and tempo; the rest is drawn from `shows`."""
    shows, rng = indexed(data, "shows"), np.random.default_rng(0)
    folder = shutil.copytree(shows.catalogue.folder, Path(SCRATCH.name, "large"))
    speech = read_corpus(data / "speechocean/test.csv", data / "telephone/train.csv").recordings
    pool = pool_of(speech)
    with shows.catalogue.reading() as connection:
        lines = [cue for each in shows.places for cue in cues_of(connection, each)]
    timelines = {tier: real_timelines(shows, tier) for tier in ("units", "domains")}
    windows = window_count(FRAMES)

    def entry(number):
        peaks = varied(pool, FRAMES // 100, rng)
        like = number % len(shows)
        vectors = quantised(unit_length(shows.mean_vectors[like]) + rng.normal(0, 0.15, (windows, 48)))
        drawn = {tier: each[number % len(each)] for tier, each in timelines.items()}
        cues = [lines[i] for i in rng.integers(len(lines), size=CUES)]
        recording = Recording(Path(f"simulated/{number}.wav"), columns=shows.metadata[like])
        parts = {"space", "fingerprint", "words", *drawn}
        analysis = Analysis(parts, rng.bytes(32), FRAMES, drawn, vectors, peaks, cues=cues)
        return Listed(recording, bytes(recording.path), None, b""), analysis

    store_analyses(Archive(folder).catalogue, map(entry, range(RECORDINGS)), shows.roles)
    update_map(Archive(folder).catalogue, 0)
    return folder


def real_timelines(shows, tier):
    """The timelines of `shows` end to end, cut into pieces of `FRAMES`."""
    stretches = shows.all_stretches(tier)
    frames = np.repeat(stretches.terms, stretches.lengths)
    names = {each: term.term for each, term in shows.notes.terms.items()}
    pieces = frames[: len(frames) // FRAMES * FRAMES].reshape(-1, FRAMES)
    return [Timeline.of_steps(np.arange(1, FRAMES + 1), piece, names) for piece in pieces]


@contextmanager
def serving(folder):
    command = [sys.executable, "-m", "audiolect", "serve", folder, "--port", "0", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip(), server.pid
        finally:
            server.terminate()


def fetch(address, body=None, headers=None):
    with urlopen(Request(address, body, headers or {})) as response:
        return response.read()


def by_upload(address, path):
    example = json.loads(fetch(f"{address}api/examples", path.read_bytes()))
    return fetch(f"{address}api/search?example={example}")


def report_times(name, seconds):
    row(name, len(seconds), *(f"{1000 * each:.0f}" for each in np.percentile(seconds, [50, 95, 100])))


def queries(arguments):
    folder, shows, rng = simulated(arguments.data), indexed(arguments.data, "shows"), np.random.default_rng(1)
    excerpts = list(spoiled_excerpts(shows, QUERIES, 5, 15, rng))
    with shows.catalogue.reading() as connection:
        said = [
            re.findall(r"\w+", cues_of(connection, each)[0].text) for each in list(shows.places)[:QUERIES]
        ]
    kinds = {
        "A stretch of a recording": [{"like": each, "start": at, "end": at + 5} for each, at, _ in excerpts],
        "The same, in one genre": [
            {"like": each, "start": at, "end": at + 5, "where": "genre=ufo"} for each, at, _ in excerpts
        ],
        "One word": [{"text": words[0]} for words in said if words],
        "Three words": [{"text": " ".join(words[:3])} for words in said if words],
        "A class, between dates": [
            {"class": f"d{n % 10:02}", "where": "broadcast>2016-05-15"} for n in range(20)
        ],
    }
    began = time.perf_counter()
    with serving(folder) as (address, process):
        fetch(f"{address}api/archive")
        by_upload(address, excerpts[0][2])
        ready = time.perf_counter() - began
        heading("Requests to the running server, ms", "Query", "Count", "Median", "95%", "Slowest")
        answers = [timed(lambda path=path: by_upload(address, path), 1) for *_, path in excerpts]
        report_times("An uploaded 5 s MP3", [seconds for seconds, _ in answers])
        for name, asked in kinds.items():
            urls = [f"{address}api/search?{urlencode(each)}" for each in asked]
            report_times(name, [timed(lambda url=url: fetch(url), 1)[0] for url in urls])
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1024
    best = [json.loads(answer)["hits"][0] for _, answer in answers]
    right = [
        hit["id"] == each and abs(hit["start"] - at) <= 0.5
        for hit, (each, at, _) in zip(best, excerpts, strict=True)
    ]
    print(
        f"\nThe source came first for {percent(np.mean(right))}% of uploads. The index is {megabytes(folder):.0f} MB."
    )
    print(
        f"The first answer came {ready:.1f} s after the start, and the server's peak memory was {peak:.0f} MiB."
    )


def map_frames(arguments):
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from browsers import Page, open_browser

    with serving(simulated(arguments.data)) as (address, _), open_browser("chromium") as driver:
        fetch(f"{address}api/search?like=1")
        page = Page(driver, address)
        driver.set_window_size(1440, 900)
        opening = timed(lambda: (page.visit("map"), page.find(".legend li")), 1)[0]
        heading("Zooming the map in headless Chromium, ms", "", "Count", "Median", "95%", "Slowest")
        report_times("From frame to frame", np.diff(page.run(f"return ({FRAME_TIMES})()")) / 1000)
        print(f"\nThe map opened in {opening:.1f} s.")


def seeking(arguments):
    """In two hours of MP2 in a broadcast stream, which has no index and which browsers do not play."""
    path, folder = Path(SCRATCH.name, "long.ts"), Path(SCRATCH.name, "long")
    episodes = read_corpus(arguments.data / "shows/episodes.csv").recordings[:30]
    samples = np.resize(np.concatenate([samples_of(each) for each in episodes]), 7200 * RATE)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mp2", rate=RATE, layout="mono", bit_rate=48_000)
        for block in np.array_split(samples, 720):
            frame = av.AudioFrame.from_ndarray(block[None], "fltp", "mono")
            frame.sample_rate = RATE
            container.mux(stream.encode(frame))
    index(path, folder, sample_minutes=2)
    times = np.random.default_rng(0).integers(7100, size=30)
    with serving(folder) as (address, _):
        fetch(f"{address}api/search?like=1&end=5")
        heading("Seeking in a file of two hours, ms", "Request", "Count", "Median", "95%", "Slowest")
        ranges = [{"Range": f"bytes={44 + 96_000 * at}-"} for at in times]
        report_times(
            "Ten seconds of sound",
            [timed(lambda r=r: fetch(f"{address}media/1.wav", None, r), 1)[0] for r in ranges],
        )
        urls = [f"{address}media/1.jpg?start={at}&end={at + 30}" for at in times]
        report_times("A spectrogram of 30 s", [timed(lambda url=url: fetch(url), 1)[0] for url in urls])


PARTS = [queries, map_frames, seeking]
