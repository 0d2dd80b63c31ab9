import csv
import io
import itertools
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from archive_material import SMALL, make_radio
from hypothesis import settings
from loopback import running_cluster
from typer.testing import CliRunner

import audiolect
from audiolect.cli.commands import app
from audiolect.core.store import write_model
from audiolect.report.simulation import simulate_archive
from audiolect.runtime import memory, resume

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUDIOLECT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real corpora are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """Simulated sounds: `train` has 8 of each of 4 classes, and `new` has 3."""
    folder = tmp_path_factory.mktemp("archive")
    simulate_archive(folder / "train", 8, seed=1, seconds=2)
    simulate_archive(folder / "new", 3, seed=2, seconds=2)
    return folder


@pytest.fixture
def quick_detector(monkeypatch):
    """`--method detector` trains one network, briefly."""
    monkeypatch.setattr(audiolect.EventDetector.__init__, "__defaults__", (1,))
    monkeypatch.setitem(audiolect.EventDetector.__init__.__kwdefaults__, "effort", 0.4)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def cli():
    """Runs a command, checks its exit status, and returns its result with `rows` parsed from its CSV."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        result.rows = list(csv.DictReader(io.StringIO(result.stdout, newline="")))
        return result

    return run


@pytest.fixture(scope="session")
def radio(cli, tmp_path_factory):
    """A folder with `media`, `radio.csv`, `jingle.wav` and their archive, `index`. Tests leave it as it is."""
    folder = tmp_path_factory.mktemp("radio")
    make_radio(folder)
    assert cli("index", folder / "radio.csv", "-o", folder / "index", *SMALL).rows[0]["added"] == "21"
    return folder


@pytest.fixture(scope="session")
def sounds_model(archive, cli, tmp_path_factory):
    """A classifier of the simulated sounds, made by the default method."""
    path = tmp_path_factory.mktemp("model") / "sounds.model"
    cli("train", archive / "train", "-o", path, "--jobs", 1)
    return path


@pytest.fixture
def own_radio(radio, tmp_path):
    """A copy to change, with new modification times."""
    return shutil.copytree(radio, tmp_path / "radio", copy_function=shutil.copyfile)


@pytest.fixture(scope="session")
def dask_cluster(tmp_path_factory):
    """A real scheduler and two worker processes on loopback: `address`, `client` and `add_worker()`."""
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def no_spare_memory(monkeypatch):
    """Lets AUDIOLECT_MEMORY_GB go below its floor."""
    monkeypatch.setattr(memory, "LEAST_BUDGET", 0)


@pytest.fixture
def interrupted(monkeypatch):
    """Runs `task` again and again, stopping it after every `every`-th checkpoint, until it ends.

    Returns its result and the number of stops.
    """
    monkeypatch.setattr(resume, "SAVE_EVERY_SECONDS", 0.0)

    def run(task, every=1):
        saves = itertools.count(1)

        def save_and_stop(content, path, **how):
            write_model(content, path, **how)
            if next(saves) % every == 0:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(resume, "write_model", save_and_stop)
            for stops in range(500):
                with suppress(KeyboardInterrupt):
                    return task(), stops
        raise AssertionError("the runs make no progress")

    return run
