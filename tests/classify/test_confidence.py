"""No confident wrong answer: silence, noise, new sounds, length, padding, and folds that would flatter."""

import json
import shutil

import av
import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.base import clone

import audiolect as al
from audiolect.classify import related_groups
from audiolect.classify.silence import Content, content_of
from audiolect.report.simulation import SOUNDS, simulate, write_wav

SMALL = {
    "auto": al.AutoClassifier(events=False, narrowband=False, n_units=4, n_domains=2),
    "units": al.UnitClassifier(8, n_rounds=2),
    "class-hmm": al.ClassHmmClassifier(2, n_gaussians=1),
    "class-gmm": al.ClassGmmClassifier(4),
    "domains": al.SvmClassifier(al.AcousticDomains(8, n_symbols=32)),
}
each_method = pytest.mark.parametrize("template", SMALL.values(), ids=SMALL)


def noise(decibels, rng, seconds=2, pole=0.0):
    samples = lfilter([1], [1, -pole], rng.normal(size=round(16000 * seconds)))
    return samples / samples.std() * 10 ** (decibels / 20)


def clips(*sounds):
    return [al.Clip.from_samples(each) for each in sounds]


def write_mp3(samples, path):
    with av.open(path, "w") as container:
        stream = container.add_stream("mp3", 44100, layout="stereo", bit_rate=64000)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate = 16000
        container.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.mark.parametrize("pole", [0, 0.95])
def test_steady_noise_is_told_by_its_power_and_a_quiet_sound_is_still_a_sound(pole, rng):
    found = [content_of(*clips(noise(decibels, rng, pole=pole))) for decibels in (-85, -76, -54, -45, -15)]
    assert found == [Content.SILENCE, Content.HISS, Content.HISS, Content.NOISE, Content.NOISE]
    assert content_of(*clips(simulate("birds", 2, rng) / 10_000)) == Content.SOUND
    assert {content_of(*clips(simulate(label, 2, rng))) for label in SOUNDS} == {Content.SOUND}


@each_method
def test_silence_has_no_class_and_new_sounds_have_little_confidence(template, archive, rng):
    corpus = al.read_corpus(archive / "train")
    known = [each for each in corpus.recordings if each.columns["label"] != "birds"]
    model = clone(template).fit(known, [each.columns["label"] for each in known])
    silent = al.predict(model, clips(np.zeros(32000), noise(-90, rng)))
    assert [each[1:3] for each in silent] == [("unknown", 0.0)] * 2
    for decision in model.decide(clips(noise(-60, rng), noise(-20, rng), simulate("birds", 2, rng))):
        assert decision.confidence < 0.5
        assert not decision.familiar
    found = al.predict(model, archive / "new")[3:]
    assert [each.label for each in found] == al.read_corpus(archive / "new").labels()[3:]
    assert np.median([each.confidence for each in found]) > 0.8


def test_a_class_may_be_silence_or_noise(rng):
    kinds = {
        "silence": lambda: noise(-95, rng, 1),
        "fan": lambda: noise(-25, rng, 1, 0.9),
        "siren": lambda: simulate("siren", 1, rng),
    }
    labels = [*kinds] * 8
    model = clone(SMALL["class-gmm"]).fit(clips(*(kinds[label]() for label in labels)), labels)
    found = model.decide(clips(*(make() for make in kinds.values())))
    assert [each.labels for each in found] == [[label] for label in kinds]
    assert min(each.confidence for each in found) > 0.6


def test_the_words_decide_for_a_silent_recording(rng):
    def recording(sound, words):
        return al.Clip.from_samples(sound, words)

    labels = ["rain", "siren"] * 6
    training = [recording(simulate(label, 1, rng), f"I hear {label}") for label in labels]
    model = clone(SMALL["auto"]).set_params(text=True).fit(training, labels)
    found = model.decide([recording(np.zeros(16000), words) for words in ("I hear rain", "I hear siren", "")])
    assert [each.labels for each in found] == [["rain"], ["siren"], []]


