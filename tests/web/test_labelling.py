"""The labelling loop through the explorer's routes, and what `export` makes of it."""

import csv
from functools import partial

import pytest
from archive_material import MARKUP, RATE
from explorer_material import connect, id_of, trained

import audiolect
from audiolect.archive import Archive
from audiolect.archive.indexing import index
from audiolect.archive.marks import Mark
from audiolect.report.simulation import SOUNDS, simulate, write_wav


def queue_of(client):
    return [(each["title"], each["reason"]) for each in client.post("/api/queue").json()["recordings"]]


def test_the_classifier_that_is_shown_is_the_one_that_is_exported(own_radio, cli):
    folder = own_radio / "index"
    client = connect(folder)
    assert {reason for _, reason in queue_of(client)} == {"varied"}
    assert "two classes" in client.post("/api/recordings/training").json()["error"]
    labels = {f"{sound}-{number}.wav": sound for sound in ("birds", "rain") for number in range(4)} | {
        "birds-0.wav": "rain"
    }
    for name, label in labels.items():
        client.put(f"/api/recordings/{id_of(folder, name)}/label", content=label)
    status = trained(client)
    assert status["current"]
    assert ("birds-0.wav", "disputed") in queue_of(client)

    (own_radio / "shown.model").write_bytes(client.get("/api/recordings/model").content)
    cli("export", folder, "-o", own_radio / "labels.csv", "--model", own_radio / "exported.model", "-j", 1)
    held_out = audiolect.read_corpus(own_radio / "labels.csv")
    right = sum(map(str.__eq__, held_out.column("label"), held_out.column("predicted")))
    assert (status["report"]["right"], status["report"]["tested"]) == (right, 8)
    guess = Archive(folder).notes.guesses[id_of(folder, "song.wav")]
    for name in ("shown.model", "exported.model"):
        assert audiolect.predict(own_radio / name, own_radio / "media/song.wav", jobs=1)[0][1:3] == guess

    client.put(f"/api/recordings/{id_of(folder, 'birds-0.wav')}/label", content="birds")
    assert not client.get("/api/recordings/training").json()["current"]
    assert "birds-0.wav" not in dict(queue_of(client))
    (own_radio / "table.csv").write_bytes(client.get("/api/recordings/table").content)
    assert audiolect.read_corpus(own_radio / "table.csv").column("genre")[-2:] == [MARKUP, "=1+1"]
    assert "'=1+1" in (own_radio / "table.csv").read_text()


def test_a_fault_in_training_is_logged(own_radio, monkeypatch, caplog):
    client = connect(own_radio / "index")
    for recording in (1, 2):
        client.put(f"/api/recordings/{recording}/label", content=f"class {recording}")
    monkeypatch.setattr("audiolect.web.training.learn_labels", lambda *_: 1 / 0)
    assert "terminal" in trained(client)["error"]
    assert "ZeroDivisionError" in caplog.text


