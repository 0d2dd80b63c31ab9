"""Training and decoding that stream, resume and run on a cluster, on simulated speech."""

import tracemalloc

import numpy as np
import pytest
from runtime.test_cluster import tasks_by_worker
from speech.simulated_speech import say, sentence

from audiolect import (
    Clip,
    Lexicon,
    SpeechRecogniser,
    align_speech,
    decode_speech,
    load_model,
    read_corpus,
    train_speech,
)
from audiolect.features import FeatureSettings
from audiolect.models.gaussian import Mixtures
from audiolect.models.gaussian.aligned import AlignedFrames
from audiolect.report.simulation import write_wav
from audiolect.runtime import memory
from audiolect.speech import batches, feed, training
from audiolect.speech.batches import in_batches
from audiolect.speech.transcribed import TranscribedSpeech
from audiolect.speech.tree import PhoneTree

SYSTEMS = {
    "gmm": {"adapt": "speaker,domain", "domains": 2, "mmi_passes": 1},
    "dnn": {"adapt": "speaker,domain", "domain_column": "room", "acoustic": "dnn", "width": 32, "epochs": 3},
}


@pytest.fixture(scope="module", autouse=True)
def as_if_large():
    """A batch for each speaker, a sample for the early stages, two chunks an epoch, and any budget."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(memory, "LEAST_BUDGET", 0)
        patch.setattr(batches, "LEAST_FRAMES", 500)
        patch.setattr(training, "SAMPLE_FRAMES", 5000)
        patch.setattr(training, "SAMPLE_FRAMES_A_STATE", 1)
        patch.setattr(feed, "CHUNK_FRAMES", 8000)
        yield


@pytest.fixture(scope="module", params=SYSTEMS)
def trained(request, spoken, tmp_path_factory, as_if_large):
    """A function that trains and gives the model's bytes, and the bytes of a plain run."""
    if request.param == "dnn":
        pytest.importorskip("torch")
    path = tmp_path_factory.mktemp("scale") / "model"

    def train(**options):
        train_speech(
            spoken / "train.csv", path, lexicon=spoken / "lexicon.txt", **SYSTEMS[request.param], **options
        )
        return path.read_bytes()

    return train, train(jobs=1)


def test_an_interrupted_run_equals_an_unbroken_one(trained, interrupted):
    train, expected = trained
    found, stops = interrupted(train, every=5)
    assert stops > 8
    assert found == expected


@pytest.mark.parametrize("trained", ["gmm"], indirect=True)
def test_a_cluster_trains_the_local_model(trained, dask_cluster):
    (train, expected), before = trained, sum(tasks_by_worker(dask_cluster).values())
    assert train(cluster=dask_cluster.client) == expected
    assert sum(tasks_by_worker(dask_cluster).values()) > before + 100


def test_a_tiny_memory_budget_changes_nothing(trained, monkeypatch, no_spare_memory):
    train, expected = trained
    monkeypatch.setenv("AUDIOLECT_MEMORY_GB", "0.0003")
    assert train() == expected


def test_decoding_resumes_and_runs_on_a_cluster(trained, spoken, cli, interrupted, dask_cluster, tmp_path):
    model, test = tmp_path / "model", spoken / "test.csv"
    model.write_bytes(trained[1])
    for task in (lambda: decode_speech(model, test, times=True), lambda: align_speech(model, test)):
        found, stops = interrupted(task)
        assert (found, stops > 0) == (task(), True)
    for command in ("decode", "align"):
        local = cli("speech", command, model, test).rows
        assert cli("speech", command, model, test, "--cluster", dask_cluster.address).rows == local


def test_frames_that_just_fit_the_memory_are_made_once(spoken, monkeypatch):
    clips = list(map(Clip, read_corpus(spoken / "train.csv").recordings))
    monkeypatch.setenv("AUDIOLECT_MEMORY_GB", f"{sum(clip.n_frames for clip in clips) * 156 * 1.8e-9:.6f}")
    parts, lexicon = in_batches(clips, range(64)), Lexicon.read(spoken / "lexicon.txt")
    cepstra = TranscribedSpeech.of(parts, [["SU"]] * 64, lexicon, FeatureSettings(), 1)
    speech = cepstra.projected(np.eye(39, 118))
    first, second = ([part.frames.get() for part in speech.parts] for _ in range(2))
    assert all(one is other for one, other in zip(first, second, strict=True))


