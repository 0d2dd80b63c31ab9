"""Scoring, against an edit distance and the normal approximation."""

import json
from functools import cache

import numpy as np
import pytest
from speech.simulated_speech import write_rows

from audiolect.speech.scoring import count_errors, difference_interval
from audiolect.speech.spelling import plain_words


@cache
def edit_distance(a, b):
    if not a or not b:
        return len(a + b)
    return min(
        edit_distance(a[1:], b) + 1, edit_distance(a, b[1:]) + 1, edit_distance(a[1:], b[1:]) + (a[0] != b[0])
    )


@pytest.fixture
def reference(tmp_path):
    rows = [
        ("path", "speaker", "text"),
        ("a.wav", "Ann", "One, two: THREE!"),
        ("b.wav", "ann", "it's"),
        ("c.wav", "Bo", "x"),
    ]
    return write_rows(tmp_path / "reference.csv", rows)


def test_errors_are_the_edit_distance(rng):
    left, right = (["".join(rng.choice(list("abc"), rng.integers(7))) for _ in range(100)] for _ in range(2))
    counts = count_errors([" ".join(each) for each in left], [" ".join(each) for each in right])
    assert counts[:, 1:].sum(axis=1).tolist() == list(map(edit_distance, left, right))
    assert counts[:, 0].tolist() == list(map(len, left))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("hello,world", ["hello", "world"]),
        ("[noise] yes <unk>[door slams]no {breath} ++UM++ !SIL </s>", ["yes", "no"]),
        ("\u2018It\u2019s 1,000.5\u2019 ♪ or(so)", ["it's", "1,000.5", "or", "so"]),
        ("a < b, c > d", ["a", "b", "c", "d"]),
        ("नमस्ते। दुनिया", ["नमस्ते", "दुनिया"]),
    ],
)
def test_what_counts_as_a_word(text, words):
    assert plain_words(text) == words


def test_unspaced_scripts_have_a_character_error_rate(cli, tmp_path):
    true = write_rows(tmp_path / "true.csv", [("path", "text"), ("a.wav", "今天天气很好。")])
    heard = write_rows(tmp_path / "heard.csv", [("path", "text"), ("a.wav", "今天 天汽 很好")])
    result = cli("speech", "score", true, heard)
    assert result.rows[0]["cer"] == "16.67"
    assert "read cer" in result.stderr


def test_the_interval_is_paired_and_widens_with_blocks(rng):
    shared, extra = rng.poisson(20, 400), rng.poisson(1, 200).repeat(2)
    first, second = (
        np.column_stack([np.full(400, 50), each, 0 * each, 0 * each]) for each in (shared + extra, shared)
    )
    for blocks, count in [(range(400), 400), (np.arange(400) // 2, 200)]:
        expected = (extra.mean() + np.array([-1.96, 1.96]) * extra.std() / count**0.5) / 50
        assert difference_interval(first, second, list(blocks), 0) == pytest.approx(expected, abs=2e-4)


def test_scores_by_column_and_against_a_baseline(cli, reference, tmp_path):
    heard = write_rows(
        tmp_path / "h.csv", [("path", "text"), ("c.wav", ""), ("a.wav", "one to three"), ("b.wav", "IT'S so")]
    )
    assert cli("speech", "score", reference, heard, "--by", "speaker").stdout == (
        "group,recordings,words,substitutions,deletions,insertions,wer,cer\n"
        "all,3,5,1,1,1,60.0,25.0\nAnn,2,4,1,0,1,50.0,20.0\nBo,1,1,0,1,0,100.0,100.0\n"
    )
    cli(
        "speech",
        "score",
        reference,
        heard,
        "--baseline",
        reference,
        "--resample",
        "speaker",
        "-o",
        tmp_path / "s.json",
    )
    (row,) = json.loads((tmp_path / "s.json").read_text())
    assert [row[name] for name in ("baseline_wer", "difference", "low", "high")] == [0, 60, 50, 100]


def test_a_missing_hypothesis_is_named_and_counts_as_deleted(cli, reference, tmp_path):
    heard = write_rows(
        tmp_path / "h.csv", [("path", "text"), (tmp_path / "b.wav", "it's"), (tmp_path / "c.wav", "x")]
    )
    result = cli("speech", "score", reference, heard, status=1)
    assert "a.wav: is not in" in result.stderr
    assert result.rows[0]["deletions"] == "3"


def test_tables_that_cannot_be_scored(cli, reference, tmp_path):
    other = write_rows(tmp_path / "other.csv", [("path", "text"), ("z.wav", "x")])
    bare = write_rows(tmp_path / "bare.csv", [("path", "label"), ("a.wav", "x")])
    assert "names none" in cli("speech", "score", reference, other, status=1).stderr
    assert "no text column" in cli("speech", "score", reference, bare, status=1).stderr
    assert "no words" in cli("speech", "score", bare, reference, status=1).stderr
    assert "no column" in cli("speech", "score", reference, reference, "--by", "age", status=1).stderr
