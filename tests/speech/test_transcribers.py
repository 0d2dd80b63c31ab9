"""Pretrained transcribers, on tiny random models. Nothing is downloaded."""

import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
from speech.simulated_speech import say, sentence

from audiolect import Clip, read_corpus
from audiolect.core.folders import cache_folder
from audiolect.io import read_subtitles
from audiolect.report.simulation import write_wav
from audiolect.speech.pretrained import ctc, whisper
from audiolect.speech.pretrained.base import samples_of
from audiolect.speech.spelling import running_text
from audiolect.speech.transcribers import open_transcriber

pytest.importorskip("faster_whisper")
from speech.tiny_models import LETTERS, save_ctc, save_whisper, torch, transformers

SPEECH = [slice(100, 300), slice(700, 900)]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {
        "ctc": save_ctc(tmp_path_factory.mktemp("ctc")),
        "whisper": save_whisper(tmp_path_factory.mktemp("whisper")),
    }


@pytest.fixture
def talk(tmp_path, rng, monkeypatch):
    """Ten seconds, of which two stretches count as speech."""
    for module in (ctc, whisper):
        monkeypatch.setattr(module, "speech_pieces", lambda clip, longest: SPEECH)
    write_wav(say(sentence(rng, 30), rng)[0][:160_000], tmp_path / "talk.wav")
    return tmp_path / "talk.wav"


@pytest.mark.parametrize("kind", ["ctc", "whisper"])
def test_words_are_timed_inside_the_speech(cli, folders, talk, tmp_path, kind):
    rows = cli("speech", "decode", folders[kind], talk, "--times").rows
    times = 100 * np.array([(row["start"], row["end"]) for row in rows], float)
    assert rows
    assert all(any(span.start <= start < end <= span.stop + 1e-6 for span in SPEECH) for start, end in times)
    cli("speech", "decode", folders[kind], talk, "-o", tmp_path / "heard.vtt")
    cues = pickle.loads(pickle.dumps(open_transcriber(folders[kind]))).cues(
        Clip(read_corpus(talk).recordings[0])
    )
    assert [cue[:2] for cue in read_subtitles(tmp_path / "heard.vtt")] == [cue[:2] for cue in cues]


def test_a_conversion_that_was_kept_in_part_is_made_again(folders):
    whisper._load.cache_clear()
    version = open_transcriber(folders["whisper"]).model.version
    path = cache_folder() / "transcribers" / version.rpartition(":")[2] / "tokenizer.json"
    path.unlink()
    whisper._load.cache_clear()
    open_transcriber(folders["whisper"])
    assert path.is_file()


def test_ctc_decoding_agrees_with_its_tokeniser(folders, rng):
    best = rng.choice([0, 0, 4, 5, 5, 6, 31], 200)
    letters = open_transcriber(folders["ctc"]).model.alphabet.best_letters(np.eye(len(LETTERS))[best])
    expected = transformers.AutoTokenizer.from_pretrained(folders["ctc"]).decode(best)
    assert "".join(letter.text for letter in letters).split() == expected.split()


def test_samples_are_those_of_the_frames(rng):
    samples, spans = (
        rng.normal(0, 0.1, 800_000).astype(np.float32),
        [slice(3, 90), slice(90, 700), slice(4000, 4900)],
    )
    clip = Clip.from_samples(samples)
    clip.samples = lambda rate: np.array_split(samples, 37)
    for span, found in zip(spans, samples_of(clip, spans), strict=True):
        assert (found == samples[160 * span.start : 160 * span.stop]).all()


def test_the_version_follows_the_weights_and_the_language(folders, plain_model, tmp_path):
    copy = shutil.copytree(folders["ctc"], tmp_path / "copy")
    assert open_transcriber(copy).version == open_transcriber(folders["ctc"]).version
    with (copy / "model.safetensors").open("r+b") as file:
        file.seek(-4, 2)
        file.write(b"\x01\x02\x03\x04")
    others = (
        (copy, None),
        (folders["ctc"], None),
        (plain_model, None),
        *((folders["whisper"], x) for x in ("en", "cs")),
    )
    assert len({open_transcriber(model, language=language).version for model, language in others}) == 5


def test_a_cut_has_cues_in_the_time_of_its_file(spoken, plain_model):
    whole = read_corpus(spoken / "test.csv").recordings[0]
    cues = [open_transcriber(plain_model).cues(Clip(each)) for each in (whole, replace(whole, start=0.1))]
    assert " ".join(cue.text for cue in cues[1]) == whole.columns["text"]
    assert cues[1][0].start == pytest.approx(cues[0][0].start, abs=0.03)


def test_models_that_cannot_serve_are_refused(cli, folders, talk, plain_model, tmp_path):
    pickled = shutil.copytree(folders["ctc"], tmp_path / "pickled")
    (pickled / "model.safetensors").unlink()
    torch.save({}, pickled / "pytorch_model.bin")
    damaged = shutil.copytree(folders["ctc"], tmp_path / "damaged")
    (damaged / "model.safetensors").write_bytes(b"nothing")
    for words, status, message in [
        (("decode", pickled), 1, "safetensors"),
        (("decode", damaged), 1, "cannot be loaded"),
        (("decode", tmp_path), 1, "config.json"),
        (("decode", tmp_path / "typo"), 1, "cannot be read as a model"),
        (("decode", "models/typo.model"), 1, "cannot be read as a model"),
        (("decode", save_ctc(tmp_path / "bare", transformers.Wav2Vec2Model)), 2, "has not learned to spell"),
        (("decode", folders["whisper"], "--language", "xx"), 2, "cs, en"),
        (("decode", plain_model, "--language", "en"), 2, "only Whisper"),
        (("decode", folders["ctc"], "--beam", 9), 2, "setting of the search"),
        (("align", folders["whisper"]), 2, "CTC"),
    ]:
        assert message in cli("speech", *words, talk, status=status).stderr


def test_unspaced_scripts_get_no_spaces():
    assert (
        running_text(["我", "们\uff0c", "用", "Python", "写", "码", "ok", "ok"])
        == "我们\uff0c用 Python 写码 ok ok"
    )
