"""Text, metadata and their combination with the audio, through the command line."""

import csv
import json
from itertools import zip_longest

import numpy as np
import pytest

import audiolect as al
from audiolect.report.simulation import simulate, write_wav

WORDS = {"news": "volby vláda parlament ministr", "sport": "fotbal hokej branka trenér"}


@pytest.fixture(scope="module")
def shows(tmp_path_factory):
    """Eight simulated shows. The sound, the words and the hour each settle one half of the question."""
    folder, rng, rows = tmp_path_factory.mktemp("shows"), np.random.default_rng(0), []
    for number in range(96):
        sound, topic, hour = (
            ["rain", "siren"][number % 2],
            list(WORDS)[number // 2 % 2],
            [7, 21][number // 4 % 2],
        )
        write_wav(simulate(sound, 0.6, rng), folder / f"{number}.wav")
        words = " ".join(rng.choice(WORDS[topic].split(), 6))
        (folder / f"{number}.srt").write_text(f"1\n00:00:00,000 --> 00:00:00,500\n{words}\n", "utf-8")
        aired = f"{rng.integers(1, 29):02}/03/2024 {hour}:{rng.integers(60):02}"
        rows.append(
            [f"{number}.wav", f"{sound}-{topic}-{hour}", aired, f"c{rng.integers(3)}", number // 8 % 3]
        )
    with (folder / "shows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "show", "aired", "channel", "fold"], *rows])
    return folder


def test_each_source_adds_what_it_knows(shows, cli):
    def accuracy(*use):
        options = ["--label", "show", "--folds", "fold", "--method", "class-gmm", "--json", *use]
        return json.loads(cli("evaluate", shows / "shows.csv", *options).stdout)["accuracy"]

    steps = [accuracy("--use", "audio"), accuracy(), accuracy("--use", "Audio, text, aired, CHANNEL")]
    assert np.diff(steps).min() > 0.12


def test_a_recording_is_classified_from_what_it_has(shows, cli, tmp_path):
    model = tmp_path / "model"
    cli("train", shows / "shows.csv", "-o", model, "--label", "show", "--use", "audio,text,aired,channel")
    (tmp_path / "bare.wav").write_bytes((shows / "1.wav").read_bytes())
    (tmp_path / "new.csv").write_text(
        f"path,aired,channel,subtitles\n{shows}/7.wav,02/04/2024 21:10,unseen,\nbare.wav,,,\nbare.wav,soon,,lost.srt\n"
    )
    result = cli("predict", model, tmp_path / "new.csv", status=1)
    assert "lost.srt" in result.stderr
    assert result.rows[0]["label"] == "siren-sport-21"
    assert [row["label"][:5] for row in result.rows[1:]] == ["siren"] * 2
    assert float(result.rows[1]["confidence"]) + 0.2 < float(result.rows[0]["confidence"])


def test_a_text_model_says_when_there_is_no_text(shows, archive, cli, tmp_path):
    cli("train", shows / "shows.csv", "-o", tmp_path / "model", "--label", "show", "--use", "text")
    result = cli("predict", tmp_path / "model", shows / "2.wav", archive / "new/rain/rain-01.wav", status=1)
    assert ["sport" in row["label"] for row in result.rows] == [True]
    assert "rain-01.wav: has none of the text" in result.stderr
    assert (
        "no recording has text"
        in cli("train", archive / "new", "-o", tmp_path / "m", "--use", "text", status=2).stderr
    )


def encode(cells, **options):
    recordings = [al.Recording("x", columns={"c": cell}) for cell in cells]
    return al.Metadata(["c"], **options).fit_transform(recordings)


def test_times_wrap_at_midnight_and_numbers_keep_their_order():
    late, early, noon, empty = encode(["23:50", "00:10", "12:00", ""])
    assert late @ early > 0 > late @ noon
    assert not empty.any()
    codes = encode([f"{number},5" for number in range(100)])
    assert codes[3] @ codes[4] > codes[3] @ codes[12] > codes[3] @ codes[50]


def test_ambiguous_dates_need_their_order():
    cells = ["01/02/2024", "08/02/2024", "02/02/2024"]
    with pytest.raises(al.AudiolectError, match="--dates day-first"):
        encode(cells)
    thursday, next_thursday, friday = encode(cells, day_first=True)
    assert thursday @ next_thursday > thursday @ friday


@pytest.mark.parametrize("method", ["auto", "class-gmm"])
def test_the_audio_still_decides_when_a_source_that_settles_the_task_is_missing(
    method, archive, cli, tmp_path
):
    paths = sorted((archive / "train").glob("*/*"))
    rows = [
        f"{path},{path.parent.name},the sound of {path.parent.name},{path.parent.name[::-1]},2016-05-17"
        for path in paths
    ]
    (tmp_path / "train.csv").write_text("\n".join(["path,label,text,channel,day", *rows]))
    cli(
        "train",
        tmp_path / "train.csv",
        "-o",
        tmp_path / "model",
        "--method",
        method,
        "--use",
        "audio,text,channel,day",
    )
    paths = sorted((archive / "new").glob("*/*"))
    (tmp_path / "new.csv").write_text(
        "\n".join(["path,channel,day", *(f"{path},unseen,01/02/2016" for path in paths)])
    )
    assert "--dates" in cli("predict", tmp_path / "model", tmp_path / "new.csv", status=1).stderr
    rows = cli("predict", tmp_path / "model", tmp_path / "new.csv", "--dates", "day-first").rows
    assert [row["label"] for row in rows] == [path.parent.name for path in paths]
    assert np.median([float(row["confidence"]) for row in rows]) > 0.8


def test_one_row_settles_the_order_of_dates_for_all_the_groups_of_a_table():
    def table(cells, labels=()):
        rows = zip_longest(cells, labels, fillvalue="")
        return al.Corpus(
            tuple(
                al.Recording(f"{i}", columns={"day": cell, "label": label})
                for i, (cell, label) in enumerate(rows)
            )
        )

    days = [f"{day}/{month}/2024" for month in (2, 11) for day in range(1, 29)]
    model = al.train(table(days, ["winter"] * 28 + ["autumn"] * 28), use="day")
    american = table(["2/11/2024"] * 70 + ["11/25/2024"])
    assert [each.label for each in al.predict(model, american)] == ["winter"] * 70 + ["autumn"]
