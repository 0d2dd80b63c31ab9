"""What the benchmarks share: timing, scoring and tables."""

import csv
import os
import resource
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RATE = 16_000


def clock():
    """Wall time; or with BENCHMARK_CLOCK=cpu, for a busy machine, the CPU time of this process and its children."""
    if os.environ.get("BENCHMARK_CLOCK") != "cpu":
        return time.perf_counter()
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(work, repeats=3):
    """The least time, and the result."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = work()
        times.append(clock() - start)
    return min(times), result


def memory(field):
    """In MiB, from Linux. A child's `ru_maxrss` starts at its parent's, but its VmHWM is its own peak."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def run_audiolect(*words, **environment):
    """The time and the peak memory in MiB of a whole command."""
    return run_command(words, environment)[:2]


def run_command(words, environment, function="__version__"):
    """The same, and then the part of the time that came after importing `audiolect.function`."""
    # The import is made inside `own_process`, so that it gains from the command line's quick start.
    script = f"""
import atexit, sys
sys.path.append({str(Path(__file__).parent)!r})
from common import clock, memory
import audiolect
from audiolect.cli.process import own_process

with own_process():
    from audiolect.cli.commands import app

    audiolect.{function}
    start = clock()
    atexit.register(lambda: print(memory("VmHWM"), clock() - start))
    app(prog_name="audiolect")
"""
    command = [sys.executable, "-c", script, *map(str, words)]
    seconds, done = timed(
        lambda: subprocess.run(command, env=os.environ | environment, capture_output=True, text=True), 1
    )
    if done.returncode:
        raise RuntimeError(f"audiolect {' '.join(command[3:])}\n{done.stderr[-2000:]}")
    return seconds, *map(float, done.stdout.split()[-2:])


def scored(data, kind, truth, rows, columns=("path", "start", "end", "label")):
    """The figures of the corpora's own scorer, for a table of `truth`."""
    with tempfile.NamedTemporaryFile("w", suffix=".csv", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *rows])
        file.flush()
        return runpy.run_path(data.parent / "tools/score.py")["score"](kind, truth, file.name)


def heading(title, *columns):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def percent(share):
    return f"{100 * share:.1f}"


def samples_of(recording, rate=RATE):
    # `run_command` imports this module before it starts as the command line does.
    import numpy as np

    from audiolect.io import stream_audio

    return np.concatenate(list(stream_audio(recording, rate))).clip(-1, 1)
