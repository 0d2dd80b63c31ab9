"""`format-1.zip` holds an archive as the first format wrote it, with its media. It must never be made again."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from audiolect.archive import Archive, migrations
from audiolect.archive.indexing import Indexed, index, plan
from audiolect.archive.searching import class_names, search
from audiolect.core.errors import FileError
from audiolect.pipeline.sample import read_clip


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return tmp_path


def dump(folder):
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as connection:
        return migrations.format_of(connection), list(connection.iterdump())


def check_old_answers(old):
    assert search(old / "index", text="harbour")[0][:3] == (str(old / "media/first.mp3"), 1, 2)
    assert search(old / "index", label="Tune")[0].path == str(old / "media/second.mp3")
    assert search(old / "index", label="Notes")[0].match == "domain"


@pytest.mark.parametrize("away", [False, True])
def test_the_first_format_is_migrated_with_or_without_its_media(old, away):
    if away:
        shutil.rmtree(old / "media")
    check_old_answers(old)
    assert dump(old / "index")[0] == migrations.FORMAT_VERSION


def test_a_read_only_archive_answers_and_stays_as_it_is(old):
    before = dump(old / "index")
    (old / "index/catalogue.sqlite").chmod(0o444)
    check_old_answers(old)
    with pytest.raises(FileError, match="read-only"):
        Archive(old / "index").notes.set_label(1, "Song")
    assert dump(old / "index") == before


def test_a_migration_that_fails_changes_nothing(old, monkeypatch):
    before, statements = dump(old / "index"), migrations._statements
    monkeypatch.setattr(
        migrations,
        "_statements",
        lambda version: [*statements(version), "DELETE FROM labels", "SELECT nothing"],
    )
    with pytest.raises(FileError):
        Archive(old / "index")
    assert dump(old / "index") == before


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o775, 0o770)])
def test_an_archive_is_its_owners_unless_a_group_works_on_it(old, radio, before, after):
    def modes(folder):
        return [path.stat().st_mode & 0o777 for path in (folder, folder / "catalogue.sqlite")]

    assert modes(radio / "index") == [0o700, 0o600]
    (old / "index").chmod(before)
    (old / "index/catalogue.sqlite").chmod(before & 0o666)
    Archive(old / "index")
    assert modes(old / "index") == [after, after & 0o666]


def test_names_return_with_the_model_that_they_were_given_in(old):
    model = old / "index/models" / Archive(old / "index").roles["domains"]
    index(old / "media", old / "index", relearn=True, units=4, domains=2)
    assert "Notes" not in class_names(Archive(old / "index"))
    index(old / "media", old / "index", model=model)
    check_old_answers(old)


def test_a_file_that_the_first_decoder_misread_is_analysed_again_once(old, monkeypatch):
    monkeypatch.setattr(plan, "decodes_otherwise", lambda each: each.path.name == "second.mp3")
    assert index(old / "media", old / "index") == Indexed(0, 1, 1, 0, 0, 0)
    assert index(old / "media", old / "index").unchanged == 2
    check_old_answers(old)


def test_the_first_format_is_updated(old, radio):
    assert index([old / "media", radio / "jingle.wav"], old / "index") == Indexed(1, 0, 2, 0, 0, 0)


def test_sound_is_still_described_as_the_first_format_stored_it(old):
    archive = Archive(old / "index")
    energies = read_clip(archive.recording(0)).energies
    vectors = archive.space.vectors(energies)
    assert abs(vectors.astype(int) - archive.vectors[: len(vectors)]).max() <= 2
