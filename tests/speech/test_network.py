"""The hybrid network, on simulated speech."""

import subprocess
import sys

import numpy as np
import pytest
from speech.simulated_speech import write_corpus, write_rows

from audiolect import Clip, load_model, read_corpus
from audiolect.core.errors import UsageError
from audiolect.features import pretrained
from audiolect.speech import backpropagation, hybrid
from audiolect.speech.backpropagation import (
    OFFSETS,
    Chunk,
    Descent,
    Device,
    LabelledFrames,
    Learner,
    layers_of,
)
from audiolect.speech.batches import in_batches
from audiolect.speech.feed import held_out
from audiolect.speech.perceptron import Perceptron
from audiolect.speech.utterances import speakers_of

torch = pytest.importorskip("torch")
SMALL = "--acoustic", "dnn", "--layers", 2, "--width", 64, "--epochs", 10
WIDTHS = [len(OFFSETS) * 4 + 3, 16, 16, 5]


@pytest.fixture(scope="module")
def network_model(train_with, spoken):
    train_with(spoken / "network.model", *SMALL, "--adapt", "speaker,domain", "--domains", 2, "--jobs", 1)
    return spoken / "network.model"


def test_a_network_learns_from_an_encoder(cli, spoken, train_with, tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    from speech.tiny_models import save_ctc

    encoder = save_ctc(tmp_path / "encoder")
    train_with(
        tmp_path / "m", *SMALL[2:], "--encoder", encoder, "--adapt", "domain", "--domain-column", "room"
    )
    model = load_model(tmp_path / "m")
    assert len(model.perceptron_.weights[0]) == len(OFFSETS) * (39 + 16)
    assert model.score(read_corpus(spoken / "test.csv").recordings) > 0.9
    (encoder / "config.json").write_text("{}")
    # This process and its cache still have the right weights and their frames.
    pretrained._encoder.cache_clear()
    monkeypatch.setenv("AUDIOLECT_CACHE", str(tmp_path / "cache"))
    assert "not those" in cli("speech", "decode", tmp_path / "m", spoken / "test.csv", status=1).stderr


@pytest.fixture
def device():
    exact = Device()
    exact.precision = torch.float32
    return exact


@pytest.fixture
def examples(rng):
    """Three utterances, each in a domain of its own."""
    frames, states = rng.standard_normal((1024, 4), np.float32), rng.integers(5, size=1024)
    return LabelledFrames(frames, states, np.array([7, 517, 500]), np.eye(3, dtype=np.float32))


def naive_inputs(examples):
    rows, start = [], 0
    for length, code in zip(examples.lengths, examples.codes, strict=True):
        for time in range(length):
            around = [examples.frames[start + min(max(time + step, 0), length - 1)] for step in OFFSETS]
            rows.append(np.concatenate([*around, code]))
        start += length
    return torch.tensor(np.array(rows))


def peer(values):
    """The same network in PyTorch's own layers, with the code as part of the input."""
    parts, layers = [], layers_of(values, WIDTHS)
    for weights, biases in zip(layers[::2], layers[1::2], strict=True):
        parts += [torch.nn.Linear(*weights.shape), torch.nn.ReLU()]
        parts[-2].load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})
    return torch.nn.Sequential(*parts[:-1])


def random_values(rng):
    return rng.normal(0, 0.3, len(Descent.start(WIDTHS, 3, rng).values)).astype(np.float32)


def test_a_code_in_the_input_equals_a_bias_for_each_domain(examples, rng):
    values, (mean, deviation), log_priors = (
        random_values(rng),
        rng.uniform(0.5, 2, (2, 4)),
        rng.normal(size=5),
    )
    network = hybrid.as_perceptron(layers_of(values, WIDTHS), [mean, deviation**2], log_priors)
    posteriors = peer(values)(naive_inputs(examples)).log_softmax(1).detach().numpy()
    expected = hybrid.ACOUSTIC_SCALE * (posteriors - hybrid.PRIOR_POWER * log_priors)
    raw, ends = (examples.frames * deviation + mean).astype(np.float32), examples.lengths.cumsum()[:-1]
    for domain, (frames, wanted) in enumerate(
        zip(np.split(raw, ends), np.split(expected, ends), strict=True)
    ):
        biases = [network.biases[0] + network.domain_biases[domain], *network.biases[1:]]
        uncoded = Perceptron(OFFSETS, network.weights, biases, np.empty((0, 16), np.float32))
        for scores in (uncoded.score(frames, np.empty(0)), network.score(frames, examples.codes[domain])):
            assert scores - scores[:, :1] == pytest.approx(wanted - wanted[:, :1], abs=1e-4)


def test_sharded_steps_equal_those_of_pytorchs_optimiser(device, examples, rng, monkeypatch):
    for name in ("MIXING", "SHIFT", "STRETCH"):
        monkeypatch.setattr(backpropagation, name, 0.0)
    values, learner, chunk = random_values(rng), Learner(device, WIDTHS, 2, rng), Chunk(device, [examples])
    model, inputs, states = peer(values), naive_inputs(examples), torch.tensor(examples.states)
    optimiser = torch.optim.AdamW(
        model.parameters(), 0.01, (0.9, 0.98), weight_decay=backpropagation.WEIGHT_DECAY
    )
    descent = Descent(values, 0 * values, 0 * values, 0)
    for _ in range(4):
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(inputs), states)
        with learner.running(2):
            assert learner.loss(descent.values, chunk) == pytest.approx(loss.item(), rel=1e-5)
            descent = learner.learn(descent, chunk, np.array([0.01]), rng)
        loss.backward()
        optimiser.step()
    assert layers_of(descent.values, WIDTHS)[0] == pytest.approx(model[0].weight.detach().numpy().T, abs=1e-4)


