import io
import os
import re
import socket
import subprocess
import sys
import wave
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from archive_material import JINGLE_AT
from browsers import eventually
from explorer_material import connect, id_of
from matplotlib.image import imread

import audiolect
from audiolect.archive.indexing import index
from audiolect.archive.playback import usual_slowing
from audiolect.io import stream_audio
from audiolect.report.simulation import SOUNDS


@pytest.fixture(scope="module")
def client(radio):
    return connect(radio / "index")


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


@pytest.mark.parametrize("root", ["", "/ke", "/kex", "/kéy", "/KEY"])
def test_nothing_is_served_without_the_key(client, root):
    for route in client.app.routes:
        path = re.sub("{.*?}", "1", route.path) or "/"
        for method in getattr(route, "methods", ["GET"]):
            assert client.request(method, f"http://127.0.0.1:8750{root}{path}").status_code == 403


def test_the_key_is_in_the_printed_address_and_in_no_argument_cookie_or_referrer(radio, tmp_path):
    browser, arguments = tmp_path / "browser.py", tmp_path / "arguments"
    browser.write_text(f"import sys; open({str(arguments)!r}, 'w').write(sys.argv[1])")
    command = [sys.executable, "-m", "audiolect", "serve", radio / "index", "--port", "0", "--open"]
    environment = os.environ | {"BROWSER": f"{sys.executable} {browser} %s"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = server.stdout.readline().strip()
            key = re.fullmatch(r"http://127\.0\.0\.1:\d+/(\w{32})/", address)[1]
            with build_opener(ProxyHandler({})).open(address + "api/archive") as reply:
                assert (reply.headers["referrer-policy"], reply.headers["set-cookie"]) == (
                    "same-origin",
                    None,
                )
            eventually(lambda: arguments.exists() and arguments.read_text().endswith(".html"))
            opened = Path(urlsplit(arguments.read_text()).path)
            assert key not in arguments.read_text()
            assert address in opened.read_text()
            assert opened.parent.stat().st_mode & 0o077 == 0
        finally:
            server.terminate()
    assert not opened.parent.exists()


def test_a_page_is_out_of_date_after_relearning(own_radio):
    client = connect(own_radio / "index")
    stamp = {"Audiolect-Stamp": client.get("/api/archive").json()["stamp"]}
    assert client.put("/api/terms/1/name", content="Early", headers=stamp).status_code == 200
    index(
        own_radio / "radio.csv",
        own_radio / "index",
        relearn=True,
        units=4,
        domains=2,
        sample_minutes=0.3,
        jobs=1,
    )
    assert client.put("/api/terms/1/name", content="Late", headers=stamp).status_code == 412
    assert client.get("/api/archive").json()["stamp"] not in stamp.values()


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
        "/api/search?example=../key",
        "/api/search?where=aired=1/5/2016",
        "/media/1.wav?slower=99",
        "/api/people/table",
        "/api/stretches/model",
    ],
)
def test_wrong_requests_get_a_reason(client, path):
    response = client.get(path)
    assert (response.status_code, list(response.json())) == (400, ["error"])


def test_any_format_plays_as_wav_and_any_range_is_part_of_the_whole(client, radio):
    address = f"/media/{id_of(radio / 'index', 'song.wma')}.wav"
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
    client = connect(own_radio / "index")
    assert "talk-0.wav: no such file" in client.get("/media/1.wav").json()["error"]
    for each in (own_radio / "media").iterdir():
        each.unlink()
    report = client.get("/api/report")
    assert "could not be read" in unquote(report.headers["audiolect-warning"])
    assert re.search(r"(\d+) of the \1 excerpts are left out", report.text)


def test_an_upload_and_a_stretch_find_the_jingle(client, radio):
    jingle, words = (
        client.post("/api/examples", content=each).json()
        for each in ((radio / "jingle.wav").read_bytes(), b"words")
    )
    for query in (f"example={jingle}&where=year>1990", "like=1&start=2&end=5"):
        hits = client.get(f"/api/search?{query}").json()["hits"]
        assert sorted(hit["title"] for hit in hits if hit["match"] == "same") == ["talk-1.wav", "talk-2.wav"]
    assert "a.txt: is not" in client.get(f"/api/search?example={words}&file=a.txt").json()["error"]


