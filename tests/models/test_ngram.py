import gzip
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiolect import FileError, read_arpa, write_arpa
from audiolect.models.ngram import arpa, estimate

WORDS = ["a", "b", "c", "d"]
sentences = st.lists(st.lists(st.integers(0, 3), max_size=9), min_size=1, max_size=5)
ARPA = """Made for a test, in the manner of Sphinx.

\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-1 </S>
-99 <S> -0.5
-0.5 café -0.25
-0.75\tNA\t-0.125
-inf never

\\2-grams:
-0.2 <S> café -0.1
-0.3 NA NA

\\3-grams:
-0.05 café NA café
\\end\\
"""


def witten_bell(text, history, word):
    padded = [(5, *sentence, 4) for sentence in text]
    after = [
        s[i]
        for s in padded
        for i in range(max(1, len(history)), len(s))
        if s[i - len(history) : i] == history
    ]
    lower = witten_bell(text, history[1:], word) if history else 1 / 5
    return (after.count(word) + len(set(after)) * lower) / (len(after) + len(set(after))) if after else lower


@given(sentences, st.integers(1, 4))
def test_estimates_equal_the_definition_and_sum_to_one(text, order):
    model = estimate([np.array(sentence, int) for sentence in text], WORDS, order)
    histories = list(itertools.product([0, 1, 3, 5], repeat=order - 1))
    table = model.next_word_table(np.array(histories, int).reshape(len(histories), order - 1))
    expected = [[witten_bell(text, history, word) for word in range(5)] for history in histories]
    np.testing.assert_allclose(np.exp(table), expected)
    np.testing.assert_allclose(np.exp(table).sum(axis=1), 1)
    ngrams = np.array([(*history, word) for history in histories for word in range(5)])
    np.testing.assert_allclose(model.log_probability(ngrams), table.ravel())


@given(sentences, st.integers(1, 4))
def test_arpa_files_round_trip(tmp_path_factory, text, order):
    model, path = (
        estimate([np.array(each, int) for each in text], WORDS, order),
        tmp_path_factory.mktemp("lm") / "lm",
    )
    write_arpa(model, path)
    sentence = np.array([*text[0], 2, 0, 1])
    assert read_arpa(path).score(sentence) == pytest.approx(model.score(sentence), abs=1e-5)
    assert read_arpa(path, WORDS[::-1]).score(3 - sentence) == pytest.approx(model.score(sentence), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.arpa", ARPA.encode()),
        ("windows.lm", ARPA.replace("\n", "\r\n").encode("utf-16")),
        ("packed.arpa.gz", gzip.compress(ARPA.encode())),
    ],
)
def test_other_tools_arpa_files_back_off_rightly(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    model = read_arpa(tmp_path / name)
    assert model.words == ["café", "NA", "never"]
    expected = -0.2 + (-0.1 - 0.25 - 0.75) - 0.05 + (-0.25 - 1)
    assert model.score(np.array([0, 1, 0])) / np.log(10) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("hello", "not an ARPA"),
        (ARPA[:-12], "line 20"),
        (ARPA[:-6], "cut short"),
        (ARPA.replace("-0.3 ", "x "), "line 17"),
    ],
)
def test_broken_arpa_files_name_the_cause(content, cause, tmp_path):
    (tmp_path / "lm").write_text(content)
    with pytest.raises(FileError, match=cause):
        read_arpa(tmp_path / "lm")


def test_a_pruned_file_is_read_alike_in_chunks_of_any_size(tmp_path, monkeypatch):
    """The 4-gram lacks both its prefixes, one 3-gram is repeated, and another has an unknown word."""
    more = "-0.5 NA never NA\n-0.4 NA never NA -0.5\n-1 NA NA who\n\n\\4-grams:\n-0.01 never café never NA\n"
    (tmp_path / "lm").write_text(ARPA.replace("\\end", more + "\\end"))
    ngrams = np.array([[2, 0, 2, 1], [-1, 2, 0, 2], [-1, 1, 2, 1], [1, 2, 1, 0]])
    for size in (7, 40, 1000):
        monkeypatch.setattr(arpa, "_CHUNK_BYTES", size)
        found = read_arpa(tmp_path / "lm").log_probability(ngrams) / np.log(10)
        np.testing.assert_allclose(found, [-0.01, -0.25 - 99, -0.4, -0.5 - 0.125 - 0.5])


def test_a_real_sphinx_model_is_normalised(real_data):
    model = read_arpa(real_data / "an4/unigram.arpa")
    assert np.exp(model.next_word_table(np.array([[1]]))).sum() == pytest.approx(1, abs=0.02)
