import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import wave
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from archive_material import SMALL, content, tune

from audiolect.archive import Archive
from audiolect.archive.catalogue import Catalogue
from audiolect.archive.indexing import Indexed, index
from audiolect.archive.indexing.analysis import Analyser
from audiolect.archive.searching import search
from audiolect.core import progress
from audiolect.core.tiers import TIERS
from audiolect.features import Clip
from audiolect.io import read_corpus
from audiolect.pipeline.sample import sample_clips
from audiolect.programme import find_sounds
from audiolect.report.simulation import write_wav


def label(folder, title, text):
    archive = Archive(folder)
    archive.notes.set_label(int(archive.ids[archive.titles.index(title)]), text)


def labels(folder):
    archive = Archive(folder)
    column = archive.column("label")
    return {Path(title).name: column[place] for place, title in enumerate(archive.titles) if column[place]}


@pytest.fixture
def made(monkeypatch):
    """The parts that `index` makes from now on, by the name of the file."""
    parts, analyse = {}, Analyser._analyse

    def watched(self, clip, task):
        parts[clip.recording.path.name] = task.parts
        return analyse(self, clip, task)

    monkeypatch.setattr(Analyser, "_analyse", watched)
    return parts


def test_the_archive_holds_timelines_words_and_metadata(radio):
    archive = Archive(radio / "index")
    tiers = archive.timelines(0)
    assert list(tiers) == [name for name in TIERS if name != "events"]
    assert tiers["units"].lengths.sum() == tiers["domains"].lengths.sum() == 1400
    assert np.array_equal(tiers["sounds"].starts, find_sounds(Clip(archive.recording(0))).starts)
    assert archive.recording(0).columns == {"genre": "talk", "year": "1990", "aired": "2016-05-01T19:30"}
    assert np.isfinite(archive.positions).all()


def test_the_thread_count_does_not_matter(radio, cli, tmp_path):
    cli("index", radio / "radio.csv", "-o", tmp_path / "index", *SMALL, "--jobs", 3)
    assert content(tmp_path / "index") == content(radio / "index")


def test_only_what_changed_is_analysed_again(own_radio, made, rng):
    media, output = own_radio / "media", own_radio / "index"
    before = Archive(output)
    assert index(media, output) == Indexed(0, 0, 21, 0, 0, 0)
    write_wav(tune(3, rng), media / "new.wav")
    write_wav(tune(3, rng), media / "rain-0.wav")
    (media / "talk-0.wav").unlink()
    (media / "song.wav").rename(media / "renamed.wav")
    (media / "talk-1.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nsunshine\n")
    assert index(media, output, jobs=1) == Indexed(1, 2, 18, 1, 0, 0)
    assert made.keys() == {"new.wav", "rain-0.wav", "talk-1.wav"} and made["talk-1.wav"] == {"words"}
    assert search(output, text="storm") == []
    assert search(output, text="sunshine")[0].start == 1
    assert search(output, media / "rain-0.wav")[0].match == "same"
    after = Archive(output)
    assert np.array_equal(after.positions[0], before.positions[1])
    assert search(before, media / "new.wav")[0].match == "alike"  # An open archive stays usable.
    index(media, output)
    assert after.is_current()


def test_labels_follow_files_and_outlast_every_change(own_radio, rng):
    media, output = own_radio / "media", own_radio / "index"
    for name in ("rain-0", "rain-1", "birds-0", "siren-0"):
        label(output, f"{name}.wav", f"was {name}")
    for old, new in (("rain-0", "swap"), ("rain-1", "rain-0"), ("swap", "rain-1"), ("birds-0", "../out")):
        (media / f"{old}.wav").rename(media / f"{new}.wav")
    write_wav(tune(2, rng), media / "siren-0.wav")
    assert index(media, output).removed == 1
    index(media, output, relearn=True, units=4, domains=2, sample_minutes=0.3)
    (own_radio / "out.wav").rename(media / "back.wav")
    index(media, output)
    assert labels(output) == {
        "rain-0.wav": "was rain-1",
        "rain-1.wav": "was rain-0",
        "back.wav": "was birds-0",
        "siren-0.wav": "was siren-0",
    }


