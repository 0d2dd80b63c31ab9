import json
import os
import sys

import numpy as np
import openpyxl
import pytest
from praatio import textgrid
from scipy.stats import binomtest
from sklearn import metrics

from audiolect import Evaluation, Segment, UsageError, read_corpus
from audiolect.cli.terminal import printable
from audiolect.io.annotations.writing import timeline_files, write_segments
from audiolect.io.tables.writing import write_table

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


def test_timeline_formats(tmp_path):
    segments = [Segment("in/my clip.wav", 1, 1.5, 'a "b"'), Segment("in/my clip.wav", 2, 3.25, "c\nd")]
    for ending in ("txt", "TextGrid", "ctm", "rttm"):
        write_segments(segments, timeline_files(tmp_path / f"{{name}}.{ending}", ["in/my clip.wav"]), "units")
    assert (tmp_path / "my clip.txt").read_text() == '1.000000\t1.500000\ta "b"\n2.000000\t3.250000\tc%0Ad\n'
    assert (tmp_path / "my clip.ctm").read_text().split("\n")[0] == 'my%20clip 1 1.000 0.500 a%20"b"'
    assert (tmp_path / "my clip.rttm").read_text().split("\n")[
        1
    ] == "SPEAKER my%20clip 1 2.000 1.250 <NA> <NA> c%0Ad <NA> <NA>"
    tier = textgrid.openTextgrid(tmp_path / "my clip.TextGrid", includeEmptyIntervals=False).getTier("units")
    assert [tuple(entry) for entry in tier.entries] == [segment[1:] for segment in segments]


def test_recordings_never_share_a_label_file():
    with pytest.raises(UsageError, match="holds one recording"):
        timeline_files("all.TextGrid", ["a.wav", "b.wav"])
    files = timeline_files("out/{name}.txt", ["x/a.wav", "../a.wav"]).values()
    assert len(set(files)) == 2
    assert {str(each.parent) for each in files} == {"out"}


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
