"""`timeline --tier sounds` on audio that its model never learned from, beside the Silero speech detector."""

import csv
import io
import tempfile
from pathlib import Path

import numpy as np
from common import heading, row, run_audiolect, scored, timed

import audiolect
from audiolect.core.timeline import runs_of
from audiolect.features.pretrained import silero_speech
from audiolect.io import stream_audio


def silero(recording):
    """With pauses of under 0.8 s joined, as ours are."""
    steps = np.concatenate(list(silero_speech(stream_audio(recording, 16_000))))[:, 0] > 0
    return [(recording.name, start / 50, stop / 50, "speech") for start, stop in runs_of(steps, 40)]


def programmes(arguments):
    heading("`programmes`, on one thread", "System", "Speech F1", "Music F1", "Seconds")
    folder = arguments.corpora / "programmes"
    with tempfile.TemporaryDirectory() as scratch:
        found = Path(scratch, "found.csv")
        seconds, _ = run_audiolect(
            "timeline", folder / "recordings.csv", "-o", found, "-j", 1, AUDIOLECT_CACHE=scratch + "/cache"
        )
        f1 = scored(
            arguments.data,
            "sounds",
            folder / "sounds.csv",
            list(csv.reader(io.StringIO(found.read_text())))[1:],
        )
    row("audiolect, as a command", f1["speech"], f1["music"], f"{seconds:.1f}")
    recordings = audiolect.read_corpus(folder / "recordings.csv").recordings
    seconds, rows = timed(lambda: [each for recording in recordings for each in silero(recording)], 1)
    row(
        "Silero, in Python",
        scored(arguments.data, "sounds", folder / "sounds.csv", rows)["speech"],
        "",
        f"{seconds:.1f}",
    )


def pure(arguments):
    """Real recordings of one kind each. The share of the time that gets each label."""
    heading("Percent of the time", "Audio", "Speech", "Music", "Noise", "Silero's speech")
    clips = audiolect.read_corpus(arguments.data / "esc10/clips.csv").recordings
    tracks = audiolect.read_corpus(arguments.corpora / "soundtracks/tracks.csv").recordings
    kinds = {
        "Czech dialogue (`shows`)": audiolect.read_corpus(arguments.data / "shows/episodes.csv").recordings[
            ::6
        ],
        "music (`soundtracks`)": [audiolect.Recording(each.path, start=20, end=50) for each in tracks[::2]],
        "rain, waves, fire, helicopters": [
            each
            for each in clips
            if each.columns["label"] in ("rain", "sea_waves", "fire_crackling", "helicopter")
        ],
    }
    for kind, recordings in kinds.items():
        seconds = sum(audiolect.Clip(each).n_frames for each in recordings) / 100
        ours, theirs = audiolect.timeline(recordings), [row for each in recordings for row in silero(each)]
        lengths = [
            sum(each[2] - each[1] for each in found if each[3] == label)
            for found, label in ((ours, "speech"), (ours, "music"), (ours, "noise"), (theirs, "speech"))
        ]
        row(kind, *(f"{100 * each / seconds:.1f}" for each in lengths))


PARTS = [programmes, pure]
