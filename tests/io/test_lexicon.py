import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiolect.core.errors import FileError
from audiolect.io import read_lexicon


@pytest.mark.parametrize(
    "text",
    [
        ";;; CMUdict\nA  AH0\nA(2)  EY1 # the letter\n#HASH  HH AE1 SH\n",
        "A\tAH0\r\nA\tEY1\r\nA\tEY1\r\n\r\n#HASH\tHH AE1 SH #1\r\n",
        "A\t0.99\t0.04\t1.2\t0.97\tAH0\nA\t1\t0\t1\t1\tEY1\n#HASH\tHH AE1 SH\n",
        "A [a] 0.5 AH0\nA [] EY1\n#HASH [#HASH TAG] HH AE1 SH\n",
        "A 1.0 AH0\nA 0.25 EY1\n#HASH 1 HH AE1 SH\n",
    ],
)
def test_each_toolkits_spelling(tmp_path, text):
    (tmp_path / "lexicon").write_text(text)
    assert read_lexicon(tmp_path / "lexicon") == {"A": [("AH0",), ("EY1",)], "#HASH": [("HH", "AE1", "SH")]}


@pytest.mark.parametrize(("text", "cause"), [("", "no words"), ("A AH\nB\n", "line 2 has no phones")])
def test_faults_are_named(tmp_path, text, cause):
    (tmp_path / "lexicon").write_text(text)
    with pytest.raises(FileError, match=cause):
        read_lexicon(tmp_path / "lexicon")


SYMBOL = st.text("abÉžʃəŋя中'@", min_size=1, max_size=4)


@given(st.dictionaries(SYMBOL, st.lists(SYMBOL, min_size=1, max_size=5), min_size=1))
def test_any_script_reads_back(tmp_path_factory, words):
    path = tmp_path_factory.mktemp("any") / "lexicon"
    path.write_text("".join(f"{word} {' '.join(phones)}\n" for word, phones in words.items()), "utf-8")
    assert read_lexicon(path) == {word: [tuple(phones)] for word, phones in words.items()}


def test_real_lexicons(real_data):
    assert read_lexicon(real_data / "an4/lexicon.txt")["AND"] == [("AE", "N", "D"), ("AH", "N", "D")]
    assert read_lexicon(real_data / "speechocean/lexicon.txt")["A"] == [("AH0",), ("EY0",)]


def test_a_digit_may_be_a_phone(tmp_path):
    (tmp_path / "lexicon").write_text("y 1\nyn 1 n\nun 9 n\n")
    assert read_lexicon(tmp_path / "lexicon") == {"y": [("1",)], "yn": [("1", "n")], "un": [("9", "n")]}
