import csv
import inspect
import re
import shlex
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import typer
from archive_material import make_radio
from detect import simulated_calls
from speech import simulated_speech

import audiolect
from audiolect.cli.commands import app
from audiolect.report.simulation import simulate, write_wav

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def rows_of(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Runs a guide's commands in an empty folder, and gives each one's rows."""
    monkeypatch.chdir(tmp_path)

    def run(guide):
        commands = [
            shlex.split(line) for block in blocks(f"guides/{guide}", "sh") for line in block.splitlines()
        ]
        assert {words[0] for words in commands} == {"audiolect"}
        # The server never ends, and has tests of its own. Its options are still checked.
        return [cli(*words[1:], *["--help"] * (words[1] == "serve")).rows for words in commands]

    return run


def test_the_guide_to_sorting(follow, archive, rng):
    Path("labelled").symlink_to(archive / "new")
    Path("unsorted").symlink_to(archive / "train")
    write_wav(np.concatenate([simulate(sound, 5, rng) for sound in ("siren", "rain")]), Path("night.wav"))
    follow("sorting.md")
    found = audiolect.read_corpus("sorted.xlsx").recordings
    assert np.mean([each.path.parent.name == each.columns["label"] for each in found]) > 0.9
    assert [line.split("\t")[2] for line in Path("night.txt").read_text().splitlines()] == ["siren", "rain"]


def test_the_guide_to_detecting(follow, rng, quick_detector):
    for folder, count in (("annotated", 4), ("nights", 1)):
        for hour in range(count):
            sound, events = simulated_calls.night(rng)
            write_wav(sound, path := Path(f"{folder}/SITE_20240502_0{hour}0000.wav"))
            if folder == "annotated":
                path.with_suffix(".txt").write_text("".join("{}\t{}\t{}\n".format(*each) for each in events))
    assert float(follow("detecting.md")[0][0]["f1"]) > 0.6
    assert rows_of("calls.csv")[0]["clock_time"].startswith("2024-05-02T00:00:0")
    assert len(list(Path("calls").glob("*/*.wav"))) == len(rows_of("calls.csv")) >= 5
    assert "whistle" in Path("activity.html").read_text()
    assert "Begin Time" in Path("review/SITE_20240502_000000.selections.txt").read_text()


def test_the_guide_to_exploring(follow):
    make_radio(Path())
    Path("radio.csv").rename("programmes.csv")
    _, words, *_ = follow("exploring.md")
    assert all("storm" in hit["text"] for hit in words) and len(words) == 2
    assert {Path(hit["path"]).name for hit in rows_of("hits.csv") if float(hit["score"]) > 1} == {
        "talk-1.wav",
        "talk-2.wav",
    }


def test_the_guide_to_adapting(follow, rng):
    simulated_speech.write_corpus(Path(), "train", [0.94, 0.98, 1.02, 1.06], 16, seed=1)
    simulated_speech.write_corpus(Path(), "test", [0.96, 1.04], 6, seed=2)
    words = simulated_speech.WORDS
    Path("lexicon.txt").write_text("".join(f"{word} {way}\n" for word in words for way in words[word]))
    write_wav(simulated_speech.say(["SAKI", "ISA", "KUSE"], rng)[0], Path("interview.wav"))
    scores = [float(rows[0]["wer"]) for rows in follow("adapting.md") if rows]
    assert len(scores) == 3 and max(scores) < 15
    assert "saki isa kuse" in " ".join(Path("interview.srt").read_text().lower().split())


def test_the_python_examples_run(archive, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("sounds").symlink_to(archive / "train")
    Path("new").symlink_to(archive / "new")
    for example in blocks("python.md", "python"):
        exec(example, {})
    assert "new/rain/rain-01.wav rain" in capsys.readouterr().out


def test_the_reference_names_every_command_and_public_name():
    commands = typer.main.get_command(app).commands
    names = [
        *(name for name in commands if name != "speech"),
        *(f"speech {name}" for name in commands["speech"].commands),
    ]
    listed = (ROOT / "docs/commands.md").read_text()
    assert [name for name in names if f"| `{name}" not in listed] == []
    listed = (ROOT / "docs/python.md").read_text()
    assert [name for name in audiolect.__all__ if not re.search(rf"`{name}\b", listed)] == []
    assert [name for name in audiolect.__all__ if not inspect.getdoc(getattr(audiolect, name))] == []


@pytest.mark.parametrize("page", ["methods.md", "architecture.md"])
def test_the_code_that_a_page_names_exists(page):
    paths = re.findall(r"`(\w+/[\w/]+\.py)\b", (ROOT / "docs" / page).read_text())
    assert [
        path for path in paths if not any((home / path).exists() for home in (ROOT, ROOT / "src/audiolect"))
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        there = page.parent / target if target else page
        assert there.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", there.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], (
                anchor
            )


def test_no_two_public_classes_share_a_name():
    sources = (path.read_text() for path in (ROOT / "src").rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"^class ([A-Z]\w*)", text, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
