"""What the benchmarks share: their arguments, timing and tables."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path


def arguments(description, parts, **extra):
    """`--data`, and which of the `parts` (functions that take these arguments) to run."""
    parser = argparse.ArgumentParser(description=description)
    names = {part.__name__: part for part in parts}
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--data", type=Path, required=True, help="the folder of the corpora")
    for name, help_text in extra.items():
        parser.add_argument(f"--{name}", type=Path, required=True, help=help_text)
    parsed = parser.parse_args()
    return parsed, [names[name] for name in parsed.parts or names]


def main(description, parts, **extra):
    parsed, chosen = arguments(description, parts, **extra)
    for part in chosen:
        part(parsed)


def timed(work, repeats=3):
    """The least wall time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def run_audiolect(*words, **environment):
    """The wall time and the peak memory in MiB of a whole command."""
    # A child starts with its parent's peak, so the command reports its own high-water mark.
    script = (
        "import atexit, re; from audiolect.cli import main;"
        "atexit.register(lambda: print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])); main()"
    )
    command = [sys.executable, "-c", script, *map(str, words)]
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stdout.split()[-1]) / 1024


def heading(title, *columns):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def percent(share):
    return f"{100 * share:.1f}"
