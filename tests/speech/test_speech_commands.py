"""The speech commands from end to end, on simulated speech."""

import csv
import shutil

import numpy as np
import pytest
from praatio import textgrid
from scipy.io import wavfile
from speech.simulated_speech import say, sentence, write_corpus, write_rows

from audiolect import decode_speech, load_model
from audiolect.io import read_subtitles
from audiolect.models.ngram import estimate, write_arpa
from audiolect.report.simulation import write_wav
from audiolect.speech import compiled


@pytest.fixture
def error_rate(cli, spoken, tmp_path):
    def measure(model, *options, test=spoken / "test.csv"):
        cli("speech", "decode", model, test, "-o", tmp_path / "heard.csv", *options)
        return float(cli("speech", "score", test, tmp_path / "heard.csv").rows[0]["wer"])

    return measure


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Nearly a minute, with its words and their times."""
    rng, path = np.random.default_rng(5), tmp_path_factory.mktemp("talk") / "talk.wav"
    words = sentence(rng, 120)
    samples, times = say(words, rng)
    write_wav(samples, path)
    return path, words, np.array(times)


def test_new_speakers_are_recognised(cli, spoken, plain_model, error_rate):
    assert error_rate(plain_model) < 5
    assert list(cli("speech", "decode", plain_model, spoken / "test.csv").rows[0]) == ["path", "text"]


def test_every_adaptation_together_is_the_same_on_any_threads(train_with, error_rate, tmp_path):
    options = "--adapt", "speaker,domain", "--domains", 2, "--mmi", 2, "--mllr", "--warp", "--seed", 3
    for jobs in (1, 3):
        train_with(tmp_path / f"{jobs}.model", *options, "--jobs", jobs)
    assert (tmp_path / "1.model").read_bytes() == (tmp_path / "3.model").read_bytes()
    assert error_rate(tmp_path / "1.model") < 5


def test_speaker_adaptation_helps_an_unusual_voice(train_with, plain_model, error_rate, tmp_path):
    unusual = write_corpus(tmp_path, "small", [1.2], 30, seed=4)
    train_with(tmp_path / "sat.model", "--adapt", "speaker")
    plain = error_rate(plain_model, test=unusual)
    assert error_rate(tmp_path / "sat.model", test=unusual) < plain
    assert error_rate(plain_model, "--mllr", test=unusual) < plain


def test_named_domains_need_their_column(cli, spoken, train_with, error_rate, tmp_path):
    train_with(tmp_path / "m", "--adapt", "domain", "--domain-column", "Room")
    assert set(load_model(tmp_path / "m").domain_mixtures_) == {"quiet", "noisy"}
    assert error_rate(tmp_path / "m") < 5
    assert (
        "no column 'Room'"
        in cli("speech", "decode", tmp_path / "m", spoken / "test/0-0.wav", status=1).stderr
    )


def test_a_long_recording_is_cut_at_pauses_and_timed(cli, plain_model, talk):
    path, words, times = talk
    rows = cli("speech", "decode", plain_model, path, "--times").rows
    assert [row["label"] for row in rows] == words
    assert np.abs(np.array([(row["start"], row["end"]) for row in rows], float) - times).max() < 0.08


def test_a_long_recording_is_aligned(cli, plain_model, talk, tmp_path):
    path, words, times = talk
    table = write_rows(tmp_path / "t.csv", [("path", "text"), (path, ", ".join(words).title() + ".")])
    cli("speech", "align", plain_model, table, "-o", tmp_path / "t.TextGrid")
    entries = textgrid.openTextgrid(str(tmp_path / "t.TextGrid"), False).getTier("words").entries
    assert " ".join(entry.label for entry in entries) == ", ".join(words).title() + "."
    assert np.abs(np.array([entry[:2] for entry in entries]) - times).max() < 0.08
    phones = "".join(row["label"] for row in cli("speech", "align", plain_model, table, "--phones").rows)
    assert phones.replace("eka", "eku") == "".join(words).lower().replace("eka", "eku")
    assert phones.count("eka") > "".join(words).count("EKA")


def test_times_in_a_cut_count_from_the_start_of_the_file(cli, plain_model, talk, tmp_path):
    path, words, times = talk
    first, last = np.flatnonzero(times[1:, 0] - times[:-1, 1] > 0.2)[[3, 8]] + 1
    cut = write_rows(
        tmp_path / "t.csv", [("path", "start", "end"), (path, times[first, 0] - 0.15, times[last, 0] - 0.02)]
    )
    cli("speech", "decode", plain_model, cut, "-o", tmp_path / "t.ctm")
    lines = [line.split() for line in (tmp_path / "t.ctm").read_text().splitlines()]
    assert [line[4] for line in lines] == words[first:last]
    assert float(lines[0][2]) == pytest.approx(times[first, 0], abs=0.08)


@pytest.mark.parametrize("ending", ["srt", "vtt"])
def test_subtitles(cli, spoken, plain_model, talk, tmp_path, ending):
    inputs = talk[0], spoken / "test/0-0.wav"
    cli("speech", "decode", plain_model, *inputs, "-o", tmp_path / f"{{name}}.{ending}")
    cues = read_subtitles(tmp_path / f"talk.{ending}")
    assert " ".join(cue.text for cue in cues).split() == talk[1]
    assert max(len(cue.text) for cue in cues) <= 42
    assert (
        "{name}"
        in cli("speech", "decode", plain_model, *inputs, "-o", tmp_path / f"x.{ending}", status=2).stderr
    )


def test_silence_has_no_words(cli, plain_model, tmp_path):
    write_wav(np.zeros(16_000), tmp_path / "mute.wav")
    (tmp_path / "mute.ctm").write_text("stale")
    cli("speech", "decode", plain_model, tmp_path / "mute.wav", "-o", tmp_path / "mute.ctm")
    assert (tmp_path / "mute.ctm").read_text() == ""


def test_a_gap_of_digital_silence_changes_no_words(cli, plain_model, rng, tmp_path):
    words = sentence(rng, 12)
    write_wav(
        np.concatenate([say(words[:6], rng)[0], np.zeros(80_000), say(words[6:], rng)[0]]),
        tmp_path / "gap.wav",
    )
    assert cli("speech", "decode", plain_model, tmp_path / "gap.wav").rows[0]["text"].split() == words


def test_language_models_from_arpa_text_and_subtitles(cli, spoken, train_with, plain_model, tmp_path):
    (tmp_path / "a.txt").write_text("Saki, su!\nsu su stranger\n")
    (tmp_path / "b.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\n<i>kai</i> su saki su\n")
    train_with(
        tmp_path / "m",
        "--lm",
        tmp_path / "a.txt",
        "--lm",
        tmp_path / "b.srt",
        "--order",
        4,
        "--arpa",
        tmp_path / "lm",
    )
    assert "\tKAI SU SAKI SU\n" in (tmp_path / "lm").read_text()
    own = cli("speech", "decode", tmp_path / "m", spoken / "test.csv").rows
    assert {word for row in own for word in row["text"].split()} == {"SAKI", "SU", "KAI"}
    assert cli("speech", "decode", plain_model, spoken / "test.csv", "--lm", tmp_path / "lm").rows == own
    train_with(tmp_path / "m", "--lm", tmp_path / "a.txt", "--whole-lexicon")
    assert "KUSE" in cli("speech", "decode", tmp_path / "m", spoken / "test.csv").stdout


def test_training_goes_on_past_missing_words_and_bad_files(spoken, train_with, error_rate, tmp_path):
    with (spoken / "train.csv").open() as file:
        rows = [(spoken / row["path"], row["speaker"], row["text"]) for row in csv.DictReader(file)]
    odd = [(path, speaker, "zebra " + text.split(" ", 1)[1]) for path, speaker, text in rows[:3]]
    bad = [("gone.wav", "", "SU"), (rows[3][0], "", ""), (rows[4][0], "", "SAKI " * 99)]
    table = write_rows(tmp_path / "t.csv", [("path", "speaker", "text"), *odd, *bad, *rows[5:]])
    said = train_with(tmp_path / "m", "--missing", tmp_path / "missing.csv", corpus=table, status=1).stderr
    for expected in (
        "zebra (3)",
        "gone.wav: no such file",
        "0-3.wav: has no transcript",
        "0-4.wav: is too short",
    ):
        assert expected in said
    assert (tmp_path / "missing.csv").read_text() == "word,count\nzebra,3\n"
    assert error_rate(tmp_path / "m") < 5


def test_one_short_recording_is_enough_to_train_on(cli, train_with, rng, tmp_path):
    write_wav(say(["SU"], rng)[0], tmp_path / "one.wav")
    table = write_rows(tmp_path / "t.csv", [("path", "text"), ("one.wav", "SU")])
    train_with(tmp_path / "m", "--adapt", "speaker,domain", "--mmi", 1, "--mllr", corpus=table)
    assert cli("speech", "decode", tmp_path / "m", table).rows[0]["text"] == "SU"


def test_decoding_goes_on_past_a_bad_file(cli, spoken, plain_model):
    result = cli("speech", "decode", plain_model, "gone.wav", spoken / "test/0-0.wav", status=1)
    assert "gone.wav" in result.stderr
    assert len(result.rows) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--acoustic", "dnn", "--mllr"], "change Gaussians"),
        (["--acoustic", "dnn", "--mmi", 1], "change Gaussians"),
        (["--acoustic", "dnn", "--width", 10**5], "smaller"),
        (["--acoustic", "dnn", "--code", "soft"], "--adapt domain"),
        (["--acoustic", "dnn", "--adapt", "domain", "--code", "hard"], "soft | one-hot"),
        (["--acoustic", "dnn", "--adapt", "domain", "--relevance", 5], "--acoustic gmm"),
        (["--layers", 2], "--acoustic dnn"),
        (["--acoustic", "svm"], "gmm or dnn"),
        (["--adapt", "both"], "speaker,domain"),
        (["--domains", 4], "--adapt domain"),
        (["--adapt", "domain", "--domains", 1], "from 2"),
        (["--adapt", "domain", "--domains", 2, "--domain-column", "room"], "latent or named"),
        (["--adapt", "domain", "--gaussians", 10**6], "GiB"),
        (["--beam", 0], "beam"),
        (["--lm-weight", "nan"], "weight"),
        (["--relevance", 0], "relevance"),
        (["--missing", "words.doc"], ".csv"),
    ],
)
def test_wrong_usage_is_refused_before_training(train_with, tmp_path, options, message):
    assert message in train_with(tmp_path / "m", *options, status=2).stderr
    assert not (tmp_path / "m").exists()


def test_inputs_are_never_overwritten(cli, spoken, train_with, plain_model, tmp_path):
    test, heard = spoken / "test.csv", shutil.copy(spoken / "test.csv", tmp_path)
    for result in (
        train_with(spoken / "lexicon.txt", status=2),
        cli("speech", "decode", plain_model, test, "-o", test, status=2),
        cli("speech", "align", plain_model, test, "-o", test, status=2),
        cli("speech", "score", test, heard, "-o", heard, status=2),
    ):
        assert "is an input" in result.stderr


def test_alignment_reads_the_subtitles_beside_a_recording_and_keeps_them(cli, plain_model, rng, tmp_path):
    write_wav(say(["KAI", "SU"], rng)[0], tmp_path / "a.wav")
    (tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nKai, su.\n")
    command = "speech", "align", plain_model, tmp_path / "a.wav"
    assert [row["label"] for row in cli(*command).rows] == ["Kai,", "su."]
    assert "is an input" in cli(*command, "-o", tmp_path / "a.srt", status=2).stderr


def test_a_language_model_must_share_words_with_the_lexicon(train_with, tmp_path):
    (tmp_path / "lm.txt").write_text("nothing in common\n")
    assert "lexicon" in train_with(tmp_path / "m", "--lm", tmp_path / "lm.txt", status=1).stderr


def test_an4(cli, real_data, error_rate, tmp_path):
    an4 = real_data / "an4"
    data = an4 / "train.csv", "--lexicon", an4 / "lexicon.txt", "--lm", an4 / "unigram.arpa"
    cli("speech", "train", *data, "-o", tmp_path / "m")
    assert error_rate(tmp_path / "m", test=an4 / "test.csv") <= 10


def test_a_pattern_does_not_replace_the_subtitles_beside_a_recording(cli, spoken, plain_model, tmp_path):
    (tmp_path / "talk.wav").write_bytes((spoken / "test/0-0.wav").read_bytes())
    (tmp_path / "talk.srt").write_text("mine")
    cli("speech", "decode", plain_model, tmp_path / "talk.wav", "-o", tmp_path / "{name}.srt", status=2)
    assert (tmp_path / "talk.srt").read_text() == "mine"


def test_several_language_models_are_weighed_on_held_out_text(cli, spoken, plain_model, error_rate, tmp_path):
    write_arpa(estimate([np.array([0, 1, 2])], ["saki", "kuse", "zebra"], 2), tmp_path / "general.arpa")
    (tmp_path / "own.txt").write_text("isa eku su kai\n")
    (tmp_path / "held.txt").write_text("saki kuse\n" * 50)
    options = "--lm", tmp_path / "general.arpa", "--lm", tmp_path / "own.txt"
    said = cli(
        "speech", "decode", plain_model, spoken / "test.csv", *options, "--held-out", tmp_path / "held.txt"
    ).stderr
    assert "weights are 0.99 for" in said
    assert "pronunciations: zebra" in said
    assert error_rate(plain_model, *options) < 5


def test_a_lexicon_adds_words(cli, plain_model, rng, tmp_path):
    write_wav(say(["KAI", "SU", "SU", "SU", "KAI"], rng, pause=0)[0], tmp_path / "a.wav")
    (tmp_path / "more.txt").write_text("Sususu s u s u s u\nzebra z e b r a\n")
    (tmp_path / "a.txt").write_text("kai sususu kai")
    inputs = plain_model, tmp_path / "a.wav", "--lexicon", tmp_path / "more.txt"
    result = cli("speech", "decode", *inputs)
    assert result.rows[0]["text"] == "KAI SUSUSU KAI"
    assert "phones b, r, z" in result.stderr
    assert "".join(row["label"] for row in cli("speech", "align", *inputs, "--phones").rows) == "kaisususukai"


def test_a_large_graph_is_kept_until_its_files_change(spoken, plain_model, monkeypatch, tmp_path):
    monkeypatch.setattr(compiled, "LEAST_KEPT_WORDS", 1)
    (text := tmp_path / "lm.txt").write_text("saki su\n")
    first = decode_speech(plain_model, spoken / "test.csv", lm=text, times=True)
    with monkeypatch.context() as patch:
        patch.setattr(compiled, "_compile", None)
        assert decode_speech(plain_model, spoken / "test.csv", lm=text, times=True) == first
    text.write_text("kai isa eku\n")
    heard = decode_speech(plain_model, spoken / "test.csv", lm=text)
    assert {word for row in heard for word in row.text.split()} == {"KAI", "ISA", "EKU"}


def test_channels_and_ids_tell_rows_apart(cli, plain_model, rng, tmp_path):
    texts = ["KAI SU SAKI", "ISA EKU"]
    channels = [np.resize(np.pad(say(text.split(), rng)[0], (0, 48_000)), 48_000) for text in texts]
    wavfile.write(tmp_path / "call.wav", 16_000, np.column_stack(channels).astype(np.float32))
    header, rows = (
        ("path", "audio_channel", "id", "text"),
        [("call.wav", n + 1, f"u{n}", texts[n]) for n in (0, 1)],
    )
    table = write_rows(tmp_path / "t.csv", [header, *rows])
    for name in ("heard.csv", "heard.ctm"):
        cli("speech", "decode", plain_model, table, "-o", tmp_path / name)
    assert [line.split()[1] for line in (tmp_path / "heard.ctm").read_text().splitlines()] == list("11122")
    swapped = write_rows(tmp_path / "swapped.csv", [header, *rows[::-1]])
    assert cli("speech", "score", swapped, tmp_path / "heard.csv").rows[0]["wer"] == "0.0"


def test_a_recording_without_words_gets_a_text_grid(cli, plain_model, tmp_path):
    write_wav(np.zeros(16_000), tmp_path / "mute.wav")
    cli("speech", "decode", plain_model, tmp_path / "mute.wav", "-o", tmp_path / "mute.TextGrid")
    assert not textgrid.openTextgrid(str(tmp_path / "mute.TextGrid"), False).getTier("words").entries


def test_the_encoding_reaches_lexicons_and_text(cli, plain_model, rng, tmp_path):
    write_wav(say(["SU", "SU"], rng)[0], tmp_path / "a.wav")
    (tmp_path / "more.txt").write_text("žů s u\n", "cp852")
    (tmp_path / "lm.txt").write_text("žů žů\n", "cp852")
    options = "--lexicon", tmp_path / "more.txt", "--lm", tmp_path / "lm.txt", "--encoding", "cp852"
    assert cli("speech", "decode", plain_model, tmp_path / "a.wav", *options).rows[0]["text"] == "ŽŮ ŽŮ"
