"""Timing one feature both ways: as a command, and as a call in Python."""

import ctypes
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from common import memory, run_command, timed

import audiolect as al
from timing.tables import JUDGED, figure, judged

COLUMNS = ("Command s", "Python s", "Peak MiB", *JUDGED)
LONGEST_RUN_TWICE = 3.0
"""Beyond this many seconds, start-up is a small part of a command, and the call is not made again."""
FUNCTIONS = {
    "features": "extract_features",
    "codes": "domain_codes",
    **{f"speech {verb}": f"{verb}_speech" for verb in ("train", "decode", "align", "score")},
}


@contextmanager
def empty_cache(inputs):
    folder = inputs.fresh()
    with mock.patch.dict(os.environ, AUDIOLECT_CACHE=str(folder / "cache")):
        yield folder
    shutil.rmtree(folder)


def once_compiled(run):
    """The result of a run; or of a second one, if the first had to compile a kernel."""

    def kernels():
        folder = Path(os.environ.get("NUMBA_CACHE_DIR") or Path(al.__file__).parent)
        return {(path, path.stat().st_mtime_ns) for path in folder.rglob("*.nbi")}

    before, result = kernels(), run()
    return result if kernels() == before else run()


def with_memory(work, repeats=1):
    """The least time, the result, and the MiB by which this process grew at its peak."""
    ctypes.CDLL(None).malloc_trim(0)  # Or else memory that earlier rows freed would be used unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Linux then starts the peak afresh.
    before = memory("VmRSS")
    return *timed(work, repeats), memory("VmHWM") - before


def _option(name, value):
    return [f"--no-{name}"] if value is False else [f"--{name}", value]


def both_ways(inputs, command, *arguments, output, peers=list, floor=lambda: None, **options):
    """Returns the cells. The command's `output` stays, and `peers` and `floor` are called after the runs."""
    function = FUNCTIONS.get(command, command)
    words = [*command.split(), *arguments, "--quiet", "--jobs", 1, *(["-o", output] if output else [])]
    words += [word for name, value in options.items() for word in _option(name, value)]

    def whole():
        if output and output.is_dir():
            shutil.rmtree(output)
        with empty_cache(inputs):
            return run_command(words, {}, function)

    seconds, peak, python = once_compiled(whole)
    if seconds < LONGEST_RUN_TWICE:
        if command not in ("features", "search", "repeats", "speech score"):
            options["jobs"] = 1

        def call():
            with empty_cache(inputs) as folder:
                again = output and folder / output.name
                return timed(lambda: getattr(al, function)(*arguments, output=again, **options), 1)[0]

        python = min(call(), call())
    shown = figure(python) + "†" * (seconds >= LONGEST_RUN_TWICE)
    cells = {"Command s": figure(seconds), "Python s": shown, "Peak MiB": f"{peak:.0f}"}
    return cells | judged(python, peers(), floor(), seconds)


def in_python(inputs, work, peers, floor):
    """The same for what no command does. Its memory is what this process grew by."""
    al.Cepstra().fit_transform([inputs.clip.path])
    with empty_cache(inputs):
        seconds, _, grown = with_memory(work)
    return {"Python s": figure(seconds), "Peak MiB": f"+{grown:.0f}"} | judged(seconds, peers(), floor())