@pytest.mark.parametrize("corpus", ["radio.csv", "media"])
def test_a_drive_that_is_not_mounted_loses_nothing(own_radio, cli, corpus):
    output, media = own_radio / "index", own_radio / "media"
    index(own_radio / corpus, output)
    label(output, "song.wav", "Music")
    media.rename(own_radio / "unmounted")
    media.mkdir()
    cli("index", own_radio / corpus, "-o", output, status=1)
    if corpus == "media":
        assert index([own_radio / "jingle.wav"], output) == Indexed(1, 0, 0, 0, 21, 0)
    assert search(output, text="storm") == []
    media.rmdir()
    (own_radio / "unmounted").rename(media)
    assert index(own_radio / corpus, output).unchanged == 21
    assert labels(output) == {"song.wav": "Music"}


@pytest.fixture
def two_folders(own_radio):
    """An archive of the folders `media` and `talks`."""
    (own_radio / "talks").mkdir()
    for path in (own_radio / "media").glob("talk-*"):
        path.rename(own_radio / "talks" / path.name)
    assert index([own_radio / "media", own_radio / "talks"], own_radio / "index").unchanged == 21
    return own_radio / "media", own_radio / "talks", own_radio / "index"


@pytest.mark.parametrize(
    ("more", "status"),
    [([], 0), (["tlaks"], 1), (["tlaks", "--prune"], 1)],
    ids=["alone", "slip", "pruning a slip"],
)
def test_a_folder_that_is_not_named_stays(two_folders, cli, made, more, status):
    media, talks, output = two_folders
    before, result = content(output), cli("index", media, *more, "-o", output, status=status)
    assert "3 recordings of earlier runs stay" in result.stderr
    assert len(search(output, text="storm")) == 2 and content(output) == before
    assert index([media, talks], output).unchanged == 21 and not made
    assert index(media, output, prune=True).removed == 3
    assert search(output, text="storm") == [] and len(content(output)[0][0]) == 18


def test_an_empty_mount_point_stops_only_a_run_that_would_prune(two_folders, cli, rng):
    media, talks, output = two_folders
    talks.rename(talks.with_name("unplugged"))
    talks.mkdir()
    write_wav(tune(2, rng), media / "20240502_050000.wav")
    before = content(output)
    assert (
        not cli("index", media, talks, "-o", output, "--prune", status=1).rows and content(output) == before
    )
    [counts] = cli("index", media, talks, "-o", output, status=1).rows
    assert (counts["added"], counts["away"], counts["removed"]) == ("1", "3", "0")
    assert search(output, where="recorded>=2024-05-02").total == 1
    with pytest.warns(match="no audio"):
        assert index([media, talks], output).unchanged == 19


def test_a_copy_in_another_folder_does_not_take_the_place_of_its_original(own_radio):
    copy = shutil.copyfile(own_radio / "media/song.wav", own_radio / "copy.wav")
    assert index(copy, own_radio / "index") == Indexed(1, 0, 0, 0, 0, 0)
    assert len(Archive(own_radio / "index")) == 22


def test_what_leaves_its_table_or_folder_is_hidden_and_comes_back_for_nothing(own_radio, made):
    table, output = own_radio / "radio.csv", own_radio / "index"
    rows = table.read_text()
    table.write_text("".join(row for row in rows.splitlines(True) if "talk-0" not in row))
    assert index(table, output).removed == 1
    (own_radio / "media/talk-1.wav").rename(own_radio / "out.wav")
    assert index(own_radio / "media/song.wav", output).removed == 1
    assert search(output, text="storm") == []
    table.write_text(rows)
    (own_radio / "out.wav").rename(own_radio / "media/talk-1.wav")
    assert index(table, output).added == 2
    assert len(search(output, text="storm")) == 2 and not made


@pytest.mark.parametrize("change", ["model", "relearn"])
def test_a_new_model_redoes_only_what_depends_on_it_and_waits_for_a_drive(
    two_folders, sounds_model, made, change
):
    media, talks, output = two_folders
    options, parts = {
        "model": ({"model": sounds_model}, {"events", "classifier"}),
        "relearn": (
            {"relearn": True, "units": 4, "domains": 2, "sample_minutes": 0.3},
            {"space", "units", "domains"},
        ),
    }[change]
    stored, unplugged = content(output)[0], talks.rename(talks.with_name("unplugged"))
    assert index(media, output, **options) == Indexed(0, 18, 0, 0, 3, 0)
    for before, after in zip(stored[:2], content(output)[0], strict=False):
        assert [row for row in before if row[0] <= 3] == [row for row in after if row[0] <= 3]
    unplugged.rename(talks)
    assert index(media, output) == Indexed(0, 3, 18, 0, 0, 0)
    assert len(made) == 21 and all(each == parts for each in made.values())


