import json
import re
from html.parser import HTMLParser

import numpy as np
from archive_material import MARKUP
from explorer_material import plant

from audiolect import DetectionEvaluation, Evaluation, inspect
from audiolect.archive import Archive
from audiolect.archive.indexing import index
from audiolect.archive.marks import Mark
from audiolect.detect.accuracy import ClassResult
from audiolect.report.page import clock, colour, duration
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


def test_an_evaluation_says_what_was_evaluated_and_lists_its_folds_in_order(tmp_path):
    folds = [str(number) for number in range(1, 12)]
    figures = Evaluation(folds, ["a"] * 11, ["a"] * 11, np.ones(11), folds).as_dict() | {
        "about": {"Corpus": MARKUP}
    }
    (tmp_path / "scores.json").write_text(json.dumps(figures))
    write_report(tmp_path / "scores.json", tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert f"Corpus\n{MARKUP}" in text
    assert re.findall(r"Fold (\d+)", text) == folds


def test_a_detectors_report_has_its_rates_and_marks_the_threshold_used(tmp_path):
    owls = ClassResult(MARKUP, 4, 0.5, np.array([0.9, 0.6, 0.2]), np.array([True, False, True]))
    write_report(DetectionEvaluation([owls], 360_000), tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert f"{MARKUP} 4 2 50.0% 25.0% 0.333 1.0 0.50" in " ".join(page.text.split())
    assert page.attributes.count(("points", "121.0,126.0 121.0,6.0")) == 1


def test_every_value_is_listed_in_its_own_colour_and_nothing_needs_hovering(radio, tmp_path):
    write_report(radio / "index", tmp_path / "report.html", by="path", audio=False)
    page = Page(tmp_path / "report.html")
    assert len({value for name, value in page.attributes if name == "fill"}) == 21
    assert page.tags.count("title") == 1
    assert "title" not in dict(page.attributes)
    assert len({colour(rank) for rank in range(200)}) == 200
    assert [clock(2820.7), clock(3725), duration(59.7), duration(7195)] == [
        "47:00",
        "1:02:05",
        "1\xa0min 0\xa0s",
        "2\xa0h 0\xa0min",
    ]


def rows_of_heat_map(path, day):
    row = re.search(f'<th scope="row">{day}</th>(.*?)</tr>', path.read_text())[1]
    return ["-" if "unrecorded" in style else text for style, text in re.findall("<td(.*?)>(.*?)</td>", row)]


def test_detections_are_counted_by_day_and_hour(cli, tmp_path):
    times = ["2024-06-01T23:59:59.500", "2024-06-02T00:00:01.000", "2024-06-02T00:30:00.000", ""]
    rows = [f"night.wav,{start},{start + 1},owl,0.9,{time}\n" for start, time in enumerate(times)]
    (tmp_path / "events.csv").write_text("path,start,end,label,score,clock_time\n" + "".join(rows))
    cli("report", tmp_path / "events.csv", "-o", tmp_path / "report.html")
    assert rows_of_heat_map(tmp_path / "report.html", "2024-06-01") == [""] * 23 + ["1", "1"]
    assert rows_of_heat_map(tmp_path / "report.html", "2024-06-02") == ["2"] + [""] * 23 + ["2"]
    assert "For 1 event the time of day is not known" in Page(tmp_path / "report.html").text


def test_clock_times_that_a_spreadsheet_made_ambiguous_do_not_stop_a_report(cli, tmp_path):
    rows = "path,start,end,label,clock_time\nSITE_20240502_050000.wav,1,2,owl,02/05/2024 05:00\n"
    (tmp_path / "events.csv").write_text(rows)
    cli("report", tmp_path / "events.csv", "-o", tmp_path / "report.html")
    assert rows_of_heat_map(tmp_path / "report.html", "2024-05-02")[5] == "1"


def test_a_label_that_was_taken_back_is_not_counted_as_typed(own_radio):
    archive = Archive(own_radio / "index")
    first, second = archive.ids[:2].tolist()
    for recording, label in [(first, "owl"), (second, "owl"), (second, "")]:
        archive.notes.set_label(recording, label)
    assert inspect(own_radio / "index")["typed labels"] == 1


def test_an_archives_activity_follows_the_users_verdicts_and_shows_what_was_not_recorded(own_radio):
    (own_radio / "timed.csv").write_text("path,recorded\nmedia/talk-0.wav,2024-06-01 04:59:55\n")
    index(own_radio / "timed.csv", own_radio / "index", jobs=1)
    plant(
        own_radio / "index",
        "events",
        "talk-0.wav",
        [(1, 2, "owl", 0.9), (3, 4, "owl", 0.9), (8, 9, "owl", 0.9)],
    )
    Archive(own_radio / "index").notes.change_marks(
        1, [Mark("rejected", 3, 4, "owl"), Mark("event", 11, 12, "owl")]
    )
    write_report(own_radio / "index", own_radio / "report.html", audio=False)
    assert rows_of_heat_map(own_radio / "report.html", "2024-06-01") == ["-"] * 4 + ["1", "2"] + [
        "-"
    ] * 18 + ["3"]
