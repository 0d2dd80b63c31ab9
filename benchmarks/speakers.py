"""Diarisation error and speed.

Errors are by pyannote.metrics, with a collar of 0.25 s on each side. Every conversation is simulated, from real speech.
"""

import csv
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import RATE, row, run_audiolect
from pyannote.core import Annotation, Segment
from pyannote.metrics.diarization import DiarizationErrorRate

import audiolect as al
from audiolect.report.simulation import write_wav

COLUMNS = "Recordings", "Minutes", "Error", "Speakers counted right", "Seconds", "MiB"


def read_turns(table):
    turns = defaultdict(Annotation)
    with Path(table).open() as file:
        for line in csv.DictReader(file):
            turns[Path(line["path"]).name][Segment(float(line["start"]), float(line["end"]))] = line["label"]
    return turns


def report(name, media, truth):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        words = "timeline", media, "--tier", "speakers", "-j", 1, "-o", f"{folder}/found.csv"
        seconds, memory = run_audiolect(*words, AUDIOLECT_CACHE=f"{folder}/cache")
        found, error = read_turns(f"{folder}/found.csv"), DiarizationErrorRate(collar=0.5)
        for each in truth:
            error(truth[each], found[each])
    right = sum(len(truth[each].labels()) == len(found[each].labels()) for each in truth)
    minutes = sum(each.get_timeline().extent().end for each in truth.values()) / 60
    row(
        name,
        f"{minutes:.0f}",
        f"{abs(error):.3f}",
        f"{right} of {len(truth)}",
        f"{seconds:.1f}",
        f"{memory:.0f}",
    )


def sentences_by_speaker(table):
    voices = defaultdict(list)
    for each in al.read_corpus(table).recordings:
        voices[each.columns.get("speaker", "one")].append(each)
    return voices


def spoken(recording):
    """Its samples, at one level and without the silence at its ends."""
    sound = np.concatenate(list(al.Clip(recording).samples()))
    power = (sound[: len(sound) // 320 * 320].reshape(-1, 320) ** 2).mean(axis=1)
    first, last = np.flatnonzero(power > power.max() / 300)[[0, -1]]
    sound = sound[max(0, 320 * first - 800) : 320 * last + 1120]
    return 0.04 * sound / sound.std()


def simulate(name, scripts, rng):
    """Each script is a list of (speaker, recording)."""
    with tempfile.TemporaryDirectory() as folder:
        truth = defaultdict(Annotation)
        for number, script in enumerate(scripts):
            parts, now = [], 0
            for speaker, recording in script:
                sound, pause = spoken(recording), np.zeros(rng.integers(RATE // 3), np.float32)
                truth[f"{number}.wav"][Segment(now / RATE, (now + len(sound)) / RATE)] = speaker
                parts, now = [*parts, sound, pause], now + len(sound) + len(pause)
            samples = np.concatenate(parts) + 7e-4 * rng.standard_normal(now, np.float32)
            write_wav(samples.clip(-1, 1), Path(folder, f"{number}.wav"))
        report(name, folder, {key: each.support(0.4) for key, each in truth.items()})


def script_of(voices, cast, turns, rng):
    """Turns of one or two sentences. No sentence is said twice."""
    left, script, speaker = {name: list(voices[name]) for name in cast}, [], None
    while turns and (ready := [name for name in cast if left[name] and name != speaker]):
        speaker, count, turns = ready[rng.integers(len(ready))], rng.integers(1, 3), turns - 1
        script += [(speaker, each) for each in left[speaker][:count]]
        del left[speaker][:count]
    return script


def programmes(options):
    folder = options.corpora / "programmes"
    report("`programmes`", folder / "media", read_turns(folder / "speakers.csv"))


def conversations(options):
    voices, rng = sentences_by_speaker(options.data / "an4/test.csv"), np.random.default_rng(0)
    for name, sizes, turns in (
        ("2 speakers, half a minute", [2] * 20, 8),
        ("3 to 5 speakers", [3, 4, 5] * 4, 99),
    ):
        casts = [rng.choice(sorted(voices), size, replace=False).tolist() for size in sizes]
        simulate(f"`an4`, {name}", [script_of(voices, cast, turns, rng) for cast in casts], rng)


def monologues(options):
    voices = sentences_by_speaker(options.data / "an4/test.csv")
    voices |= sentences_by_speaker(options.data / "telephone/test.csv")
    voices |= list(sentences_by_speaker(options.data / "speechocean/test.csv").items())[:9]
    scripts = [[(name, each) for each in said] for name, said in voices.items()]
    simulate("one speaker", scripts, np.random.default_rng(0))


def broadcast(options):
    """Four speakers at a time, and the same hour three times."""
    voices, rng = sentences_by_speaker(options.data / "speechocean/test.csv"), np.random.default_rng(0)
    casts = np.reshape(sorted(voices)[:60], (-1, 4)).tolist()
    simulate("60 speakers", [3 * [line for cast in casts for line in script_of(voices, cast, 99, rng)]], rng)


PARTS = [programmes, conversations, monologues, broadcast]
