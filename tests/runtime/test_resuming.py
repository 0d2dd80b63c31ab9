import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from unittest.mock import Mock

import numpy as np
import pytest

import audiolect as al
from audiolect.classify import auto, folds, supervectors
from audiolect.classify.views import view
from audiolect.core.timeline import Detection, Timeline
from audiolect.pipeline import loop
from audiolect.report.simulation import simulate, write_wav
from audiolect.runtime import resume
from audiolect.runtime.state import restore

SMALL = {"units": 8, "domains": 4, "symbols": 32}


def test_rounds_go_on_with_their_state_and_random_numbers(interrupted):
    ran = []

    def task():
        rng = np.random.default_rng(1)
        with resume.checkpoints(["walk"]):
            walk = resume.rounds("Walk", [], lambda walk, n: [*walk, ran.append(n) or rng.random()], 5, rng)
            return [*walk, rng.random()]

    assert interrupted(task) == (np.random.default_rng(1).random(6).tolist(), 5)
    assert ran == [1, 2, 3, 4, 5]


def test_a_step_gets_its_own_result_whatever_ran_before_it(interrupted):
    runs = itertools.count()

    def task():
        with resume.checkpoints(["names"]):
            if not next(runs):
                resume.step("Only the first time", lambda: 0)
            found = [resume.step("Twice", lambda value=value: value) for value in (1, 2)]
            with resume.section("Again"):
                return [*found, resume.step("Twice", lambda: 3)]

    assert interrupted(task) == ([1, 2, 3], 3)


def test_a_checkpoint_gives_back_the_types_that_it_was_given(interrupted):
    model = al.AcousticUnits(8)
    model.kept_in_checkpoints, model.held_out = ("held_out",), (1, 2)
    state = [
        (1, (2, [3])),
        {(1, 2): np.float32(0.1), "tuple": None},
        Detection("a.wav", 0.0, 1.0, "dog", 0.5),
        loop.Outcome(Timeline(np.arange(3), ["a", "b", "c"]), al.FileError("a.srt", "is broken")),
        loop.Reading(text=True),
    ]

    def task():
        with resume.checkpoints(["types"]):
            return resume.step("State", lambda: (state, model))

    (found, fitted), stops = interrupted(task)
    assert stops == 1 and found is not state
    assert repr(found) == repr(state)
    assert fitted.held_out == (1, 2)


@pytest.mark.parametrize(
    "kind", [["subprocess", "Popen"], ["audiolect.core.files", "replacing"], ["this", "s"]]
)
def test_a_checkpoint_cannot_name_any_other_type(kind):
    with pytest.raises(LookupError):
        restore({"dataclass": kind, "attributes": {}})


def test_discover_gives_the_same_model_wherever_it_is_stopped(archive, interrupted, tmp_path):
    whole = al.discover(archive / "new", tmp_path / "whole", **SMALL)
    jobs = iter([1, 3] * 100)
    found, stops = interrupted(
        lambda: al.discover(archive / "new", tmp_path / "broken", **SMALL, jobs=next(jobs))
    )
    assert stops > 50
    assert (tmp_path / "broken").read_bytes() == (tmp_path / "whole").read_bytes()
    assert found.summary.table() == whole.summary.table()
    assert resume.forget_runs() == 0


@pytest.mark.parametrize("method", ["auto", "units", "units-mira", "class-hmm", "domains-svm"])
def test_train_gives_the_same_model(archive, interrupted, tmp_path, monkeypatch, method):
    monkeypatch.setattr(auto, "MOST_AT_ONCE", 16)
    monkeypatch.setattr(view, "WORTH_SAVING", 0)
    monkeypatch.setattr(supervectors, "MOST_VALUES", 100_000)
    monkeypatch.setattr(folds, "LEAST_IN_A_SHARD", 2)
    options = {"method": method} | {"units": {"units": 8}, "domains": {"domains": 4, "symbols": 32}}.get(
        method.split("-")[0], {}
    )
    al.train(archive / "train", tmp_path / "whole", **options)
    assert interrupted(lambda: al.train(archive / "train", tmp_path / "broken", **options), every=3)[1] > 1
    assert (tmp_path / "broken").read_bytes() == (tmp_path / "whole").read_bytes()


