import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import audiolect
from audiolect.report.simulation import SOUNDS, simulate, write_wav


@pytest.fixture(scope="module")
def model(archive, cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "sounds.model"
    assert (
        "Round 3: objective"
        in cli("train", archive / "train", "-o", path, "--method", "units", "--units", 16).stderr
    )
    return path


def test_the_demo_labels_its_sounds_and_spares_a_used_folder(cli, tmp_path):
    rows = (done := cli("demo", tmp_path / "demo")).rows
    assert [row["label"] for row in rows] == [row["truth"] for row in rows] != []
    assert "siren" in (tmp_path / "demo/report.html").read_text()
    assert int(re.search(r"the louder sound (\d+)%", done.stderr)[1]) >= 80
    assert {row["label"] for row in csv.DictReader((tmp_path / "demo/mixed.csv").open())} >= set(SOUNDS)
    assert "is not empty" in cli("demo", tmp_path, status=1).stderr


def test_the_demo_takes_the_users_files(archive, cli, tmp_path):
    assert len(cli("demo", tmp_path, "--corpus", archive / "train").rows) == 8
    assert cli("demo", tmp_path, "--corpus", archive / "train/rain").rows[0]["domain"]


def test_bad_files_are_named_and_the_rest_are_done(model, archive, cli, tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mp3").write_text("not audio")
    write_wav(np.zeros(160), tmp_path / "short.wav")
    bad = [tmp_path / name for name in ("empty.wav", "text.mp3", "short.wav", "missing.wav")]
    result = cli("predict", model, *bad, archive / "new", "--quiet", status=1)
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == list(map(str, bad))
    assert list(result.rows[0]) == ["path", "label", "confidence"]
    assert [row["label"] for row in result.rows] == [Path(row["path"]).parent.name for row in result.rows]
    assert len(result.rows) == 12
    with pytest.warns(UserWarning, match="missing.wav"):
        assert len(audiolect.predict(model, [bad[3], archive / "new"])) == 12


def test_training_goes_on_past_a_bad_file(archive, cli, tmp_path):
    shutil.copytree(archive / "new", tmp_path / "in")
    (tmp_path / "in/rain/broken.wav").write_text("x")
    assert "broken.wav" in cli("train", tmp_path / "in", "-o", tmp_path / "model", status=1).stderr
    assert len(audiolect.load_model(tmp_path / "model").classes_) == 4


def test_evaluate_by_model_and_by_folds(model, archive, cli, tmp_path):
    result = json.loads(
        cli("evaluate", archive / "new", "--model", model, "--json", "--plot", tmp_path / "p.png").stdout
    )
    assert (result["accuracy"], result["confusion"]) == (1, (3 * np.eye(4)).tolist())
    assert (tmp_path / "p.png").read_bytes()[1:4] == b"PNG"
    total = cli("evaluate", archive / "train", "--folds", 2, "--method", "class-gmm").rows[0]
    assert (total["recordings"], total["recall"]) == ("32", "1.0")


def test_cross_validation_learns_nothing_from_the_test_fold(cli, tmp_path, rng):
    for number in range(60):  # Random labels on copies of distinct sounds: a leak would get them all right.
        sound = simulate("siren", 0.5, rng)
        for copy in range(3):
            write_wav(sound, tmp_path / "ab"[number % 2] / f"{copy}-{number}.wav")
    assert json.loads(cli("evaluate", tmp_path, "--folds", 3, "--json").stdout)["accuracy"] < 0.85


def test_discover_and_segment_find_the_scenes(archive, cli, tmp_path, rng):
    model, long = tmp_path / "model", tmp_path / "long.wav"
    options = [
        "--units",
        8,
        "--domains",
        4,
        "--symbols",
        32,
        "--arpa",
        tmp_path / "lm",
        "--plot",
        tmp_path / "p.svg",
    ]
    described = cli("discover", archive / "train", "-o", model, *options, "--by", "label").rows
    assert len({(row["domain"], Path(row["path"]).parent) for row in described}) == 4
    assert sum(float(row["share"]) for row in described[::3]) == pytest.approx(1, abs=1e-3)
    assert len(audiolect.read_arpa(tmp_path / "lm").words) == 8
    assert "siren" in (tmp_path / "p.svg").read_text()

    scenes = [simulate(label, 6, rng) for label in ("rain", "siren", "rain")]
    write_wav(np.concatenate([scene / scene.std() / 30 for scene in scenes]), long)
    domains = cli("segment", model, long, "--tier", "domains").rows
    assert [float(row["end"]) for row in domains] == pytest.approx([6, 12, 18], abs=0.51)
    assert domains[0]["label"] == domains[2]["label"] != domains[1]["label"]
    (tmp_path / "cut.csv").write_text("path,start,end\nlong.wav,2.5,9\n")
    units = cli("segment", model, tmp_path / "cut.csv").rows
    assert [row["start"] for row in units] + ["9.0"] == ["2.5"] + [row["end"] for row in units]
    assert "no labels" in cli("predict", model, long, status=2).stderr


def test_features_are_100_frames_a_second(archive, cli, tmp_path):
    cli("features", archive / "new/rain/rain-01.wav", "-o", tmp_path / "f.npy")
    assert np.load(tmp_path / "f.npy").shape == (200, 39)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("train {new} -o {tmp}/m --method magic", 2, "must be one of"),
        ("train {new} -o {tmp}/m --method class-gmm --units 9", 2, "--units goes with"),
        ("train {new} -o {tmp}/m --label genre", 1, "the columns are: label"),
        ("train {new} -o {tmp}/m --use audio,label", 2, "cannot also be an input"),
        ("train {new}/rain -o {tmp}/m", 1, "own sub-folder"),
        ("train {new} -o {new}/rain/rain-01.wav", 2, "is not a model"),
        ("discover {new}/birds -o {new}/rain/rain-01.wav", 2, "is not a model"),
        ("predict {model} {new} -o {model}", 2, "not .model"),
        ("segment {model} {new} -o {tmp}/link", 2, "is an input"),
        ("train {new} -o {tmp}", 1, "is a folder"),
        ("train {new} -o {model}/m", 1, "cannot be written"),
        ("discover {new} -o {tmp}/m --domains many", 2, "or auto"),
        ("evaluate {new}", 2, "either --folds"),
        ("evaluate {new} --folds 99", 2, "12 independent"),
        ("predict {new}/rain/rain-01.wav {new}", 1, "not an audiolect model"),
        ("predict {model} {new} -o {tmp}/out.doc", 2, "not .doc"),
        ("segment {model} {new} --tier domains", 2, "has no domains"),
    ],
)
def test_mistakes_get_a_message_before_any_work(arguments, status, message, model, archive, cli, tmp_path):
    (tmp_path / "link").symlink_to(archive / "new/rain/rain-01.wav")
    result = cli(
        *(word.format(new=archive / "new", tmp=tmp_path, model=model) for word in arguments.split()),
        status=status,
    )
    assert message in result.stderr
    assert "Round" not in result.stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "audiolect", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in result.stdout
    assert not {"numpy", "numba", "av", "sklearn"} & {line.split()[-1] for line in result.stderr.splitlines()}


def test_predict_imports_no_slow_library(archive, cli, tmp_path):
    cli("train", archive / "new", "-o", model := tmp_path / "model")
    command = [sys.executable, "-X", "importtime", "-m", "audiolect", "predict", model, archive / "new"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {"sklearn", "scipy.stats", "scipy.signal", "pandas", "matplotlib", "torch"}


def test_a_second_run_compiles_nothing(model, archive, cli, monkeypatch):
    cli("predict", model, archive / "new")
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    command = [sys.executable, "-m", "audiolect", "predict", model, archive / "new"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "data loaded" in output
    assert "data saved" not in output
