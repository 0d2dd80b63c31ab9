"""Encoders, the speech detector, and units with a purpose."""

import hashlib
import shutil
import sys

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers

import audiolect as al
from audiolect.features import clips, fetch_encoder, load_frames, pretrained
from audiolect.io import stream_audio
from audiolect.report.simulation import simulate, write_wav


@pytest.fixture(scope="module", params=["whisper", "wav2vec2"])
def tiny_encoder(request, tmp_path_factory):
    """A real architecture with random weights, in a folder."""
    folder = tmp_path_factory.mktemp(request.param)
    torch.manual_seed(0)
    if request.param == "whisper":
        heads = {
            "encoder_attention_heads": 2,
            "decoder_attention_heads": 2,
            "encoder_ffn_dim": 32,
            "decoder_ffn_dim": 32,
        }
        config = transformers.WhisperConfig(d_model=48, encoder_layers=2, decoder_layers=1, **heads)
        transformers.WhisperFeatureExtractor().save_pretrained(folder)
    else:
        sizes = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
        config = transformers.Wav2Vec2Config(conv_dim=[16] * 7, **sizes)
        transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def test_frames_equal_those_of_the_librarys_own_pass(tiny_encoder, rng, monkeypatch):
    monkeypatch.setattr(pretrained, "CHUNK_SAMPLES", 30 * 16000)
    samples = simulate("birds", 30, rng).astype(np.float32)
    samples /= 2 * abs(samples).max()
    network = transformers.AutoModel.from_pretrained(tiny_encoder)
    inputs = transformers.AutoFeatureExtractor.from_pretrained(tiny_encoder)(
        samples, sampling_rate=16000, return_tensors="pt"
    )
    network = network.encoder if "input_features" in inputs else network
    expected = network(**inputs, output_hidden_states=True).hidden_states[1][0].detach().numpy()
    [ours] = pretrained.encode([samples / 8], str(tiny_encoder), 1)
    np.testing.assert_allclose(ours, expected[np.arange(1500) * len(expected) // 1500], atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        "--method auto",
        "--method auto --features encoder",
        "--method units --units 8",
        "--method domains --features encoder",
    ],
)
def test_an_encoder_feeds_each_method(options, tiny_encoder, archive, cli, tmp_path):
    cli("train", archive / "train", "-o", tmp_path / "model", "--encoder", tiny_encoder, *options.split())
    assert (
        al.evaluate(archive / "new", model=tmp_path / "model").accuracy > 0.5
    )  # The weights are random, and chance is 0.25.
    assert str(tiny_encoder).encode() in (tmp_path / "model").read_bytes()
    assert cli("segment", tmp_path / "model", archive / "new/rain/rain-01.wav").rows[-1]["end"] == "2.0"


@pytest.mark.parametrize(
    ("name", "width"), [("openai/whisper-tiny", 384), ("facebook/wav2vec2-base-960h", 768)]
)
def test_published_encoders(name, width, rng):
    try:
        fetch_encoder(name)
    except al.AudiolectError as error:
        pytest.skip(str(error))
    clips = [al.Clip.from_samples(simulate(label, 1.01, rng)) for label in ("siren", "siren", "rain")]
    first, second, other = (clip.encoded(al.FeatureSettings(encoder=name)) for clip in clips)
    assert first.shape == (101, width)
    assert np.linalg.norm((first - second).mean(axis=0)) < np.linalg.norm((first - other).mean(axis=0))


def test_a_model_that_names_an_encoder_never_downloads_it(rng, monkeypatch):
    asked, find = [], huggingface_hub.hf_hub_download
    monkeypatch.setattr(
        huggingface_hub,
        "hf_hub_download",
        lambda *names, **options: (
            asked.append(options["local_files_only"]) or find(*names, local_files_only=True)
        ),
    )
    with pytest.raises(al.AudiolectError, match="hf download nobody/nothing"):
        al.Clip.from_samples(simulate("rain", 1, rng)).encoded(al.FeatureSettings(encoder="nobody/nothing"))
    assert asked == [True]