def test_a_sample_is_enough_for_the_early_stages(spoken):
    train, test = (read_corpus(spoken / name).recordings for name in ("train.csv", "test.csv"))
    assert SpeechRecogniser(Lexicon.read(spoken / "lexicon.txt")).fit(train).score(test) > 0.95


def test_statistics_in_parts_equal_those_in_one_piece(spoken, rng):
    clips, lexicon = (
        list(map(Clip, read_corpus(spoken / "train.csv").recordings)),
        Lexicon.read(spoken / "lexicon.txt"),
    )
    sentences = [clip.text.split() for clip in clips]
    speech = TranscribedSpeech.of(
        in_batches(clips, np.arange(64) % 5), sentences, lexicon, FeatureSettings(), 2
    )
    states = [rng.integers(-1, 3, size) for size in speech.sizes]
    mixtures = Mixtures(np.full(6, 0.5), rng.normal(size=(6, 39)), np.full((6, 39), 99.0), np.arange(0, 7, 2))
    whole = AlignedFrames(
        np.concatenate([part.frames.get() for part in speech.parts]), np.concatenate(states)
    )
    assert len(speech.parts) == 5
    assert speech.statistics(mixtures, states).moments == pytest.approx(whole.statistics(mixtures).moments)


def test_contexts_survive_as_numbers(plain_model, rng):
    tree = load_model(plain_model).hmms_.tree
    contexts = np.column_stack([rng.integers(len(tree.roots), size=(200, 3)), rng.integers(4, size=200)])
    numbers = PhoneTree.of_monophones(len(tree.roots)).numbers(contexts).ravel()
    assert tree.tied(np.append(numbers, -1)).tolist() == [*tree.states(contexts).ravel(), -1]


def test_a_batch_has_whole_speakers_unless_they_say_too_much(monkeypatch):
    monkeypatch.setattr(batches, "SPEAKER_FRAMES", 1000)
    clips, speakers = [Clip(None, np.zeros((100, 41), np.float32))] * 40, [*"ab" * 4, *"cd", *"a" * 30]
    runs = [batch.places[run] for batch in in_batches(clips, speakers) for run in batch.speakers]
    assert sorted(place for run in runs for place in run) == list(range(40))
    assert ["".join(speakers[place] for place in run) for run in runs] == [
        *["a" * 9] * 3,
        "a" * 7,
        "bbbb",
        "c",
        "d",
    ]


def test_memory_does_not_grow_with_the_speech(
    spoken, plain_model, rng, tmp_path, monkeypatch, no_spare_memory
):
    monkeypatch.setenv("AUDIOLECT_MEMORY_GB", "0.002")
    monkeypatch.setattr(batches, "SPEAKER_FRAMES", 3000)
    monkeypatch.setattr(training, "MONOPHONE_SIZES", (1, 1))
    model, samples = load_model(plain_model).with_jobs(1), say(sentence(rng, 100), rng)[0]
    recordings, peaks = read_corpus(spoken / "train.csv").recordings, []
    for copies in (2, 5):
        write_wav(np.tile(samples, 3 * copies), tmp_path / f"{copies}.wav")
        talk = Clip(read_corpus(tmp_path / f"{copies}.wav").recordings[0])
        corpus = [Clip(each) for each in recordings * copies]
        sizes = talk.n_frames, sum(clip.n_frames for clip in corpus)
        fresh = SpeechRecogniser(model.lexicon, n_states=40, n_gaussians=80, n_jobs=1)
        peaks.append([*sizes, peak_of(model.predict, [talk]), peak_of(fresh.fit, corpus)])
    growth = np.subtract(peaks[1], peaks[0])
    assert (growth[2:] / growth[:2] < 40).all()  # A frame's features take 156 bytes.


def peak_of(function, argument):
    tracemalloc.start()
    try:
        function(argument)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
