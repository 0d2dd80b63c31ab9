import os
import stat

import pytest

import audiolect as al
from audiolect.core.files import check_outputs, is_own_output, replacing

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


def write(path, text):
    with replacing(path) as file:
        file.write(text.encode())


def texts(folder):
    return {each.name: each.read_text() for each in folder.iterdir()}


def test_what_a_user_wrote_or_edited_is_kept_once_and_our_own_output_is_replaced(tmp_path, caplog):
    (talk := tmp_path / "talk.txt").write_text("typed")
    for text in ("first", "second", "third"):
        write(talk, text)
    assert texts(tmp_path) == {"talk.txt": "third", "talk.txt.bak": "typed"}
    for text in ("fixed", "typed", "fixed"):
        talk.write_text(text)
        assert not is_own_output(talk)
        write(talk, "fourth")
        assert is_own_output(talk)
    assert texts(tmp_path) == {"talk.txt": "fourth", "talk.txt.bak": "typed", "talk.txt.2.bak": "fixed"}
    assert [line.split()[-1] for line in caplog.messages] == ["talk.txt.bak", "talk.txt.2.bak"] * 2


def test_a_users_file_stays_theirs_after_an_output_that_equals_it(tmp_path):
    (talk := tmp_path / "talk.txt").write_text("hello")
    write(talk, "hello")
    assert texts(tmp_path) == {"talk.txt": "hello"}
    write(talk, "hollow")
    assert texts(tmp_path) == {"talk.txt": "hollow", "talk.txt.bak": "hello"}


def test_a_failure_and_an_empty_file_leave_no_copy(tmp_path):
    (tmp_path / "typed.txt").write_text("typed")
    (tmp_path / "empty.txt").touch()
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "typed.txt"):
        raise KeyboardInterrupt
    write(tmp_path / "empty.txt", "new")
    assert texts(tmp_path) == {"typed.txt": "typed", "empty.txt": "new"}


def test_a_command_says_that_it_kept_a_copy_even_if_quiet(cli, archive, tmp_path):
    (output := tmp_path / "frames.npy").write_text("mine")
    command = "features", archive / "new/rain/rain-01.wav", "-o", output, "--quiet"
    assert "kept as frames.npy.bak" in cli(*command).stderr
    assert not cli(*command, "--absolute").stderr
    assert sorted(each.name for each in tmp_path.iterdir()) == ["frames.npy", "frames.npy.bak"]


@pytest.mark.parametrize("name", ["catalogue.sqlite", "catalogue.sqlite-journal", "models/a.model", "link"])
def test_no_output_goes_over_a_part_of_any_archive(tmp_path, name):
    (tmp_path / "catalogue.sqlite").write_text("rows")
    (tmp_path / "link").symlink_to("catalogue.sqlite")
    with pytest.raises(al.UsageError, match="part of an archive"):
        check_outputs([tmp_path / name])
    check_outputs([tmp_path / "report.html", tmp_path / "other/models/a.model"])


def modes(folder):
    return {stat.S_IMODE(each.stat().st_mode) for each in folder.rglob("*")}


@posix_only
@pytest.mark.parametrize(
    ("before", "after", "inside"),
    [(None, 0o700, {0o700, 0o600}), (0o755, 0o700, {0o700, 0o600}), (0o2770, 0o2770, {0o2770, 0o660})],
)
def test_the_cache_is_its_owners_unless_it_was_shared(archive, tmp_path, monkeypatch, before, after, inside):
    monkeypatch.setenv("AUDIOLECT_CACHE", str(cache := tmp_path / "cache"))
    if before:
        cache.mkdir()
        cache.chmod(before)
    al.discover(archive / "new/rain", tmp_path / "model", units=4, domains=2, symbols=8)
    assert stat.S_IMODE(cache.stat().st_mode) == after
    assert modes(cache) == inside


@posix_only
def test_a_folder_that_holds_other_things_too_keeps_its_mode(tmp_path, monkeypatch):
    monkeypatch.setenv("AUDIOLECT_CACHE", str(tmp_path))
    for folder in (tmp_path, tmp_path / "features", tmp_path / "theirs"):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
    write(tmp_path / "theirs/out.txt", "new")
    found = [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("", "theirs", "features", "outputs")]
    assert found == [0o755, 0o755, 0o700, 0o700]
