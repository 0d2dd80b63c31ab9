import csv
import io
import socket
import sys
import wave

import numpy as np
import pytest
from archive_material import MARKUP
from starlette.testclient import TestClient

import audiolect
from audiolect.archive import Archive
from audiolect.archive.indexing import index
from audiolect.io import stream_audio
from audiolect.report.simulation import SOUNDS
from audiolect.web.app import make_app
from audiolect.web.session import Session


def connect(folder):
    return TestClient(
        make_app(Session(Archive(folder / "index"), jobs=1), "key"), "http://127.0.0.1:8750/key"
    )


@pytest.fixture(scope="module")
def client(radio):
    return connect(radio)


def id_of(client, name):
    return client.get("/api/search", params={"where": f"path={name}"}).json()[0]["id"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.test"},
        {"Host": "127.0.0.1.other.test:8750"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate"},
    ],
)
def test_other_sites_are_refused(client, headers):
    assert client.get("/media/1.wav", headers=headers).status_code == 403
    assert client.put("/api/recordings/1/label", content="x", headers=headers).status_code == 403
    assert client.get("/api/recordings/1").json()["label"] == ""


def test_the_page_may_load_only_its_own_files(client):
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"})
    assert page.headers["content-security-policy"].startswith("default-src 'self';")
    assert "main.js" in page.text
    for path in ("/media/jingle.wav", "/media/..%2Fradio.csv", "/%2E%2E/app.py", "/catalogue.sqlite"):
        assert client.get(path).status_code == 404


@pytest.mark.parametrize(
    "path",
    [
        "/media/999.wav",
        f"/api/recordings/{10**30}",
        "/media/1.jpg?start=nan",
        "/media/1.jpg?start=9&end=2",
        "/api/search?top=0",
        "/api/search?like=x",
        "/api/map?by=';--",
        "/api/cards/people",
    ],
)
def test_wrong_requests_get_a_reason(client, path):
    response = client.get(path)
    assert (response.status_code, list(response.json())) == (400, ["error"])


def test_any_format_plays_as_wav_and_any_range_is_part_of_the_whole(client, radio):
    address = f"/media/{id_of(client, 'song.wma')}.wav"
    with wave.open(io.BytesIO(client.get(address).content)) as file:
        played = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32767
        decoded = np.concatenate(
            list(stream_audio(audiolect.Recording(radio / "media/song.wma"), file.getframerate()))
        )
    np.testing.assert_allclose(played[:200_000], decoded[:200_000], atol=1e-4)

    whole = client.get("/media/1.wav").content
    for asked, first, stop in (("0-9", 0, 10), ("30-100", 30, 101), ("700001-700500", 700001, 700501)):
        part = client.get("/media/1.wav", headers={"Range": f"bytes={asked}"})
        assert (part.status_code, part.content) == (206, whole[first:stop])
        assert part.headers["content-range"] == f"bytes {asked}/{len(whole)}"
    assert client.get("/media/1.wav", headers={"Range": "bytes=-3"}).content == whole[-3:]
    assert client.get("/media/1.wav", headers={"Range": f"bytes={len(whole)}-"}).status_code == 416


def test_a_missing_file_is_named(own_radio):
    index(own_radio / "radio.csv", own_radio / "index")
    (own_radio / "media/talk-0.wav").unlink()
    client = connect(own_radio)
    assert "talk-0.wav: no such file" in client.get("/media/1.wav").json()["error"]
    assert client.get("/api/report").status_code == 200


def test_an_upload_and_a_stretch_find_the_jingle(client, radio):
    hits = client.post("/api/search?where=year>1990", content=(radio / "jingle.wav").read_bytes()).json()
    like = client.get("/api/search?like=1&start=2&end=5").json()
    for found in (hits, like):
        assert sorted(hit["title"] for hit in found if hit["match"] == "same") == ["talk-1.wav", "talk-2.wav"]
    assert "The example: is not" in client.post("/api/search", content=b"words").json()["error"]


