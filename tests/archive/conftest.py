import shutil

import pytest
from archive_material import SMALL, make_radio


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
