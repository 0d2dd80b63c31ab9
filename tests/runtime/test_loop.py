import shutil

import pytest

import audiolect as al
from audiolect.core.errors import FileError
from audiolect.pipeline import loop
from audiolect.runtime import parallel


@pytest.fixture
def recordings(archive, tmp_path):
    """The second is not audio."""
    (tmp_path / "bad.wav").write_text("not audio")
    good = al.read_corpus(shutil.copytree(archive / "new", tmp_path / "new")).recordings
    return [good[0], al.Recording(tmp_path / "bad.wav"), *good[1:]]


@pytest.mark.parametrize(("batch", "jobs"), [(32, 1), (32, 2), (3, 1), (3, 2)])
def test_every_recording_has_an_outcome_with_its_own_detail(recordings, monkeypatch, batch, jobs):
    monkeypatch.setattr(loop, "BATCH_RECORDINGS", batch)

    def work(clip, number):
        if number == 4:
            raise FileError(clip.recording.name, "is unwanted")
        return number, clip.recording.name

    details = range(len(recordings))
    found = list(
        loop.outcomes(
            loop.clip_by_clip(work, jobs), recordings, "", loop.Reading(), details=details, jobs=jobs
        )
    )
    assert [each.result for each in found] == [
        None if number in (1, 4) else (number, each.name) for number, each in enumerate(recordings)
    ]
    assert [each.error.path for each in found if each.error] == [recordings[1].name, recordings[4].name]
    assert found[0].frames == 200


def test_without_keep_nothing_goes_into_the_cache(recordings, tmp_path, monkeypatch):
    monkeypatch.setenv("AUDIOLECT_CACHE", str(cache := tmp_path / "cache"))
    for keep, entries in ((False, 0), (True, 12)):
        found = list(loop.outcomes(list, recordings, "", loop.Reading(keep=keep), jobs=1))
        assert [each.error is None for each in found] == [True, False, *[True] * 11]
        assert sum(path.is_file() for path in cache.rglob("features/**/*")) == entries


def test_batches_hold_the_frames_asked_for():
    found = parallel.map_in_batches("".join, "abcdef", [5, 1, 1, 1, 9, 1], 6, 2, least_frames=3)
    assert list(found) == ["ab", "cd", "e", "f"]
