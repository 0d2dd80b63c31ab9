import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiolect.archive.cues import cues_of, find_words, replace_cues
from audiolect.archive.migrations import migrate
from audiolect.io import Cue


def found(lines, typed, top=10):
    """The first and last line of each hit, in order of time, and the count of all hits."""
    cues = [Cue(number, number, line) for number, line in enumerate(lines)]
    with closing(sqlite3.connect(":memory:")) as connection:
        migrate(connection)
        replace_cues(connection, 1, cues)
        replace_cues(connection, 2, cues)
        assert cues_of(connection, 1) == cues
        hits, total = find_words(connection, typed, np.array([1]), top)
    return sorted(hit.cue[:2] for hit in hits), total


@pytest.mark.parametrize(
    ("said", "typed"),
    [
        ("Καλημέρα σας", "ΚΑΛΗΜΕΡΑ ΣΑΣ"),
        ("Ёлка", "елка"),
        ("Łódź", "lodz"),
        ("Straße", "STRASSE"),
        ("Œuvre, Søren Đặng", "oeuvre soren dang"),
        ("İSTANBUL, ışık", "istanbul ISIK"),  # noqa: RUF001
        ("cafe\u0301 co\u00adoperative", "CAFÉ cooperative"),
        ("ＮＨＫニュース７", "nhk ﾆｭｰｽ 7"),
        ("テレビ", "ﾃﾚﾋﾞ"),
        ("مَرْحَبًا أَحْمَد ١٩٨٤", "مرحبا احمد 1984"),
        ("שָׁלוֹם", "שלום"),
        ("서울대학교에서 왔다", "대학교"),
        ("서울에서 왔다", '"서울에서 왔다"'),
        ("ខ្ញុំស្រលាញ់ភាសាខ្មែរ", "ភាសា"),
        ("မြန်မာနိုင်ငံသည်", "နိုင်ငံ"),
        ("ภาษาไทยง่าย", "ไทย"),
        ("Acme™", "acme"),
    ],
)
def test_case_accents_and_width_do_not_matter_in_any_script(said, typed):
    assert found(["something else", said], typed) == ([(1, 1)], 1)


@pytest.mark.parametrize(
    ("said", "typed"), [("काम", "कम"), ("がき", "かき"), ("가서 울다", "서울"), ("물", "무")]
)
def test_marks_and_spaces_that_make_another_word_do_matter(said, typed):
    assert found([said], typed) == ([], 0)


@pytest.mark.parametrize("quotes", ['""', "“”", "„“", "«»", "「」", "\u2018\u2019"])
def test_any_quotation_marks_make_a_phrase_which_may_run_on(quotes):
    lines = ["The tide is high.", "It's high", "tide now", "high, and then", "tide"]
    assert found(lines, "it\u2019s high tide".join(quotes)) == ([(1, 2)], 1)
    assert found(lines, "high tide".join(quotes)) == ([(1, 2)], 1)


def test_a_phrase_runs_on_in_other_scripts_and_may_end_in_a_prefix():
    assert found(["東京の天", "気は晴れ"], "天気")[0] == [(0, 1)]
    assert found(["나는 서울에서", "왔다"], '"서울에서 왔다"')[0] == [(0, 1)]
    assert found(["high", "tides"], '"high tid*"')[0] == [(0, 1)]


def test_all_hits_are_counted_though_few_are_given():
    hits, total = found(["storm at sea", "calm", "sea storm", "calm", "sea", "storm"], "sea storm", top=1)
    assert (hits, total) == ([(2, 2)], 3)


words = st.lists(st.sampled_from("ab"), min_size=1, max_size=5)


@given(st.lists(words, min_size=1, max_size=6), words)
def test_phrases_are_found_where_a_plain_scan_finds_them(lines, phrase):
    flat = [(word, number) for number, line in enumerate(lines) for word in line]
    runs = (flat[at : at + len(phrase)] for at in range(len(flat)))
    places = {(run[0][1], run[-1][1]) for run in runs if [word for word, _ in run] == phrase}
    hits, total = found(list(map(" ".join, lines)), f'"{" ".join(phrase)}"', top=99)
    assert set(hits) <= places and total == len(hits)
    # One that shares a cue with a shorter hit is left out.
    assert all(
        any(first <= last_hit and first_hit <= last for first_hit, last_hit in hits) for first, last in places
    )
