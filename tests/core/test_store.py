import io
import json
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import audiolect as al
from audiolect.core import store
from audiolect.core.files import replacing

FRAMES = [np.random.default_rng(seed).normal(seed % 2, size=(60, 4)) for seed in range(8)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "model"
    model = al.UnitClassifier(4, n_rounds=1).fit(FRAMES, [0, 1] * 4)
    model.save(path)
    return path, model.predict_proba(FRAMES)


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(saved, place, flip, cut):
    path, expected = saved
    content = bytearray(path.read_bytes())
    at = int(place * len(content))
    content[at] ^= flip
    path.with_name("damaged").write_bytes(content[:at] if cut else content)
    try:
        model = al.load_model(path.with_name("damaged"))
    except al.FileError as error:
        assert "damaged" in str(error)
    else:
        np.testing.assert_array_equal(model.predict_proba(FRAMES), expected)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"version": 2', b'"version": 99', "newer audiolect"),
        (b'"kind": "mixtures"', b'"kind": "os.system"', "newer audiolect"),
        (b'"array": 1\n', b'"array": 0\n', "damaged"),
        (b'"means"', b'"other"', "damaged"),
    ],
)
def test_a_foreign_description_is_refused(saved, old, new, cause, tmp_path):
    path = rewritten(saved[0], tmp_path / "model", lambda _, content: content.replace(old, new))
    with pytest.raises(al.FileError, match=cause):
        al.load_model(path)


def test_pickled_arrays_are_never_loaded(saved, tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object))
    path = rewritten(
        saved[0], tmp_path / "m", lambda name, content: pickled.getvalue() if name == "0.npy" else content
    )
    with pytest.raises(al.FileError, match="damaged"):
        al.load_model(path)


def test_an_oversized_model_is_refused_before_it_is_unpacked(saved, monkeypatch):
    monkeypatch.setattr(store, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(al.FileError, match="more than a model may hold"):
        al.load_model(saved[0])


def test_a_model_is_json_and_arrays_with_its_feature_settings(saved):
    with zipfile.ZipFile(saved[0]) as archive:
        description = json.loads(archive.read("model.json"))
        assert {name.split(".")[1] for name in archive.namelist()} == {"json", "npy"}
    assert description["model"]["parts"]["features_"]["parts"]["kind"] == "mfcc"


def test_an_interrupted_write_leaves_the_earlier_file(tmp_path):
    (tmp_path / "file").write_bytes(b"earlier")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_or_a_folder_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in ((tmp_path / "pipe", "is a pipe"), (tmp_path, "is a folder")):
        with pytest.raises(al.FileError, match=cause):
            al.load_model(path)
