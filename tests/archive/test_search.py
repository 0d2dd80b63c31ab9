import os
from pathlib import Path

import numpy as np
import pytest
from archive_material import JINGLE_AT, MARKUP, RATE, encode, noisy, tune
from hypothesis import given
from hypothesis import strategies as st

from audiolect import Clip, Recording
from audiolect.archive import Archive
from audiolect.archive.columns import Column
from audiolect.archive.searching import search
from audiolect.archive.space import nearest_in_runs
from audiolect.archive.stretches import Stretches
from audiolect.features.texture import GROUP_SIZES, textures, window_starts
from audiolect.io import read_corpus, stream_audio
from audiolect.report.simulation import SOUNDS, simulate, write_wav


def names(hits):
    return [Path(hit["path"] if isinstance(hit, dict) else hit.path).name for hit in hits]


def clip_of(samples):
    return Clip.from_samples(samples.astype(np.float32))


def test_a_noisy_mp3_of_an_excerpt_finds_its_source_and_time(radio, cli, rng, tmp_path):
    samples = np.concatenate(
        list(stream_audio(Recording(radio / "media/talk-0.wav", start=7.33, end=12.33), RATE))
    )
    encode(noisy(samples, 15, rng), tmp_path / "query.mp3", "libmp3lame")
    rows = cli("search", radio / "index", tmp_path / "query.mp3", "--top", 4).rows
    assert list(rows[0]) == ["path", "start", "end", "score"]
    assert (names(rows)[0], len(rows)) == ("talk-0.wav", 4)
    assert float(rows[0]["start"]) == pytest.approx(7.33, abs=0.1)
    assert float(rows[0]["score"]) > 1 >= float(rows[1]["score"])


def test_a_jingle_is_found_everywhere_before_what_sounds_alike(radio):
    hits = search(radio / "index", radio / "jingle.wav")
    assert [hit.match for hit in hits] == ["same"] * 3 + ["alike"] * 7
    assert dict(zip(names(hits[:3]), (hit.start for hit in hits), strict=False)) == pytest.approx(
        JINGLE_AT, abs=0.05
    )
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_a_stretch_finds_its_repeats_elsewhere(radio, cli):
    stretch = radio / "media/talk-0.wav", "--start", 2, "--end", 5
    rows = cli("search", radio / "index", *stretch, "--elsewhere", "--details").rows
    assert sorted(names(row for row in rows if row["match"] == "same")) == ["talk-1.wav", "talk-2.wav"]


def test_new_audio_is_never_the_same_but_finds_its_kind(radio, rng):
    archive = Archive(radio / "index")
    assert {hit.match for hit in search(archive, clip_of(tune(20, rng)))} == {"alike"}
    for sound in SOUNDS:
        assert all(
            name.startswith(sound) for name in names(search(archive, clip_of(simulate(sound, 3, rng)), top=3))
        )
    for samples in (np.zeros(RATE), tune(0.06, rng)):
        assert all(-1 <= hit.score <= 1 for hit in search(archive, clip_of(samples)))


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("DOBRY zprav", [("talk-0.wav", 0.0, 2.5)]),
        ("storm", [("talk-0.wav", 6.0, 8.5), ("talk-1.wav", 0.0, 2.5)]),
        ('"storm has"', [("talk-1.wav", 0.0, 2.5)]),
        ("harbour storm", [("talk-0.wav", 3.0, 8.5)]),
        ("harb*", [("talk-0.wav", 3.0, 5.5)]),
        ("天気", [("talk-1.wav", 3.0, 5.5)]),
        (MARKUP, [("talk-1.wav", 6.0, 8.5)]),
        ("storm OR harbour", []),
        ("'); DROP TABLE cues; -- \" NEAR( text:\0\udc80", []),
    ],
)
def test_words_are_found_with_their_time(radio, words, found):
    hits = search(radio / "index", text=words)
    assert sorted((name, hit.start, hit.end) for name, hit in zip(names(hits), hits, strict=True)) == found


@pytest.mark.parametrize(
    ("where", "count"),
    [
        (["Genre = TALK"], 3),
        (["genre=talk", "genre=rain"], 7),
        (["genre!=talk", "year<1000"], 16),
        (["year>=1995", "path~talk"], 2),
        (["aired<=2016-05-02"], 2),
        (["aired>20:00"], 0),
        (["genre==1+1"], 1),
    ],
)
def test_conditions_compare_text_numbers_and_dates(radio, where, count):
    assert len(search(radio / "index", where=where, top=99)) == count


@pytest.mark.parametrize(
    ("cells", "wanted", "found"),
    [
        (["2016-05-17 19:30", "17 May 2016", "2016-05-18 19:30", ""], "2016-05-17", [0, 1]),
        (["2016-05-17 19:30", "17 May 2016", "2016-05-18 19:30", ""], "7:30 pm", [0, 2]),
        (["17/05/2016 19:30", "01/06/2016 20:00"], "2016-06-01 20:00", [1]),
        (["01/02/2016", "02/01/2016"], "01/02/2016", [0]),
        (["2016-05-17", "2016-05-18"], "room 1", []),
    ],
)
def test_a_date_equals_the_cells_that_also_have_a_time(cells, wanted, found):
    column = Column("when", cells)
    assert column.passing("=", wanted).nonzero()[0].tolist() == found
    assert (~column.passing("!=", wanted)).nonzero()[0].tolist() == found


