"""The program as a process: its streams, signals, logs, imports and compiled code."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import audiolect

PROGRAM = [sys.executable, "-m", "audiolect"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and descriptors")


def run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


@posix_only
@pytest.mark.parametrize("words", ["cache", "--help"])
def test_a_closed_standard_output_is_one_line_of_error(words):
    done = run(["sh", "-c", f'"$@" {words} >&-', "sh", *PROGRAM])
    assert done.returncode == 1
    assert done.stderr.startswith("Error: ") and done.stderr.count("\n") == 1


@posix_only
def test_messages_for_a_closed_standard_error_stay_out_of_the_results():
    done = run(["sh", "-c", '"$@" repeats nowhere 2>&-', "sh", *PROGRAM])
    assert (bool(done.returncode), done.stdout) == (True, "")


@posix_only
@pytest.mark.parametrize("module", ["typer", "numpy"])
def test_ctrl_c_during_an_import_ends_quietly(module):
    """An extension module turns it into an error of its own."""
    script = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
class Interrupt:
    def find_spec(self, name, path, target=None):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise ImportError("could not import") from None
sys.meta_path.insert(0, Interrupt())
from audiolect.cli import main
main()
"""
    done = run([sys.executable, "-c", script, "cache"])
    assert done.returncode == 128 + signal.SIGINT
    assert "Traceback" not in done.stderr


def test_our_own_errors_are_logged_and_those_of_libraries_are_not():
    script = """
import logging, uvicorn
from audiolect.cli.process import own_process
from audiolect.cli.terminal import Run
with own_process(), Run(1, 0, True, {}).showing_logs():
    uvicorn.Config(None, log_level="warning")
    for name in ("uvicorn.error", "audiolect.web", "distributed.client"):
        logging.getLogger(name).error(name)
"""
    logged = run([sys.executable, "-c", script]).stderr
    assert [line.split()[-1] for line in logged.splitlines()] == ["uvicorn.error", "audiolect.web"]


def test_machine_code_is_not_shared_across_vector_widths_or_edits(tmp_path):
    package = tmp_path / "audiolect"
    package.mkdir()
    for name in ("core", "kernels"):
        shutil.copytree(Path(audiolect.__file__).with_name(name), package / name)
    (package / "__init__.py").write_text("__version__ = '0'")
    (tmp_path / "lanes.py").write_text(
        "import numpy as np\n"
        "from audiolect.kernels.simd import LANES, kernel, load, total\n"
        "@kernel\n"
        "def count(ones):\n"
        "    return total(load(ones, (0,)))\n"
        "print(count(np.ones(64, np.float32)) / LANES, LANES)\n"
    )

    def counted():
        settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
        return run([sys.executable, "-B", tmp_path / "lanes.py"], env=os.environ | settings).stdout.split()

    assert counted() == ["1.0", "16"]  # On any processor.
    assert list(tmp_path.glob("compiled/*/*.nbc"))
    with (package / "kernels/compiling.py").open("a") as source:
        source.write("LANES = 8\n")
    assert counted() == ["1.0", "8"]
