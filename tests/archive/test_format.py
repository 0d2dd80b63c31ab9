"""`format-1.zip` holds an archive as the first format wrote it, with its media. It must never be made again."""

import shutil
from pathlib import Path

import pytest

from audiolect.archive import Archive
from audiolect.archive.fingerprint import fingerprint
from audiolect.archive.indexing import Indexed, index
from audiolect.archive.searching import search
from audiolect.pipeline.sample import read_clip


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return tmp_path


def test_the_first_format_is_searched_and_updated(old, radio):
    assert search(old / "index", text="harbour")[0][:3] == (str(old / "media/first.mp3"), 1, 2)
    assert search(old / "index", label="Tune")[0].path == str(old / "media/second.mp3")
    assert search(old / "index", label="Notes")[0].match == "domain"
    assert index([old / "media", radio / "jingle.wav"], old / "index") == Indexed(1, 0, 2, 0, 0, 0)


def test_sound_is_still_described_as_the_first_format_stored_it(old):
    archive = Archive(old / "index")
    energies = read_clip(archive.recording(0)).energies
    words, vectors = fingerprint(energies), archive.space.vectors(energies)
    assert (words == archive.fingerprints.words[: len(words)]).mean() > 0.9
    assert abs(vectors.astype(int) - archive.vectors[: len(vectors)]).max() <= 2