def write_at_rate(samples, rate, path):
    with wave.open(str(path), "w") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((samples * 20_000).astype("<i2").tobytes())


def test_ultrasound_is_drawn_whole_and_played_slowly(own_radio):
    rate, samples = 250_000, np.zeros(1_000_000)
    samples[750_000:750_500] = np.sin(2 * np.pi * 80_000 * np.arange(500) / rate) * np.hanning(500)
    write_at_rate(samples, rate, own_radio / "media/bat.wav")
    index(own_radio / "media/bat.wav", own_radio / "index", jobs=1)
    client, bat = connect(own_radio / "index"), id_of(own_radio / "index", "bat.wav")
    assert client.get(f"/api/recordings/{bat}/band").json() == {"top": 125_000, "slower": 10}
    picture = imread(io.BytesIO(client.get(f"/media/{bat}.jpg?top=125000&width=100").content), "jpeg").sum(
        axis=2
    )
    row, column = np.unravel_index(picture.argmax(), picture.shape)
    assert (1 - row / len(picture), column) == (
        pytest.approx(np.log1p(0.64 / 0.0875) / np.log1p(1 / 0.0875), abs=0.02),
        75,
    )
    with wave.open(io.BytesIO(client.get(f"/media/{bat}.wav?start=2.9&end=3.1").content)) as file:
        played = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    assert len(played) == 2 * file.getframerate()
    assert abs(np.fft.rfft(played)).argmax() / 2 == pytest.approx(8000, abs=20)


@pytest.mark.parametrize(("hertz", "slower"), [(4_000, 1), (0, 1), (40_000, 10)])
def test_only_ultrasound_is_slowed_by_default(tmp_path, rng, hertz, slower):
    samples = np.sin(2 * np.pi * hertz * np.arange(96_000) / 96_000) + rng.normal(0, 0.01, 96_000)
    write_at_rate(samples, 96_000, tmp_path / "call.wav")
    assert usual_slowing(audiolect.Recording(tmp_path / "call.wav")) == slower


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


@pytest.mark.parametrize("by", ["genre", "year", "aired"])
def test_a_comparison_of_no_recordings_is_empty(client, by):
    assert client.get(f"/api/compare?by={by}&where=genre=none").json()["values"] == []


def test_a_recording_has_the_plays_of_others(client):
    play, *_ = client.get("/api/recordings/2/plays").json()
    expected = JINGLE_AT["talk-1.wav"], JINGLE_AT[play["title"]]
    assert (play["start"], play["reference_start"]) == pytest.approx(expected, abs=0.5)


def test_domains_with_one_name_are_one_everywhere(own_radio):
    client = connect(own_radio / "index")
    cards = client.get("/api/cards/domains").json()
    for card, name in zip(cards[1:], ("Rest", "rest", "Rest"), strict=False):
        terms = client.put(f"/api/terms/{card['id']}/name", content=name).json()
    compared = client.get("/api/compare?by=path").json()
    assert len(compared["terms"]) == len({terms[str(card["id"])]["colour"] for card in cards}) == 2
    [rest] = [place for place, term in enumerate(compared["terms"]) if terms[str(term)]["name"]]
    legend = client.get("/api/map").json()
    counts = dict(zip(map(str.lower, legend["values"]), legend["counts"], strict=True))
    assert counts["rest"] == sum(shares[rest] > 0.5 for shares in compared["shares"])


def test_numbers_and_dates_are_coloured_in_their_order(client):
    years, dates = (client.get(f"/api/map?by={name}").json() for name in ("year", "aired"))
    assert years["values"] == sorted(years["values"], key=int)
    assert dates["values"] == [*(f"2016-05-0{day}T19:30" for day in (1, 2, 3)), ""]
    for colours in (years["colours"], dates["colours"][:3]):
        greens = [each[3:5] for each in colours]
        assert greens == sorted(set(greens))


def test_serve_says_what_stops_it(radio, cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("serve", radio / "index", "--port", taken.getsockname()[1], status=1).stderr
    assert "is not an archive" in cli("serve", radio, status=1).stderr
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[web]'" in cli("serve", radio / "index", status=1).stderr