def test_a_disputed_label_that_is_kept_is_not_disputed_again(own_radio):
    rows = [[f"media/{sound}-{number}.wav", sound] for sound in SOUNDS for number in range(4)]
    with (own_radio / "labelled.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "label"], *rows])
    client = connect(own_radio / "index")
    index(own_radio / "labelled.csv", own_radio / "index", prune=True)
    notes, birds = Archive(own_radio / "index").notes, id_of(own_radio / "index", "birds-0.wav")
    for expected in ([("birds-0.wav", "disputed")], []):
        notes.set_guesses({birds: ("rain", 0.9)}, notes.last_label())
        assert client.get("/api/archive").json()["recordings"] == 16  # A running server takes in a new index.
        assert queue_of(client) == expected
        classes = client.put(f"/api/recordings/{birds}/label", content="birds").json()["classes"]
    assert classes == [[sound, 4] for sound in SOUNDS]


def test_a_change_of_marks_that_is_out_of_date_is_refused_and_a_repeated_one_is_not(own_radio):
    client = connect(own_radio / "index")

    def change(seen, add, remove=()):
        body = {
            "add": [Mark(*each)._asdict() for each in add],
            "remove": [Mark(*each)._asdict() for each in remove],
        }
        return client.put(f"/api/recordings/1/marks?seen={seen}", json=body)

    dog, owl = ("event", 1, 2, " dog "), ("event", 5, 6, "owl")
    assert [change(0, [each]).status_code for each in (dog, dog, owl, ("rejected", 1.5, 3, "dog"))] == [
        200,
        200,
        200,
        409,
    ]
    assert change(2, [], [dog]).json()["classes"] == ["dog", "owl"]
    for wrong in (
        ("event", 9, 99, "a"),
        ("event", 2, 1, "a"),
        ("event", 1, 2, " "),
        ("note", 1, 2, "a"),
        ("event", "x", 2, "a"),
    ):
        assert change(9, [wrong]).status_code == 400
    assert Archive(own_radio / "index").notes.marks == {1: [owl]}


def test_only_the_time_that_was_vouched_for_is_exported(own_radio, cli):
    folder = own_radio / "index"
    notes = Archive(folder).notes
    notes.change_marks(
        1, [Mark("event", 2, 5, "jingle"), Mark("replaced", 1, 9, "jingle"), Mark("speaker", 6, 9, "Ann")]
    )
    assert "mark it as reviewed" in cli("export", folder, "--model", own_radio / "m", status=2).stderr
    notes.change_marks(1, [Mark("reviewed", 0, 3, ""), Mark("reviewed", 10, 12, "")])
    assert [list(row.values())[1:] for row in cli("export", folder).rows] == [
        ["2.0", "5.0", "jingle", "0.0", "5.0"],
        ["", "", "", "10.0", "12.0"],
    ]
    notes.set_label(2, "talk")
    assert "--labels" in cli("export", folder, status=2).stderr
    assert len(cli("export", folder, "--labels", "recordings").rows) == 21


def test_labelled_stretches_give_a_detector_that_has_heard_only_reviewed_time(own_radio, rng, monkeypatch):
    quick = partial(audiolect.EventDetector, n_networks=1, effort=0.5)
    monkeypatch.setattr("audiolect.detect.training.EventDetector", quick)
    samples, starts = simulate("rain", 60, rng) / 10, range(2, 60, 5)
    for start in starts:
        samples[start * RATE :][:RATE] += simulate("siren", 1, rng)
    write_wav(samples, own_radio / "media/night.wav")
    index(own_radio / "media/night.wav", own_radio / "index", jobs=1)
    night = id_of(own_radio / "index", "night.wav")
    said = [Mark("reviewed", 0, 20, ""), *(Mark("event", start, start + 1, "siren") for start in starts[:4])]
    Archive(own_radio / "index").notes.change_marks(night, said)

    client = connect(own_radio / "index")
    assert client.get(f"/api/recordings/{night}/detections").json() is None
    assert trained(client, "stretches")["report"] == {"classes": 1, "labelled": 4}
    found = client.get(f"/api/recordings/{night}/detections").json()
    assert [each["start"] for each in found] == pytest.approx(list(starts), abs=0.3)
    audiolect.export(own_radio / "index", own_radio / "stretches.csv")
    detector = audiolect.train(own_radio / "stretches.csv", method="detector", jobs=1)
    again = audiolect.segment(detector, own_radio / "media/night.wav", jobs=1)
    assert [(each.start, each.score) for each in again] == [(each["start"], each["score"]) for each in found]

    evaluation = audiolect.evaluate(own_radio / "stretches.csv", model=detector, jobs=1)
    audiolect.write_report(evaluation, own_radio / "report.html")
    assert "F1 on 4 events in 20" in (own_radio / "report.html").read_text()


def test_export_keeps_the_labels_of_files_that_are_gone(own_radio, cli):
    index(own_radio / "radio.csv", own_radio / "index")
    Archive(own_radio / "index").notes.set_label(1, "News")
    (own_radio / "media/talk-0.wav").unlink()
    index(own_radio / "media", own_radio / "index")
    first = cli("export", own_radio / "index").rows[0]
    assert (first["label"], first["label_source"], first["missing"]) == ("News", "typed", "removed")
    assert "two classes" in cli("export", own_radio / "index", "--model", own_radio / "m", status=2).stderr
