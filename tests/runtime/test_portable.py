"""Every map that is marked portable keeps the promise, and every step of a run has a name of its own.

The commands run twice: as usual, and with each portable function and its items replaced by pickled copies. One that
changed anything outside itself would give another result.
"""

import ast
import inspect
import logging
from contextlib import chdir
from pathlib import Path

import pytest
from speech import simulated_speech

import audiolect as al
from audiolect.models.gaussian import training
from audiolect.models.topics import batches
from audiolect.runtime import parallel, resume, workers
from audiolect.runtime.pickling import ReferenceUnpickler, TaskPickler, WorkerValue

SMALL = {"units": 8, "domains": 4}


class RecordingCounter(TaskPickler):
    recordings = 0

    def reducer_override(self, each):
        self.recordings += isinstance(each, al.Recording)
        return super().reducer_override(each)


class Copying:
    """A `parallel.Pool` that pickles as a cluster does, and runs each task at once."""

    task_seconds, most_in_a_task = 0, 1

    def __init__(self, work):
        self.model = RecordingCounter(work)
        assert not self.model.recordings, f"{work} holds the corpus"

    def width(self):
        return 1

    def submit(self, items):
        task, token = TaskPickler(items), parallel.remote_pool.set(None)
        residents = [WorkerValue(TaskPickler(each.value).pickled) for each in task.residents]
        result = workers._run(
            workers._PROGRAM, None, WorkerValue(self.model.pickled), task.pickled, *residents
        )
        parallel.remote_pool.reset(token)
        return ReferenceUnpickler(result, self.model.parts).load

    def close(self): ...


def portable_calls():
    for path in Path(al.__file__).parent.rglob("*.py"):
        if path.match("features/frames.py") or path.match("speech/encoded.py"):  # They need an encoder.
            continue
        for call in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(call, ast.Call) and (
                any(each.arg == "portable" for each in call.keywords)
                or getattr(call.func, "attr", "") == "map_in_batches"
            ):
                yield str(path), range(call.lineno, call.end_lineno + 1)


def run_commands(sounds, speech, folder):
    """The files that they write."""
    folder.mkdir()
    with chdir(folder):
        al.discover(sounds, "discovery.model", symbols=32, **SMALL)
        al.load_model("discovery.model").units_.transform(al.read_corpus(sounds).recordings).tofile("units")
        al.train(sounds, "auto.model", **SMALL)
        al.train(sounds, "units.model", method="units", units=8)
        al.train(sounds, method="units-mira", units=8)
        al.train(sounds, "domains.model", method="domains", domains=4, symbols=32)
        al.evaluate(sounds, folds=2, method="class-gmm", output="evaluation.json")
        al.train(sounds, "class.model", method="class-gmm")
        al.evaluate(sounds, model="class.model", output="tested.json")
        al.train(sounds, "detector.model", method="detector")
        al.evaluate(sounds, model="detector.model", output="detected.json")
        al.embed("auto.model", sounds, "vectors.npz")
        al.timeline(sounds / "rain", "timeline.csv")
        al.predict("auto.model", sounds, "labels.csv")
        al.segment("auto.model", sounds, "segments.csv")
        al.select(sounds, "chosen.csv", like=sounds / "rain", hours=0.002, domains=4)
        al.index(sounds, "archive", **SMALL)
        al.search("archive", sounds / "rain/rain-01.wav", output="hits.csv")
        al.identify("archive", sounds / "siren", "plays.csv")
        al.train_speech(speech / "train.csv", "speech.model", lexicon=speech / "lexicon.txt")
        al.decode_speech("speech.model", speech / "train.csv", "words.csv")
    return {each.name: each.read_bytes() for each in folder.iterdir() if each.is_file()}


@pytest.fixture
def speech(tmp_path):
    simulated_speech.write_corpus(tmp_path, "train", [0.96, 1.04], 8, seed=1)
    ways = [f"{word} {way}\n" for word, each in simulated_speech.WORDS.items() for way in each]
    (tmp_path / "lexicon.txt").write_text("".join(ways))
    return tmp_path


def test_portable_work_gives_the_same_results_from_copies(archive, speech, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(batches, "SHARD_COUNTS", 1)
    monkeypatch.setattr(batches, "LEAST_SHARDS", 1)
    monkeypatch.setattr(training, "BATCH_FRAMES", 1024)
    monkeypatch.setitem(al.EventDetector.__init__.__kwdefaults__, "effort", 0.03)
    caplog.set_level(logging.DEBUG, resume.__name__)
    expected = run_commands(archive / "new", speech, tmp_path / "local")
    repeated_names = [each.message for each in caplog.records if each.name == resume.__name__]
    reached, map_in_order = set(), parallel.map_in_order

    def noting_callers(*arguments, **options):
        frame = inspect.currentframe()
        while options.get("portable") and (frame := frame.f_back):
            reached.add((frame.f_code.co_filename, frame.f_lineno))
        return map_in_order(*arguments, **options)

    monkeypatch.setattr(parallel, "map_in_order", noting_callers)
    token = parallel.remote_pool.set(Copying)
    try:
        found = run_commands(archive / "new", speech, tmp_path / "copies")
    finally:
        parallel.remote_pool.reset(token)
    differing = [name for name in expected if found[name] != expected[name]]
    unchecked = [
        f"{path}:{lines[0]}" for path, lines in portable_calls() if not reached & {(path, n) for n in lines}
    ]
    assert not (differing or unchecked or repeated_names), "\n".join(
        [*differing, *unchecked, *repeated_names]
    )
