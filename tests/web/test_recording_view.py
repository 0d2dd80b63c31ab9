"""A long recording in a browser: playing, its address, and labelling its stretches."""

import pytest
from browsers import ENTER, RIGHT, chromium_only, eventually

from audiolect.archive import Archive
from audiolect.archive.labelling import export
from audiolect.archive.searching import class_names, search

IS_IN_VIEW = (
    "(({ x, y }) => each.contains(document.elementFromPoint(x + 9, y + 9)))(each.getBoundingClientRect())"
)


def seconds_played(page):
    return page.run("return document.querySelector('audio').currentTime")


def test_the_spoken_line_is_in_view_and_the_moment_outlasts_reload_and_back(page, long_view):
    page.visit(long_view)
    page.press(f"g6:40{ENTER}")
    page.find(".transcript [aria-current]", "after 399 seconds")
    page.press(" ")
    eventually(lambda: seconds_played(page) > 400.2)
    page.press(" ")
    page.expect(".play", ["Play"])
    page.press(f"g6:43{ENTER}[{RIGHT * 2}]+")
    page.expect(".transcript [aria-current]", [True], IS_IN_VIEW)
    page.find(".transcript [aria-current]", "after 405 seconds")
    assert not any(
        page.each(
            ".wraps .stretch", "each.scrollHeight > each.clientHeight || each.scrollWidth > each.clientWidth"
        )
    )
    assert "This is what was said after 402 seconds of it" in page.texts(".wraps .stretch")
    assert {"1 kHz", "8 kHz"} < set(page.texts(".frequencies span"))
    scale = page.texts(".tracks .ruler span")

    def is_restored():
        page.expect(".deck input.time", ["6:45.0", "6:43.00", "6:45.00"], "each.value")
        page.expect(".tracks .ruler span", scale)
        page.expect(".transcript [aria-current]", [True], IS_IN_VIEW)

    page.reload()
    is_restored()
    page.press("f")
    page.find(".chip", "long.wav, 6:43.0 – 6:45.0")
    page.driver.back()
    is_restored()
    page.drag(".overview", 0.1, 0.5)
    eventually(lambda: seconds_played(page), pytest.approx(240, abs=5))


@chromium_only
def test_play_recovers_when_the_file_is_back_and_can_be_slowed(page, folder, long_view):
    file, away = folder.parent / "media/long.wav", folder.parent / "away"
    file.rename(away)
    page.visit(f"{long_view}?t=300")
    page.find("#notice", "no such file")
    away.rename(file)
    page.press(" ")
    eventually(lambda: seconds_played(page) > 300.1)
    page.find("img.spectrogram")
    page.press(f" g1:40{ENTER}")
    page.choose("Play", 4)
    page.expect("audio", [[1920, 400]], "[each.duration, each.currentTime]")


def test_stretches_are_labelled_and_detections_accepted_moved_and_rejected(page, folder, long_view):
    page.visit(f"{long_view}?t=90")
    page.press("j")
    page.find(".picked", "dog 90%")
    page.press("x")
    page.find(".picked", "owl 80%")
    page.press("y")
    page.find(".picked", "dog 60%")
    page.fill("End of the selection", f"3:22.5{ENTER}")
    page.find("button", "Accept here").click()
    page.find(".saved", "Saved “dog” at 3:20.0 – 3:22.5")
    page.find(".picked", "owl 70%")
    page.press("y")
    page.find(".saved", "at 5:00.0")

    page.visit(f"{long_view}?from=10&zoom=20")
    page.press("z")
    page.find(".saved", "at 3:20.0")
    page.drag(".picture", 0.25, 0.5)
    page.press(f"nbell{ENTER}")
    page.find(".saved", "bell")
    page.fill("Start of the selection", f"10{ENTER}")
    page.press("v")
    page.find(".saved", "Marked 0:10.0 – 0:30.0 as reviewed")
    bell, *others = (row[1:] for row in export(Archive(folder))[1])
    assert bell == [pytest.approx(15, abs=0.1), pytest.approx(20, abs=0.1), "bell", 10, 30]
    assert others == [[101, 104, "owl", 100, 104], [200, 202.5, "dog", 200, 202.5]]


@chromium_only
def test_a_speaker_is_named_and_renamed_in_every_turn(page, folder, long_view):
    page.visit(long_view)
    for name in ("Ann", "Bo"):
        page.fill("Name of speaker 1", name + ENTER)
        page.expect("[data-lane=speakers] .stretch", [name, "speaker 2", name])
    assert [hit[1:3] for hit in search(folder, label="Bo")] == [(0, 9), (12, 14)]
    assert "Ann" not in class_names(Archive(folder))


@chromium_only
def test_a_format_that_browsers_lack_plays_from_where_it_was_sought(page):
    page.visit("search?where=path~wma")
    page.find("a", "song.wma").click()
    page.find("h1", "song.wma")
    page.press(f"{RIGHT * 5} ")
    page.expect("audio", [True], "each.ended")
    assert page.each("audio", "each.played.start(0)") == [pytest.approx(5, abs=0.1)]


@chromium_only
def test_playing_goes_on_past_the_first_reply(page):
    page.visit("recording/1")
    page.run("document.querySelector('audio').playbackRate = 12")
    page.press(" ")
    page.expect('input[aria-label="Time"]', ["0:14.0"], "each.value")
