import json
from html.parser import HTMLParser

import numpy as np
from archive_material import MARKUP

from audiolect import Evaluation
from audiolect.archive import Archive
from audiolect.report.reporting import write_report


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data + "\n"

    def is_self_contained(self):
        sources = [value for name, value in self.attributes if name in ("src", "href", "onerror")]
        return "script" not in self.tags and all(each.startswith("data:") for each in sources)


def test_an_archives_report_is_one_file_in_which_text_stays_text(own_radio, cli):
    archive = Archive(own_radio / "index")
    archive.notes.set_name(int(archive.tier("domains").terms[0]), "</h3>Tunes")
    cli(
        "report", own_radio / "index", "-o", own_radio / "report.html", "--by", "genre", "--title", "<b>Radio"
    )
    page = Page(own_radio / "report.html")
    assert page.is_self_contained()
    assert (page.tags.count("circle"), "audio" in page.tags) == (21, True)
    assert all(text in page.text for text in (MARKUP, "</h3>Tunes", "<b>Radio", "Domains by genre"))
    cli("report", own_radio / "index", "-o", own_radio / "report.html", "--no-audio")
    assert "audio" not in Page(own_radio / "report.html").tags


def test_an_evaluation_and_its_json_give_the_same_report(cli, tmp_path):
    truth, predicted = ["a", "a", MARKUP, MARKUP], ["a", "c", MARKUP, MARKUP]
    evaluation = Evaluation(list("wxyz"), truth, predicted, np.full(4, 0.8), list("1212"))
    write_report(evaluation, tmp_path / "direct.html", title="scores")
    (tmp_path / "scores.json").write_text(json.dumps(evaluation.as_dict()))
    cli("report", tmp_path / "scores.json", "-o", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert page.is_self_contained()
    assert all(text in page.text for text in ("75.0%", MARKUP, "a → c", "Fold 2"))
    assert page.text == Page(tmp_path / "direct.html").text


def test_wrong_reports_say_why(radio, cli, tmp_path):
    output = "-o", tmp_path / "report.html"
    assert "neither an archive" in cli("report", radio / "radio.csv", *output, status=1).stderr
    assert "is not an archive" in cli("report", radio, *output, status=1).stderr
    assert "no column" in cli("report", radio / "index", *output, "--by", "hue", status=2).stderr
    assert "can be .html" in cli("report", radio / "index", "-o", radio / "radio.csv", status=2).stderr