def test_results_for_files_and_folds_are_not_made_twice(archive, interrupted, tmp_path, monkeypatch):
    al.train(archive / "train", model := tmp_path / "model", method="class-gmm")
    monkeypatch.setattr(loop, "BATCH_RECORDINGS", 4)
    read, apply = [], loop._process
    monkeypatch.setattr(loop, "_process", lambda *given: read.extend(given[-1][0]) or apply(*given))
    for task in (al.predict, al.segment):
        whole = task(model, archive / "new")
        read.clear()
        assert interrupted(lambda task=task: task(model, archive / "new", jobs=1)) == (whole, 3)
        assert len(read) == 12

    def evaluate():
        return al.evaluate(archive / "new", folds=3, method="class-gmm").as_dict()

    assert interrupted(evaluate, every=7)[0] == evaluate()


def stop_early(task, monkeypatch):
    """Leaves the checkpoints of a run that failed only at its very end."""
    with monkeypatch.context() as patch:
        patch.setattr(resume, "SAVE_EVERY_SECONDS", 0.0)
        patch.setattr(al.Discovery, "save", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            task()


@pytest.mark.parametrize("change", ["seed", "file", "damage"])
def test_checkpoints_of_another_run_are_not_used(archive, tmp_path, monkeypatch, rng, change):
    monkeypatch.setenv("AUDIOLECT_CACHE", str(tmp_path / "cache"))
    sounds, seed = shutil.copytree(archive / "new", tmp_path / "sounds"), int(change == "seed")
    stop_early(lambda: al.discover(sounds, tmp_path / "model", **SMALL), monkeypatch)
    saved = list((tmp_path / "cache/runs").rglob("*.zip"))
    assert saved
    if change == "file":
        write_wav(simulate("siren", 2, rng), sounds / "rain/rain-01.wav")
    for path in saved if change == "damage" else ():
        path.write_bytes(path.read_bytes()[:-30])
    al.discover(sounds, tmp_path / "model", seed=seed, **SMALL)
    resume.forget_runs(0)
    al.discover(sounds, tmp_path / "fresh", seed=seed, **SMALL)
    assert (tmp_path / "model").read_bytes() == (tmp_path / "fresh").read_bytes()


def test_a_full_disk_keeps_the_old_model_and_the_work_so_far(archive, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("AUDIOLECT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(resume, "SAVE_EVERY_SECONDS", 0.0)
    command = "discover", archive / "new", "--units", 8, "--domains", 4, "--symbols", 32, "-o"
    cli(*command, tmp_path / "whole")
    (tmp_path / "model").write_text("the old one")
    room, close = iter(range(6)), zipfile.ZipFile._write_end_record

    def fill_up(*given):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        close(*given)

    with monkeypatch.context() as patch:
        patch.setattr(zipfile.ZipFile, "_write_end_record", fill_up)
        assert "No space left" in cli(*command, tmp_path / "model", status=1).stderr
    assert (tmp_path / "model").read_text() == "the old one"
    assert cli("cache").rows[0]["stopped_runs"] == "1"
    again = cli(*command, tmp_path / "model").stderr
    assert "Going on" in again and "Round 5:" not in again and "Round 6:" in again
    assert (tmp_path / "model").read_bytes() == (tmp_path / "whole").read_bytes()
    assert not list(tmp_path.rglob("*.part"))


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_process_goes_on(archive, cli, tmp_path, monkeypatch, stop, status):
    monkeypatch.setenv("AUDIOLECT_CACHE", str(tmp_path / "cache"))
    words = ["discover", str(archive / "train"), "-o", str(tmp_path / "model")]
    # A background job would ignore Ctrl-C.
    script = "import signal; signal.signal(2, signal.default_int_handler)\n"
    script += "from audiolect import cli; from audiolect.runtime import resume\n"
    script += "resume.SAVE_EVERY_SECONDS = 0; cli.main()"
    with subprocess.Popen([sys.executable, "-c", script, *words], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("cache/runs/**/Units *.zip")):
            time.sleep(0.005)
        process.send_signal(stop)
    assert process.returncode == status
    assert not (tmp_path / "model").exists()
    assert "Going on" in cli(*words).stderr
    cli(*words[:-1], tmp_path / "whole")
    assert (tmp_path / "model").read_bytes() == (tmp_path / "whole").read_bytes()