@each_method
@pytest.mark.parametrize("cue", ["length", "padding"])
def test_length_and_padding_do_not_decide(template, cue, rng):
    """The classes differ only a little in their sound, and the cue is swapped for the test."""

    def sound(label, cued):
        seconds = 3 if cued and cue == "length" else 1
        tone = np.sin(2 * np.pi * (900, 1500)[label] * np.arange(16000 * seconds) / 16000)
        samples = simulate("rain", seconds, rng)
        samples = 0.05 * samples / samples.std() + 0.02 * tone
        return np.pad(samples, (8000, 24000)) if cued and cue == "padding" else samples

    labels = [0, 1] * 10
    model = clone(template).fit(clips(*(sound(label, label) for label in labels)), labels)
    assert model.score(clips(*(sound(label, not label) for label in labels)), labels) >= 0.9


def test_copies_in_other_encodings_are_grouped_and_other_takes_are_not(tmp_path, rng):
    sounds = [simulate(label, 2, rng) for label in [*SOUNDS] * 3]
    for number, samples in enumerate(sounds):
        write_mp3(samples / 3, tmp_path / f"{number}.mp3")
    copies = [al.Clip(al.Recording(tmp_path / f"{number}.mp3")) for number in range(12)]
    padded = clips(*(np.pad(each, (12345, 4000)) for each in sounds))
    assert related_groups([*clips(*sounds), *copies, *padded]).tolist() == [*range(12)] * 3


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    """Sixteen simulated speakers, each a tone of its own, with labels that have nothing to do with the tones."""
    folder, rng, rows = tmp_path_factory.mktemp("voices"), np.random.default_rng(0), ["path,speaker,label"]
    for number in range(64):
        speaker = number // 4
        tone = np.sin(2 * np.pi * 300 * 1.2**speaker * np.arange(8000) / 16000)
        write_wav(0.3 * tone + noise(-30, rng, 0.5), folder / f"{number}.wav")
        rows.append(f"{number}.wav,s{speaker},{'ab'[speaker % 2]}")
    (folder / "voices.csv").write_text("\n".join(rows))
    return folder / "voices.csv"


def test_made_folds_keep_a_speaker_together_unless_that_is_the_label(voices, cli):
    def evaluate(*options):
        result = cli("evaluate", voices, "--folds", 4, "--method", "class-gmm", "--json", *options)
        return json.loads(result.stdout)["accuracy"], "each of 16 speakers" in result.stderr

    accuracy, said = evaluate()
    assert accuracy < 0.7
    assert said
    assert evaluate("--group", "none") == (pytest.approx(1, abs=0.1), False)
    assert evaluate("--label", "speaker") == (pytest.approx(1, abs=0.1), False)


def test_testing_on_training_audio_is_said(archive, cli, tmp_path):
    cli("train", archive / "train", "-o", tmp_path / "model", "--method", "class-gmm")
    shutil.copytree(archive / "new", tmp_path / "test")
    assert "training audio" not in cli("evaluate", tmp_path / "test", "--model", tmp_path / "model").stderr
    shutil.copy(archive / "train/rain/rain-05.wav", tmp_path / "test/rain")
    samples = np.concatenate(list(al.Clip(al.Recording(archive / "train/siren/siren-07.wav")).samples()))
    write_mp3(samples, tmp_path / "test/siren/copy.mp3")
    assert "2 of these 14" in cli("evaluate", tmp_path / "test", "--model", tmp_path / "model", "-q").stderr


def test_a_row_says_its_channel_and_id_and_every_probability(archive, cli, tmp_path):
    cli("train", archive / "new", "-o", tmp_path / "model", "--method", "class-gmm")
    (tmp_path / "new.csv").write_text(f"id,path,audio_channel\nu1,{archive}/train/rain/rain-01.wav,1\n")
    [row] = cli("predict", tmp_path / "model", tmp_path / "new.csv", "--scores").rows
    assert list(row) == ["path", "label", "confidence", "audio_channel", "id", *SOUNDS]
    assert (row["id"], row["audio_channel"], row["rain"]) == ("u1", "1", row["confidence"])
    assert sum(float(row[label]) for label in SOUNDS) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("seconds", [1, 3])
def test_gaussian_noise_is_known_in_every_draw(seconds):
    draws = (np.random.default_rng(seed).normal(0, 0.1, 16000 * seconds) for seed in range(60))
    assert {content_of(al.Clip.from_samples(each)) for each in draws} == {Content.NOISE}


@pytest.mark.parametrize("seconds", [0.3, 0.6])
def test_a_short_tone_over_noise_is_a_sound_in_every_draw(seconds, rng):
    draws = [simulate("siren", seconds, rng) for _ in range(100)]
    assert set(map(content_of, clips(*draws))) == {Content.SOUND}
