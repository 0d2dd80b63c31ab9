"""Times every feature beside its fastest peer and its floor, on one thread, and prints Markdown tables.

It needs Linux, the extras `dev` and `benchmarks`, and Kaldi:
micromamba create -p KALDI -c conda-forge 'kaldi=*=cpu*'
On a busy machine, set BENCHMARK_CLOCK=cpu; the times for two threads then mean nothing.
"""

import argparse
import os
import re
import sys
import tempfile
import traceback
from pathlib import Path

from common import clock

LEGEND = """\
The goal is to be 2× as fast as the fastest peer, or within 1.3× of the floor. Every run starts with an empty cache.

- Python is a call in a process that has made one before. † is instead the command's own time after its imports.
- A peer that is a program is compared with the command where there is one, and a library with Python.
- Peers read 16 kHz WAV files. Where the input is compressed, the time to decode it is added to theirs.
- Where no peer is named, none of those installed does the job as it comes.
- A percentage is the share of the work that a peer was given; its time is scaled up to the whole.
- \\> marks a peer that was stopped, or that did only the part of the job that is named.
- The floor is the time to decode any audio, plus a trained model's arithmetic at the rate of a matrix product.\
"""


def main():
    # Libraries read these when they are first imported.
    os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")})
    from timing import commands, kernels, machine, recogniser
    from timing.inputs import Inputs
    from timing.tables import Table

    parts = commands.PARTS | recogniser.PARTS | kernels.PARTS | machine.PARTS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--data", type=Path, required=True, help="the folder of the corpora")
    parser.add_argument(
        "--kaldi", type=Path, help="the prefix where Kaldi is installed; start-up and cores need none"
    )
    parser.add_argument("--work", type=Path, help="keeps the inputs for the next run")
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the inputs, to try the benchmark")
    parser.add_argument(
        "--rows", type=re.compile, default="", help="a pattern that a row's 'work, input' has"
    )
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")

    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AUDIOLECT_CACHE"] = f"{scratch}/cache"
        inputs = Inputs(args.data, args.kaldi, args.work or Path(scratch), Path(scratch), args.scale)
        print(LEGEND)
        for name in args.parts or parts:
            start, (title, columns, rows) = clock(), parts[name]
            table = Table(title, columns)
            for work, on, measure in rows(inputs):
                try:
                    if args.rows.search(f"{work}, {on}"):
                        table.add(work, on, measure())
                except Exception:  # The other rows are still worth their minutes.
                    traceback.print_exc()
                    table.add(work, on, {columns[0]: "failed"})
                    failed = True
            print(f"{name} took {clock() - start:.0f} s", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
