"""Simulated calls over simulated rain, through the command line."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from detect.simulated_calls import RATE, call, night
from scipy.io import wavfile

import audiolect as al
from audiolect.detect import estimator
from audiolect.detect.annotations import annotated_recordings
from audiolect.detect.examples import read_annotations, sustained_classes
from audiolect.report.simulation import simulate, write_wav


def write_nights(folder, count, rng):
    rows = ["path,start,end,label"]
    for number in range(count):
        sound, events = night(rng)
        write_wav(sound, folder / (name := f"SITE_20240502_0{number}0000.wav"))
        rows += [f"{name},{start},{end},{label}" for start, end, label in events]
    write_wav(simulate("rain", 8, rng), folder / "quiet.wav")
    (folder / "events.csv").write_text("\n".join([*rows, "quiet.wav,,,"]))
    return folder / "events.csv"


@pytest.fixture(scope="module")
def nights(tmp_path_factory, cli):
    folder, rng = tmp_path_factory.mktemp("nights"), np.random.default_rng(3)
    table = write_nights(folder / "train", 4, rng)
    write_nights(folder / "test", 3, rng)
    result = cli("train", table, "--method", "detector", "-o", folder / "model")
    assert "2 classes" in result.stderr and "1 of them only background" in result.stderr
    return folder


def test_events_are_found_scored_and_timed_on_the_clock(nights, cli):
    rows = cli("segment", nights / "model", nights / "test/SITE_20240502_010000.wav", "--tier", "events").rows
    assert list(rows[0]) == ["path", "start", "end", "label", "score", "clock_time"]
    assert [row["label"] for row in rows[:5]] == ["whistle", "buzz", "whistle", "buzz", "whistle"]
    assert [float(row["start"]) for row in rows] == pytest.approx([1, 3.5, 6, 8.5, 11, 14, 14.1], abs=0.25)
    assert float(rows[-1]["start"]) < float(rows[-2]["end"]) and rows[-1]["label"] != rows[-2]["label"]
    assert rows[1]["clock_time"].startswith("2024-05-02T01:00:03.")


def test_evaluation_gives_each_classs_rates_and_a_picture(nights, cli, tmp_path):
    arguments = "evaluate", nights / "test/events.csv", "--model", nights / "model"
    rows = cli(*arguments, "--plot", tmp_path / "rates.png").rows
    assert [(row["label"], row["events"]) for row in rows] == [
        ("(all)", "21"),
        ("buzz", "9"),
        ("whistle", "12"),
    ]
    assert float(rows[0]["f1"]) > 0.9 and (tmp_path / "rates.png").read_bytes()[1:4] == b"PNG"
    recall = json.loads(cli(*arguments, "--json").stdout)["curves"]["buzz"]["recall"]
    assert recall == sorted(recall, reverse=True)
    assert "own training" not in json.dumps(
        al.evaluate(nights / "test/events.csv", model=nights / "model").about
    )
    assert "5 of these 5" in al.evaluate(nights / "train/events.csv", model=nights / "model").about["Warning"]


def test_silence_and_an_unheard_background_have_no_events(nights, rng):
    for sound in (np.zeros(20 * RATE), simulate("engine", 60, rng), 1e-3 * rng.standard_normal(20 * RATE)):
        assert al.segment(nights / "model", (sound, RATE)) == []


def test_a_threshold_keeps_just_the_rows_that_reach_it(nights, cli):
    everything = al.segment(nights / "model", nights / "test", threshold=0)
    middle = float(np.median([each.score for each in everything]))
    kept = al.segment(nights / "model", nights / "test", threshold=middle)
    assert len(kept) < len(everything) and kept == [each for each in everything if each.score >= middle]
    assert pickle.loads(pickle.dumps(kept[0])).score == kept[0].score
    assert (
        "--threshold"
        in cli("segment", nights / "model", nights / "test", "--threshold", "2", status=2).stderr
    )


def test_the_size_of_blocks_changes_nothing(nights, monkeypatch, rng):
    detector, sound = al.load_model(nights / "model"), (night(rng, 90)[0], RATE)
    whole = detector.detect(sound, 0)
    monkeypatch.setattr(estimator, "BLOCK_STEPS", 47)
    assert len(whole.starts) > 30
    np.testing.assert_allclose(detector.detect(sound, 0)[:4], whole[:4], atol=0.0011)


def test_each_detections_audio_is_saved(nights, cli, tmp_path):
    recording = nights / "test/SITE_20240502_000000.wav"
    rows = cli("segment", nights / "model", recording, "--clips", tmp_path / "clips").rows
    assert len(al.read_corpus(tmp_path / "clips").recordings) == len(rows)
    start, end = float(rows[0]["start"]), float(rows[0]["end"])
    saved = wavfile.read(tmp_path / f"clips/whistle/{recording.stem}_{start:.3f}-{end:.3f}.wav")[1]
    np.testing.assert_array_equal(saved, wavfile.read(recording)[1][round(start * RATE) : round(end * RATE)])


def test_a_label_cannot_lead_clips_out_of_their_folder(nights, tmp_path):
    detector = al.load_model(nights / "model")
    detector.classes_ = np.array(["..", "../up"])
    found = al.segment(detector, nights / "test/SITE_20240502_000000.wav", clips=tmp_path / "in/clips")
    assert len(list(tmp_path.glob("in/clips/*/*.wav"))) == len(found) > 0


@pytest.mark.parametrize("ending", [".selections.txt", ".txt", ".TextGrid"])
def test_written_detections_beside_recordings_are_annotations(ending, nights, tmp_path):
    recording = Path(shutil.copy(nights / "test/SITE_20240502_000000.wav", tmp_path))
    found = al.segment(nights / "model", recording, tmp_path / f"{{name}}{ending}")
    [read] = annotated_recordings(al.read_corpus(tmp_path, annotations=True), "label")
    assert sorted(read.annotation) == sorted(each[1:] for each in found)


def test_rows_are_events_clips_backgrounds_and_reviewed_parts(nights, tmp_path):
    for name in "abcd":
        shutil.copy(nights / "test/quiet.wav", tmp_path / f"{name}.wav")
    (tmp_path / "rows.csv").write_text(
        "path,start,end,label,reviewed_start,reviewed_end\na.wav,1,2,Owl,,\n./a.wav,1,2,frog;owl,,\nb.wav,,,owl,,\n"
        "c.wav,,,,,\nc.wav,3,4,Background,,\nd.wav,3,4,owl,2,5\nd.wav,,,,6,7\n"
    )
    found = annotated_recordings(al.read_corpus(tmp_path / "rows.csv"), "label")
    assert [
        (each.recording.path.name, each.recording.start, each.recording.end, each.annotation)
        for each in found
    ] == [
        ("a.wav", 0, None, [(1, 2, "owl"), (1, 2, "frog")]),
        ("b.wav", 0, None, ["owl"]),
        ("c.wav", 0, None, []),
        ("d.wav", 2, 5, [(3, 4, "owl")]),
        ("d.wav", 6, 7, []),
    ]


def test_clips_alone_teach_events_and_not_the_background(rng):
    labels = ["whistle", "buzz"] * 8
    clips = [(np.pad(0.1 * call(label, rng), 4000), RATE) for label in labels]
    detector = al.EventDetector(1).fit(clips, labels)
    sound, events = night(rng)
    assert [each.label for each in detector.detect((sound, RATE)).segments("")[:5]] == [
        each[2] for each in events[:5]
    ]
    assert not len(detector.detect((simulate("rain", 120, rng), RATE)).starts)


def test_ultrasonic_calls_need_no_option(quick_detector, cli, rng, tmp_path):
    rate, rows = 192_000, ["path,start,end,label"]
    for name in ("train", "new"):
        sound = 0.01 * rng.standard_normal(20 * rate)
        for start in range(1, 19, 2):
            own = np.sin(2 * np.pi * np.cumsum(np.linspace(60e3, 40e3, rate // 10)) / rate)
            sound[start * rate :][: len(own)] += 0.1 * own
            rows += [f"train.wav,{start},{start + 0.1},bat"] * (name == "train")
        wavfile.write(tmp_path / f"{name}.wav", rate, sound.astype(np.float32))
    (tmp_path / "bats.csv").write_text("\n".join(rows))
    assert "kHz" in cli("train", tmp_path / "bats.csv", "--method", "detector", "-o", tmp_path / "m").stderr
    found = al.segment(tmp_path / "m", tmp_path / "new.wav")
    assert [each.start for each in found] == pytest.approx(range(1, 19, 2), abs=0.04)


def test_folds_keep_each_recording_whole(nights, quick_detector, cli, monkeypatch):
    trained_on, fit = [], al.EventDetector.fit
    monkeypatch.setattr(
        al.EventDetector,
        "fit",
        lambda self, X, y: trained_on.append({each.recording.name for each in X}) or fit(self, X, y),
    )
    rows = cli("evaluate", nights / "train/events.csv", "--method", "detector", "--folds", 2).rows
    assert rows[0]["events"] == "28" and float(rows[0]["f1"]) > 0.6
    assert sorted(map(len, trained_on)) == [2, 3] and not set.intersection(*trained_on)
    assert (
        "stays whole"
        in cli(
            "evaluate", nights / "train/events.csv", "--method", "detector", "--folds", "label", status=2
        ).stderr
    )


def test_threads_a_cluster_and_stops_give_the_same_model(
    nights, monkeypatch, interrupted, dask_cluster, tmp_path
):
    monkeypatch.setitem(al.EventDetector.__init__.__kwdefaults__, "effort", 0.03)

    def train(name, **options):
        al.train(nights / "train/events.csv", tmp_path / name, method="detector", **options)
        return (tmp_path / name).read_bytes()

    resumed, stops = interrupted(lambda: train("resumed", jobs=1))
    assert stops >= 4
    assert (
        train("one", jobs=1) == train("two", jobs=2) == train("far", cluster=dask_cluster.address) == resumed
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [("quiet.wav,,,", "no event"), ("quiet.wav,1,2,owl\nquiet.wav,5000,5001,owl", "has an event at 5000")],
)
def test_useless_annotations_are_explained(rows, message, nights, cli, tmp_path):
    shutil.copy(nights / "test/quiet.wav", tmp_path)
    (tmp_path / "rows.csv").write_text(f"path,start,end,label\n{rows}")
    assert (
        message
        in cli("train", tmp_path / "rows.csv", "--method", "detector", "-o", tmp_path / "m", status=1).stderr
    )


def test_birdsong(real_data, quick_detector):
    detector = al.train(real_data / "birdsong/train.csv", method="detector")
    assert al.evaluate(real_data / "birdsong/test.csv", model=detector).f1 > 0.93


def test_clips_tell_sustained_sounds_from_closely_cut_calls_and_ticking_from_strokes(rng):
    fading = simulate("siren", 2, rng) * np.minimum(1, np.linspace(20, 0, 2 * RATE))
    ticking = np.tile(np.pad(rng.standard_normal(400), (0, RATE - 400)), 5) + 1e-3 * rng.standard_normal(
        5 * RATE
    )
    sounds = {
        "call": fading,
        "note": call("buzz", rng),
        "rain": simulate("rain", 4, rng),
        "tick": 0.1 * ticking,
    }
    _, examples = read_annotations([al.Clip.from_samples(each) for each in sounds.values()], list(sounds))
    assert [len(each.events) for each in examples] == [1, 1, 1, 1]
    assert sustained_classes(examples, 4).tolist() == [False, False, True, True]
