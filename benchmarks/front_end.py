"""The speed of the front end in several bands, and of its cache."""

import tempfile
from pathlib import Path

import numpy as np
from common import heading, row, timed

from audiolect import FrontEnd
from audiolect.features.entries import Entry, write_entry
from audiolect.features.filterbank import log_mel_energies


def bands(options):
    heading("A minute of audio", "Band", "Rate", "Times real time")
    for band in ("10-250", "20-8000", "8k-20k", "20k-120k", "15k-250k"):
        front_end = FrontEnd.for_band(band)
        blocks = [np.random.default_rng(0).standard_normal(10 * front_end.sample_rate, np.float32)] * 6
        seconds, _ = timed(lambda: log_mel_energies(blocks, front_end))  # noqa: B023
        row(front_end, front_end.sample_rate, f"{60 / seconds:.0f}")


def cache(options):
    """Against NumPy's own format with checksums, in members of 10 s."""
    heading("Opening an entry and reading from it, in µs", "Read", "Ours", ".npz")
    for name, rows, read in (("a clip of 5 s", 500, 500), ("30 s of an hour", 360_000, 3000)):
        row(name, *(f"{1e6 * each:.0f}" for each in reading_times(rows, read)))


def reading_times(rows, read):
    energies = np.random.default_rng(0).random((rows, 41), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "entry"), Path(folder, "entry.npz")
        with ours.open("wb") as file:
            write_entry([energies], file)
        np.savez(theirs, *np.split(energies, range(1000, rows, 1000)))

        def from_numpy():
            with np.load(theirs) as members:
                return np.concatenate([members[f"arr_{n}"] for n in range(-(-read // 1000))])

        return timed(lambda: Entry(ours.open("rb"))[:read], 200)[0], timed(from_numpy, 200)[0]


PARTS = [bands, cache]
