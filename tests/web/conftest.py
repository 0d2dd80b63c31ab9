import shutil

import numpy as np
import pytest
from archive_material import tune
from browsers import PROGRAMS, Page, Server, open_browser
from explorer_material import id_of, plant

from audiolect.archive.catalogue import Catalogue, put_setting
from audiolect.archive.indexing import index
from audiolect.io import Cue
from audiolect.io.text.subtitles import write_subtitles
from audiolect.report.simulation import write_wav

DETECTIONS = [(100, 102, "dog", 0.9), (101, 104, "owl", 0.8), (200, 201, "dog", 0.6), (300, 302, "owl", 0.7)]


@pytest.fixture(scope="session")
def programme(radio, tmp_path_factory):
    """The radio archive, and `long.wav`: eight minutes with a line every 3 s, some detections and two voices."""
    folder = shutil.copytree(radio, tmp_path_factory.mktemp("programme") / "radio")
    write_wav(np.tile(tune(20, np.random.default_rng(1)), 24), folder / "media/long.wav")
    lines = [Cue(at, at + 2.8, f"This is what was said after {at} seconds of it") for at in range(0, 480, 3)]
    write_subtitles(lines, folder / "media/long.srt")
    index([folder / "radio.csv", folder / "media/long.wav"], folder / "index", jobs=1)
    plant(folder / "index", "events", "long.wav", DETECTIONS)
    plant(
        folder / "index",
        "speakers",
        "long.wav",
        [(0, 9, "speaker 1", 1), (9, 12, "speaker 2", 1), (12, 14, "speaker 1", 1)],
    )
    return folder


@pytest.fixture
def folder(programme, tmp_path):
    copy = shutil.copytree(programme, tmp_path / "radio") / "index"
    with Catalogue(copy).writing() as connection:  # Or the original would stand in for a missing file.
        put_setting(connection, "home", bytes(copy))
    return copy


@pytest.fixture
def long_view(folder):
    return f"recording/{id_of(folder, 'long.wav')}"


@pytest.fixture
def server(folder):
    running = Server(folder)
    yield running
    running.stop()


@pytest.fixture(scope="session", params=list(PROGRAMS))
def browser(request):
    with open_browser(request.param) as driver:
        yield driver


@pytest.fixture
def page(browser, server):
    """Fails on any script error, and on anything that the page's policy refuses."""
    browser.set_window_size(1280, 860)
    opened = Page(browser, server.address)
    yield opened
    opened.check()
    browser.get("about:blank")