def test_it_recognises_new_speakers_without_pytorch(cli, spoken, network_model, tmp_path):
    script = "import sys; from audiolect.cli import main\nclass Block:\n"
    script += " def find_spec(self, name, *_):\n  if name == 'torch': raise ModuleNotFoundError(name=name)\n"
    script += "sys.meta_path.insert(0, Block()); main()"

    def run(*words):
        return subprocess.run(
            [sys.executable, "-c", script, "speech", *words], capture_output=True, text=True
        )

    assert run("decode", network_model, spoken / "test.csv", "-o", tmp_path / "heard.csv").returncode == 0
    assert float(cli("speech", "score", spoken / "test.csv", tmp_path / "heard.csv").rows[0]["wer"]) < 5
    data = spoken / "train.csv", "--lexicon", spoken / "lexicon.txt"
    refused = run("train", *data, "--acoustic", "dnn", "-o", tmp_path / "m")
    assert (refused.returncode, "[neural]" in refused.stderr, "Traceback" in refused.stderr) == (
        1,
        True,
        False,
    )


def test_the_network_has_the_last_word(spoken, network_model):
    model, test = load_model(network_model), read_corpus(spoken / "test.csv").recordings
    model.perceptron_.weights[-1][:] = 0
    assert model.score(test) < 0.5


def test_it_is_the_same_on_any_threads(train_with, network_model, tmp_path):
    train_with(tmp_path / "m", *SMALL, "--adapt", "speaker,domain", "--domains", 2, "--jobs", 3)
    assert (tmp_path / "m").read_bytes() == network_model.read_bytes()


def test_words_are_timed_and_aligned_but_mllr_is_refused(cli, spoken, network_model):
    test = spoken / "test.csv"
    aligned, heard = (
        cli("speech", *how, network_model, test).rows for how in (["align"], ["decode", "--times"])
    )
    aligned = [{name: row[name] for name in heard[0]} for row in aligned]
    assert sum(row in aligned for row in heard) > 0.9 * len(aligned) > 0
    assert "change Gaussians" in cli("speech", "decode", network_model, test, "--mllr", status=2).stderr


def test_the_three_codes(spoken, network_model):
    model, test = load_model(network_model), list(map(Clip, read_corpus(spoken / "test.csv").recordings))
    posteriors, (batch,) = model.latent_domains_.transform(test), in_batches(test, speakers_of(test))
    expected = {
        "one-hot": np.eye(2)[posteriors.argmax(axis=1)],
        "soft": posteriors**0.5,
        "pooled": posteriors.reshape(2, 6, 2).mean(axis=1).repeat(6, axis=0) ** 0.5,
    }
    for code, wanted in expected.items():
        found = model.set_params(code=code).recognition().acoustics.domains.codes_of(batch)
        assert found == pytest.approx(wanted, abs=1e-6)


def test_named_domains_and_warped_copies(cli, spoken, train_with, tmp_path):
    options = "--adapt", "domain", "--domain-column", "room", "--warp", "--epochs", 6
    train_with(tmp_path / "m", *SMALL, *options)
    model, test = load_model(tmp_path / "m"), read_corpus(spoken / "test.csv").recordings
    assert model.domain_names_ == ["noisy", "quiet"]
    assert np.abs(np.diff(model.perceptron_.domain_biases, axis=0)).max() > 0.01
    assert model.score(test) > 0.95
    table = write_rows(tmp_path / "t.csv", [("path", "room"), (test[0].path, "cellar")])
    assert cli("speech", "decode", tmp_path / "m", table).rows[0]["text"] == test[0].columns["text"]
    assert "no column" in cli("speech", "decode", tmp_path / "m", test[0].path, status=1).stderr


def test_one_recording_is_enough(train_with, tmp_path):
    train_with(tmp_path / "m", *SMALL, "--epochs", 2, corpus=write_corpus(tmp_path, "one", [1.0], 1, seed=1))
    assert load_model(tmp_path / "m").perceptron_.weights[-1].shape[0] == 64


def test_training_stops_when_held_out_speakers_gain_no_more(train_with, tmp_path, monkeypatch):
    losses, judged = iter([3.0, 2.0, 2.1, 2.2, 2.1, 2.05]), []
    monkeypatch.setattr(Learner, "loss", lambda self, values, chunk: judged.append(values) or next(losses))
    train_with(tmp_path / "m", *SMALL, "--epochs", 50)
    assert len(judged) == 6
    kept = load_model(tmp_path / "m").perceptron_.biases[1]
    assert (kept == layers_of(judged[1], [len(OFFSETS) * 39, 64, 64])[3]).all()


def test_whole_speakers_are_held_out_but_never_a_large_one(rng):
    speakers = np.array([*np.arange(500) // 5, *[-1] * 100])
    for _ in range(20):
        held = held_out(speakers.tolist(), np.full(600, 10), rng)
        assert held.sum() == 20
        assert set(speakers[held]).isdisjoint(speakers[~held])
    assert held_out(["alone"] * 100, np.full(100, 10), rng).sum() == 4


def test_the_size_grows_with_the_corpus_to_that_of_the_slides():
    sizes = [hybrid.Size(None, None, None).suited_to(int(hours * 360_000)) for hours in (0.1, 4, 560)]
    assert [size[:2] for size in sizes] == [(3, 256), (3, 384), (6, 2048)]


def test_a_damaged_network_is_refused(network_model):
    parts = vars(load_model(network_model).perceptron_)
    with pytest.raises(UsageError, match="do not fit"):
        Perceptron(**parts | {"weights": parts["weights"][::-1]})
    with pytest.raises(UsageError, match="finite"):
        Perceptron(**parts | {"domain_biases": np.nan * parts["domain_biases"]})
