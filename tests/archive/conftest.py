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


@pytest.fixture
def own_radio(radio, tmp_path):
    """A copy to change, with new modification times."""
    return shutil.copytree(radio, tmp_path / "radio", copy_function=shutil.copyfile)
