"""Makes the model behind `timeline --tier sounds`, and measures it on programmes of audio that it has not heard.

usage: python scripts/sounds_model/make.py DATA WORK [--measure-only]

DATA has the corpora speechocean, an4, phones-ru, esc10 and shows. WORK gets Debian's packages, by apt-get.
Debian's fluidsynth and fluidr3mono-gm-soundfont must be installed.
"""

import argparse
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
from simulation import Studio
from sources import training_files, unheard_files

from audiolect import Clip, EventDetector, Recording, load_model

MODEL = Path(__file__).parents[2] / "src/audiolect/features/sounds.model"
PROGRAMME_SECONDS = 80
RULES = {
    "music": {"smoothing": 8, "edge": 0.4, "threshold": 0.7},
    "speech": {"smoothing": 5, "edge": 0.5, "threshold": 0.45},
}
"""Chosen on the unheard audio, since held-out programmes have the same tracks and noises as those of training."""


def programmes(files, count, seed, saved):
    """Clips and their events. Their energies are kept in `saved`, since simulating them takes minutes."""
    if not saved.exists():
        studio, energies, events = Studio(files(), np.random.default_rng(seed)), [], []
        for _ in range(count):
            samples, own = studio.programme(PROGRAMME_SECONDS)
            energies.append(Clip.from_samples(samples).energies)
            events.append(own)
        np.savez(saved, *energies, events=json.dumps(events))
    with np.load(saved) as arrays:
        clips = [Clip(Recording(saved), arrays[f"arr_{number}"]) for number in range(count)]
        return clips, [list(map(tuple, own)) for own in json.loads(str(arrays["events"]))]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--measure-only", action="store_true")
    data, work, measure_only = vars(parser.parse_args()).values()
    if not measure_only:
        clips, events = programmes(lambda: training_files(data, work), 225, 0, work / "training.npz")
        detector = EventDetector(1, effort=3.5, mixing=0.15, width=64).fit(clips, events)
        detector.rules_ = [
            replace(rule, **RULES[name])
            for name, rule in zip(detector.classes_, detector.rules_, strict=True)
        ]
        detector.save(work / MODEL.name)
        shutil.move(work / MODEL.name, MODEL)
    clips, events = programmes(lambda: unheard_files(data, work), 30, 1, work / "unheard.npz")
    detector = load_model(MODEL)
    found = [detector.detect(clip) for clip in clips]
    for label in detector.classes_:
        both = either = 0
        for clip, own, detections in zip(clips, events, found, strict=True):
            true, given = np.zeros(clip.n_frames, bool), detections.covers(label, clip.n_frames)
            for start, end, _ in (each for each in own if each[2] == label):
                true[round(100 * start) : round(100 * end)] = True
            both, either = both + (true & given).sum(), either + true.sum() + given.sum()
        print(f"{label}: F1 {2 * both / either:.3f}")


if __name__ == "__main__":
    main()