def test_domains_with_one_name_are_one_class(own_radio, cli, rng):
    sounds = [simulate(label, 5, rng) for label in ("rain", "siren", "engine")]
    write_wav(np.concatenate(sounds), own_radio / "media/mixed.wav")
    cli("index", own_radio / "media", "-o", own_radio / "index")
    archive = Archive(own_radio / "index")
    assert len(archive.tier("domains").places) > len(archive)
    for term in set(archive.tier("domains").terms.tolist()):
        archive.notes.set_name(term, "sound")
    assert [hit.score for hit in search(archive, label="sound", top=99)] == [1] * len(archive)


def test_an_exported_name_that_is_not_utf8_reads_back(own_radio, cli):
    odd = (own_radio / "media/rain-0.wav").rename(own_radio / "media" / os.fsdecode(b"caf\xe9.wav"))
    cli("index", own_radio / "media", "-o", own_radio / "index")
    cli("export", own_radio / "index", "-o", own_radio / "labels.csv")
    assert odd in [each.path for each in read_corpus(own_radio / "labels.csv").recordings]


def test_conditions_narrow_every_kind_of_search(radio):
    assert names(search(radio / "index", text="storm", where="year=1995")) == ["talk-1.wav"]
    assert set(names(search(radio / "index", radio / "jingle.wav", where="year=1995"))) == {"talk-1.wav"}


def test_a_class_is_a_label_or_a_named_domain(own_radio, cli):
    archive = Archive(own_radio / "index")
    rain = archive.titles.index("rain-0.wav")
    archive.notes.set_name(int(archive.tier("domains").leading(len(archive))[rain]), "Wet weather")
    archive.notes.set_label(int(archive.ids[0]), "News")
    assert names(cli("search", own_radio / "index", "--class", "news").rows) == ["talk-0.wav"]
    assert "rain-0.wav" in names(cli("search", own_radio / "index", "--class", "wet weather").rows)
    assert "Wet weather" in cli("search", own_radio / "index", "--class", "snow", status=2).stderr


def test_duplicates_and_recurring_stretches_are_listed(own_radio, cli):
    (own_radio / "media/again.wav").write_bytes((own_radio / "media/rain-1.wav").read_bytes())
    cli("index", own_radio / "media", "-o", own_radio / "index")
    groups = {}
    for row in cli("repeats", own_radio / "index").rows:
        groups.setdefault((row["group"], row["kind"]), {})[Path(row["path"]).name] = float(row["start"])
    duplicates = [set(group) for (_, kind), group in groups.items() if kind == "duplicate"]
    assert {"song.wav", "song.wma"} in duplicates
    assert {"again.wav", "rain-1.wav"} in duplicates
    assert [group for group in groups.values() if "talk-0.wav" in group] == [
        pytest.approx(JINGLE_AT, abs=0.3)
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "give a recording"),
        (["x.wav", "--text", "x"], 2, "not both"),
        (["--text", "!?"], 2, "no words"),
        (["--text", "x", "--start", 1], 2, "go with a recording"),
        (["x.wav", "--start", 3, "--end", 2], 2, "before --end"),
        (["--where", "colour=red"], 2, "genre"),
        (["--where", "genre"], 2, "not a condition"),
        (["--where", "year>soon"], 2, "holds numbers"),
        (["--where", "aired>soon"], 2, "holds dates"),
        (["lost.wav"], 1, "no such file"),
    ],
)
def test_wrong_searches_say_why(radio, cli, arguments, status, message):
    assert message in cli("search", radio / "index", *arguments, status=status).stderr


def test_results_never_replace_the_corpus_table(own_radio, cli):
    arguments = "search", own_radio / "index", "--text", "storm", "-o"
    assert "is an input" in cli(*arguments, own_radio / "radio.csv", status=2).stderr
    cli(*arguments, own_radio / "hits.csv")
    assert len((own_radio / "hits.csv").read_text().splitlines()) == 3


def test_textures_do_not_depend_on_the_volume(rng):
    samples = noisy(tune(11, rng), 30, rng)
    loud, quiet = clip_of(samples).energies, clip_of(samples / 50).energies
    assert textures(loud).shape == (len(window_starts(len(loud))), sum(GROUP_SIZES))
    np.testing.assert_allclose(textures(loud), textures(quiet), atol=1e-2)


def test_the_nearest_windows_are_those_of_a_plain_product(rng):
    vectors = rng.integers(-127, 128, (30, 48), np.int8)
    products = vectors.astype(int) @ vectors[4]
    rows, _ = nearest_in_runs(vectors, vectors[4], np.array([[0, 12], [20, 30]]))
    assert rows.tolist() == [products[:12].argmax(), 20 + products[20:].argmax()]


@given(st.lists(st.tuples(*[st.integers(0, 2**32 - 1)] * 3, st.integers(0, 1000))))
def test_stretches_survive_packing(rows):
    starts, lengths, terms, thousandths = np.array(sorted(rows), np.int64).reshape(-1, 4).T
    scored = Stretches(starts, lengths, terms, thousandths / 1000)
    assert np.array_equal(Stretches.unpack(scored.pack(), True), scored)
    plain = Stretches(lengths.cumsum() - lengths, lengths, terms)
    assert np.array_equal(Stretches.unpack(plain.pack(), False)[:3], plain[:3])


def test_a_cell_with_several_labels_equals_each():
    column = Column("label", ["dog", "Dog; rain", "rain|hotdog", ""])
    assert column.passing("=", "dog").tolist() == [True, True, False, False]
    assert column.passing("!=", "rain").tolist() == [True, False, False, True]
    assert column.passing("=", "").tolist() == [False, False, False, True]
