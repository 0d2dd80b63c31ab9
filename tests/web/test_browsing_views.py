"""The map, search, comparisons and reports in a browser."""

from queue import Queue

import numpy as np
from archive_material import MARKUP
from browsers import ENTER, ESCAPE, LEFT, chromium_only, eventually

from audiolect import Evaluation
from audiolect.report.reporting import write_report
from audiolect.web import _open_privately

IS_CUT = "each.scrollWidth > each.clientWidth + 1"


def test_every_view_is_a_key_away(page):
    page.visit("map")
    for key, heading in zip(
        "ducrelm/",
        ("Domains", "Units", "Compare", "Repeats", "Stretches", "Label", "Map", "Search"),
        strict=True,
    ):
        page.press(key)
        page.expect("h1", [heading])
        page.find("main :is(.tile, .bar, canvas, .step)")
    page.press(f"{ESCAPE}?")
    page.find("dialog[open]")


@chromium_only
def test_the_map_keeps_its_state_and_space_plays_whatever_has_the_focus(page):
    page.visit("map")
    page.choose("Colour by", "genre")
    page.find(".legend", MARKUP)
    page.find(".legend button", "talk").click()
    page.press(f"{LEFT}+")
    title = page.find(".chosen a.title", "talk-").text
    for pressed in ("true", "false"):
        page.press(" ")
        page.expect(".chosen .tile", [pressed], "each.ariaPressed")
    assert "zoom=1.6" in page.driver.current_url
    page.reload()
    page.expect(".chosen a.title, .legend [aria-pressed=true]", [title, "talk3"])
    page.press(ENTER)
    page.expect("h1", [title])


@chromium_only
def test_a_search_keeps_its_conditions_its_file_and_its_place(page, folder):
    page.visit("search")
    page.fill("Words", MARKUP + ENTER)
    page.expect(".result q", [MARKUP])
    page.choose("Column", "aired")
    page.fill("Value", "2016-05")
    page.expect(".conditions datalist option", [f"2016-05-0{day}T19:30" for day in (1, 2, 3)], "each.value")
    page.fill("Value", "2.5.2016")
    page.find("input[type=file]").send_keys(str(folder.parent / "jingle.wav"))
    for _ in range(2):
        page.expect(".result:has(.badge.same) .title", ["talk-1.wav"])
        page.find(".chip", "jingle.wav")
        page.reload()

    page.visit("search?text=said")
    page.expect(".count", ["The first 30 of 160 results"])
    page.find(".more").click()
    page.expect(".count", ["The first 90 of 160 results"])
    page.run("scrollTo(0, 4000)")
    eventually(lambda: "scroll=4000" in page.driver.current_url)
    page.reload()
    eventually(
        lambda: (page.texts(".count"), page.run("return scrollY")), (["The first 90 of 160 results"], 4000)
    )


@chromium_only
def test_a_row_of_a_comparison_leads_to_its_own_parts(page):
    page.visit("compare?by=genre&where=genre=talk&where=genre=rain")
    page.choose("A name leads to", "year")
    page.find(".bar-row a", "talk").click()
    page.expect(".bar-row a", ["1990", "1995", "2000"])


@chromium_only
def test_a_sound_in_one_tab_pauses_another_tabs(page, long_view):
    page.visit(long_view)
    page.press(" ")
    page.expect(".play", ["Pause"])
    first = page.driver.current_window_handle
    page.driver.switch_to.new_window("tab")
    page.visit("domains")
    page.press(" ")
    page.find("audio[src]")
    page.driver.close()
    page.driver.switch_to.window(first)
    page.expect(".play", ["Play"])


def test_the_file_that_a_browser_is_given_leads_to_the_page(page, tmp_path, monkeypatch):
    opened = Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    _open_privately(page.address, tmp_path)
    page.driver.get(opened.get(timeout=60))
    eventually(lambda: page.driver.current_url.startswith(page.address))
    page.find("h1", "Map")


def test_a_report_cuts_no_name_and_plays_one_excerpt_at_a_time(page, radio, tmp_path):
    names = [f"a_class_with_a_name_that_goes_on_and_on_number_{number}" for number in range(3)]
    write_report(
        Evaluation(list("xyz"), names, names[::-1], np.full(3, 0.8), list("121")), tmp_path / "scores.html"
    )
    write_report(radio / "index", tmp_path / "archive.html", by="genre")
    for name in ("scores.html", "archive.html"):
        page.driver.get((tmp_path / name).as_uri())
        for width in (390, 1280):
            page.run(f"document.body.style.width = '{width}px'")
            assert not any(page.each("body, .bar-row > :first-child, .map label", IS_CUT))
    page.find(".map label", "talk").click()
    assert sum(page.each(".map g", "getComputedStyle(each).opacity == 1 ? each.children.length : 0")) == 3
    page.mute()
    for place in (0, 1):
        page.run(f"Object.assign(document.querySelectorAll('audio')[{place}], {{ loop: true }}).play()")
        eventually(lambda: np.flatnonzero(page.each("audio", "!each.paused")).tolist(), [place])
