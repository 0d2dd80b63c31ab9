import csv
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from typer.testing import CliRunner

from audiolect.cli import app
from audiolect.tasks.simulation import simulate_archive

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