def with_other_weights(source, target):
    network = transformers.AutoModel.from_pretrained(source)
    shutil.copytree(source, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.safetensors"))
    with torch.no_grad():
        for weights in network.parameters():
            weights += 0.1 * torch.randn_like(weights)
    network.save_pretrained(target)


def test_a_model_keeps_to_its_revision_when_the_hub_moves_on(tiny_encoder, archive, tmp_path, monkeypatch):
    repository = tmp_path / "models--someone--tiny"
    old, new = (hashlib.sha1(f"{tiny_encoder}{each}".encode()).hexdigest() for each in "ab")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    shutil.copytree(tiny_encoder, repository / "snapshots" / old)
    with_other_weights(tiny_encoder, repository / "snapshots" / new)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(old)
    paths, settings = sorted(archive.glob("new/*/*-01.wav")), al.FeatureSettings(encoder="someone/tiny")
    model = al.AcousticUnits(4, n_rounds=1, features=settings).fit(paths)
    frames, unpinned = (load_frames(paths[0], each) for each in (model.features_, settings))

    (repository / "refs/main").write_text(new)
    assert abs(load_frames(paths[0], settings) - unpinned).max() > 0.1
    pretrained._encoder.cache_clear()
    monkeypatch.setenv("AUDIOLECT_CACHE", str(tmp_path / "empty"))
    np.testing.assert_array_equal(load_frames(paths[0], model.features_), frames)
    shutil.rmtree(repository / "snapshots" / old)
    pretrained._encoder.cache_clear()
    with pytest.raises(al.AudiolectError, match=f"hf download someone/tiny --revision {old}"):
        model.transform(paths)


def test_changed_weights_in_a_folder_are_refused(tiny_encoder, rng, tmp_path):
    shutil.copytree(tiny_encoder, tmp_path / "encoder")
    settings = al.FeatureSettings(encoder=str(tmp_path / "encoder")).pinned()
    with_other_weights(tiny_encoder, tmp_path / "encoder")
    with pytest.raises(al.AudiolectError, match="not those that the model was trained with"):
        al.Clip.from_samples(simulate("rain", 1, rng)).encoded(settings)


def test_a_missing_extra_gives_its_install_command(archive, cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    result = cli("train", archive / "new", "-o", tmp_path / "model", "--encoder", "any/name", status=1)
    assert "pip install '.[encoders]'" in result.stderr


@pytest.fixture
def scenes(tmp_path, rng):
    """Recordings of two seconds each of rain, siren and birds."""
    for number in range(6):
        parts = [simulate(label, 2, rng) for label in ("rain", "siren", "birds")]
        write_wav(
            np.concatenate([0.05 * part / part.std() for part in parts]), tmp_path / "in" / f"{number}.wav"
        )
    return tmp_path / "in"


def time_by_label(rows, start, end):
    seconds = {}
    for row in rows:
        overlap = min(end, float(row["end"])) - max(start, float(row["start"]))
        if overlap > 0.001:
            seconds[row["label"]] = seconds.get(row["label"], 0) + overlap
    return seconds


@pytest.mark.parametrize(
    ("mode", "names"), [("omit", {"speech"}), ("confine", {f"speech{n}" for n in range(1, 5)})]
)
def test_speech_gets_its_own_units_or_none(mode, names, scenes, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(
        clips, "_own_speech", lambda _: [(np.arange(300) // 100 == 1).astype(np.float32)[:, None]]
    )
    cli("discover", scenes, "-o", tmp_path / "model", "--units", 12, "--symbols", 16, "--speech", mode)
    rows = cli("segment", tmp_path / "model", scenes).rows
    assert set(time_by_label(rows, 2, 4)) <= names
    assert not names & {*time_by_label(rows, 0, 2), *time_by_label(rows, 4, 6)}
    assert rows[-1]["end"] == "6.0"


@pytest.mark.parametrize("detector", ["sounds-1", "silero"])
def test_the_detector_hears_no_speech_in_rain(detector, rng):
    assert al.Clip.from_samples(simulate("rain", 3, rng)).speech(detector).tolist() == [False] * 300


@pytest.mark.parametrize("detector", ["sounds-1", "silero"])
def test_the_detector_hears_real_speech(detector, real_data, rng):
    words = np.concatenate(list(stream_audio(al.Recording(real_data / "formats/made/reference.flac"), 16000)))
    speech = al.Clip.from_samples(np.concatenate([words, 0.1 * simulate("rain", 4, rng)])).speech(detector)
    assert speech[:600].mean() > 0.7
    assert not speech[650:].any()


def test_seeded_units_keep_their_names(scenes, cli, tmp_path):
    rows = [
        f"in/{number}.wav,{start + 0.2},{start + 1.8},{name}"
        for number in range(3)
        for start, name in ((0, "drizzle"), (2, "police car"))
    ]
    (tmp_path / "seeds.csv").write_text("\n".join(["path,start,end,label", *rows]))
    options = [
        "--units",
        3,
        "--symbols",
        16,
        "--named-units",
        tmp_path / "seeds.csv",
        "--arpa",
        tmp_path / "lm",
    ]
    cli("discover", scenes, "-o", tmp_path / "model", *options)
    rows = cli("segment", tmp_path / "model", scenes).rows
    assert time_by_label(rows, 0, 2)["drizzle"] > 4 < time_by_label(rows, 2, 4)["police car"]
    assert not {"drizzle", "police car"} & set(time_by_label(rows, 4.1, 6))
    assert "police_car" in al.read_arpa(tmp_path / "lm").words