def test_pruning_drops_the_sound_but_not_the_label(own_radio):
    label(own_radio / "index", "song.wav", "Music")
    (own_radio / "media").rename(own_radio / "gone")
    assert index(own_radio / "jingle.wav", own_radio / "index", prune=True).removed == 21
    assert len(content(own_radio / "index")[0][0]) == 1
    index(own_radio / "gone", own_radio / "index")
    assert labels(own_radio / "index") == {"song.wav": "Music"}


def test_an_archive_moves_with_its_media_or_alone(own_radio, tmp_path):
    assert search(own_radio / "index", text="harbour")[0].path == str(own_radio / "media/talk-0.wav")
    index(own_radio / "radio.csv", own_radio / "index")
    alone = (own_radio / "index").rename(tmp_path / "alone")
    assert search(alone, text="harbour")[0].path == str(own_radio / "media/talk-0.wav")
    assert index(own_radio / "radio.csv", alone).unchanged == 21


KILLED = """
import os, signal, sys
from audiolect.archive.indexing import command, writer
command._SAVE_EVERY_SECONDS = 0
module = command if hasattr(command, sys.argv[1]) else writer
work, calls = getattr(module, sys.argv[1]), []
def dying(*arguments, **options):
    result = work(*arguments, **options)
    calls.append(1)
    if len(calls) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    return result
setattr(module, sys.argv[1], dying)
command.index(sys.argv[3], sys.argv[4], units=8, domains=4, sample_minutes=1, jobs=1)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_run_is_finished_by_the_next(radio, cli, tmp_path):
    for point in (("make_plan", "1"), ("_store_sound", "6"), ("_analyse", "1")):
        killed = subprocess.run([sys.executable, "-c", KILLED, *point, radio / "radio.csv", tmp_path])
        assert killed.returncode == -signal.SIGKILL
        assert len(Archive(tmp_path)) == {"make_plan": 0, "_store_sound": 5, "_analyse": 21}[point[0]]
    cli("index", radio / "radio.csv", "-o", tmp_path)
    assert content(tmp_path) == content(radio / "index")


def test_a_second_writer_waits_and_labels_can_be_typed_meanwhile(own_radio):
    waiting, results = threading.Event(), []

    class Listener:
        def track(self, items, count, description, frames):
            return items

        def say(self, message):
            waiting.set()

    def second():
        with progress.showing(Listener()):
            results.append(index([own_radio / "media", own_radio / "jingle.wav"], own_radio / "index"))

    thread = threading.Thread(target=second)
    with Catalogue(own_radio / "index").sole_indexer():
        thread.start()
        assert waiting.wait(60)
        label(own_radio / "index", "song.wav", "Music")
        assert not results
    thread.join()
    assert results[0].added == 1
    assert labels(own_radio / "index") == {"song.wav": "Music"}


def test_bad_files_are_named_and_odd_ones_are_kept(own_radio, cli, rng):
    media, odd = own_radio / "media", os.fsdecode(b"caf\xe9 '; --.wav")
    (media / "empty.wav").touch()
    (media / "rain-0.wav").write_text("no longer audio")
    (media / "rain-1.srt").write_text("not subtitles")
    write_wav(np.zeros(16_000), media / "silence.wav")
    write_wav(tune(3, rng), media / odd)
    result = cli("index", media, "-o", own_radio / "index", "--quiet", status=1)
    assert [Path(line.split(": ")[1]).name for line in result.stderr.splitlines()] == [
        "empty.wav", "rain-0.wav", "rain-1.srt",
    ]  # fmt: skip
    assert len(Archive(own_radio / "index")) == 22
    assert search(own_radio / "index", media / odd)[0].path == str(media / odd)


def test_cuts_keep_the_times_of_their_file(radio, own_radio):
    (own_radio / "cuts.csv").write_text(
        "path,start,end,text\nmedia/talk-2.wav,0,3,first\nmedia/talk-2.wav,3,9,second\n"
    )
    index(own_radio / "cuts.csv", own_radio / "index", prune=True)
    assert search(own_radio / "index", radio / "jingle.wav")[0].start == pytest.approx(4.25, abs=0.05)
    assert search(own_radio / "index", text="second")[0][1:3] == (3, 9)


def test_a_classifier_gives_classes_to_search_by(sounds_model, own_radio, cli):
    arguments = "index", own_radio / "radio.csv", "-o", own_radio / "index", "--model", sounds_model
    before = Archive(own_radio / "index")
    before.notes.set_name(int(before.tier("domains").terms[0]), "Tunes")
    assert cli(*arguments).rows[0]["changed"] == "21"
    assert search(own_radio / "index", label="Tunes")[0].match == "domain"
    assert cli(*arguments).rows[0]["unchanged"] == "21"
    hits = search(own_radio / "index", label="rain", where="year<1000")
    assert sorted(Path(hit.path).stem for hit in hits) == [f"rain-{n}" for n in range(4)]
    opened = Archive(own_radio / "index")
    place = opened.titles.index("siren-0.wav")
    opened.notes.set_label(int(opened.ids[place]), "Street")
    assert [hit.match for hit in search(opened, label="siren", where="path=siren-0.wav")] == ["event"]


def test_a_new_archive_takes_its_units_and_domains_from_a_model(radio, tmp_path):
    model = radio / "index/models" / Archive(radio / "index").roles["units"]
    index(radio / "media/talk-0.wav", tmp_path, model=model)
    for tier, steps in Archive(radio / "index").timelines(0).items():
        assert np.array_equal(Archive(tmp_path).timelines(0)[tier].lengths, steps.lengths)


def test_one_short_recording_makes_an_archive(radio, tmp_path):
    index(radio / "jingle.wav", tmp_path)
    assert search(tmp_path, radio / "jingle.wav")[0].match == "same"


def test_what_is_not_an_archive_is_refused(own_radio, cli):
    assert "other files" in cli("index", own_radio / "media", "-o", own_radio / "media", status=1).stderr
    assert (
        "cannot be used" in cli("index", own_radio / "media", "-o", own_radio / "radio.csv", status=1).stderr
    )
    assert "is not an archive" in cli("search", own_radio, "--text", "x", status=1).stderr
    catalogue = own_radio / "index/catalogue.sqlite"
    with closing(sqlite3.connect(catalogue)) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert "newer audiolect" in cli("index", own_radio / "media", "-o", own_radio / "index", status=1).stderr
    shutil.copyfile(own_radio / "jingle.wav", catalogue)
    assert "not a database" in cli("search", own_radio / "index", "--text", "x", status=1).stderr


def test_each_channel_of_a_call_is_a_recording_of_its_own(cli, tmp_path, rng):
    sides = [tune(3, rng), tune(3, rng)]
    with wave.open(str(tmp_path / "call.wav"), "wb") as file:
        file.setparams((2, 2, 16_000, 0, "NONE", ""))
        file.writeframes((np.column_stack(sides) * 32767).astype("<i2").tobytes())
    (table := tmp_path / "calls.csv").write_text("path,audio_channel\ncall.wav,1\ncall.wav,2\n")
    assert index(table, tmp_path / "index", units=4, domains=2).added == 2
    table.write_text("path,audio_channel\ncall.wav,2\ncall.wav,1\n")
    assert index(table, tmp_path / "index").unchanged == 2
    rows = cli("search", tmp_path / "index", "--where", "path~call").rows
    assert [row["audio_channel"] for row in rows] == ["1", "2"]
    archive = Archive(tmp_path / "index")
    for place, side in enumerate(sides):
        heard = Clip(archive.recording(place)).energies
        np.testing.assert_allclose(heard[:, -1], Clip.from_samples(side).loudness, atol=0.5)


def test_a_long_recording_among_short_ones_fills_the_sample(tmp_path, rng):
    for number, seconds in enumerate([1] * 10 + [100]):
        write_wav(0.1 * rng.standard_normal(16_000 * seconds), tmp_path / f"{number}.wav")
    for asked, expected in ((70, 70), (500, 110)):
        clips = sample_clips(read_corpus(tmp_path).recordings, asked, 0, None)
        assert sum(clip.n_frames for clip in clips) == pytest.approx(100 * expected, abs=5)


def test_learning_is_resumed_and_an_unfinished_archive_says_so(radio, cli, tmp_path, interrupted):
    def run():
        if (tmp_path / "index").exists():
            assert "no recordings to search" in cli("search", tmp_path / "index", "--text", "storm").stderr
        return index(radio / "radio.csv", tmp_path / "index", units=8, domains=4, sample_minutes=1)

    assert interrupted(run, every=9)[1] > 3
    assert content(tmp_path / "index") == content(radio / "index")
