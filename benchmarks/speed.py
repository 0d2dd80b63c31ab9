"""Every command and kernel beside its fastest peer and its floor, on one thread and from an empty cache.

It needs Linux and Kaldi: micromamba create -p .benchmarks/kaldi -c conda-forge 'kaldi=*=cpu*'
On a busy machine, set BENCHMARK_CLOCK=cpu; the times for two threads then mean nothing.
"""

import os
import tempfile
import traceback
from functools import cache
from pathlib import Path

# Libraries read these when they are first imported.
os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")})

from timing import commands, kernels, machine, recogniser
from timing.inputs import Inputs
from timing.tables import Table

LEGEND = """\
- Python is a call in a process that has made one before. † is instead the command's own time after its imports.
- A peer that is a program is compared with the command where there is one, and a library with Python.
- Peers read 16 kHz WAV files. Where the input is compressed, the time to decode it is added to theirs.
- Where no peer is named, none of those installed does the job as it comes.
- A percentage is the share of the work that a peer was given; its time is scaled up to the whole.
- \\> marks a peer that did only the part of the job that is named.
- The floor is the time to decode any audio, plus a trained model's arithmetic at the rate of a matrix product.\
"""
_scratch = tempfile.TemporaryDirectory()


@cache
def _inputs(data, kaldi, work, scale):
    print(LEGEND)
    os.environ["AUDIOLECT_CACHE"] = f"{_scratch.name}/cache"
    return Inputs(data, kaldi, work, Path(_scratch.name), scale)


def _part(name, title, columns, rows):
    def run(args):
        inputs = _inputs(args.data, args.kaldi, args.work, args.scale)
        table = Table(title, columns)
        for work, on, measure in rows(inputs):
            try:
                if args.rows.search(f"{work}, {on}"):
                    table.add(work, on, measure())
            except Exception:  # The other rows are still worth their minutes.
                traceback.print_exc()
                table.add(work, on, {columns[0]: "failed"})

    run.__name__ = name
    return run


PARTS = [
    _part(name, *table)
    for module in (commands, recogniser, kernels, machine)
    for name, table in module.PARTS.items()
]
