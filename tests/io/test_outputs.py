import json
import os
import sys

import numpy as np
import openpyxl
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from audiolect import Evaluation, read_corpus
from audiolect.cli.terminal import printable
from audiolect.io.tables.writing import write_table
from audiolect.io.text.subtitles import Cue, read_subtitles, write_subtitles

AWKWARD = [
    "=SUM(A1)",
    "+cmd",
    "@x",
    "'=kept",
    "-3",
    'say "hi", twice',
    "two\nlines",
    "007",
    "NA",
    "žluť;\ttab",
]


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl"])
def test_awkward_text_survives_a_round_trip(ending, tmp_path):
    path = tmp_path / f"table.{ending}"
    write_table(["path", "label"], [[f"={number}.wav", label] for number, label in enumerate(AWKWARD)], path)
    corpus = read_corpus(path)
    assert corpus.column("label") == AWKWARD
    assert corpus.recordings[0].name == "=0.wav"


def test_formulas_stay_text(tmp_path):
    for ending in ("csv", "xlsx", "json"):
        write_table(["label", "score"], [["=1+1", -0.5], ["-2", 1]], tmp_path / f"t.{ending}")
    assert (tmp_path / "t.csv").read_text() == "label,score\n'=1+1,-0.5\n-2,1\n"
    cell = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert json.loads((tmp_path / "t.json").read_text())[0] == {"label": "=1+1", "score": -0.5}


def test_a_terminal_is_not_sent_control_characters():
    assert printable("\x1b[31m[red]é\r") == "\\x1b[31m[red]é\\r"


def test_subtitles_keep_their_words_as_text(tmp_path):
    cues = [Cue(1, 2.5, "<unk> a&amp;b --> {\\i1} x < y"), Cue(3601, 3602.001, "1984")]
    for name in ("a.srt", "a.vtt"):
        write_subtitles(cues, tmp_path / name)
        assert read_subtitles(tmp_path / name) == cues
    assert "00:00:01.000 --> 00:00:02.500\n&lt;unk&gt; a&amp;amp;b --&gt;" in (tmp_path / "a.vtt").read_text()


def test_scores_equal_scikit_learns_and_scipys(rng):
    truth, predicted = rng.choice(list("abc"), (2, 90), p=[0.6, 0.3, 0.1]).tolist()
    result = Evaluation([""] * 90, truth, predicted, np.full(90, 0.9), [""] * 90)
    np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(truth, predicted))
    assert result.mean_recall == pytest.approx(metrics.balanced_accuracy_score(truth, predicted))
    assert result.interval == pytest.approx(
        tuple(binomtest(result.correct.sum(), 90).proportion_ci(method="wilson"))
    )
    assert result.calibration_error == pytest.approx(0.9 - metrics.accuracy_score(truth, predicted))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_name_that_is_not_utf8_is_read_back(tmp_path, ending):
    (path := tmp_path / os.fsdecode(b"caf\xe9.wav")).touch()
    write_table(["path"], [[str(path)]], table := tmp_path / f"table.{ending}")
    assert [each.path for each in read_corpus(table).recordings] == [path]