def test_cards_and_comparisons_account_for_all_the_time(client):
    for tier in ("domains", "units"):
        cards = client.get(f"/api/cards/{tier}").json()
        assert sum(card["share"] for card in cards) == pytest.approx(1)
        for card in cards:
            first = card["excerpts"][0]
            steps = client.get(f"/api/recordings/{first['id']}/timelines").json()["tiers"][tier]
            assert steps["terms"][np.searchsorted(steps["ends"], first["start"] + 0.005)] == card["id"]
    compared = client.get("/api/compare?by=genre&where=year<=2000").json()
    assert compared["values"] == [*SOUNDS, "talk"]
    assert compared["seconds"] == pytest.approx([12, 12, 12, 12, 42])
    np.testing.assert_allclose(np.sum(compared["shares"], axis=1), 1)


def test_the_labelling_loop_ends_in_a_table_and_a_model(own_radio, archive, cli):
    client = connect(own_radio)
    assert client.get("/api/queue").json()["reason"] == "varied"
    assert "two classes" in client.post("/api/train").json()["error"]
    for sound in SOUNDS:
        for number in range(3):
            client.put(f"/api/recordings/{id_of(client, f'{sound}-{number}.wav')}/label", content=sound)
    assert client.post("/api/train").json() == {"labelled": 12, "classes": 4, "tested": 12, "right": 12}
    queue = client.get("/api/queue").json()
    assert (queue["reason"], len(queue["recordings"])) == ("uncertain", 9)
    assert {each["title"] for each in queue["recordings"][-4:]} == {f"{sound}-3.wav" for sound in SOUNDS}
    assert len(cli("search", own_radio / "index", "--class", "rain", "--where", "year<1000").rows) == 4

    (own_radio / "labels.model").write_bytes(client.post("/api/model").content)
    rows = cli("predict", own_radio / "labels.model", archive / "new/rain").rows
    assert [row["label"] for row in rows] == ["rain"] * 3
    (own_radio / "labels.csv").write_bytes(client.get("/api/table").content)
    corpus = audiolect.read_corpus(own_radio / "labels.csv")
    assert all(each.path.exists() for each in corpus.recordings)
    assert corpus.column("label").count("rain") == 3
    assert corpus.column("genre")[-2:] == [MARKUP, "=1+1"]
    assert "'=1+1" in (own_radio / "labels.csv").read_text()


def test_a_wrong_label_of_the_corpus_is_disputed(own_radio):
    rows = [[f"media/{sound}-{number}.wav", sound] for sound in SOUNDS for number in range(4)]
    rows[0][1] = "rain"
    with (own_radio / "labelled.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "label"], *rows])
    client = connect(own_radio)
    index(own_radio / "labelled.csv", own_radio / "index", prune=True)
    assert client.get("/api/archive").json()["recordings"] == 16  # A running server takes in a new index.
    client.post("/api/train")
    queue = client.get("/api/queue").json()
    assert (queue["reason"], queue["recordings"][0]["title"]) == ("disputed", "birds-0.wav")


def test_export_keeps_the_labels_of_files_that_are_gone(own_radio, cli):
    index(own_radio / "radio.csv", own_radio / "index")
    Archive(own_radio / "index").notes.set_label(1, "News")
    (own_radio / "media/talk-0.wav").unlink()
    index(own_radio / "media", own_radio / "index")
    first = cli("export", own_radio / "index").rows[0]
    assert (first["label"], first["label_source"], first["missing"]) == ("News", "typed", "removed")
    assert "two classes" in cli("export", own_radio / "index", "--model", own_radio / "m", status=2).stderr


def test_serve_says_what_stops_it(radio, cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("serve", radio / "index", "--port", taken.getsockname()[1], status=1).stderr
    assert "is not an archive" in cli("serve", radio, status=1).stderr
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[web]'" in cli("serve", radio / "index", status=1).stderr
