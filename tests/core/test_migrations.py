"""The examples in the zip files were written by earlier releases. They are never made again."""

import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import audiolect as al
from audiolect.core import store
from audiolect.core.kinds import MODULES
from audiolect.core.migrations import Migration, migrated
from audiolect.features import FrontEnd, pretrained

TESTS = Path(__file__).parents[1]
UNRELEASED = {
    "contour-view",
    "correlation-view",
    "familiarity",
    "fingerprints",
    "supervector-classifier",
    "texture-view",
    "front-end",
    "event-rule",
    "event-detector",
    "detector-inputs",
    "convolution",
    "convolutional-network",
}
"""Kinds that are new in the present format. Each gets an example when that is released."""


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """Models of simulated sounds, a tiny encoder with random weights, two recordings, and the answers."""
    shutil.unpack_archive(TESTS / "data" / "encoders-format-1.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("answers.json").read_text())


@pytest.mark.parametrize("name", ["encoder-auto", "encoder-units", "neighbours", "plp-without-speech"])
def test_an_old_model_gives_its_answers_also_once_saved_again(name, examples):
    al.load_model(name).save("again")
    for path in (name, "again"):
        scores = al.load_model(path).decision_scores(["siren.wav", "rain.wav"])
        np.testing.assert_allclose(scores, examples[name], atol=0.01)


def test_an_old_model_learns_its_rate_and_says_that_its_weights_are_unknown(examples, caplog):
    pretrained._warn_of_unrecorded.cache_clear()
    model = al.load_model("encoder-units")
    assert model.features_.front_end == FrontEnd(16_000, 20, 8000, 400, 0.97, 0)
    model.predict(["siren.wav", "rain.wav"])
    assert caplog.text.count("did not record the weights") == 1


def test_every_released_kind_has_a_stored_example():
    pinned = set()
    for path in TESTS.rglob("*.zip"):
        with zipfile.ZipFile(path) as outer:
            for content in filter(zipfile.is_zipfile, map(io.BytesIO, map(outer.read, outer.namelist()))):
                pinned.update(
                    re.findall('"kind": "(.+)"', zipfile.ZipFile(content).read("model.json").decode())
                )
    assert set(MODULES) - pinned <= UNRELEASED


def test_the_table_of_kinds_says_where_each_is_defined():
    source = Path(al.__file__).parent
    declared = {
        name: ".".join(path.relative_to(source).with_suffix("").parts)
        for path in source.rglob("*.py")
        for name in re.findall(r'@stored\(\s*"(.+?)"', path.read_text())
    }
    assert declared == MODULES


def test_a_file_imports_only_the_kinds_that_it_holds(tmp_path):
    store.write_model(FrontEnd(), tmp_path / "model")
    program = (
        "import sys; from audiolect.core.store import read_model; "
        "print(read_model(sys.argv[1]), 'audiolect.classify' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"], text=True)
    assert said == "20-8000 Hz False\n"


@pytest.mark.parametrize(
    ("version", "nodes"),
    [
        (1, {"length": "2", "retired": "unreadable"}),
        (2, {"seconds": "2", "gain": "1"}),
        (3, {"frames": "200", "gain": "1"}),
    ],
)
def test_parts_go_through_each_newer_step_in_order(version, nodes):
    steps = [
        Migration(
            3, renamed={"seconds": "frames"}, convert=lambda parts: parts | {"frames": 100 * parts["frames"]}
        ),
        Migration(2, dropped=["retired"], renamed={"length": "seconds"}, added={"gain": 1}),
    ]
    assert migrated(nodes, version, steps, int) == {"frames": 200, "gain": 1}


def test_a_file_with_other_constants_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_kinds", {})
    monkeypatch.setattr(store, "_names", {})

    @dataclass
    class Filter:
        gain: float

    store.stored("filter", constants={"taps": 9})(Filter)
    store.write_model(Filter(2.0), tmp_path / "model")
    assert store.read_model(tmp_path / "model") == Filter(2.0)
    store.stored("filter", constants={"taps": 11})(Filter)
    with pytest.raises(al.FileError, match="taps = 9, not 11"):
        store.read_model(tmp_path / "model")
